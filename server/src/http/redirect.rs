//! The hot path. It passes no router, session, Leptos or log.

use std::{borrow::Cow, sync::Arc};

use axum::{
    http::{HeaderMap, HeaderName, HeaderValue, Method, header},
    response::Response,
};
use hopline_domain::accounts::MAX_PASSWORD_BYTES;
use hopline_service::{
    Hopline,
    domains::Host,
    redirects::{Followed, PageKind, Visit},
};
use hyper::{Request, body::Incoming};

use super::{Peer, client, domains, idle_time, paced::paced, visitor_pages as pages};

const PREFETCH_HEADERS: [HeaderName; 4] = [
    HeaderName::from_static("sec-purpose"),
    HeaderName::from_static("purpose"),
    HeaderName::from_static("x-purpose"),
    HeaderName::from_static("x-moz"),
];

pub async fn answer(hopline: &Arc<Hopline>, host: Option<&Host>, peer: Peer, request: Request<Incoming>) -> Response {
    let (request, body) = request.into_parts();
    let submitted = match request.method {
        Method::GET | Method::HEAD => None,
        Method::POST => Some(Box::pin(password(hopline, body)).await),
        _ => return pages::wrong_method(),
    };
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
        submitted: submitted.as_deref(),
    };
    match hopline.follow(&visit).await {
        // The request's map has room already, which spares two allocations.
        Ok(Followed::Redirect { location, status }) => pages::redirect(status, location, headers),
        Ok(Followed::Page(page)) => match page.kind {
            PageKind::Password(_) if let Some(upgrade) = domains::to_https(hopline, host, peer, &request.uri) => {
                upgrade
            }
            _ => pages::page(*page, &hopline.site),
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

/// Empty if the body holds none, or is more than the password form could send.
async fn password(hopline: &Hopline, body: Incoming) -> String {
    let form = axum::body::to_bytes(paced(body, idle_time(hopline)), 4 * MAX_PASSWORD_BYTES).await.unwrap_or_default();
    url::form_urlencoded::parse(&form)
        .find(|(name, _)| name == "password")
        .map(|(_, typed)| typed.into_owned())
        .unwrap_or_default()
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
