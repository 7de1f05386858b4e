//! Accepting connections, and sending each request to the redirect route or to the rest.

mod assets;
mod client;
mod redirect;

use std::{convert::Infallible, net::IpAddr, sync::Arc, time::Duration};

pub use assets::ASSETS;
use axum::{
    Router,
    http::{HeaderValue, header},
    response::Response,
};
use hopline_domain::links::code;
use hopline_service::Hopline;
use hyper::{Request, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::GracefulShutdown,
};
use tokio::net::TcpListener;
use tower::ServiceExt;
use tower_http::{catch_panic::CatchPanicLayer, compression::CompressionLayer, timeout::RequestBodyTimeoutLayer};

use crate::api;

/// For a request's headers to arrive, and so also for an idle connection. Longer than the minute
/// that most proxies keep one, so that they close it first.
const HEADER_DEADLINE: Duration = Duration::from_secs(75);
const BODY_PAUSE_DEADLINE: Duration = Duration::from_secs(30);
const MAX_HEADER_BYTES: usize = 128 << 10;
const SHUTDOWN_DEADLINE: Duration = Duration::from_secs(10);

struct Routes {
    hopline: Arc<Hopline>,
    router: Router,
}

pub async fn serve(listener: TcpListener, hopline: Arc<Hopline>, stop: impl Future<Output = ()>) {
    let pages = hopline_app::router(hopline.clone(), ASSETS).layer(CompressionLayer::new());
    let router = pages
        .merge(api::router(hopline.clone()))
        .merge(assets::router())
        .layer((CatchPanicLayer::new(), RequestBodyTimeoutLayer::new(BODY_PAUSE_DEADLINE)));
    let routes = Arc::new(Routes { hopline, router });
    let mut protocol = http1::Builder::new();
    protocol.timer(TokioTimer::new()).header_read_timeout(HEADER_DEADLINE).max_buf_size(MAX_HEADER_BYTES);
    // Replies are small, and one plain write is cheaper than a vectored one.
    protocol.writev(false);
    let connections = GracefulShutdown::new();
    let mut stop = std::pin::pin!(stop);
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = &mut stop => break,
        };
        match accepted {
            Ok((stream, peer)) => {
                let _ = stream.set_nodelay(true);
                // Counted for each connection, so that requests on different cores share no counter.
                let routes = Arc::new(routes.clone());
                let peer = peer.ip().to_canonical();
                let service = service_fn(move |request| answer(routes.clone(), peer, request));
                tokio::spawn(connections.watch(protocol.serve_connection(TokioIo::new(stream), service)));
            }
            Err(cause) => {
                tracing::warn!("cannot accept a connection: {cause}");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    let _ = tokio::time::timeout(SHUTDOWN_DEADLINE, connections.shutdown()).await;
}

#[expect(clippy::redundant_allocation, reason = "see where it is made")]
async fn answer(
    routes: Arc<Arc<Routes>>,
    peer: IpAddr,
    mut request: Request<Incoming>,
) -> Result<Response, Infallible> {
    let hopline = &routes.hopline;
    if !code::is_reserved(request.uri().path().strip_prefix('/').unwrap_or_default()) {
        return Ok(redirect::answer(hopline, peer, request).await);
    }
    let visitor = client::visitor(hopline, peer, request.headers());
    request.extensions_mut().insert(visitor);
    let mut response = Box::pin(routes.router.clone().oneshot(request)).await?;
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
