use axum::{Json, http::StatusCode};
use hopline_domain::stats::StatsQuery;
use hopline_service::stats::Share;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Answer, Items, Shared,
    extract::{Caller, JsonBody, Segment},
};

/// What to share. With none of these, the whole workspace.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewShare {
    link: Option<String>,
    tag: Option<String>,
    campaign: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct SharedPage {
    id: i64,
    /// Anyone who has it can read the figures.
    url: String,
    title: String,
}

impl From<Share> for SharedPage {
    fn from(Share { id, url, title, .. }: Share) -> Self {
        Self { id, url, title }
    }
}

/// List shared stats pages
#[utoipa::path(
    get,
    path = "/api/v1/shares",
    tag = "Stats",
    responses((status = 200, description = "All of them.", body = Items<SharedPage>)),
)]
pub async fn list_shares(hopline: Shared, Caller(actor): Caller) -> Answer<Json<Items<SharedPage>>> {
    Ok(Items::of(hopline.shares(&actor).await?))
}

/// Share a read-only stats page
#[utoipa::path(
    post,
    path = "/api/v1/shares",
    tag = "Stats",
    request_body = NewShare,
    responses(
        (status = 200, description = "The page, which may have been shared before.", body = SharedPage),
        (status = 404, description = "The tag, campaign or link is unknown."),
    ),
)]
pub async fn share(
    hopline: Shared,
    Caller(actor): Caller,
    JsonBody(new): JsonBody<NewShare>,
) -> Answer<Json<SharedPage>> {
    let query = StatsQuery { link: new.link, tag: new.tag, campaign: new.campaign, ..StatsQuery::default() };
    Ok(Json(hopline.share_stats(&actor, &query).await?.into()))
}

/// Stop sharing a page
#[utoipa::path(
    delete,
    path = "/api/v1/shares/{id}",
    tag = "Stats",
    params(("id" = i64, Path)),
    responses((status = 204, description = "Its address no longer works.")),
)]
pub async fn revoke_share(hopline: Shared, Caller(actor): Caller, share: Segment) -> Answer<StatusCode> {
    hopline.revoke_share(&actor, share.id()?).await?;
    Ok(StatusCode::NO_CONTENT)
}
