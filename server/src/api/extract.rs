//! Reading a request. Every failure is a problem that names its field.

use std::{fs::File, sync::Arc};

use axum::{
    body::{Body, Bytes},
    extract::{DefaultBodyLimit, FromRequest, FromRequestParts, Multipart, Path, Request},
    http::{header, request::Parts},
};
use hopline_domain::{Problem, ProblemCode, campaigns::MAX_FILE_MEGABYTES};
use hopline_service::{Actor, Error, Hopline, Visitor, links::LinkRef};
use http_body_util::LengthLimitError;
use serde::{Deserialize, de::DeserializeOwned};
use utoipa::IntoParams;

use super::{Answer, ApiError};

pub const MAX_BODY_BYTES: usize = 1 << 20;

/// The key's holder, or a visitor if there is no key. A bad key is never taken for none.
pub struct Caller(pub Actor);

impl FromRequestParts<Arc<Hopline>> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, hopline: &Arc<Hopline>) -> Answer<Self> {
        let bearer = parts.headers.get(header::AUTHORIZATION).map(|value| {
            let credentials = value.to_str().unwrap_or_default().split_once(' ');
            credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).unwrap_or_default().1
        });
        let key = parts.headers.get("x-api-key").map(|value| value.to_str().unwrap_or_default()).or(bearer);
        let visitor = parts.extensions.remove::<Visitor>().ok_or_else(|| Error::internal("no visitor"))?;
        Ok(Self(match key {
            Some(key) => hopline.key_actor(key.trim(), &visitor).await?,
            None => Actor::Visitor(visitor),
        }))
    }
}

pub struct Params<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Params<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Answer<Self> {
        let given = hopline_domain::text::without_blanks(parts.uri.query().unwrap_or_default());
        let query = serde_html_form::Deserializer::from_bytes(given.as_bytes());
        Ok(Self(serde_path_to_error::deserialize(query).map_err(invalid)?))
    }
}

/// The one variable segment of a path, decoded.
pub struct Segment(pub String);

impl<S: Send + Sync> FromRequestParts<S> for Segment {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Answer<Self> {
        if parts.uri.path() == super::BULK_PATH {
            return Ok(Self("bulk".to_owned()));
        }
        let path = Path::from_request_parts(parts, state).await;
        Ok(Self(path.map_err(|_| ProblemCode::NotFound.because("The path is not percent-encoded UTF-8."))?.0))
    }
}

impl Segment {
    pub fn id(&self) -> Result<i64, Problem> {
        self.0.parse().map_err(|_| ProblemCode::NotFound.because("An id is a number."))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OnDomain {
    /// The link's host, if it is not the instance's own.
    domain: Option<String>,
}

impl OnDomain {
    pub fn link<'a>(&'a self, code: &'a str) -> LinkRef<'a> {
        LinkRef { code, domain: self.domain.as_deref() }
    }
}

/// Read as JSON whatever its content type, since `curl -d` names another.
pub struct JsonBody<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for JsonBody<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Answer<Self> {
        Ok(Self(parse_json(&read_body(request.into_body(), MAX_BODY_BYTES).await?)?))
    }
}

/// The body, or its first file if it is a form, as `curl -F` sends one. Also returns the name that a form gave.
pub async fn read_file(hopline: &Hopline, actor: &Actor, mut request: Request) -> Answer<(File, Option<String>)> {
    let is_form =
        request.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/"));
    if !is_form {
        return Ok((hopline.receive_file(actor, request.into_body().into_data_stream()).await?, None));
    }
    // Receiving has its own limit, and a form's other fields are only passed over.
    DefaultBodyLimit::max((2 * MAX_FILE_MEGABYTES as usize) << 20).apply(&mut request);
    let missing = || Problem::invalid("file", "The form holds no file. Send one, or the file itself as the body.");
    let mut form = Multipart::from_request(request, &()).await.map_err(|_| missing())?;
    while let Ok(Some(field)) = form.next_field().await {
        if let Some(name) = field.file_name().map(str::to_owned) {
            return Ok((hopline.receive_file(actor, field).await?, Some(name)));
        }
    }
    Err(missing().into())
}

pub async fn read_body(body: Body, max_bytes: usize) -> Result<Bytes, Problem> {
    axum::body::to_bytes(body, max_bytes).await.map_err(|cause| match cause.into_inner().is::<LengthLimitError>() {
        true => ProblemCode::TooLarge.because(format!("The body may be at most {} MB.", max_bytes >> 20)),
        false => ProblemCode::InvalidRequest.because("The body did not arrive whole."),
    })
}

pub fn parse_json<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, Problem> {
    // Serde would also take an array for a struct, field by field.
    if !json.trim_ascii_start().starts_with(b"{") {
        return Err(ProblemCode::InvalidRequest.because("Send a JSON object."));
    }
    // Tracking the path is slow, so only a failure pays for it.
    serde_json::from_slice(json).map_err(|plain| {
        match serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(json)) {
            Err(located) if plain.is_data() => invalid(located),
            _ => ProblemCode::InvalidRequest.because(format!("The body is not valid JSON: {plain}.")),
        }
    })
}

fn invalid(error: serde_path_to_error::Error<impl std::fmt::Display>) -> Problem {
    let problem = ProblemCode::InvalidRequest.because(format!("The request is not valid: {error}."));
    match error.path().iter().next() {
        Some(serde_path_to_error::Segment::Map { key }) => problem.on(key),
        _ => problem,
    }
}
