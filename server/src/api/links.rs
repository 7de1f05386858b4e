use axum::Json;
use hopline_domain::links::Link;

use super::{
    Answer, Shared,
    extract::{Caller, OnDomain, Params, Segment},
};

/// Read a link
#[utoipa::path(get, path = "/api/v1/urls/{code}", tag = "Links", params(("code" = String, Path), OnDomain),
    responses((status = 200, description = "The link.", body = Link), (status = 404, description = "This workspace has no such link.")))]
pub async fn read_link(
    hopline: Shared,
    Caller(actor): Caller,
    Segment(code): Segment,
    Params(domain): Params<OnDomain>,
) -> Answer<Json<Link>> {
    Ok(Json(hopline.link(&actor, domain.link(&code)).await?))
}
