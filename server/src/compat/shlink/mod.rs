//! Shlink's REST API. Its versions share every route, and differ in the shape of a refusal.

mod call;
mod domains;
mod paging;
mod refusal;
mod rules;
mod short_urls;
mod tags;
mod visits;

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{Path, Request, rejection::PathRejection},
    http::{Method, StatusCode, header},
    middleware::{Next, from_fn_with_state, map_response_with_state},
    response::{IntoResponse, Response},
    routing::{any, get, patch},
};
use call::Call;
use hopline_domain::{Problem, ProblemCode, links::shlink::atom};
use hopline_service::{Hopline, links::LinkRef};
use refusal::{Kind, Refusal};
use serde_json::{Value, json};

use super::Shared;

/// Clients turn their features on by this.
const SHLINK_VERSION: &str = "5.1.0";

type Answer<T = Json<Value>> = Result<T, Refusal>;

pub fn router(hopline: &Arc<Hopline>) -> Router<Arc<Hopline>> {
    let calls = Router::new()
        .route("/short-urls", get(short_urls::list).post(short_urls::create))
        .route("/short-urls/{*path}", any(on_short_url))
        .route("/tags", get(tags::list).put(tags::rename).delete(tags::delete))
        .route("/tags/stats", get(tags::stats))
        .route("/tags/{tag}/visits", get(visits::of_tag))
        .route("/domains", get(domains::list))
        .route("/domains/redirects", patch(domains::set_redirects))
        .route("/domains/{domain}/visits", get(visits::of_domain))
        .route("/visits", get(visits::overview))
        .route("/visits/non-orphan", get(visits::of_workspace))
        .route("/visits/orphan", get(visits::orphans).delete(visits::delete_orphans))
        .route("/mercure-info", get(mercure_info))
        .route_layer(from_fn_with_state(hopline.clone(), unless_database_is_down))
        .route("/health", get(health))
        .route("/{*unknown}", any(async || Refusal::from(no_such_call())))
        .method_not_allowed_fallback(async || Refusal::from(wrong_method()));
    let versions = [("/rest", 1), ("/rest/v1", 1), ("/rest/v2", 2), ("/rest/v3", 3)];
    versions.into_iter().fold(Router::new(), |router, (prefix, version)| {
        router.nest(prefix, calls.clone().layer(map_response_with_state(version, refusal::shape)))
    })
}

/// Clients leave the slashes of a code unescaped, so a call is told by how its path ends.
async fn on_short_url(path: Result<Path<String>, PathRejection>, call: Call) -> Answer<Response> {
    let Path(path) = path.map_err(|_| no_such_call())?;
    let part = ["/visits", "/redirect-rules"].into_iter().find(|part| call.path.ends_with(part)).unwrap_or_default();
    let domain = call.query.text("domain")?;
    let name = LinkRef { code: path.strip_suffix(part).unwrap_or(&path), domain: domain.as_deref().map(domains::host) };
    let answer = match (&call.method, part) {
        (&Method::GET, "") if call.is_single_step() => return short_urls::shorten(&call).await,
        (&Method::GET, "") => short_urls::read(&call, name).await.map(IntoResponse::into_response),
        (&Method::PATCH, "") => short_urls::edit(&call, name).await.map(IntoResponse::into_response),
        (&Method::DELETE, "") => short_urls::delete(&call, name).await.map(IntoResponse::into_response),
        (&Method::GET, "/visits") => visits::of_short_url(&call, name).await,
        (&Method::DELETE, "/visits") => visits::delete(&call, name).await.map(IntoResponse::into_response),
        (&Method::GET, "/redirect-rules") => rules::list(&call, name).await.map(IntoResponse::into_response),
        (&Method::POST, "/redirect-rules") => rules::save(&call, name).await.map(IntoResponse::into_response),
        _ => Err(wrong_method().into()),
    };
    answer.map_err(|refusal| {
        refusal.or_missing(Kind::ShortUrlNotFound, json!({"shortCode": name.code, "domain": domain}))
    })
}

async fn health(hopline: Shared) -> impl IntoResponse {
    let (status, word) = match hopline.readiness().await.database {
        true => (StatusCode::OK, "pass"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "fail"),
    };
    let links = json!({"about": hopline.site.origin(), "project": hopline.site.origin()});
    let health = json!({"status": word, "version": SHLINK_VERSION, "links": links});
    (status, [(header::CONTENT_TYPE, "application/health+json")], Json(health))
}

/// Clients take this refusal to mean that they should do without live updates.
async fn mercure_info(_: Call) -> Refusal {
    Refusal::new(Kind::MercureNotConfigured, ProblemCode::NotFound.because("Hopline has no Mercure hub."), Value::Null)
}

async fn unless_database_is_down(hopline: Shared, request: Request, next: Next) -> Answer<Response> {
    Ok(hopline.db.unless_down(next.run(request)).await?)
}

fn no_such_call() -> Problem {
    ProblemCode::NotFound.because("There is no such call.")
}

fn wrong_method() -> Problem {
    ProblemCode::MethodNotAllowed.because("This call does not take that method.")
}
