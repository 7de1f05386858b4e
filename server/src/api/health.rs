use axum::{
    Json,
    http::{StatusCode, header},
    response::IntoResponse,
};
use serde::Serialize;
use utoipa::ToSchema;

use super::{Answer, Shared};

#[derive(Serialize, ToSchema)]
pub struct Health {
    status: &'static str,
    version: &'static str,
}

#[derive(Serialize, ToSchema)]
pub struct Readiness {
    /// `ok`; `degraded` while a store is away; `stopping`; or `unavailable` if it could not redirect.
    status: &'static str,
    database: bool,
    /// Null where no Redis is set.
    redis: Option<bool>,
    /// Whether the read replica is in use. Null where none is set.
    replica: Option<bool>,
    /// The size of the clicks that wait on this node to be stored.
    journal_bytes: u64,
    /// Clicks that found the journal or its disk full since this node started.
    dropped_clicks: u64,
}

/// Check that the process answers
#[utoipa::path(
    get,
    path = "/api/health",
    tag = "Health",
    security(()),
    responses((status = 200, description = "It does.", body = Health)),
)]
pub async fn health() -> Json<Health> {
    Json(Health { status: "ok", version: env!("CARGO_PKG_VERSION") })
}

/// Check what this node can reach
#[utoipa::path(
    get,
    path = "/api/ready",
    tag = "Health",
    security(()),
    responses(
        (status = 200, description = "It can redirect, though a store may be away.", body = Readiness),
        (status = 503, description = "It cannot, or it is stopping.", body = Readiness),
    ),
)]
pub async fn ready(hopline: Shared) -> (StatusCode, Json<Readiness>) {
    let state = hopline.readiness().await;
    let hopline_service::operations::Readiness { database, redis, replica, journal_bytes, dropped_clicks, .. } = state;
    let status = match state {
        _ if state.is_stopping => "stopping",
        _ if !state.is_ready => "unavailable",
        _ if [Some(database), redis, replica].contains(&Some(false)) => "degraded",
        _ => "ok",
    };
    let code = if state.is_ready { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    (code, Json(Readiness { status, database, redis, replica, journal_bytes, dropped_clicks }))
}

pub async fn metrics(hopline: Shared) -> Answer<impl IntoResponse> {
    Ok((
        [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")],
        hopline.metrics().await?,
    ))
}
