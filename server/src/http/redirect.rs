//! The hot path. It passes no router, session, Leptos or log.

use std::{borrow::Cow, net::IpAddr, sync::Arc};

use axum::{
    body::Body,
    http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header},
    response::Response,
};
use hopline_service::{
    Hopline,
    redirects::{Followed, Visit},
};
use hyper::{Request, body::Incoming};

use super::client;

const PREFETCH_HEADERS: [HeaderName; 4] = [
    HeaderName::from_static("sec-purpose"),
    HeaderName::from_static("purpose"),
    HeaderName::from_static("x-purpose"),
    HeaderName::from_static("x-moz"),
];

/// A whole page in one constant, since visitors need no stylesheet or wasm.
macro_rules! notice {
    ($title:literal, $text:literal) => {
        concat!(
            "<!doctype html><html lang=en><meta charset=utf-8><meta name=viewport content='width=device-width'><title>",
            $title,
            "</title><style>html{color-scheme:light dark}body{margin:30vh auto 0;max-width:26rem;padding:1rem;",
            "font:1rem/1.5 system-ui,sans-serif;text-align:center}h1{font-size:1.5rem}</style><main><h1>",
            $title,
            "</h1><p>",
            $text,
            "</main>"
        )
    };
}

pub async fn answer(hopline: &Arc<Hopline>, peer: IpAddr, request: Request<Incoming>) -> Response {
    let (request, _) = request.into_parts();
    if request.method != Method::GET && request.method != Method::HEAD {
        let mut response =
            page(StatusCode::METHOD_NOT_ALLOWED, notice!("Open this link in a browser", "A short link takes no data."));
        response.headers_mut().insert(header::ALLOW, HeaderValue::from_static("GET, HEAD"));
        return response;
    }
    let mut headers = request.headers;
    let visit = Visit {
        path: &request.uri.path()[1..],
        query: request.uri.query().unwrap_or_default(),
        address: client::address(&hopline.settings.trusted_proxies, peer, &headers),
        user_agent: &text(&headers, &header::USER_AGENT),
        referrer: &text(&headers, &header::REFERER),
        is_click: request.method == Method::GET && !is_prefetch(&headers),
    };
    match hopline.follow(&visit).await {
        Ok(Followed::Redirect(location)) => {
            let Ok(location) = HeaderValue::from_maybe_shared(location) else { return unavailable() };
            // The request's map has room already, which spares two allocations.
            headers.clear();
            headers.insert(header::LOCATION, location);
            respond(StatusCode::FOUND, headers, Body::empty())
        }
        Ok(Followed::Unknown) => page(
            StatusCode::NOT_FOUND,
            notice!("Link not found", "Check that the address is complete and spelled right."),
        ),
        Ok(Followed::Expired) => {
            page(StatusCode::GONE, notice!("This link has expired", "Ask whoever shared it for a new one."))
        }
        Ok(Followed::Deleted) => {
            page(StatusCode::GONE, notice!("This link was removed", "Ask whoever shared it for a new one."))
        }
        Ok(Followed::Paused) => page(
            StatusCode::SERVICE_UNAVAILABLE,
            notice!("This link is paused", "Its sender has put it on hold. Try again later."),
        ),
        Err(_) => unavailable(),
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

fn unavailable() -> Response {
    let mut response = page(
        StatusCode::SERVICE_UNAVAILABLE,
        notice!("Back in a moment", "This link cannot be opened right now. Try again shortly."),
    );
    response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("2"));
    response
}

fn page(status: StatusCode, html: &'static str) -> Response {
    let mut headers = HeaderMap::with_capacity(4);
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("text/html; charset=utf-8"));
    respond(status, headers, html.into())
}

/// Nothing is cached, so that an edit reaches repeat visitors and each visit is counted.
fn respond(status: StatusCode, mut headers: HeaderMap, body: Body) -> Response {
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    let mut response = Response::new(body);
    *response.status_mut() = status;
    *response.headers_mut() = headers;
    response
}
