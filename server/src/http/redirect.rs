//! The hot path. It passes no router, session, Leptos or log.

use std::{borrow::Cow, sync::Arc};

use axum::{
    body::Body,
    http::{HeaderMap, HeaderName, HeaderValue, Method, header, request::Parts},
    response::Response,
};
use hopline_app::{TOKEN_FIELD, once};
use hopline_domain::{Problem, ProblemCode, accounts::MAX_PASSWORD_BYTES};
use hopline_service::{
    Hopline,
    domains::Host,
    redirects::{Followed, PageKind, Visit},
};
use hyper::{Request, body::Incoming};
use url::form_urlencoded;

use super::{Peer, client, domains, idle_time, paced::paced, visitor_pages as pages};

const PREFETCH_HEADERS: [HeaderName; 4] = [
    HeaderName::from_static("sec-purpose"),
    HeaderName::from_static("purpose"),
    HeaderName::from_static("x-purpose"),
    HeaderName::from_static("x-moz"),
];

pub async fn answer(
    hopline: &Arc<Hopline>,
    host: Option<&Arc<Host>>,
    peer: Peer,
    request: Request<Incoming>,
) -> Response {
    let (request, body) = request.into_parts();
    match request.method {
        Method::GET | Method::HEAD => follow(hopline, host.map(Arc::as_ref), peer, request, None).await,
        Method::POST => Box::pin(submit(hopline, host.cloned(), peer, request, body)).await,
        _ => pages::wrong_method(),
    }
}

/// The form of a password, or Continue. Pressed twice, it spends one use and counts one click.
async fn submit(
    hopline: &Arc<Hopline>,
    host: Option<Arc<Host>>,
    peer: Peer,
    request: Parts,
    body: Incoming,
) -> Response {
    // Empty if it is more than those forms could send.
    let form = axum::body::to_bytes(paced(body, idle_time(hopline)), 4 * MAX_PASSWORD_BYTES).await.unwrap_or_default();
    let field =
        |wanted| form_urlencoded::parse(&form).find(|(name, _)| name == wanted).map(|(_, value)| value.into_owned());
    let (password, token) = (field("password").unwrap_or_default(), field(TOKEN_FIELD));
    let (address, content) =
        (client::address(hopline, peer.address, &request.headers), [request.uri.path().as_bytes(), &form].concat());
    let shared = hopline.clone();
    let run = move |request: Request<Body>, refusal: Option<Problem>| async move {
        let mut request = request.into_parts().0;
        // A form that is old or used gets its page afresh. Any other failure must not stop a visitor.
        let is_stale = refusal.is_some_and(|problem| problem.code == ProblemCode::Conflict);
        if is_stale {
            request.method = Method::HEAD;
        }
        follow(&shared, host.as_deref(), peer, request, (!is_stale).then_some(&password)).await
    };
    once(hopline.clone(), token.as_deref(), &content, address, Request::from_parts(request, Body::empty()), run).await
}

async fn follow(
    hopline: &Arc<Hopline>,
    host: Option<&Host>,
    peer: Peer,
    request: Parts,
    submitted: Option<&str>,
) -> Response {
    let headers = request.headers;
    let visit = Visit {
        host,
        path: &request.uri.path()[1..],
        query: request.uri.query().unwrap_or_default(),
        address: client::address(hopline, peer.address, &headers),
        user_agent: &text(&headers, &header::USER_AGENT),
        referrer: &text(&headers, &header::REFERER),
        accept_language: &text(&headers, &header::ACCEPT_LANGUAGE),
        is_click: request.method != Method::HEAD && !is_prefetch(&headers),
        submitted,
    };
    match hopline.follow(&visit).await {
        // The request's map has room already, which spares two allocations.
        Ok(Followed::Redirect { location, status }) => pages::redirect(status, location, headers),
        Ok(Followed::Page(page)) => match page.kind {
            PageKind::Password(_) if let Some(upgrade) = domains::to_https(hopline, host, peer, &request.uri) => {
                upgrade
            }
            _ => pages::page(*page, hopline),
        },
        Ok(Followed::Unknown) => host.map_or_else(pages::not_found, |host| {
            domains::redirect_or_not_found(hopline, host, &host.options.not_found_url)
        }),
        Ok(Followed::NotStarted) => pages::not_started(),
        Ok(Followed::Expired) => pages::expired(),
        Ok(Followed::Spent) => pages::spent(),
        Ok(Followed::Deleted) => pages::removed(),
        Ok(Followed::Paused) => pages::paused(),
        Ok(Followed::Blocked(kind)) => pages::blocked(kind),
        Ok(Followed::Guessing) => pages::too_many_guesses(),
        Ok(Followed::TakesNoForm) => pages::wrong_method(),
        Err(_) => pages::unavailable(),
    }
}

fn text<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Cow<'a, str> {
    let bytes = headers.get(name).map(HeaderValue::as_bytes).unwrap_or_default();
    // The strict check is several times faster than the lossy one.
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

fn is_prefetch(headers: &HeaderMap) -> bool {
    let mut purposes = headers.iter().filter(|(name, _)| PREFETCH_HEADERS.contains(name));
    purposes.any(|(_, value)| value.as_bytes().starts_with(b"pre"))
}
