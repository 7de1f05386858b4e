use axum::Json;
use hopline_domain::stats::Totals;
use jiff::Timestamp;
use serde::Deserialize;
use utoipa::IntoParams;

use super::{
    Answer, Shared,
    extract::{Caller, OnDomain, Params, Segment},
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Period {
    /// The first instant counted. Defaults to the beginning.
    #[param(value_type = Option<String>, format = DateTime)]
    from: Option<Timestamp>,
    /// The first instant not counted.
    #[param(value_type = Option<String>, format = DateTime)]
    to: Option<Timestamp>,
}

/// Read a link's figures
#[utoipa::path(get, path = "/api/v1/urls/{code}/stats", tag = "Stats", params(("code" = String, Path), OnDomain, Period),
    responses((status = 200, description = "The figures.", body = Totals), (status = 404, description = "This workspace has no such link.")))]
pub async fn link_stats(
    hopline: Shared,
    Caller(actor): Caller,
    Segment(code): Segment,
    Params(domain): Params<OnDomain>,
    Params(period): Params<Period>,
) -> Answer<Json<Totals>> {
    Ok(Json(hopline.totals(&actor, Some(domain.link(&code)), period.from, period.to).await?))
}

/// Read the workspace's figures
#[utoipa::path(get, path = "/api/v1/stats", tag = "Stats", params(Period), responses((status = 200, description = "The figures.", body = Totals)))]
pub async fn workspace_stats(
    hopline: Shared,
    Caller(actor): Caller,
    Params(period): Params<Period>,
) -> Answer<Json<Totals>> {
    Ok(Json(hopline.totals(&actor, None, period.from, period.to).await?))
}
