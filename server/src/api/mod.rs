//! The REST API. Its OpenAPI document is generated from these routes.

mod campaigns;
mod create;
mod docs;
mod domains;
pub mod extract;
mod health;
mod imports;
mod links;
mod parameters;
pub(crate) mod problem;
mod shares;
mod sheets;
mod stats;
mod tags;
mod webhooks;
mod workspace;

use std::sync::Arc;

use axum::{
    Json, Router,
    body::Bytes,
    extract::Request,
    http::{HeaderName, HeaderValue, Method, header::CONTENT_TYPE, request::Parts},
    middleware::{Next, from_fn_with_state},
    response::Response,
    routing::{any, get},
};
use hopline_domain::ProblemCode;
use hopline_service::Hopline;
use problem::ApiError;
use tower_http::cors::{AllowOrigin, CorsLayer};
use utoipa::{
    OpenApi,
    openapi::security::{ApiKey, ApiKeyValue, Http, HttpAuthScheme, SecurityScheme},
};
use utoipa_axum::{router::OpenApiRouter, routes};

const BULK_PATH: &str = "/api/v1/urls/bulk";

type Shared = axum::extract::State<Arc<Hopline>>;
type Answer<T> = Result<T, ApiError>;

/// A list that is never paged.
#[derive(serde::Serialize, utoipa::ToSchema)]
pub struct Items<T> {
    items: Vec<T>,
}

impl<T> Items<T> {
    fn of<U: Into<T>>(items: Vec<U>) -> Json<Self> {
        Json(Self { items: items.into_iter().map(Into::into).collect() })
    }
}

#[derive(OpenApi)]
#[openapi(
    info(title = "Hopline", description = "Make short links and read their figures. Times are RFC 3339."),
    security(("bearer" = []), ("header" = [])),
    components(schemas(problem::ProblemDetails, hopline_domain::stats::Stats, hopline_domain::imports::Import))
)]
struct Document;

pub fn router(hopline: Arc<Hopline>) -> Router {
    let (router, mut document) = OpenApiRouter::with_openapi(Document::openapi())
        .routes(routes!(create::create_link))
        .routes(routes!(create::create_links))
        .routes(routes!(links::list_links))
        .routes(routes!(links::read_link, links::edit_link, links::delete_link))
        .routes(routes!(links::act_on_links))
        .routes(routes!(links::link_history))
        .routes(routes!(links::qr_code))
        .routes(routes!(links::route))
        .routes(routes!(domains::list_domains, domains::add_domain))
        .routes(routes!(domains::read_domain, domains::edit_domain, domains::remove_domain))
        .routes(routes!(domains::verify_domain))
        .routes(routes!(domains::tls_ask))
        .routes(routes!(tags::list_tags))
        .routes(routes!(tags::rename_tag, tags::delete_tag))
        .routes(routes!(campaigns::list_campaigns, campaigns::create_campaign))
        .routes(routes!(campaigns::read_campaign, campaigns::edit_campaign, campaigns::delete_campaign))
        .routes(routes!(campaigns::recipients))
        .routes(routes!(sheets::list_sheets, sheets::upload_sheet))
        .routes(routes!(sheets::read_sheet, sheets::delete_sheet))
        .routes(routes!(sheets::start_sheet))
        .routes(routes!(sheets::download_sheet))
        .routes(routes!(imports::list_imports, imports::import_file))
        .routes(routes!(imports::import_server))
        .routes(routes!(imports::read_import, imports::remove_import))
        .routes(routes!(imports::start_import))
        .routes(routes!(imports::import_rows))
        .routes(routes!(imports::export))
        .routes(routes!(webhooks::list_webhooks, webhooks::create_webhook))
        .routes(routes!(webhooks::edit_webhook, webhooks::delete_webhook))
        .routes(routes!(webhooks::test_webhook))
        .routes(routes!(webhooks::list_deliveries))
        .routes(routes!(webhooks::resend))
        .routes(routes!(workspace::read_workspace, workspace::edit_workspace))
        .routes(routes!(workspace::list_members))
        .routes(routes!(workspace::set_role, workspace::remove_member))
        .routes(routes!(workspace::list_invitations, workspace::invite))
        .routes(routes!(workspace::withdraw_invitation))
        .routes(routes!(stats::link_stats))
        .routes(routes!(stats::campaign_stats))
        .routes(routes!(stats::workspace_stats))
        .routes(routes!(stats::link_clicks))
        .routes(routes!(stats::workspace_clicks))
        .routes(routes!(shares::list_shares, shares::share))
        .routes(routes!(shares::revoke_share))
        .routes(routes!(health::health))
        .routes(routes!(health::ready))
        .split_for_parts();
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("bearer", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    components.add_security_scheme("header", SecurityScheme::ApiKey(ApiKey::Header(ApiKeyValue::new("X-Api-Key"))));
    problem::document_on_every_call(&mut document);
    stats::document_csv(&mut document);
    let known = parameters::Parameters::of(&document);
    // As a tree it would take megabytes.
    let document = Bytes::from(document.to_json().expect("the document is plain data"));

    let refuse = |code: ProblemCode, why: &'static str| move || async move { ApiError(code.because(why)) };
    router
        // A link may be called `bulk` too.
        .route(BULK_PATH, get(links::read_link).patch(links::edit_link).delete(links::delete_link))
        .route_layer(from_fn_with_state(known, parameters::refuse_unknown))
        .route_layer(from_fn_with_state(hopline.clone(), unless_database_is_down))
        .route("/api/openapi.json", get(([(CONTENT_TYPE, "application/json")], document)))
        .merge(docs::router())
        .route(
            "/api/{*unknown}",
            any(refuse(ProblemCode::NotFound, "There is no such call. /api/docs lists them all.")),
        )
        .method_not_allowed_fallback(refuse(ProblemCode::MethodNotAllowed, "This call does not take that method."))
        .layer(cors())
        .with_state(hopline)
}

pub fn private_router(hopline: Arc<Hopline>) -> Router {
    Router::new()
        .route("/metrics", get(health::metrics))
        .route("/api/health", get(health::health))
        .route("/api/ready", get(health::ready))
        .with_state(hopline)
}

async fn unless_database_is_down(hopline: Shared, request: Request, next: Next) -> Answer<Response> {
    if !request.uri().path().starts_with("/api/v1/") {
        return Ok(next.run(request).await);
    }
    Ok(hopline.db.unless_down(next.run(request)).await?)
}

/// Any site may call with a key. Cookies mean nothing here, and a call without a key gets no leave.
fn cors() -> CorsLayer {
    let has_key = |_: &HeaderValue, request: &Parts| {
        request.method == Method::OPTIONS
            || ["authorization", "x-api-key"].iter().any(|name| request.headers.contains_key(*name))
    };
    let exposed = ["ratelimit-limit", "ratelimit-remaining", "ratelimit-reset", "retry-after", "idempotent-replayed"];
    CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(has_key))
        .allow_methods([Method::GET, Method::POST, Method::PATCH, Method::DELETE])
        .allow_headers(["authorization", "content-type", "idempotency-key", "x-api-key"].map(HeaderName::from_static))
        .expose_headers(exposed.map(HeaderName::from_static))
        .max_age(std::time::Duration::from_secs(86_400))
}
