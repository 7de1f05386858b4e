//! The document around every page, and the headers that go with it.

use std::sync::Arc;

use axum::{
    Extension,
    body::Body,
    http::{StatusCode, header},
    response::{Html, IntoResponse, Response},
};
use hopline_domain::{Problem, ProblemCode, accounts::Permission};
use hopline_service::Download;
use hydration_context::SsrSharedContext;
use leptos::{nonce::provide_nonce, prelude::*};

use super::{Caller, Notice, forms::NOTICE_COOKIE};
use crate::ui::{Frame, Place, Shortcuts, Toast};

/// Where the embedded files are served.
#[derive(Clone)]
pub struct Assets {
    /// A path that changes whenever a file does.
    pub folder: &'static str,
    pub has_wasm: bool,
}

pub type PageResult = Result<Response, PageError>;

/// Becomes a page where the caller is known: see `identify`.
pub struct PageError(Problem);

impl<E: Into<Problem>> From<E> for PageError {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for PageError {
    fn into_response(self) -> Response {
        (status_of(&self.0), Extension(self.0)).into_response()
    }
}

pub fn status_of(problem: &Problem) -> StatusCode {
    StatusCode::from_u16(problem.code.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}

pub(super) fn retry_after(problem: &Problem) -> Option<[(header::HeaderName, u32); 1]> {
    problem.retry_after.map(|seconds| [(header::RETRY_AFTER, seconds)])
}

fn heading(problem: &Problem) -> &'static str {
    match problem.code {
        ProblemCode::Forbidden | ProblemCode::Unauthorized => "This is not open to you",
        ProblemCode::NotFound => "Nothing is here",
        ProblemCode::Gone => "This has ended",
        ProblemCode::RateLimited => "Wait a moment",
        ProblemCode::Unavailable => "Back in a moment",
        _ => "That did not work",
    }
}

impl Caller {
    pub fn page<V: IntoView + 'static>(&self, title: &str, content: impl FnOnce() -> V) -> PageResult {
        Ok(self.render(title, Box::new(|| content().into_any())))
    }

    pub(super) fn problem_page(&self, problem: Problem) -> Response {
        let status = status_of(&problem);
        let title = heading(&problem);
        let start = if self.actor.user().is_ok() { "/app/links" } else { "/" };
        let retry = retry_after(&problem);
        let content = move || {
            view! {
                <section class="empty">
                    <h1>{title}</h1>
                    <p>{problem.detail}</p>
                    <a class="button" href=start>"Go to the start page"</a>
                </section>
            }
        };
        (status, retry, self.render(title, Box::new(|| content().into_any()))).into_response()
    }

    pub(super) fn render(&self, title: &str, content: Box<dyn FnOnce() -> AnyView + '_>) -> Response {
        let notice = self.cookie(NOTICE_COOKIE);
        let owner = Owner::new_root(Some(Arc::new(SsrSharedContext::new_islands())));
        let (html, nonce) = owner.with(|| {
            provide_nonce();
            provide_context(self.clone());
            let in_place = self.submission.as_ref().and_then(|submission| submission.notice.clone());
            let notice = in_place.or_else(|| serde_json::from_str(notice.as_deref()?).ok());
            (self.document(title, content(), notice).to_html(), use_nonce())
        });
        owner.unset_with_forced_cleanup();
        let policy = format!(
            "default-src 'none'; script-src 'self' 'wasm-unsafe-eval' 'nonce-{}'; style-src 'self'; img-src 'self' data:; \
            connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
            nonce.map(|nonce| nonce.to_string()).unwrap_or_default()
        );
        let mut response = ([(header::CONTENT_SECURITY_POLICY, policy)], Html(html)).into_response();
        if notice.is_some() {
            response.headers_mut().append(header::SET_COOKIE, self.cookie_header(NOTICE_COOKIE, "", 0));
        }
        response
    }

    fn document(&self, title: &str, content: AnyView, notice: Option<Notice>) -> AnyView {
        let Assets { folder, has_wasm } = self.assets;
        let options = LeptosOptions::builder().output_name("hopline").site_pkg_dir(&folder[1..]).build();
        // As a child it would be followed by a hydration marker, which a title shows as text.
        let title = format!("{} · Hopline", html_escape::encode_text(title));
        let problem = self.submission.as_ref().and_then(|submission| submission.place_problem(|_| true));
        let is_posted = self.is_post;
        let follows_form = is_posted || notice.is_some();
        view! {
            <!DOCTYPE html>
            <html lang="en">
                <head>
                    <meta charset="utf-8" />
                    <meta name="viewport" content="width=device-width, initial-scale=1" />
                    <title inner_html=title></title>
                    <link rel="icon" href=format!("{folder}/icon.svg") type="image/svg+xml" />
                    <link rel="stylesheet" href=format!("{folder}/hopline.css") />
                    {has_wasm.then(|| view! { <HydrationScripts options islands=true /> })}
                </head>
                <body class=follows_form.then_some("after-form")>
                    <Frame>{content}</Frame>
                    <Toast notice problem />
                    <Shortcuts may_create=self.actor.may(Permission::CreateLinks) />
                    <Place is_posted />
                </body>
            </html>
        }
        .into_any()
    }
}

pub fn download(file: Download) -> Response {
    let disposition = format!("attachment; filename=\"{}\"", file.name);
    (
        [(header::CONTENT_TYPE, file.media_type()), (header::CONTENT_DISPOSITION, &disposition)],
        Body::from_stream(file.body),
    )
        .into_response()
}
