//! Sending each request to the redirect route or to the rest.

mod assets;
mod client;
mod connections;
mod domains;
mod forwarding;
mod paced;
mod redirect;
mod visitor_pages;

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

pub use assets::ASSETS;
use axum::{
    Router,
    http::{HeaderValue, header},
    response::Response,
};
pub use connections::listen;
use connections::{Connections, Peer};
use futures_util::future::OptionFuture;
use hopline_domain::links::code;
use hopline_service::{Hopline, domains::Host};
use hyper::{Request, body::Incoming};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;
use tower_http::{catch_panic::CatchPanicLayer, compression::CompressionLayer};

use crate::{api, compat};

struct Routes {
    hopline: Arc<Hopline>,
    router: Router,
}

/// `secure` is the port for built-in HTTPS.
pub async fn serve(
    listener: TcpListener,
    secure: Option<TcpListener>,
    hopline: Arc<Hopline>,
    stop: impl Future<Output = ()>,
) {
    let pages = hopline_app::router(hopline.clone(), ASSETS).layer(CompressionLayer::new());
    let calls = api::router(hopline.clone()).merge(compat::router(hopline.clone()));
    let router = pages.merge(calls).merge(assets::router()).layer(CatchPanicLayer::new());
    let (connections, routes) = (Connections::new(idle_time(&hopline)), Arc::new(Routes { hopline, router }));
    let answerer = |peer| {
        // Counted for each connection, so that requests on different cores share no counter.
        let routes = Arc::new(routes.clone());
        move |request| answer(routes.clone(), peer, request)
    };
    let stopped = CancellationToken::new();
    let secure =
        secure.map(|listener| connections.accept(listener, Some(&routes.hopline), stopped.cancelled(), answerer));
    tokio::join!(
        connections.accept(listener, None, async { (stop.await, stopped.cancel()).1 }, answerer),
        OptionFuture::from(secure)
    );
    connections.close().await;
}

/// Metrics and health, for the operator's own network.
pub async fn serve_private(listener: TcpListener, hopline: Arc<Hopline>) {
    let (connections, router) = (Connections::new(idle_time(&hopline)), api::private_router(hopline));
    connections
        .accept(listener, None, std::future::pending(), |_| {
            let router = router.clone();
            move |request| router.clone().oneshot(request)
        })
        .await;
}

fn idle_time(hopline: &Hopline) -> Duration {
    Duration::from_secs(hopline.settings.idle_seconds.into())
}

#[expect(clippy::redundant_allocation, reason = "see where it is made")]
async fn answer(routes: Arc<Arc<Routes>>, peer: Peer, request: Request<Incoming>) -> Result<Response, Infallible> {
    let named = request
        .uri()
        .host()
        .map(str::as_bytes)
        .or_else(|| request.headers().get(header::HOST).map(HeaderValue::as_bytes));
    let (host, path) =
        (named.and_then(|name| routes.hopline.host(name)), request.uri().path().strip_prefix('/').unwrap_or_default());
    let mut response = match host
        .as_ref()
        .map_or_else(|| code::is_reserved(path), |host| !host.is_live || code::is_reserved_on_custom_domain(path))
    {
        false => redirect::answer(&routes.hopline, host.as_ref(), peer, request).await,
        true => Box::pin(route(&routes, host.as_deref(), peer, request)).await?,
    };
    if routes.hopline.is_draining() {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    Ok(response)
}

async fn route(
    Routes { hopline, router }: &Routes,
    host: Option<&Host>,
    peer: Peer,
    request: Request<Incoming>,
) -> Result<Response, Infallible> {
    if let Some(token) = request.uri().path().strip_prefix(domains::CHALLENGES).map(str::to_owned) {
        return Ok(domains::challenge(hopline, host, &token).await);
    }
    if let Some(answer) = host
        .map(|host| domains::own_path(hopline, host, request.uri().path()))
        .or_else(|| domains::to_https(hopline, None, peer, request.uri()))
    {
        return Ok(answer);
    }

    let is_call = ["/api/", "/rest/", "/yourls-api.php"].iter().any(|start| request.uri().path().starts_with(start));
    let (part, start) = (if is_call { "api" } else { "pages" }, Instant::now());
    let mut request = request.map(|body| paced::paced(body, idle_time(hopline)));
    let visitor = client::visitor(hopline, peer.address, request.headers());
    request.extensions_mut().insert(visitor);
    let mut response = router.clone().oneshot(request).await?;
    hopline.count_request(part, response.status().as_u16(), start.elapsed());
    let headers = response.headers_mut();
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::X_FRAME_OPTIONS, HeaderValue::from_static("DENY"));
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    if hopline.site.is_https() {
        headers.insert(header::STRICT_TRANSPORT_SECURITY, HeaderValue::from_static("max-age=31536000"));
    }
    Ok(response)
}
