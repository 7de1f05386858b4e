//! The files that `build.rs` embedded.

use axum::{
    Router,
    http::{HeaderMap, HeaderValue, header},
    response::{IntoResponse, Response},
    routing::get,
};
use hopline_app::Assets;

struct File {
    name: &'static str,
    plain: &'static [u8],
    brotli: &'static [u8],
    gzip: &'static [u8],
}

include!(concat!(env!("OUT_DIR"), "/assets.rs"));

pub fn router() -> Router {
    let mut router = Router::new();
    for file in FILES {
        let serve = |lifetime| get(move |headers: HeaderMap| async move { file.respond(&headers, lifetime) });
        router =
            router.route(&format!("{}/{}", ASSETS.folder, file.name), serve("public, max-age=31536000, immutable"));
        router = match file.name {
            "robots.txt" => router.route("/robots.txt", serve("public, max-age=86400")),
            "icon.svg" => router.route("/favicon.ico", serve("public, max-age=86400")),
            _ => router,
        };
    }
    router
}

impl File {
    fn respond(&self, request: &HeaderMap, lifetime: &'static str) -> Response {
        let media_type = match self.name.rsplit('.').next() {
            Some("css") => "text/css; charset=utf-8",
            Some("js") => "text/javascript; charset=utf-8",
            Some("svg") => "image/svg+xml",
            Some("wasm") => "application/wasm",
            _ => "text/plain; charset=utf-8",
        };
        let accepted = request.get(header::ACCEPT_ENCODING).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let mut encodings = [("br", self.brotli), ("gzip", self.gzip)].into_iter();
        let encoded = encodings.find(|(name, _)| accepted.split(',').any(|accepted| accepted.trim() == *name));
        let headers =
            [(header::CONTENT_TYPE, media_type), (header::CACHE_CONTROL, lifetime), (header::VARY, "accept-encoding")];
        let mut response = (headers, encoded.map_or(self.plain, |(_, bytes)| bytes)).into_response();
        response
            .headers_mut()
            .extend(encoded.map(|(name, _)| (header::CONTENT_ENCODING, HeaderValue::from_static(name))));
        response
    }
}
