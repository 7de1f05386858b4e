//! Where a request really came from.

use std::net::{IpAddr, SocketAddr};

use axum::http::{HeaderMap, HeaderValue, header};
use hopline_domain::links::Site;
use hopline_service::{Hopline, Visitor};
use ipnet::IpNet;

const FORWARDED_FOR: header::HeaderName = header::HeaderName::from_static("x-forwarded-for");

pub fn address(hopline: &Hopline, peer: IpAddr, headers: &HeaderMap) -> IpAddr {
    let trusted = &hopline.settings.trusted_proxies;
    if !headers.contains_key(FORWARDED_FOR) {
        return peer;
    }
    if !trusted.iter().any(|range| range.contains(&peer)) {
        hopline.note_stray_proxy(peer);
    }
    forwarded_address(trusted, peer, headers)
}

/// Each proxy appends its own peer, so the list is true from the right for as long as the proxies are ours.
fn forwarded_address(trusted: &[IpNet], peer: IpAddr, headers: &HeaderMap) -> IpAddr {
    let is_trusted = |address: &IpAddr| trusted.iter().any(|range| range.contains(address));
    let mut client = peer;

    let lines = headers.get_all(FORWARDED_FOR).into_iter().rev();
    for hop in lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b',')) {
        let hop = str::from_utf8(hop).unwrap_or_default().trim();
        match hop.parse::<IpAddr>().or_else(|_| hop.parse::<SocketAddr>().map(|with_port| with_port.ip())) {
            Ok(address) if is_trusted(&client) => client = address.to_canonical(),
            _ => break,
        }
    }
    client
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
    hopline.settings.trust_local_visitors
        && hopline.settings.listen.ip().is_loopback()
        && hopline.site.is_loopback()
        && peer.is_loopback()
        && !headers.keys().any(|name| is_forwarding(name.as_str()))
        && headers.get(header::HOST).is_some_and(|host| names_loopback("http://", host))
        && headers.get(header::ORIGIN).is_none_or(|origin| names_loopback("", origin))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_trusted_proxies_name_the_client() {
        let client = |peer: &str, lines: &[&'static str]| {
            let name = header::HeaderName::from_static("x-forwarded-for");
            let headers = lines.iter().map(|line| (name.clone(), HeaderValue::from_static(line))).collect();
            forwarded_address(&["10.0.0.0/8".parse().unwrap()], peer.parse().unwrap(), &headers).to_string()
        };
        assert_eq!(client("192.0.2.1", &["198.51.100.1"]), "192.0.2.1");
        assert_eq!(client("10.0.0.1", &["203.0.113.9, 198.51.100.1, 10.0.0.2"]), "198.51.100.1");
        assert_eq!(client("10.0.0.1", &["203.0.113.9", "[2001:db8::1]:443"]), "2001:db8::1");
        assert_eq!(client("10.0.0.1", &["203.0.113.9, unknown"]), "10.0.0.1");
        assert_eq!(client("10.0.0.1", &[]), "10.0.0.1");
    }
}
