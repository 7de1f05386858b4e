//! Sending each request to the redirect route or to the rest.

mod assets;
mod client;
mod connections;
mod paced;
mod redirect;

use std::{
    convert::Infallible,
    net::IpAddr,
    sync::Arc,
    time::{Duration, Instant},
};

pub use assets::ASSETS;
use axum::{
    Router,
    http::{HeaderValue, header},
    response::Response,
};
use connections::Connections;
pub use connections::listen;
use hopline_domain::links::code;
use hopline_service::Hopline;
use hyper::{Request, body::Incoming};
use tokio::net::TcpListener;
use tower::ServiceExt;
use tower_http::{catch_panic::CatchPanicLayer, compression::CompressionLayer};

use crate::api;

struct Routes {
    hopline: Arc<Hopline>,
    router: Router,
}

pub async fn serve(listener: TcpListener, hopline: Arc<Hopline>, stop: impl Future<Output = ()>) {
    let pages = hopline_app::router(hopline.clone(), ASSETS).layer(CompressionLayer::new());
    let router = pages.merge(api::router(hopline.clone())).merge(assets::router()).layer(CatchPanicLayer::new());
    let (connections, routes) = (Connections::new(idle_time(&hopline)), Arc::new(Routes { hopline, router }));
    connections
        .accept(listener, stop, |peer| {
            // Counted for each connection, so that requests on different cores share no counter.
            let routes = Arc::new(routes.clone());
            move |request| answer(routes.clone(), peer, request)
        })
        .await;
    connections.close().await;
}

/// Metrics and health, for the operator's own network.
pub async fn serve_private(listener: TcpListener, hopline: Arc<Hopline>) {
    let (connections, router) = (Connections::new(idle_time(&hopline)), api::private_router(hopline));
    connections
        .accept(listener, std::future::pending(), |_| {
            let router = router.clone();
            move |request| router.clone().oneshot(request)
        })
        .await;
}

fn idle_time(hopline: &Hopline) -> Duration {
    Duration::from_secs(hopline.settings.idle_seconds.into())
}

#[expect(clippy::redundant_allocation, reason = "see where it is made")]
async fn answer(routes: Arc<Arc<Routes>>, peer: IpAddr, request: Request<Incoming>) -> Result<Response, Infallible> {
    let mut response = match code::is_reserved(request.uri().path().strip_prefix('/').unwrap_or_default()) {
        false => redirect::answer(&routes.hopline, peer, request).await,
        true => Box::pin(route(&routes, peer, request)).await?,
    };
    if routes.hopline.is_draining() {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    Ok(response)
}

async fn route(
    Routes { hopline, router }: &Routes,
    peer: IpAddr,
    request: Request<Incoming>,
) -> Result<Response, Infallible> {
    let (part, start) = (if request.uri().path().starts_with("/api/") { "api" } else { "pages" }, Instant::now());
    let mut request = request.map(|body| paced::paced(body, idle_time(hopline)));
    let visitor = client::visitor(hopline, peer, request.headers());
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
