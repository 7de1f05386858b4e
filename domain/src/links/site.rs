use std::{net::IpAddr, str::FromStr};

use url::{Host, Url};

use super::code;

/// The address at which people reach this instance.
#[derive(Clone, Debug)]
pub struct Site {
    url: Url,
    origin: String,
}

impl FromStr for Site {
    type Err = &'static str;

    fn from_str(input: &str) -> Result<Self, Self::Err> {
        let url = Url::parse(input)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or("it must start with http:// or https://")?;
        let origin = url.origin().ascii_serialization();
        if url.as_str().trim_end_matches('/') != origin {
            return Err("it must be a scheme and a host alone, without a path");
        }
        Ok(Self { url, origin })
    }
}

impl Site {
    /// Scheme, host and port, without a trailing slash.
    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// The host, with its port unless that is the scheme's default.
    pub fn authority(&self) -> &str {
        self.url.authority()
    }

    pub fn is_https(&self) -> bool {
        self.url.scheme() == "https"
    }

    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.url)
    }

    pub fn short_url(&self, code: &str) -> String {
        let mut url = String::with_capacity(self.origin.len() + 1 + code.len());
        url.extend([&*self.origin, "/"].into_iter().chain(code::as_path(code)));
        url
    }

    pub fn host(&self) -> &str {
        host_name(&self.url)
    }

    /// Another host that is reached by the same scheme and port.
    pub fn on_host(&self, host: &str) -> Option<Self> {
        let mut url = self.url.clone();
        url.set_host(Some(host)).ok()?;
        url.as_str().parse().ok()
    }

    /// Whether following `url` would arrive at one of this instance's short codes.
    pub fn is_short_link(&self, url: &Url) -> bool {
        let same_host = host_name(url) == host_name(&self.url) || (is_loopback(url) && self.is_loopback());
        let same_port =
            url.port() == self.url.port() || url.port_or_known_default() == self.url.port_or_known_default();
        same_host && same_port && !code::is_reserved(url.path().strip_prefix('/').unwrap_or_default())
    }
}

pub(super) fn host_name(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_end_matches('.')
}

pub(super) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => IpAddr::from(address).to_canonical().is_loopback(),
        _ => host_name(url).rsplit('.').next() == Some("localhost"),
    }
}
