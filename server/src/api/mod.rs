//! The REST API. Its OpenAPI document is generated from these routes.

mod create;
mod extract;
mod health;
mod links;
mod problem;
mod stats;

use std::sync::Arc;

use axum::{
    Json, Router,
    routing::{any, get},
};
use hopline_domain::ProblemCode;
use hopline_service::Hopline;
use problem::ApiError;
use utoipa::{
    OpenApi,
    openapi::security::{ApiKey, ApiKeyValue, Http, HttpAuthScheme, SecurityScheme},
};
use utoipa_axum::{router::OpenApiRouter, routes};

type Shared = axum::extract::State<Arc<Hopline>>;
type Answer<T> = Result<T, ApiError>;

#[derive(OpenApi)]
#[openapi(
    info(title = "Hopline", description = "Make short links and read their figures. Times are RFC 3339."),
    security(("bearer" = []), ("header" = [])),
    components(schemas(problem::ProblemDetails))
)]
struct Document;

pub fn router(hopline: Arc<Hopline>) -> Router {
    let (router, mut document) = OpenApiRouter::with_openapi(Document::openapi())
        .routes(routes!(create::create_link))
        .routes(routes!(create::create_links))
        .routes(routes!(links::read_link))
        .routes(routes!(stats::link_stats))
        .routes(routes!(stats::workspace_stats))
        .routes(routes!(health::health))
        .routes(routes!(health::ready))
        .split_for_parts();
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("bearer", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    components.add_security_scheme("header", SecurityScheme::ApiKey(ApiKey::Header(ApiKeyValue::new("X-Api-Key"))));
    problem::document_on_every_call(&mut document);

    let refuse = |code: ProblemCode, why: &'static str| move || async move { ApiError(code.because(why)) };
    router
        .route("/api/openapi.json", get(Json(document)))
        .route(
            "/api/{*unknown}",
            any(refuse(ProblemCode::NotFound, "There is no such call. /api/docs lists them all.")),
        )
        .method_not_allowed_fallback(refuse(ProblemCode::MethodNotAllowed, "This call does not take that method."))
        .with_state(hopline)
}
