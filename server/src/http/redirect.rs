//! The hot path. It passes no router, session, Leptos or log.

mod headers;

use std::sync::Arc;

use axum::{
    body::Body,
    http::{HeaderValue, Method, header, request::Parts},
    response::Response,
};
use futures_util::{FutureExt, future::Either};
use hopline_app::{TOKEN_FIELD, once};
use hopline_domain::{Problem, ProblemCode, accounts::MAX_PASSWORD_BYTES};
use hopline_service::{
    Hopline,
    domains::Host,
    redirects::{Followed, PageKind, Visit},
};
use hyper::{Request, body::Incoming};
use url::form_urlencoded;

use self::headers::{VisitHeaders, text};
use super::{Peer, client, domains, idle_time, paced::paced, visitor_pages as pages};

/// Not `async` itself, which would add a second copy of the request to every visit's future.
pub fn answer(
    hopline: &Arc<Hopline>,
    host: Option<&Arc<Host>>,
    peer: Peer,
    request: Request<Incoming>,
) -> impl Future<Output = Response> {
    let (request, body) = request.into_parts();
    match request.method {
        Method::GET | Method::HEAD | Method::OPTIONS => {
            Either::Left(follow(hopline, host.map(Arc::as_ref), peer, request, None))
        }
        Method::POST => Either::Right(submit(hopline, host.cloned(), peer, request, body).boxed()),
        _ => Either::Right(async { pages::wrong_method() }.boxed()),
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
    let (headers, is_preflight) = (request.headers, request.method == Method::OPTIONS);
    let (sent, address) = (VisitHeaders::read(&headers), client::address(hopline, peer.address, &headers));
    let visit = Visit {
        host,
        path: &request.uri.path()[1..],
        query: request.uri.query().unwrap_or_default(),
        address,
        user_agent: &text(sent.user_agent),
        referrer: &text(sent.referrer),
        accept_language: &text(sent.accept_language),
        has_browser_headers: sent.are_a_browsers(),
        is_from_proxy: sent.show_proxy_at(address, peer.address),
        is_click: request.method != Method::HEAD && !is_preflight && !sent.is_prefetch,
        submitted,
    };
    match hopline.follow(&visit).await {
        Ok(followed) if is_preflight => {
            pages::preflight(matches!(followed, Followed::Redirect { is_guarded: false, .. }), &headers)
        }
        Ok(Followed::Redirect { location, status, is_guarded }) => {
            // The request's map has room already, which spares two allocations.
            let mut response = pages::redirect(status, location, headers);
            if !is_guarded && response.status().is_redirection() {
                response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*"));
            }
            response
        }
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
        Ok(Followed::TakesNoForm) => pages::wrong_method(),
        Err(_) => pages::unavailable(),
    }
}
