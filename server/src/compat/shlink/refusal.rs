//! Refusals under the names that Shlink's clients branch on.

use axum::{
    Extension, Json,
    extract::State,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use hopline_app::status_of;
use hopline_domain::{Problem, ProblemCode};
use serde_json::{Value, json};

use crate::api::problem::{MEDIA_TYPE, waiting_headers};

/// Hopline's names of fields, and Shlink's.
const FIELDS: [(&str, &str); 12] = [
    ("long_url", "longUrl"),
    ("custom_alias", "customSlug"),
    ("starts_at", "validSince"),
    ("expires_at", "validUntil"),
    ("max_clicks", "maxVisits"),
    ("rules", "redirectRules"),
    ("search", "searchTerm"),
    ("limit", "itemsPerPage"),
    ("to", "endDate"),
    ("name", "newName"),
    ("root_url", "baseUrlRedirect"),
    ("not_found_url", "invalidShortUrlRedirect"),
];

#[derive(Clone, Copy)]
pub enum Kind {
    InvalidData,
    NonUniqueSlug,
    MissingAuthentication,
    InvalidApiKey,
    ShortUrlNotFound,
    TagNotFound,
    TagConflict,
    DomainNotFound,
    MercureNotConfigured,
    /// Named after its status.
    Other,
}

#[derive(Clone)]
pub struct Refusal {
    kind: Kind,
    problem: Box<Problem>,
    /// An object of further fields.
    extras: Value,
}

impl Refusal {
    pub fn new(kind: Kind, problem: Problem, extras: Value) -> Self {
        Self { kind, problem: problem.into(), extras }
    }

    /// Says what it was that was not found, if that is the problem.
    pub fn or_missing(self, kind: Kind, extras: Value) -> Self {
        self.or(ProblemCode::NotFound, kind, extras)
    }

    /// Becomes `kind` if its problem is `code`.
    pub fn or(self, code: ProblemCode, kind: Kind, extras: Value) -> Self {
        if self.problem.code == code { Self { kind, extras, ..self } } else { self }
    }

    fn status(&self) -> StatusCode {
        match self.kind {
            Kind::NonUniqueSlug => StatusCode::BAD_REQUEST,
            Kind::DomainNotFound => StatusCode::NOT_FOUND,
            Kind::MercureNotConfigured => StatusCode::NOT_IMPLEMENTED,
            _ => status_of(&self.problem),
        }
    }

    fn type_in(&self, version: u8, title: &str) -> String {
        let (current, former) = match self.kind {
            Kind::InvalidData => ("invalid-data", "INVALID_ARGUMENT"),
            Kind::NonUniqueSlug => ("non-unique-slug", "INVALID_SLUG"),
            Kind::MissingAuthentication => ("missing-authentication", "INVALID_AUTHORIZATION"),
            Kind::InvalidApiKey => ("invalid-api-key", "INVALID_API_KEY"),
            Kind::ShortUrlNotFound => ("short-url-not-found", "INVALID_SHORTCODE"),
            Kind::TagNotFound => ("tag-not-found", "TAG_NOT_FOUND"),
            Kind::TagConflict => ("tag-conflict", "TAG_CONFLICT"),
            Kind::DomainNotFound => ("domain-not-found", "DOMAIN_NOT_FOUND"),
            Kind::MercureNotConfigured => ("mercure-not-configured", "MERCURE_NOT_CONFIGURED"),
            Kind::Other => (&*title.to_lowercase().replace(' ', "-"), &*title.to_uppercase().replace(' ', "_")),
        };
        if version < 3 { former.to_owned() } else { format!("https://shlink.io/api/error/{current}") }
    }
}

impl<E: Into<Problem>> From<E> for Refusal {
    fn from(error: E) -> Self {
        let problem: Problem = error.into();
        let (kind, extras) = match problem.code {
            code if code.status() == StatusCode::BAD_REQUEST => {
                let field = problem.field.as_deref();
                let renamed = FIELDS.iter().find(|(own, _)| Some(*own) == field).map(|(_, name)| *name);
                (Kind::InvalidData, json!({"invalidElements": Vec::from_iter(renamed.or(field))}))
            }
            ProblemCode::Unauthorized => (Kind::InvalidApiKey, Value::Null),
            _ => (Kind::Other, Value::Null),
        };
        Self::new(kind, problem, extras)
    }
}

/// Has no body until [`shape`], which knows the version, gives it one.
impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        Extension(self).into_response()
    }
}

pub async fn shape(State(version): State<u8>, mut response: Response) -> Response {
    let Some(refusal) = response.extensions_mut().remove::<Refusal>() else { return response };
    let status = refusal.status();
    let title = status.canonical_reason().unwrap_or_default();
    let (name, detail) = (refusal.type_in(version, title), &refusal.problem.detail);
    let mut body = json!({"type": name, "title": title, "status": status.as_u16(), "detail": detail});
    if version == 1 {
        (body["error"], body["message"]) = (json!(name), json!(detail));
    }
    for (field, value) in refusal.extras.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        body[field] = value.clone();
    }
    (status, waiting_headers(&refusal.problem), [(header::CONTENT_TYPE, MEDIA_TYPE)], Json(body)).into_response()
}
