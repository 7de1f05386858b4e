//! Who is behind a request.

use std::sync::Arc;

use axum::{
    Extension,
    extract::{FromRequestParts, Request, State},
    http::{HeaderMap, StatusCode, Uri, header, request::Parts},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use hopline_domain::{Problem, ProblemCode, format::relative, links::code::as_segment};
use hopline_service::{Actor, Hopline, Visitor, accounts::Browser};
use jiff::tz::TimeZone;
use leptos::prelude::expect_context;
use tower_sessions::Session;

use super::{Assets, GUEST_COOKIE, Posted, Submission, field, forms::Stored};
use crate::ui::ZONE_COOKIE;

#[derive(Clone)]
pub struct Caller {
    pub hopline: Arc<Hopline>,
    pub actor: Actor,
    pub browser: Browser,
    /// The ids and names of the user's workspaces.
    pub workspaces: Vec<(i64, String)>,
    pub uri: Uri,
    /// Empty unless this request posted a form.
    pub posted: Arc<Posted>,
    /// What came of that form, if its page is to be shown again.
    pub submission: Option<Submission>,
    /// Set while a page is drawn only to learn what its fields hold now.
    pub(super) stored: Option<Stored>,
    pub(super) is_post: bool,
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

pub(super) async fn identify(
    State(hopline): State<Arc<Hopline>>,
    Extension(visitor): Extension<Visitor>,
    Extension(assets): Extension<Assets>,
    session: Session,
    request: Request,
    next: Next,
) -> Response {
    let mut caller = Caller {
        actor: Actor::Visitor(visitor.clone()),
        browser: Browser { visitor, session, user_agent: String::new() },
        workspaces: Vec::new(),
        hopline: hopline.clone(),
        uri: request.uri().clone(),
        posted: request.extensions().get().cloned().unwrap_or_default(),
        submission: None,
        stored: None,
        is_post: !request.method().is_safe(),
        headers: Arc::new(request.headers().clone()),
        assets,
    };
    if caller.is_post && caller.is_cross_site() {
        return caller
            .problem_page(ProblemCode::Forbidden.because("This form was sent from another site, so it was ignored."));
    }
    let answered = hopline.db.unless_down(caller.answer(request, next)).await.flatten();
    match answered.map_err(Problem::from) {
        Ok(response) => response,
        Err(problem) if caller.posted.has(field::TOKEN) => caller.unsent_page(problem),
        Err(problem) if problem.code == ProblemCode::Unauthorized => {
            Redirect::to(&format!("/app/sign-in?next={}", as_segment(&caller.uri.to_string()))).into_response()
        }
        Err(problem) => caller.problem_page(problem),
    }
}

impl Caller {
    async fn answer(&mut self, mut request: Request, next: Next) -> hopline_service::Result<Response> {
        self.browser.visitor.guest_token = self.cookie(GUEST_COOKIE);
        self.browser.user_agent = self.header(header::USER_AGENT).unwrap_or_default().to_owned();
        self.actor = self.hopline.browser_actor(&self.browser).await?;
        if self.actor.user().is_ok() {
            self.workspaces = self.hopline.workspaces(&self.actor).await?;
        }
        if self.posted.is_repeat() {
            return Ok(self.repeat_page());
        }
        request.extensions_mut().insert(self.clone());
        let mut response = next.run(request).await;
        response.extensions_mut().remove::<Problem>().map_or(Ok(response), |problem| Err(problem.into()))
    }

    /// A tab that still shows one workspace must not read or change the one that was switched to in another.
    pub fn check_workspace(&self, shown: i64) -> Result<(), Problem> {
        if self.actor.member()?.workspace_id != shown {
            return Err(
                ProblemCode::Conflict.because("You have switched workspace in another tab. Reload this page to go on.")
            );
        }
        Ok(())
    }

    /// The viewer's time zone, once a hydrated page has told it. Until then, UTC. A form keeps the one it was shown in.
    pub fn zone(&self) -> TimeZone {
        let name = self.posted.value(field::ZONE).map(str::to_owned).or_else(|| self.cookie(ZONE_COOKIE));
        TimeZone::get(&name.unwrap_or_default()).unwrap_or(TimeZone::UTC)
    }

    /// Such as `3 days ago`, for a time in Unix milliseconds.
    pub fn when(&self, at: i64) -> String {
        relative((at - self.hopline.clock.now()) / 1000)
    }

    /// The hosts that new links can be on, the instance's own first.
    pub fn link_hosts(&self) -> Vec<String> {
        self.hopline.link_hosts(self.actor.member().map_or(0, |member| member.workspace_id))
    }

    /// What stands before the code of a new link. Where its domain is still to be chosen, only the slash.
    pub fn code_prefix(&self) -> String {
        if let [only] = &self.link_hosts()[..] { format!("{only}/") } else { "/".to_owned() }
    }

    pub fn zone_name(&self) -> String {
        self.zone().iana_name().unwrap_or("UTC").to_owned()
    }

    /// A time as a `datetime-local` input has it, in the viewer's zone.
    pub fn local_time(&self, time: Option<jiff::Timestamp>) -> Option<String> {
        time.map(|time| crate::ui::local_time(time, &self.zone()))
    }

    pub fn header(&self, name: impl header::AsHeaderName) -> Option<&str> {
        self.headers.get(name).and_then(|value| value.to_str().ok())
    }

    /// Browsers send at least one of these headers with a form. A script that sends neither has no victim's cookies.
    pub fn is_cross_site(&self) -> bool {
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
