use axum::{Json, http::StatusCode, response::Response};
use hopline_app::download;
use hopline_domain::campaigns::{Campaign, CampaignSettings};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{
    Answer, Items, Shared,
    extract::{Caller, JsonBody, Params, Segment},
};

/// List campaigns
#[utoipa::path(
    get,
    path = "/api/v1/campaigns",
    tag = "Campaigns",
    responses((status = 200, description = "The newest 1,000.", body = Items<Campaign>)),
)]
pub async fn list_campaigns(hopline: Shared, Caller(actor): Caller) -> Answer<Json<Items<Campaign>>> {
    Ok(Items::of(hopline.campaigns(&actor).await?))
}

/// Make a campaign
///
/// One is also made when a link first names it.
#[utoipa::path(
    post,
    path = "/api/v1/campaigns",
    tag = "Campaigns",
    request_body = CampaignSettings,
    responses(
        (status = 201, description = "The campaign.", body = Campaign),
        (status = 409, description = "The name is taken."),
    ),
)]
pub async fn create_campaign(
    hopline: Shared,
    Caller(actor): Caller,
    JsonBody(settings): JsonBody<CampaignSettings>,
) -> Answer<(StatusCode, Json<Campaign>)> {
    Ok((StatusCode::CREATED, Json(hopline.create_campaign(&actor, settings).await?)))
}

/// Read a campaign
#[utoipa::path(
    get,
    path = "/api/v1/campaigns/{name}",
    tag = "Campaigns",
    params(("name" = String, Path)),
    responses((status = 200, description = "The campaign.", body = Campaign)),
)]
pub async fn read_campaign(hopline: Shared, Caller(actor): Caller, Segment(name): Segment) -> Answer<Json<Campaign>> {
    Ok(Json(hopline.campaign(&actor, &name).await?))
}

/// Change, repoint, pause or expire a campaign
#[utoipa::path(
    patch,
    path = "/api/v1/campaigns/{name}",
    tag = "Campaigns",
    params(("name" = String, Path)),
    request_body = CampaignSettings,
    responses(
        (status = 200, description = "The campaign as it is now.", body = Campaign),
        (status = 409, description = "The name is taken."),
    ),
)]
pub async fn edit_campaign(
    hopline: Shared,
    Caller(actor): Caller,
    Segment(name): Segment,
    JsonBody(settings): JsonBody<CampaignSettings>,
) -> Answer<Json<Campaign>> {
    Ok(Json(hopline.edit_campaign(&actor, &name, settings).await?))
}

/// Delete a campaign with its links and their clicks
#[utoipa::path(
    delete,
    path = "/api/v1/campaigns/{name}",
    tag = "Campaigns",
    params(("name" = String, Path)),
    responses((status = 204, description = "Its links answer 410.")),
)]
pub async fn delete_campaign(hopline: Shared, Caller(actor): Caller, Segment(name): Segment) -> Answer<StatusCode> {
    hopline.delete_campaign(&actor, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Which {
    /// Whether to list the links that a person has clicked, or by default the others.
    #[serde(default)]
    clicked: bool,
}

/// Download who clicked, or who did not
#[utoipa::path(
    get,
    path = "/api/v1/campaigns/{name}/recipients",
    tag = "Campaigns",
    params(("name" = String, Path), Which),
    responses((status = 200, description = "A row for each link.", content(("text/csv")))),
)]
pub async fn recipients(
    hopline: Shared,
    Caller(actor): Caller,
    Segment(name): Segment,
    Params(which): Params<Which>,
) -> Answer<Response> {
    Ok(download(hopline.download_recipients(&actor, &name, which.clicked).await?))
}
