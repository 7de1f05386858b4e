//! Refusals as RFC 9457 problem details.

use axum::{
    Json,
    http::{HeaderMap, HeaderName, HeaderValue, header},
    response::{IntoResponse, Response},
};
use hopline_app::status_of;
use hopline_domain::{Allowance, Problem, ProblemCode};
use serde::Serialize;
use utoipa::{
    ToSchema,
    openapi::{Content, OpenApi, Ref, RefOr, ResponseBuilder, path::ParameterIn},
};

pub const MEDIA_TYPE: &str = "application/problem+json";

pub struct ApiError(pub Problem);

impl<E: Into<Problem>> From<E> for ApiError {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

#[derive(Serialize, ToSchema)]
pub struct ProblemDetails {
    title: &'static str,
    status: u16,
    /// Stable: branch on this, not on `detail`.
    code: ProblemCode,
    detail: String,
    /// The input at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<String>,
}

impl From<Problem> for ProblemDetails {
    fn from(problem: Problem) -> Self {
        let (status, Problem { code, detail, field, .. }) = (status_of(&problem), problem);
        Self { title: status.canonical_reason().unwrap_or_default(), status: status.as_u16(), code, detail, field }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let (code, headers) = (self.0.code, waiting_headers(&self.0));
        let mut response =
            (status_of(&self.0), [(header::CONTENT_TYPE, MEDIA_TYPE)], Json(ProblemDetails::from(self.0)))
                .into_response();
        response.headers_mut().extend(headers);
        if code == ProblemCode::Unauthorized {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

/// When to try again.
pub fn waiting_headers(problem: &Problem) -> HeaderMap {
    let mut headers = limit_headers(problem.allowance);
    headers.extend(problem.retry_after.map(|seconds| (header::RETRY_AFTER, seconds.into())));
    headers
}

pub fn limit_headers(allowance: Option<Allowance>) -> HeaderMap {
    let headers = allowance.into_iter().flat_map(|Allowance { limit, remaining, resets_in_seconds }| {
        [("ratelimit-limit", limit), ("ratelimit-remaining", remaining), ("ratelimit-reset", resets_in_seconds)]
    });
    headers.map(|(name, value)| (HeaderName::from_static(name), value.into())).collect()
}

/// Adds the refusals that all calls share, and gives every refusal its body.
pub fn document_on_every_call(document: &mut OpenApi) {
    const SHARED: [(&str, &str); 4] = [
        ("400", "The request is not valid."),
        ("401", "The key is missing, wrong, expired or revoked."),
        ("403", "The key's scope, or its maker's role, does not allow this."),
        ("503", "The database is not answering, or the node is overloaded. See `Retry-After`."),
    ];
    let paths = document.paths.paths.iter_mut().filter(|(path, _)| path.starts_with("/api/v1/"));
    for call in paths.flat_map(|(_, item)| [&mut item.get, &mut item.post, &mut item.patch, &mut item.delete]).flatten()
    {
        let responses = &mut call.responses.responses;
        if call.request_body.is_some() {
            responses
                .entry("413".into())
                .or_insert(ResponseBuilder::new().description("The body is too large.").into());
        }
        if call
            .parameters
            .iter()
            .flatten()
            .any(|parameter| matches!(parameter, RefOr::T(parameter) if parameter.parameter_in == ParameterIn::Path))
        {
            let why = "This workspace has no such thing.";
            responses.insert("404".into(), ResponseBuilder::new().description(why).into());
        }
        responses
            .extend(SHARED.map(|(status, why)| (status.to_owned(), ResponseBuilder::new().description(why).into())));
        for (_, response) in responses.iter_mut().filter(|(status, _)| status.as_str() >= "400") {
            if let RefOr::T(response) = response {
                response
                    .content
                    .insert(MEDIA_TYPE.to_owned(), Content::new(Some(Ref::from_schema_name("ProblemDetails"))).into());
            }
        }
    }
}
