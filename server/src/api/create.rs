use axum::{
    Json,
    body::{Body, HttpBody},
    http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};

use hopline_domain::{
    Problem,
    accounts::Permission,
    links::{Link, MAX_BULK_LINKS, NewLink},
};
use hopline_service::{
    Error,
    links::{Creation, Outcomes},
    off_thread,
};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::value::RawValue;
use tokio::sync::Semaphore;
use utoipa::ToSchema;

use super::{
    Answer, Shared,
    extract::{Caller, JsonBody, parse_json, read_body},
    problem::{ProblemDetails, limit_headers},
};

const MAX_BULK_MEGABYTES: u32 = 128;

/// Bulk calls wait for their size in megabytes here, which bounds both their memory and their threads.
static BULK_ROOM: Semaphore = Semaphore::const_new(MAX_BULK_MEGABYTES as usize * 2);

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct BulkRequest<'a> {
    #[serde(borrow, deserialize_with = "up_to_one_too_many")]
    #[schema(value_type = Vec<NewLink>, max_items = 100_000)]
    links: Vec<&'a RawValue>,
}

/// Enough to tell that a call is too large, without holding all of it.
fn up_to_one_too_many<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<&'de RawValue>, D::Error> {
    struct Links;
    impl<'de> de::Visitor<'de> for Links {
        type Value = Vec<&'de RawValue>;

        fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
            formatter.write_str("a list of links")
        }

        fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
            let kept = std::iter::from_fn(|| items.next_element().transpose()).take(MAX_BULK_LINKS + 1);
            let kept = kept.collect::<Result<_, _>>()?;
            while items.next_element::<de::IgnoredAny>()?.is_some() {}
            Ok(kept)
        }
    }
    input.deserialize_seq(Links)
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes the answer, which is streamed")]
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
#[utoipa::path(
    post,
    path = "/api/v1/urls",
    tag = "Links",
    request_body = NewLink,
    security(("bearer" = []), ("header" = []), ()),
    params(
        (
            "Idempotency-Key" = Option<String>,
            Header,
            nullable = false,
            description = "Makes a retry within 24 hours return the first answer.",
        ),
    ),
    responses(
        (status = 201, description = "The new link.", body = Link),
        (status = 200, description = "The link that `reuse` found.", body = Link),
        (status = 409, description = "The alias is taken, or the campaign has expired."),
        (status = 422, description = "The Idempotency-Key was used with another body."),
        (status = 429, description = "A rate limit is spent. See `Retry-After`."),
    ),
)]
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
#[utoipa::path(
    post,
    path = "/api/v1/urls/bulk",
    tag = "Links",
    request_body = BulkRequest,
    params(
        (
            "Idempotency-Key" = Option<String>,
            Header,
            nullable = false,
            description = "Makes a retry within 24 hours return the first answer.",
        ),
    ),
    responses(
        (status = 200, description = "A link or a problem for each request.", body = BulkResults),
        (status = 413, description = "More links than one call, or the rate limit, could ever take."),
        (status = 422, description = "The Idempotency-Key was used with another body."),
        (status = 429, description = "A rate limit is spent. See `Retry-After`."),
    ),
)]
pub async fn create_links(hopline: Shared, Caller(actor): Caller, headers: HeaderMap, body: Body) -> Answer<Response> {
    // Before the body, so that a stranger cannot make the server read a large one.
    actor.require(Permission::CreateLinks)?;
    let megabytes = body.size_hint().upper().map_or(u64::MAX, |bytes| (bytes >> 20) + 1);
    let room =
        BULK_ROOM.acquire_many(megabytes.min(MAX_BULK_MEGABYTES.into()) as u32).await.map_err(Error::internal)?;
    let json = read_body(body, (MAX_BULK_MEGABYTES as usize) << 20).await?;
    let answer = off_thread(async move {
        let links = parse_json::<BulkRequest>(&json)?.links;
        let requests = links.into_iter().map(|link| parse_json(link.get().as_bytes()));
        let creation = hopline.create_links(&actor, requests, idempotency_key(&headers)?).await?;
        let headers = headers_of(&creation);
        let pieces = results(creation.outcome).inspect(move |_| _ = &room);
        // No thread is held while a slow client reads.
        let body = futures_util::stream::try_unfold(pieces, |mut pieces| {
            off_thread(
                async move { Ok(pieces.next().transpose().map_err(Error::internal)?.map(|piece| (piece, pieces))) },
            )
        });
        Ok((headers, [(header::CONTENT_TYPE, "application/json")], Body::from_stream(body)).into_response())
    });
    Ok(answer.await?)
}

/// The JSON of [`BulkResults`], in pieces.
fn results(outcomes: Outcomes) -> impl Iterator<Item = serde_json::Result<Vec<u8>>> {
    const PIECE_BYTES: usize = 250_000;
    let mut outcomes = outcomes.enumerate().peekable();
    let pieces = std::iter::from_fn(move || {
        outcomes.peek()?;
        let mut piece = Vec::with_capacity(PIECE_BYTES + 4096);
        while piece.len() < PIECE_BYTES
            && let Some((at, outcome)) = outcomes.next()
        {
            piece.extend((at > 0).then_some(b','));
            let result = outcome
                .map_or_else(|problem| BulkResult::Problem(problem.into()), |created| BulkResult::Link(created.link));
            if let Err(cause) = serde_json::to_writer(&mut piece, &result) {
                return Some(Err(cause));
            }
        }
        Some(Ok(piece))
    });
    [Ok(br#"{"results":["#.to_vec())].into_iter().chain(pieces).chain([Ok(b"]}".to_vec())])
}

fn idempotency_key(headers: &HeaderMap) -> Result<Option<&str>, Problem> {
    let key = headers.get("idempotency-key").map(HeaderValue::to_str).transpose();
    key.map_err(|_| Problem::invalid("Idempotency-Key", "Use ASCII characters in the Idempotency-Key."))
}

fn headers_of<T>(creation: &Creation<T>) -> HeaderMap {
    let mut headers = limit_headers(creation.allowance);
    if creation.is_replayed {
        headers.insert(HeaderName::from_static("idempotent-replayed"), HeaderValue::from_static("true"));
    }
    headers
}
