//! Other shorteners' APIs, for the tools that were written against them.

mod input;
mod shlink;
mod yourls;

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    http::{HeaderName, Method},
};
use hopline_service::Hopline;
use tower_http::cors::{Any, CorsLayer};

type Shared = axum::extract::State<Arc<Hopline>>;

pub fn router(hopline: Arc<Hopline>) -> Router {
    // Any site may call: only a key opens anything here, and cookies mean nothing.
    let cors = CorsLayer::new()
        .allow_origin(Any)
        .allow_methods([Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE])
        .allow_headers(["content-type", "x-api-key"].map(HeaderName::from_static))
        .max_age(Duration::from_secs(86_400));
    shlink::router(&hopline).merge(yourls::router()).layer(cors).with_state(hopline)
}
