use hopline_domain::{
    ProblemCode,
    accounts::{Colleague, PendingInvitation, Permission, Role},
};
use leptos::{prelude::*, server_fn::ServerFn};

use super::{Entry, Section, options};
use crate::{
    failure::Failure,
    ui::{Act, Confirm, Form, Inline, Select, Shown, choices},
    web::{Caller, Done, PageResult, caller},
};

const ROLES: [(&str, &str); 3] = [("editor", "Editor"), ("viewer", "Viewer"), ("owner", "Owner")];

pub async fn members_page(caller: Caller) -> PageResult {
    let members = caller.hopline.members(&caller.actor).await?;
    let invitations = match caller.actor.may(Permission::ManageWorkspace) {
        true => Some(caller.hopline.pending_invitations(&caller.actor).await?),
        false => None,
    };
    caller.settings_page("Members", || {
        view! {
            <Section
                title="People"
                lead="Viewers read links and figures. Editors also change links. Owners also manage the workspace."
            >
                <ul class="entries">{members.into_iter().map(member).collect_view()}</ul>
            </Section>
            {invitations.map(|invitations| view! {
                <Section
                    title="Invite someone"
                    lead="Send them the link yourself. It lets one person in, within seven days."
                >
                    <Shown action=Invite::PATH caption="Copy the invitation now. It is not shown again." />
                    <Form action=Invite::PATH class="form-row">
                        <Select name="role" label="Their role" options=options(&ROLES) />
                        <button class="button primary">"Make an invitation"</button>
                    </Form>
                    <ul class="entries">{invitations.into_iter().map(invitation).collect_view()}</ul>
                </Section>
            })}
        }
    })
}

fn member(Colleague { id, email, role }: Colleague) -> AnyView {
    let (actor, role, with) = (caller().actor, <&str>::from(role), move || vec![("id", id.to_string())]);
    let (is_self, is_owner) = (actor.member().is_ok_and(|own| own.id == id), actor.may(Permission::ManageWorkspace));
    let label = format!("Role of {email}");
    view! {
        <Entry name=email detail=if is_self { format!("You, as {role}") } else { format!("As {role}") }>
            {is_owner.then(|| view! {
                <Inline action=SetRole::PATH with=[with(), vec![("shown", role.to_owned())]].concat()>
                    <select name="role" aria-label=label>{choices(options(&ROLES), Some(role))}</select>
                    <button class="button small">"Change"</button>
                </Inline>
            })}
            {(is_self || is_owner).then(|| view! {
                <Confirm
                    label=if is_self { "Leave" } else { "Remove" }
                    warning="Access and API keys end at once. Coming back takes a new invitation."
                >
                    <Act action=RemoveMember::PATH with=with() class="button small danger">"End the membership"</Act>
                </Confirm>
            })}
        </Entry>
    }
    .into_any()
}

fn invitation(PendingInvitation { id, role, expires_at }: PendingInvitation) -> AnyView {
    let detail = format!("Expires {}", caller().when(expires_at.as_millisecond()));
    view! {
        <Entry name=format!("Open invitation, as {}", <&str>::from(role)) detail>
            <Act action=WithdrawInvitation::PATH with=vec![("id", id.to_string())]>"Withdraw"</Act>
        </Entry>
    }
    .into_any()
}

#[server(prefix = "/app/do", endpoint = "invite")]
async fn invite(role: Role) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    Ok(Done::show(hopline.invite(&actor, role).await?))
}

#[server(prefix = "/app/do", endpoint = "withdraw-invitation")]
async fn withdraw_invitation(id: i64) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.withdraw_invitation(&actor, id).await?;
    Ok(Done::stay().saying("The invitation no longer works."))
}

#[server(prefix = "/app/do", endpoint = "set-role")]
async fn set_role(id: i64, role: Role, shown: Option<Role>) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    actor.require(Permission::ManageWorkspace)?;
    let is_changed =
        |member: &Colleague| member.id == id && member.role != role && shown.is_some_and(|shown| shown != member.role);
    if let Some(Colleague { email, role, .. }) = hopline.members(&actor).await?.into_iter().find(is_changed) {
        let conflict =
            format!("Someone else made {email} {} meanwhile. Choose again to change that.", <&str>::from(role));
        return Err(ProblemCode::Conflict.because(conflict).into());
    }
    hopline.set_role(&actor, id, role).await?;
    Ok(Done::stay().saying("The role is changed."))
}

#[server(prefix = "/app/do", endpoint = "remove-member")]
async fn remove_member(id: i64) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.remove_member(&actor, id).await?;
    Ok(match actor.member()?.id == id {
        true => Done::go("/app/links").saying("You have left the workspace."),
        false => Done::stay().saying("They are removed, and their keys no longer work."),
    })
}
