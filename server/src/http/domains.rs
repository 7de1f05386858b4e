//! What a host answers besides its links: its root, and the files under `.well-known`.

use axum::{
    http::{HeaderMap, Uri, header},
    response::{IntoResponse, Response},
};
use hopline_service::{Hopline, domains::Host};

use super::{Peer, visitor_pages as pages};

pub const CHALLENGES: &str = "/.well-known/acme-challenge/";

/// For a path that is reserved on a custom domain, or any path on one that was removed.
pub fn own_path(hopline: &Hopline, host: &Host, path: &str) -> Response {
    let file = |json: &Option<String>| {
        json.clone().map_or_else(pages::not_found, |json| {
            ([(header::CONTENT_TYPE, "application/json"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")], json)
                .into_response()
        })
    };
    match path {
        _ if !host.is_live => pages::removed(),
        "/" => redirect_or_not_found(hopline, host, &host.options.root_url),
        "/.well-known/apple-app-site-association" => file(&host.options.apple_association),
        "/.well-known/assetlinks.json" => file(&host.options.android_association),
        _ => pages::not_found(),
    }
}

pub fn redirect_or_not_found(hopline: &Hopline, host: &Host, url: &Option<String>) -> Response {
    url.as_ref()
        .filter(|url| hopline.may_lead(host, url))
        .map_or_else(pages::not_found, |url| pages::redirect(302, url.clone(), HeaderMap::new()))
}

pub async fn challenge(hopline: &Hopline, host: Option<&Host>, token: &str) -> Response {
    match hopline.acme_answer(host.map_or(&hopline.site, |host| &host.site).host(), token).await {
        Ok(answer) => answer.map_or_else(pages::not_found, IntoResponse::into_response),
        Err(_) => pages::unavailable(),
    }
}

/// With built-in HTTPS, nothing that takes a password or a key is served in the clear.
pub fn to_https(hopline: &Hopline, host: Option<&Host>, peer: Peer, uri: &Uri) -> Option<Response> {
    let is_in_the_clear =
        hopline.settings.https_listen.is_some() && !peer.has_tls && !matches!(uri.path(), "/api/health" | "/api/ready");
    let path = uri.path_and_query().filter(|_| is_in_the_clear)?;
    Some(pages::redirect(
        308,
        format!("{}{path}", host.map_or(&hopline.site, |host| &host.site).origin()),
        HeaderMap::new(),
    ))
}
