use axum::{Json, http::StatusCode};
use serde::Serialize;
use utoipa::ToSchema;

use super::Shared;

#[derive(Serialize, ToSchema)]
pub struct Health {
    status: &'static str,
    version: &'static str,
}

#[derive(Serialize, ToSchema)]
pub struct Readiness {
    /// `ok`, `degraded` without Redis, or `unavailable` without the database.
    status: &'static str,
    database: bool,
    /// Null where no Redis is set.
    redis: Option<bool>,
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
        (status = 200, description = "The database answers.", body = Readiness),
        (status = 503, description = "It does not.", body = Readiness),
    ),
)]
pub async fn ready(hopline: Shared) -> (StatusCode, Json<Readiness>) {
    let hopline_service::Readiness { database, redis, journal_bytes, dropped_clicks } = hopline.readiness().await;
    let (code, status) = match (database, redis) {
        (false, _) => (StatusCode::SERVICE_UNAVAILABLE, "unavailable"),
        (true, Some(false)) => (StatusCode::OK, "degraded"),
        (true, _) => (StatusCode::OK, "ok"),
    };
    (code, Json(Readiness { status, database, redis, journal_bytes, dropped_clicks }))
}
