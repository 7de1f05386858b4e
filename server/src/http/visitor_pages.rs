//! What visitors see instead of a redirect: plain HTML that needs no stylesheet or wasm.

use axum::{
    body::Body,
    http::{HeaderMap, HeaderValue, StatusCode, header},
    response::Response,
};
use hopline_app::TOKEN_FIELD;
use hopline_domain::links::{Preview, code::as_segment};
use hopline_service::{
    Hopline,
    redirects::{Page, PageKind},
    screening::BlockKind,
};
use html_escape::encode_double_quoted_attribute as escaped;

/// It has no `form-action`, by which a browser would refuse the redirect that answers a form.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'";

macro_rules! head {
    () => {
        concat!(
            "<!doctype html><html lang=en><meta charset=utf-8><meta name=viewport content='width=device-width'>",
            "<style>html{color-scheme:light dark}body{margin:25vh auto 0;max-width:26rem;padding:1rem;",
            "font:1rem/1.5 system-ui,sans-serif;text-align:center;overflow-wrap:anywhere}h1{font-size:1.5rem}</style>"
        )
    };
}

/// A whole page in one constant.
macro_rules! notice {
    ($status:ident, $title:literal, $text:literal) => {
        html(
            StatusCode::$status,
            concat!(head!(), "<title>", $title, "</title><main><h1>", $title, "</h1><p>", $text, "</main>").into(),
        )
    };
}

const CONTROLS: &str = "<style>form{display:grid;gap:.75rem;text-align:left}label{font-weight:600}\
    input,button,.go{padding:.6rem 1rem;border:1px solid #888;border-radius:.5rem;font:inherit}\
    button,.go{display:block;border:0;background:#0f766e;color:#fff;font-weight:600;text-decoration:none;cursor:pointer}\
    [role=alert]{margin:0;color:light-dark(#b91c1c,#fca5a5)}</style>";

pub fn not_found() -> Response {
    notice!(NOT_FOUND, "Link not found", "Check that the address is complete and spelled right.")
}

pub fn not_started() -> Response {
    notice!(NOT_FOUND, "This link is not live yet", "Try it again later.")
}

pub fn expired() -> Response {
    notice!(GONE, "This link has expired", "Ask whoever shared it for a new one.")
}

pub fn spent() -> Response {
    notice!(GONE, "This link has been used up", "Ask whoever shared it for a new one.")
}

pub fn removed() -> Response {
    notice!(GONE, "This link was removed", "Ask whoever shared it for a new one.")
}

pub fn paused() -> Response {
    notice!(SERVICE_UNAVAILABLE, "This link is paused", "Its sender has put it on hold. Try again later.")
}

pub fn blocked(kind: BlockKind) -> Response {
    match kind {
        // Google's terms ask for the doubt and for the credit.
        BlockKind::Google => notice!(
            FORBIDDEN,
            "This link may be unsafe",
            "It may lead to a site that deceives visitors or spreads harmful software, so it was blocked.<p>\
    <a href=https://developers.google.com/safe-browsing/v4/advisory rel=noreferrer>Advisory provided by Google</a>"
        ),
        _ => notice!(
            FORBIDDEN,
            "This link was blocked",
            "It may be unsafe, or against the rules here. Be wary of whoever sent it."
        ),
    }
}

pub fn wrong_method() -> Response {
    let mut response = notice!(METHOD_NOT_ALLOWED, "Open this link in a browser", "This short link takes no data.");
    response.headers_mut().insert(header::ALLOW, HeaderValue::from_static("GET, HEAD, OPTIONS"));
    response
}

pub fn unavailable() -> Response {
    let mut response =
        notice!(SERVICE_UNAVAILABLE, "Back in a moment", "This link cannot be opened right now. Try again shortly.");
    response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("2"));
    response
}

pub fn page(Page { kind, preview }: Page, hopline: &Hopline) -> Response {
    let Preview { title: own_title, description, image_url } = preview.unwrap_or_default();
    let go = |url: &str| format!("<a class=go href=\"{}\" rel=noreferrer>Continue</a>", escaped(url));
    let form = |fields: &str| {
        let token = hopline.form_token();
        format!(
            "<form method=post><input type=hidden name={TOKEN_FIELD} value=\"{token}\">{fields}<button>Continue</button></form>"
        )
    };
    let (title, content) = match &kind {
        PageKind::Password(problem) => {
            let alert = problem
                .as_ref()
                .map(|problem| format!("<p role=alert>{}</p>", escaped(&problem.detail)))
                .unwrap_or_default();
            let field = "<label for=p>Password</label><input id=p name=password type=password required autofocus>";
            ("This link needs a password", form(&format!("{field}{alert}")))
        }
        PageKind::Continue => {
            ("Open this link", format!("<p>It can be opened only a limited number of times.{}", form("")))
        }
        PageKind::Social(url) => (own_title.as_deref().unwrap_or("Open this link"), go(url)),
        PageKind::About { short_url, destination, varies } => {
            let place =
                destination.as_ref().map_or("a destination that is shown only to those who open it".into(), |url| {
                    format!("<p><b>{}</b>", escaped(url))
                });
            let others = if *varies { "<p>Some visitors are sent elsewhere." } else { "" };
            let report = format!(
                "<p><a href=\"{}/app/report?link={}\">Report this link</a>",
                hopline.site.origin(),
                as_segment(short_url)
            );
            (
                "Where this link leads",
                format!("<p>{} leads to {place}{others}</p>{}{report}", escaped(short_url), go(short_url)),
            )
        }
    };
    let card = if image_url.is_some() { "summary_large_image" } else { "summary" };
    let tags = [
        ("og:title", own_title.as_deref().or(Some(title))),
        ("og:description", description.as_deref()),
        ("og:image", image_url.as_deref()),
    ];
    let tags: String = tags
        .into_iter()
        .filter_map(|(name, value)| Some(format!("<meta property=\"{name}\" content=\"{}\">", escaped(value?))))
        .collect();
    let title = escaped(title);
    let body = format!(
        "{}{CONTROLS}<meta name=twitter:card content={card}>{tags}<title>{title}</title><main><h1>{title}</h1>{content}</main>",
        head!()
    );
    let problem = if let PageKind::Password(problem) = &kind { problem.as_ref() } else { None };
    let mut response = html(problem.map_or(StatusCode::OK, hopline_app::status_of), body.into());
    let headers = response.headers_mut();
    headers
        .extend(problem.and_then(|problem| problem.retry_after).map(|seconds| (header::RETRY_AFTER, seconds.into())));
    headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    // Or every click after a form would seem to come from this host.
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    headers.insert("x-robots-tag", HeaderValue::from_static("noindex"));
    response
}

/// `headers` is a map to fill, which may have room already.
pub fn redirect(status: u16, location: impl AsRef<[u8]> + 'static, mut headers: HeaderMap) -> Response {
    let (Ok(status), Ok(location)) = (StatusCode::from_u16(status), HeaderValue::from_maybe_shared(location)) else {
        return unavailable();
    };
    headers.clear();
    headers.insert(header::LOCATION, location);
    respond(status, headers, Body::empty())
}

/// A browser sends a script's request only if `is_allowed`, so none spends a use whose answer it could not read.
pub fn preflight(is_allowed: bool, asked: &HeaderMap) -> Response {
    let mut headers = HeaderMap::new();
    if is_allowed {
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*"));
        headers.insert(header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, HEAD, POST"));
        // By name, since `*` does not cover `Authorization`.
        let names = asked.get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
        headers.extend(names.map(|names| (header::ACCESS_CONTROL_ALLOW_HEADERS, names)));
    }
    respond(StatusCode::NO_CONTENT, headers, Body::empty())
}

fn html(status: StatusCode, body: Body) -> Response {
    let mut headers = HeaderMap::with_capacity(4);
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("text/html; charset=utf-8"));
    respond(status, headers, body)
}

/// Nothing is cached, so that an edit reaches repeat visitors and each visit is counted.
fn respond(status: StatusCode, mut headers: HeaderMap, body: Body) -> Response {
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    let mut response = Response::new(body);
    *response.status_mut() = status;
    *response.headers_mut() = headers;
    response
}
