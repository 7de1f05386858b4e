use axum::{Json, http::StatusCode};
use hopline_domain::{
    accounts::{Colleague, PendingInvitation, Role},
    links::given,
};
use hopline_service::{Member, workspaces::AddressList};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Answer, Items, Shared,
    extract::{Caller, JsonBody, Segment},
};

#[derive(Serialize, ToSchema)]
pub struct Workspace {
    id: i64,
    name: String,
    /// The lifetime of a link that asks for no expiry. Null means for ever.
    default_expiry_days: Option<i64>,
    /// Addresses and CIDR ranges whose clicks are not counted as people's.
    own_addresses: Vec<String>,
    /// The key's maker.
    user: String,
    /// Their role here.
    role: Role,
}

impl Workspace {
    fn of(member: &Member, own_addresses: AddressList) -> Self {
        let Member { workspace_id: id, workspace_name: name, default_expiry_days, user, role, .. } = member.clone();
        Self { id, name, default_expiry_days, own_addresses: own_addresses.entries(), user: user.email, role }
    }
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WorkspacePatch {
    name: Option<String>,
    #[serde(deserialize_with = "given")]
    #[schema(minimum = 1, maximum = 36_500)]
    default_expiry_days: Option<Option<i64>>,
    /// Replaces the list, for clicks from now on. Null or `[]` empties it.
    #[serde(deserialize_with = "given")]
    #[schema(max_items = 100)]
    own_addresses: Option<Option<Vec<String>>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RoleChoice {
    role: Role,
}

#[derive(Serialize, ToSchema)]
pub struct InvitationLink {
    /// Lets one person in, within seven days. It is not shown again.
    url: String,
}

/// Read the key's workspace
///
/// Any valid key may call this, so it also serves to test one.
#[utoipa::path(
    get,
    path = "/api/v1/workspace",
    tag = "Workspace",
    responses((status = 200, description = "The workspace.", body = Workspace)),
)]
pub async fn read_workspace(hopline: Shared, Caller(actor): Caller) -> Answer<Json<Workspace>> {
    Ok(Json(Workspace::of(actor.member()?, hopline.own_addresses(&actor).await?)))
}

/// Change the workspace
#[utoipa::path(
    patch,
    path = "/api/v1/workspace",
    tag = "Workspace",
    request_body = WorkspacePatch,
    responses((status = 200, description = "The workspace as it is now.", body = Workspace)),
)]
pub async fn edit_workspace(
    hopline: Shared,
    Caller(actor): Caller,
    JsonBody(patch): JsonBody<WorkspacePatch>,
) -> Answer<Json<Workspace>> {
    // Checked first, so that a refusal changes nothing.
    let parse = |list: Option<Vec<String>>| AddressList::parse(list.iter().flatten().map(String::as_str));
    let own_addresses = patch.own_addresses.map(parse).transpose()?;
    let changed = hopline.update_workspace(&actor, patch.name.as_deref(), patch.default_expiry_days).await?;
    if let Some(list) = &own_addresses {
        hopline.set_own_addresses(&actor, list).await?;
    }
    Ok(Json(Workspace::of(&changed, hopline.own_addresses(&actor).await?)))
}

/// List members
#[utoipa::path(
    get,
    path = "/api/v1/workspace/members",
    tag = "Workspace",
    responses((status = 200, description = "All of them.", body = Items<Colleague>)),
)]
pub async fn list_members(hopline: Shared, Caller(actor): Caller) -> Answer<Json<Items<Colleague>>> {
    Ok(Items::of(hopline.members(&actor).await?))
}

/// Change a member's role
#[utoipa::path(
    patch,
    path = "/api/v1/workspace/members/{id}",
    tag = "Workspace",
    params(("id" = i64, Path)),
    request_body = RoleChoice,
    responses((status = 204, description = "It is changed."), (status = 409, description = "No owner would be left.")),
)]
pub async fn set_role(
    hopline: Shared,
    Caller(actor): Caller,
    member: Segment,
    JsonBody(choice): JsonBody<RoleChoice>,
) -> Answer<StatusCode> {
    hopline.set_role(&actor, member.id()?, choice.role).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Remove a member, and end their keys
#[utoipa::path(
    delete,
    path = "/api/v1/workspace/members/{id}",
    tag = "Workspace",
    params(("id" = i64, Path)),
    responses(
        (status = 204, description = "They are removed."),
        (status = 409, description = "No owner would be left."),
    ),
)]
pub async fn remove_member(hopline: Shared, Caller(actor): Caller, member: Segment) -> Answer<StatusCode> {
    hopline.remove_member(&actor, member.id()?).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List invitations that are still open
#[utoipa::path(
    get,
    path = "/api/v1/workspace/invitations",
    tag = "Workspace",
    responses((status = 200, description = "All of them.", body = Items<PendingInvitation>)),
)]
pub async fn list_invitations(hopline: Shared, Caller(actor): Caller) -> Answer<Json<Items<PendingInvitation>>> {
    Ok(Items::of(hopline.pending_invitations(&actor).await?))
}

/// Invite someone
#[utoipa::path(
    post,
    path = "/api/v1/workspace/invitations",
    tag = "Workspace",
    request_body = RoleChoice,
    responses((status = 201, description = "The link to send them.", body = InvitationLink)),
)]
pub async fn invite(
    hopline: Shared,
    Caller(actor): Caller,
    JsonBody(choice): JsonBody<RoleChoice>,
) -> Answer<(StatusCode, Json<InvitationLink>)> {
    Ok((StatusCode::CREATED, Json(InvitationLink { url: hopline.invite(&actor, choice.role).await? })))
}

/// Withdraw an invitation
#[utoipa::path(
    delete,
    path = "/api/v1/workspace/invitations/{id}",
    tag = "Workspace",
    params(("id" = i64, Path)),
    responses((status = 204, description = "Its link no longer works.")),
)]
pub async fn withdraw_invitation(hopline: Shared, Caller(actor): Caller, invitation: Segment) -> Answer<StatusCode> {
    hopline.withdraw_invitation(&actor, invitation.id()?).await?;
    Ok(StatusCode::NO_CONTENT)
}
