//! Reading the headers that proxies add, and working out which setting is missing when they name nobody.

use std::net::IpAddr;

use axum::http::{HeaderMap, HeaderValue};
use hopline_domain::proxies::{Client, Proxy};
use hopline_service::Settings;

/// Where proxies commonly name the visitor, the most telling first.
const ADDRESS_HEADERS: [&str; 8] = [
    "x-forwarded-for",
    "cf-connecting-ip",
    "cloudfront-viewer-address",
    "fastly-client-ip",
    "fly-client-ip",
    "true-client-ip",
    "x-real-ip",
    "forwarded",
];

pub struct Forwarding<'a> {
    pub settings: &'a Settings,
    pub peer: IpAddr,
    pub headers: &'a HeaderMap,
}

/// Why the address that was found is probably a proxy's.
#[derive(Clone, Copy)]
pub enum Mistake {
    /// A private or Cloudflare address forwards, and is not trusted.
    KnownProxy,
    /// So does a public one, which may only be a visitor's own proxy.
    PublicProxy,
    /// The proxy behind Cloudflare drops the visitor's address, and names Cloudflare's.
    ReplacedHeader,
    /// The visitor is named in this header, and not in the one that is read.
    OtherHeader(&'static str),
}

impl Forwarding<'_> {
    pub fn client(&self, trusted: &[Proxy]) -> Client {
        let lines = self.headers.get_all(&self.settings.client_address_header);
        Client::find(trusted, self.peer, lines.into_iter().map(HeaderValue::as_bytes))
    }

    /// Runs for every visit, so it allocates nothing.
    pub fn mistake(&self, client: Client) -> Option<Mistake> {
        let is_peer = client.address == self.peer;
        let is_edge = !client.is_behind_cloudflare && Proxy::Cloudflare.contains(client.address);
        if client.claims_to_forward {
            return match is_edge || Proxy::Private.contains(client.address) {
                true => Some(Mistake::KnownProxy),
                false => {
                    (is_peer || !client.is_behind_cloudflare && self.has_other_cdn()).then_some(Mistake::PublicProxy)
                }
            };
        }
        if !is_peer {
            return (is_edge && !self.headers.contains_key("cf-worker")).then_some(Mistake::ReplacedHeader);
        }
        let other = self
            .headers
            .keys()
            .filter_map(|sent| ADDRESS_HEADERS.iter().position(|name| sent.as_str() == *name))
            .min()?;
        let could_be_proxy = is_edge || Proxy::Private.contains(self.peer) || self.is_peer_trusted();
        (could_be_proxy && !self.headers.contains_key(&self.settings.client_address_header))
            .then_some(Mistake::OtherHeader(ADDRESS_HEADERS[other]))
    }

    /// For an admin, with settings between backticks. It holds no address that could be a visitor's own on the internet.
    pub fn advice(&self, mistake: Mistake) -> String {
        let header = &self.settings.client_address_header;
        match mistake {
            Mistake::KnownProxy => {
                format!(
                    "Requests come through a proxy that is not trusted. If it is yours, set {}.",
                    self.trust_setting(None)
                )
            }
            Mistake::PublicProxy => format!(
                "Requests from a public address carry {header}, which is ignored. If that is your proxy or CDN, add its \
                ranges to `HOPLINE_TRUSTED_PROXIES`."
            ),
            Mistake::ReplacedHeader => format!(
                "Your proxy names Cloudflare as the visitor. Make it add to {header} instead of replacing it, as the files \
                in deploy/ do, and set {}.",
                self.trust_setting(Some(Proxy::Cloudflare))
            ),
            Mistake::OtherHeader(other) => {
                let peer = (!self.is_peer_trusted()).then(|| self.entry_for(self.peer)).flatten();
                format!(
                    "Requests carry {other} but no {header}. If your proxy always sets it, set \
                    `HOPLINE_CLIENT_ADDRESS_HEADER={other}`{}.",
                    peer.map(|peer| format!(" and {}", self.trust_setting(Some(peer)))).unwrap_or_default()
                )
            }
        }
    }

    /// The whole setting, with `extra` and each private or Cloudflare proxy in this request's chain.
    fn trust_setting(&self, extra: Option<Proxy>) -> String {
        let mut trusted = self.settings.trusted_proxies.clone();
        while let Client { address, claims_to_forward: true, .. } = self.client(&trusted)
            && let Some(entry) = self.entry_for(address).filter(|entry| !trusted.contains(entry))
        {
            trusted.push(entry);
        }
        let extra = extra.filter(|extra| !trusted.contains(extra));
        format!(
            "`HOPLINE_TRUSTED_PROXIES={}`",
            Vec::from_iter(trusted.iter().chain(&extra).map(Proxy::to_string)).join(",")
        )
    }

    fn entry_for(&self, address: IpAddr) -> Option<Proxy> {
        match [Proxy::Private, Proxy::Cloudflare].into_iter().find(|proxy| proxy.contains(address))? {
            Proxy::Private if address == self.peer => Some(Proxy::Range(address.into())),
            word => Some(word),
        }
    }

    fn is_peer_trusted(&self) -> bool {
        self.settings.trusted_proxies.iter().any(|proxy| proxy.contains(self.peer))
    }

    /// CDNs add this header (RFC 8586), and the proxies of visitors' offices do not. Cloudflare's also arrives through
    /// its tunnel, where nothing is amiss.
    fn has_other_cdn(&self) -> bool {
        self.headers.get("cdn-loop").is_some_and(|cdn| !cdn.as_bytes().starts_with(b"cloudflare"))
    }
}
