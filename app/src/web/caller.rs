//! Who is behind a request.

use std::sync::Arc;

use axum::{
    extract::{FromRequestParts, Request, State},
    http::{HeaderMap, StatusCode, Uri, header, request::Parts},
    middleware::Next,
    response::{IntoResponse, Response},
};
use hopline_domain::{Problem, ProblemCode};
use hopline_service::{Actor, Hopline, Visitor};
use leptos::prelude::expect_context;

use super::{Assets, GUEST_COOKIE, Submission};

#[derive(Clone)]
pub struct Caller {
    pub hopline: Arc<Hopline>,
    pub actor: Actor,
    pub uri: Uri,
    /// The form that this request posted, if its page is to be shown again.
    pub submission: Option<Submission>,
    pub(super) headers: Arc<HeaderMap>,
    pub(super) assets: Assets,
}

/// The caller of the page or server function that is running.
pub fn caller() -> Caller {
    expect_context()
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, StatusCode> {
        parts.extensions.get().cloned().ok_or(StatusCode::INTERNAL_SERVER_ERROR)
    }
}

pub(super) async fn identify(State(hopline): State<Arc<Hopline>>, mut request: Request, next: Next) -> Response {
    let (Some(visitor), Some(assets)) = (request.extensions().get::<Visitor>(), request.extensions().get::<Assets>())
    else {
        return StatusCode::INTERNAL_SERVER_ERROR.into_response();
    };
    let mut caller = Caller {
        actor: Actor::Visitor(visitor.clone()),
        hopline,
        uri: request.uri().clone(),
        submission: None,
        headers: Arc::new(request.headers().clone()),
        assets: assets.clone(),
    };
    caller.actor = Actor::Visitor(Visitor { guest_token: caller.cookie(GUEST_COOKIE), ..visitor.clone() });
    if !request.method().is_safe() && caller.is_cross_site() {
        return caller
            .problem_page(ProblemCode::Forbidden.because("This form was sent from another site, so it was ignored."));
    }
    request.extensions_mut().insert(caller.clone());
    let mut response = next.run(request).await;
    match response.extensions_mut().remove::<Problem>() {
        Some(problem) => caller.problem_page(problem),
        None => response,
    }
}

impl Caller {
    pub fn header(&self, name: impl header::AsHeaderName) -> Option<&str> {
        self.headers.get(name).and_then(|value| value.to_str().ok())
    }

    /// Browsers send at least one of these headers with a form. A script that sends neither has no victim's cookies.
    fn is_cross_site(&self) -> bool {
        match (self.header("sec-fetch-site"), self.headers.get(header::ORIGIN)) {
            (Some(site), _) if !matches!(site, "same-origin" | "none") => true,
            (_, None) => false,
            (_, Some(origin)) => {
                let host = origin.to_str().ok().and_then(|origin| origin.split_once("://")).map(|(_, host)| host);
                origin != self.hopline.site.origin() && (host.is_none() || host != self.header(header::HOST))
            }
        }
    }
}
