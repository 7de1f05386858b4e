//! Where a request really came from.

use std::net::IpAddr;

use axum::http::{HeaderMap, HeaderValue, header};
use hopline_domain::links::Site;
use hopline_service::{Hopline, Visitor};

use super::forwarding::Forwarding;

pub fn address(hopline: &Hopline, peer: IpAddr, headers: &HeaderMap) -> IpAddr {
    let request = Forwarding { settings: &hopline.settings, peer, headers };
    let client = request.client(&hopline.settings.trusted_proxies);
    if let Some(mistake) = request.mistake(client) {
        hopline.note_proxy_advice(|| request.advice(mistake));
    }
    client.address
}

pub fn visitor(hopline: &Hopline, peer: IpAddr, headers: &HeaderMap) -> Visitor {
    let address = address(hopline, peer, headers);
    Visitor { address, is_local: is_local(hopline, peer, headers), guest_token: None }
}

/// A loopback peer alone proves nothing: it may be a proxy, or a browser on a hostile or rebound page.
fn is_local(hopline: &Hopline, peer: IpAddr, headers: &HeaderMap) -> bool {
    let names_loopback = |scheme: &str, value: &HeaderValue| {
        value.to_str().is_ok_and(|text| format!("{scheme}{text}").parse().is_ok_and(|site: Site| site.is_loopback()))
    };
    let is_forwarding = |name: &str| name.contains("forwarded") || name.ends_with("-ip") || name == "via";
    hopline.trusts_local_visitors()
        && hopline.settings.listen.ip().is_loopback()
        && hopline.site.is_loopback()
        && peer.is_loopback()
        && !headers.keys().any(|name| is_forwarding(name.as_str()))
        && headers.get(header::HOST).is_some_and(|host| names_loopback("http://", host))
        && headers.get(header::ORIGIN).is_none_or(|origin| names_loopback("", origin))
}
