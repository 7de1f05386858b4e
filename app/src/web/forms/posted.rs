//! A form as it arrived.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use axum::{
    Extension,
    body::{Body, to_bytes},
    extract::{Request, State},
    http::{HeaderMap, Method, header},
    middleware::Next,
    response::Response,
};
use hopline_domain::{Problem, ProblemCode};
use hopline_service::{Hopline, Visitor};
use url::form_urlencoded;

use super::{field, fingerprint, once};

const MAX_FORM_BYTES: usize = 256 << 10;

#[derive(Clone, Default)]
pub struct Posted {
    pub(super) fields: BTreeMap<String, Vec<String>>,
    /// The fields that showed a stored value.
    pub(super) shown: BTreeMap<String, Shown>,
    /// Those among them that both this user and someone else have changed.
    pub(super) conflicts: Vec<String>,
    /// Why it must not take effect, whatever its server function would say.
    refusal: Option<Problem>,
    question: OnceLock<String>,
}

#[derive(Clone)]
pub(super) struct Shown {
    pub fingerprint: String,
    pub is_changed: bool,
}

/// Reads a posted form for the layers within, and lets it take effect once.
pub(in crate::web) async fn receive(
    State(hopline): State<Arc<Hopline>>,
    Extension(visitor): Extension<Visitor>,
    request: Request,
    next: Next,
) -> Response {
    // A file is read by its page, as it arrives.
    if request.method() != Method::POST || is_upload(request.headers()) {
        return next.run(request).await;
    }
    let (parts, body) = request.into_parts();
    let content = to_bytes(body, MAX_FORM_BYTES).await.ok();
    let body = Body::from(content.clone().unwrap_or_default());
    let too_large = || ProblemCode::TooLarge.because(format!("A form may hold at most {} KB.", MAX_FORM_BYTES >> 10));
    let refusal = content.is_none().then(too_large);
    let posted = Posted { refusal, ..Posted::parse(&content.unwrap_or_default()) };
    // Alike for a form and for the copy of it that was held to be sent again.
    let content = encoded(posted.pairs().filter(|(name, _)| *name != field::SWITCH));
    let token = posted.value(field::TOKEN).map(str::to_owned);
    let run = move |mut request: Request, refusal: Option<Problem>| {
        request.extensions_mut().insert(Arc::new(Posted { refusal: posted.refusal.clone().or(refusal), ..posted }));
        next.run(request)
    };
    once(hopline, token.as_deref(), content.as_bytes(), visitor.address, Request::from_parts(parts, body), run).await
}

pub(super) fn is_upload(headers: &HeaderMap) -> bool {
    headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/form-data"))
}

impl Posted {
    fn parse(content: &[u8]) -> Self {
        let mut posted = Self::default();
        for (name, value) in form_urlencoded::parse(content).into_owned() {
            posted.fields.entry(name).or_default().push(value);
        }
        let shown = posted.values(field::SHOWN).iter().filter_map(|entry| entry.split_once(' '));
        let shown: BTreeMap<_, _> = shown.map(|(fingerprint, name)| (name, fingerprint)).collect();
        let compared = |(name, was): (&str, &str)| {
            let is_changed = fingerprint(posted.values(name)) != was;
            (name.to_owned(), Shown { fingerprint: was.to_owned(), is_changed })
        };
        posted.shown = shown.into_iter().map(compared).collect();
        posted
    }

    pub fn values(&self, name: &str) -> &[String] {
        self.fields.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.values(name).last().map(String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        self.fields.contains_key(name)
    }

    pub fn lists(&self, name: &str, value: &str) -> bool {
        self.values(name).iter().any(|listed| listed == value)
    }

    pub(super) fn workspace(&self) -> Option<i64> {
        self.value(field::WORKSPACE).map(|id| id.parse().unwrap_or_default())
    }

    /// Whether the user gave this field another value than the page showed.
    pub fn is_changed(&self, name: &str) -> bool {
        self.shown.get(name).map_or_else(|| self.has(name), |shown| shown.is_changed)
    }

    /// For a field in conflict, the fingerprint of what its user had been shown.
    pub fn conflict(&self, name: &str) -> Option<&str> {
        Some(&self.shown.get(name).filter(|_| self.conflicts.iter().any(|other| other == name))?.fingerprint)
    }

    fn is_blank(&self, name: &str) -> bool {
        self.value(name).is_none_or(str::is_empty)
    }

    /// Whether this secret has been typed, now or before an earlier refusal, and was not then given up.
    pub fn had_secret(&self, name: &str) -> bool {
        !self.is_blank(name) || (self.lists(field::AGAIN, name) && !self.lists(field::WITHOUT, name))
    }

    pub(in crate::web) fn check(&self) -> Result<(), Problem> {
        if let Some(refusal) = &self.refusal {
            return Err(refusal.clone());
        }
        if let Some(name) = self.conflicts.first() {
            return Err(ProblemCode::Conflict
                .because("Someone else changed this too, so nothing is saved yet.")
                .on(name));
        }
        let given_up = self.values(field::WITHOUT);
        match self.values(field::AGAIN).iter().find(|name| self.is_blank(name) && !given_up.contains(name)) {
            Some(name) => Err(Problem::invalid(name, "Type this again: the page could not keep it.")),
            None => Ok(()),
        }
    }

    pub(super) fn ask(&self, field: &str, question: String) -> Result<(), Problem> {
        let answer = fingerprint(std::slice::from_ref(&question));
        if self.lists(field::SURE, &answer) {
            return Ok(());
        }
        let _ = self.question.set(answer);
        Err(Problem::invalid(field, question))
    }

    /// If the refusal was a question, the value that says yes to it.
    pub fn question(&self) -> Option<&str> {
        self.question.get().map(String::as_str)
    }

    pub(super) fn pairs(&self) -> impl Iterator<Item = (&String, &String)> {
        self.fields.iter().flat_map(|(name, values)| values.iter().map(move |value| (name, value)))
    }

    /// The body that its server function is given.
    pub(super) fn arguments(&self) -> String {
        encoded(self.pairs().filter(|(name, _)| !name.starts_with(field::PREFIX)))
    }

    pub(in crate::web) fn is_repeat(&self) -> bool {
        self.refusal.as_ref().is_some_and(|refusal| refusal.field.as_deref() == Some(field::TOKEN))
    }
}

fn encoded<'a>(pairs: impl Iterator<Item = (&'a String, &'a String)>) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}
