//! Swagger UI, served from the binary.

use std::sync::Arc;

use axum::{
    Router,
    extract::Path,
    http::{StatusCode, header},
    response::{Html, IntoResponse, Response},
    routing::get,
};
use utoipa_swagger_ui::Config;

const PAGE: &str = "<!doctype html><html lang=en><meta charset=utf-8><meta name=viewport content='width=device-width'>\
    <title>API · Hopline</title><link rel=stylesheet href=/api/docs/swagger-ui.css><div id=swagger-ui></div>\
    <script src=/api/docs/swagger-ui-bundle.js></script><script src=/api/docs/swagger-ui-standalone-preset.js></script>\
    <script src=/api/docs/swagger-initializer.js></script>";
const POLICY: &str =
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; base-uri 'none'";

pub fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    Router::new()
        .route("/api/docs", get(([(header::CONTENT_SECURITY_POLICY, POLICY)], Html(PAGE))))
        .route("/api/docs/{file}", get(file))
        .layer(tower_http::compression::CompressionLayer::new())
}

async fn file(Path(name): Path<String>) -> Response {
    // The default validator is a service on another host.
    let config = Config::from("/api/openapi.json").use_base_layout().validator_url("none");
    match utoipa_swagger_ui::serve(&name, Arc::new(config)) {
        Ok(Some(file)) if name.starts_with("swagger-") => {
            let headers = [(header::CONTENT_TYPE, &*file.content_type), (header::CACHE_CONTROL, "max-age=3600")];
            (headers, file.bytes).into_response()
        }
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}
