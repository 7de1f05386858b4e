//! Running a server function for a plain HTML form.
//!
//! On success the browser is sent on, with a notice. On refusal it gets the same page again, with
//! what was typed and the problem beside its field.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use axum::{
    body::{Body, Bytes, to_bytes},
    extract::Request,
    http::{HeaderMap, Method, StatusCode, header, request::Parts},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use hopline_domain::{Problem, ProblemCode};
use leptos::prelude::provide_context;
use serde::{Deserialize, Serialize};

use super::{
    Caller, PageResult,
    page::{retry_after, status_of},
    paths,
};
use crate::failure::Failure;

/// The hidden field that holds the server function's path.
const ACTION_FIELD: &str = "_action";
/// The one that holds the workspace which the page showed.
const WORKSPACE_FIELD: &str = "_workspace";
pub(super) const NOTICE_COOKIE: &str = "hopline_notice";
/// Pages whose forms mean the same in any workspace.
const OF_THE_ACCOUNT: [&str; 7] =
    ["/app/admin", "/app/join", "/app/report", "/app/reset", "/app/settings/account", "/app/setup", "/app/workspaces"];
/// The same for the forms in every page's frame.
const OF_THE_FRAME: [&str; 2] = ["/app/do/sign-out", "/app/do/switch-workspace"];
const MAX_FORM_BYTES: usize = 256 << 10;
/// Browsers drop a cookie of more than 4,096 bytes.
const MAX_COOKIE_BYTES: usize = 4000;

/// What a form's server function returns.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Done {
    /// Where to go next, if not back to the same page.
    pub to: Option<String>,
    pub notice: Option<Notice>,
    /// A secret to show once, on the same page. It passes through no cookie and no URL.
    pub shown: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Notice {
    pub text: String,
    /// Codes that were just archived, which the notice offers to restore.
    pub archived: Vec<String>,
}

impl Done {
    pub fn go(to: impl Into<String>) -> Self {
        Self { to: Some(to.into()), ..Self::default() }
    }

    pub fn stay() -> Self {
        Self::default()
    }

    pub fn show(secret: String) -> Self {
        Self { shown: Some(secret), ..Self::default() }
    }

    pub fn saying(self, text: impl Into<String>) -> Self {
        Self { notice: Some(Notice { text: text.into(), archived: Vec::new() }), ..self }
    }
}

#[derive(Clone)]
pub struct Submission {
    pub action: String,
    pub shown: Option<String>,
    /// One that was too long for a cookie.
    pub(super) notice: Option<Notice>,
    fields: Arc<Vec<(String, String)>>,
    problem: Option<Problem>,
    is_problem_placed: Arc<AtomicBool>,
}

impl Submission {
    pub fn typed(&self, name: &str) -> Option<String> {
        self.all_typed(name).pop()
    }

    pub fn all_typed(&self, name: &str) -> Vec<String> {
        self.fields.iter().filter(|(field, _)| field == name).map(|(_, value)| value.clone()).collect()
    }

    /// The problem's message, for the first place on the page that asks and fits.
    pub fn place_problem(&self, fits: impl FnOnce(&Problem) -> bool) -> Option<String> {
        let problem = self.problem.as_ref().filter(|problem| fits(problem))?;
        (!self.is_problem_placed.swap(true, Relaxed)).then(|| problem.detail.clone())
    }

    pub fn is_problem_placed(&self) -> bool {
        self.is_problem_placed.load(Relaxed)
    }

    pub fn is_refused(&self) -> bool {
        self.problem.is_some()
    }
}

/// What every form carries besides its own fields.
pub fn hidden_fields(caller: &Caller, action: &str) -> Vec<(String, String)> {
    let is_of_workspace =
        !OF_THE_FRAME.contains(&action) && !OF_THE_ACCOUNT.iter().any(|page| caller.uri.path().starts_with(page));
    let workspace = caller
        .actor
        .member()
        .ok()
        .filter(|_| is_of_workspace)
        .map(|member| (WORKSPACE_FIELD.to_owned(), member.workspace_id.to_string()));
    [(ACTION_FIELD.to_owned(), action.to_owned())].into_iter().chain(workspace).collect()
}

/// A server function called by an island.
pub(super) async fn call(caller: Caller, request: Request) -> PageResult {
    let (parts, body) = request.into_parts();
    let (mut headers, result) = run(&caller, parts, read_form(body).await?).await;
    headers.remove(header::CONTENT_LENGTH);
    Ok(match result {
        Ok(json) => (headers, json).into_response(),
        Err(problem) => (status_of(&problem), retry_after(&problem), axum::Json(Failure(problem))).into_response(),
    })
}

pub(super) async fn submit(mut caller: Caller, request: Request, next: Next) -> PageResult {
    // A file is read by its page, as it arrives.
    if request.method() != Method::POST || caller.is_uploading() {
        return Ok(next.run(request).await);
    }
    let (mut parts, body) = request.into_parts();
    let body = read_form(body).await?;
    let fields: Vec<(String, String)> = url::form_urlencoded::parse(&body).into_owned().collect();
    let action =
        paths().1.into_iter().find(|path| fields.iter().any(|(name, value)| name == ACTION_FIELD && value == path));
    let action =
        action.ok_or_else(|| ProblemCode::InvalidRequest.because("This form is out of date. Reload the page."))?;

    if let Some((_, shown)) = fields.iter().find(|(name, _)| name == WORKSPACE_FIELD) {
        caller.check_workspace(shown.parse().unwrap_or_default())?;
    }

    let mut call = parts.clone();
    call.uri = axum::http::Uri::from_static(action);
    let (headers, result) = run(&caller, call, body).await;
    let fits_cookie = |notice: &Notice| notice_cookie(&caller, notice).len() < MAX_COOKIE_BYTES;
    let mut response = match result.map(|json| serde_json::from_slice::<Done>(&json).unwrap_or_default()) {
        Ok(Done { to, notice, shown: None }) if notice.as_ref().is_none_or(fits_cookie) => go_on(&caller, to, notice),
        outcome => {
            let (Done { shown, notice, .. }, problem) =
                outcome.map_or_else(|problem| (Done::stay(), Some(problem)), |done| (done, None));
            let (status, retry) = (problem.as_ref().map(status_of), problem.as_ref().and_then(retry_after));
            let (action, fields) = (action.to_owned(), Arc::new(fields));
            caller.submission =
                Some(Submission { action, shown, notice, fields, problem, is_problem_placed: Arc::default() });
            parts.extensions.insert(caller);
            let mut page = next.run(Request::from_parts(parts, Body::empty())).await;
            if let Some(status) = status.filter(|_| page.status() == StatusCode::OK) {
                *page.status_mut() = status;
            }
            (retry, page).into_response()
        }
    };
    for cookie in headers.get_all(header::SET_COOKIE) {
        response.headers_mut().append(header::SET_COOKIE, cookie.clone());
    }
    Ok(response)
}

async fn read_form(body: Body) -> Result<Bytes, Problem> {
    let too_large = |_| ProblemCode::TooLarge.because(format!("A form may hold at most {} KB.", MAX_FORM_BYTES >> 10));
    to_bytes(body, MAX_FORM_BYTES).await.map_err(too_large)
}

async fn run(caller: &Caller, mut parts: Parts, body: Bytes) -> (HeaderMap, Result<Bytes, Problem>) {
    // Asked for HTML, Leptos would redirect by itself and put errors in the URL.
    parts.headers.remove(header::ACCEPT);
    let caller = caller.clone();
    let request = Request::from_parts(parts, body.into());
    let response = leptos_axum::handle_server_fns_with_context(move || provide_context(caller.clone()), request).await;
    let (parts, body) = response.into_response().into_parts();
    let json = to_bytes(body, usize::MAX).await.unwrap_or_default();
    if parts.status.is_success() {
        return (parts.headers, Ok(json));
    }
    let failure = serde_json::from_slice(&json).map_err(hopline_service::Error::internal);
    (parts.headers, Err(failure.map_or_else(Problem::from, |Failure(problem)| problem)))
}

fn go_on(caller: &Caller, to: Option<String>, notice: Option<Notice>) -> Response {
    let mut response = Redirect::to(&to.unwrap_or_else(|| caller.uri.to_string())).into_response();
    response.headers_mut().extend(notice.map(|notice| (header::SET_COOKIE, notice_cookie(caller, &notice))));
    response
}

fn notice_cookie(caller: &Caller, notice: &Notice) -> axum::http::HeaderValue {
    caller.cookie_header(NOTICE_COOKIE, &serde_json::to_string(notice).unwrap_or_default(), 30)
}
