//! Running a server function for a plain HTML form.
//!
//! On success the browser is sent on, with a notice. On refusal it gets the same page again, with
//! what was typed and the problem beside its field.

pub mod field;
mod merge;
mod once;
mod outcome;
mod posted;
mod unsent;

use axum::{
    body::{Body, Bytes, to_bytes},
    extract::Request,
    http::{HeaderMap, Method, StatusCode, Uri, header, request::Parts},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use hopline_domain::{Problem, ProblemCode};
use leptos::prelude::*;
pub(super) use {merge::Stored, posted::receive};
pub use {
    merge::fingerprint,
    once::once,
    outcome::{Done, Notice, Submission},
    posted::Posted,
};

use super::{
    Caller, PageResult,
    page::{retry_after, status_of},
    paths,
};
use crate::{
    failure::Failure,
    ui::{Panel, Shown},
};

pub(super) const NOTICE_COOKIE: &str = "hopline_notice";
/// Pages whose forms mean the same in any workspace.
const OF_THE_ACCOUNT: [&str; 7] =
    ["/app/admin", "/app/join", "/app/report", "/app/reset", "/app/settings/account", "/app/setup", "/app/workspaces"];
/// The same for the forms in every page's frame.
const OF_THE_FRAME: [&str; 2] = ["/app/do/sign-out", "/app/do/switch-workspace"];
/// Browsers drop a cookie of more than 4,096 bytes.
const MAX_COOKIE_BYTES: usize = 4000;

/// What every form carries besides its own fields.
pub fn hidden_fields(caller: &Caller, action: &str) -> Vec<(String, String)> {
    let is_of_workspace =
        !OF_THE_FRAME.contains(&action) && !OF_THE_ACCOUNT.iter().any(|page| caller.uri.path().starts_with(page));
    let workspace = caller.actor.member().ok().filter(|_| is_of_workspace);
    [(field::ACTION, action.to_owned()), (field::TOKEN, caller.hopline.form_token())]
        .into_iter()
        .chain(workspace.map(|member| (field::WORKSPACE, member.workspace_id.to_string())))
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}

/// A server function called by an island.
pub(super) async fn call(caller: Caller, request: Request) -> PageResult {
    caller.posted.check()?;
    let (mut headers, result) = run(&caller, request).await;
    headers.remove(header::CONTENT_LENGTH);
    Ok(match result {
        Ok(json) => (headers, json).into_response(),
        Err(problem) => (status_of(&problem), retry_after(&problem), axum::Json(Failure(problem))).into_response(),
    })
}

pub(super) async fn submit(mut caller: Caller, request: Request, next: Next) -> PageResult {
    if request.method() != Method::POST || posted::is_upload(request.headers()) {
        return Ok(next.run(request).await);
    }
    let Some(action) = paths().1.into_iter().find(|path| caller.posted.value(field::ACTION) == Some(path)) else {
        caller.posted.check()?;
        return Err(ProblemCode::InvalidRequest.because("This form is out of date. Reload the page.").into());
    };
    caller.enter_shown_workspace().await?;
    let page = Page { parts: request.into_parts().0, next };
    merge::with_stored(&mut caller, action, &page).await?;

    let (headers, result) = match caller.posted.check() {
        Ok(()) => run(&caller, page.call(action, &caller.posted)).await,
        Err(problem) => (HeaderMap::new(), Err(problem)),
    };
    let mut response = match result.map(|json| serde_json::from_slice::<Done>(&json).unwrap_or_default()) {
        Ok(done) if let Some(onward) = go_on(&caller, &done) => onward,
        Ok(done) => {
            caller.submission = Some(Submission::new(action, &caller.posted, Ok(done)));
            page.draw(&caller).await.or_else(|_| done_page(&caller, action))?
        }
        Err(problem) => {
            caller.submission = Some(Submission::new(action, &caller.posted, Err(problem.clone())));
            let page = page.draw(&caller).await.map_err(|of_page| of_page.unwrap_or_else(|| problem.clone()))?;
            (status_of(&problem), retry_after(&problem), page).into_response()
        }
    };
    for cookie in headers.get_all(header::SET_COOKIE) {
        response.headers_mut().append(header::SET_COOKIE, cookie.clone());
    }
    Ok(response)
}

/// The page that a form was posted to.
struct Page {
    parts: Parts,
    next: Next,
}

impl Page {
    /// Fails with its problem, or with none if it only sends the caller elsewhere.
    async fn draw(&self, caller: &Caller) -> Result<Response, Option<Problem>> {
        let mut request = Request::from_parts(self.parts.clone(), Body::empty());
        request.extensions_mut().insert(caller.clone());
        let mut page = self.next.clone().run(request).await;
        if page.status() == StatusCode::OK { Ok(page) } else { Err(page.extensions_mut().remove()) }
    }

    fn call(&self, action: &'static str, posted: &Posted) -> Request {
        let mut request = Request::from_parts(self.parts.clone(), posted.arguments().into());
        *request.uri_mut() = Uri::from_static(action);
        request
    }
}

impl Caller {
    /// A form acts in the workspace that its page showed, or not at all.
    async fn enter_shown_workspace(&mut self) -> Result<(), Problem> {
        let Some(shown) = self.posted.workspace() else { return Ok(()) };
        if self.posted.has(field::SWITCH) {
            self.hopline.switch_workspace(&self.actor, &self.browser, shown).await?;
            self.actor = self.hopline.browser_actor(&self.browser).await?;
        }
        self.check_workspace(shown)
    }

    /// For what is allowed but seldom meant. Refuses with the question, until its box has been ticked.
    pub fn ask(&self, field: &str, question: impl Into<String>) -> Result<(), Problem> {
        self.posted.ask(field, question.into())
    }

    /// The same, for a change that would replace someone else's.
    pub fn ask_to_replace(&self, field: &str, question: String) -> Result<(), Problem> {
        self.ask(field, question).map_err(|problem| Problem { code: ProblemCode::Conflict, ..problem })
    }
}

async fn run(caller: &Caller, mut request: Request) -> (HeaderMap, Result<Bytes, Problem>) {
    // Asked for HTML, Leptos would redirect by itself and put errors in the URL.
    request.headers_mut().remove(header::ACCEPT);
    let caller = caller.clone();
    let provide = move || provide_context(caller.clone());
    let (parts, body) =
        leptos_axum::handle_server_fns_with_context(provide, request).await.into_response().into_parts();
    let json = to_bytes(body, usize::MAX).await.unwrap_or_default();
    if parts.status.is_success() {
        return (parts.headers, Ok(json));
    }
    let failure = serde_json::from_slice(&json).map_err(hopline_service::Error::internal);
    (parts.headers, Err(failure.map_or_else(Problem::from, |Failure(problem)| problem)))
}

/// `None` if there is something to show that no cookie should or could carry.
fn go_on(caller: &Caller, done: &Done) -> Option<Response> {
    // Even an empty notice tells the next page that it follows a form.
    let notice = serde_json::to_string(&done.notice.clone().unwrap_or_default()).ok()?;
    let cookie = caller.cookie_header(NOTICE_COOKIE, &notice, 30);
    let to = done.to.clone().unwrap_or_else(|| caller.uri.to_string());
    (done.shown.is_none() && cookie.len() < MAX_COOKIE_BYTES)
        .then(|| ([(header::SET_COOKIE, cookie)], Redirect::to(&to)).into_response())
}

/// For a form that took effect and whose own page then failed, so that its secret is not lost.
fn done_page(caller: &Caller, action: &'static str) -> PageResult {
    let back = caller.uri.to_string();
    caller.page("Done", || {
        view! {
            <Panel title="Done" lead="That worked, but its page cannot be shown just now.">
                <Shown action caption="Copy this now. It is not shown again." />
                <a class="button" href=back>"Back to the page"</a>
            </Panel>
        }
    })
}
