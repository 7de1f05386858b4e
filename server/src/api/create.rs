use axum::{
    Json,
    body::Body,
    http::{HeaderMap, HeaderName, HeaderValue, StatusCode},
    response::{IntoResponse, Response},
};
use hopline_domain::{
    Problem,
    accounts::Permission,
    links::{Link, NewLink},
};
use hopline_service::{links::Creation, off_thread};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{
    Answer, Shared,
    extract::{Caller, JsonBody, parse_json, read_body},
    problem::ProblemDetails,
};

const MAX_BULK_BYTES: usize = 128 << 20;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct BulkRequest<'a> {
    #[serde(borrow)]
    #[schema(value_type = Vec<NewLink>, max_items = 100_000)]
    links: Vec<&'a RawValue>,
}

#[derive(Serialize, ToSchema)]
struct BulkResults {
    /// One for each link asked for, in the same order.
    results: Vec<BulkResult>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "nearly every result is a link")]
enum BulkResult {
    Link(Link),
    Problem(ProblemDetails),
}

/// Make a short link
///
/// Needs no key where anonymous shortening is allowed.
#[utoipa::path(post, path = "/api/v1/urls", tag = "Links", request_body = NewLink,
    security(("bearer" = []), ("header" = []), ()),
    params(("Idempotency-Key" = Option<String>, Header, nullable = false, description = "Makes a retry within 24 hours return the first answer.")),
    responses(
        (status = 201, description = "The new link.", body = Link),
        (status = 200, description = "The link that `reuse` found.", body = Link),
        (status = 409, description = "The alias is taken."),
        (status = 413, description = "The body is too large."),
        (status = 422, description = "The Idempotency-Key was used with another body."),
        (status = 429, description = "A rate limit is spent. See `Retry-After`."),
    ))]
pub async fn create_link(
    hopline: Shared,
    Caller(actor): Caller,
    headers: HeaderMap,
    JsonBody(new): JsonBody<NewLink>,
) -> Answer<Response> {
    let creation = hopline.create_link(&actor, new, idempotency_key(&headers)?).await?;
    let status = if creation.outcome.is_reused { StatusCode::OK } else { StatusCode::CREATED };
    Ok((status, headers_of(&creation), Json(creation.outcome.link)).into_response())
}

/// Make many short links
///
/// The call spends one of the rate limit for each link, and is admitted whole or not at all.
/// Each link then succeeds or fails by itself.
#[utoipa::path(post, path = "/api/v1/urls/bulk", tag = "Links", request_body = BulkRequest,
    params(("Idempotency-Key" = Option<String>, Header, nullable = false, description = "Makes a retry within 24 hours return the first answer.")),
    responses(
        (status = 200, description = "A link or a problem for each request.", body = BulkResults),
        (status = 413, description = "More links than one call, or the rate limit, could ever take."),
        (status = 422, description = "The Idempotency-Key was used with another body."),
        (status = 429, description = "A rate limit is spent. See `Retry-After`."),
    ))]
pub async fn create_links(hopline: Shared, Caller(actor): Caller, headers: HeaderMap, body: Body) -> Answer<Response> {
    // Before the body, so that a stranger cannot make the server read a large one.
    actor.require(Permission::CreateLinks)?;
    let json = read_body(body, MAX_BULK_BYTES).await?;
    let answer = off_thread(async move {
        let links = parse_json::<BulkRequest>(&json)?.links;
        hopline_service::links::check_bulk_size(links.len())?;
        let requests = links.into_iter().map(|link| parse_json(link.get().as_bytes())).collect();
        let creation = hopline.create_links(&actor, requests, idempotency_key(&headers)?).await?;
        let headers = headers_of(&creation);
        let results = creation.outcome.into_iter().map(|outcome| match outcome {
            Ok(created) => BulkResult::Link(created.link),
            Err(problem) => BulkResult::Problem(problem.into()),
        });
        Ok((headers, Json(BulkResults { results: results.collect() })).into_response())
    });
    Ok(answer.await?)
}

fn idempotency_key(headers: &HeaderMap) -> Result<Option<&str>, Problem> {
    let key = headers.get("idempotency-key").map(HeaderValue::to_str).transpose();
    key.map_err(|_| Problem::invalid("Idempotency-Key", "Use ASCII characters in the Idempotency-Key."))
}

fn headers_of<T>(creation: &Creation<T>) -> HeaderMap {
    let mut headers = HeaderMap::new();
    if let Some(allowance) = creation.allowance {
        headers.insert(HeaderName::from_static("ratelimit-limit"), allowance.limit.into());
        headers.insert(HeaderName::from_static("ratelimit-remaining"), allowance.remaining.into());
        headers.insert(HeaderName::from_static("ratelimit-reset"), allowance.resets_in_seconds.into());
    }
    if creation.is_replayed {
        headers.insert(HeaderName::from_static("idempotent-replayed"), HeaderValue::from_static("true"));
    }
    headers
}
