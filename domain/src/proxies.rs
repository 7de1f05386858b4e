//! Finding the visitor behind a chain of proxies.

use std::{fmt, net::IpAddr, str::FromStr, sync::LazyLock};

use ipnet::IpNet;

use crate::network::parse_range;

/// As published at <https://www.cloudflare.com/ips/>.
static CLOUDFLARE: LazyLock<Ranges> = LazyLock::new(|| {
    Ranges::parse(
        "103.21.244.0/22 103.22.200.0/22 103.31.4.0/22 104.16.0.0/13 104.24.0.0/14 108.162.192.0/18 131.0.72.0/22
        141.101.64.0/18 162.158.0.0/15 172.64.0.0/13 173.245.48.0/20 188.114.96.0/20 190.93.240.0/20 197.234.240.0/22
        198.41.128.0/17 2400:cb00::/32 2405:8100::/32 2405:b500::/32 2606:4700::/32 2803:f800::/32 2a06:98c0::/29
        2c0f:f248::/32",
    )
});

/// Narrower than [`crate::network::is_private`], which also takes tunnels that strangers arrive through.
static PRIVATE: LazyLock<Ranges> = LazyLock::new(|| {
    Ranges::parse(
        "10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16 ::1/128 fc00::/7 fe80::/10",
    )
});

/// None is wider than a /8.
struct Ranges {
    all: Vec<IpNet>,
    /// Which first bytes the IPv4 ranges have. Every visit is looked up, and this settles most.
    first_bytes: [bool; 256],
}

impl Ranges {
    fn parse(list: &str) -> Self {
        let all: Vec<IpNet> = list.split_whitespace().map(|range| range.parse().expect("a range")).collect();
        let starts_with = |byte| {
            all.iter().any(|range| matches!(range.addr(), IpAddr::V4(start) if usize::from(start.octets()[0]) == byte))
        };
        Self { first_bytes: std::array::from_fn(starts_with), all }
    }

    fn contains(&self, address: IpAddr) -> bool {
        !matches!(address, IpAddr::V4(address) if !self.first_bytes[usize::from(address.octets()[0])])
            && self.all.iter().any(|range| range.contains(&address))
    }
}

/// One entry of `HOPLINE_TRUSTED_PROXIES`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Proxy {
    Cloudflare,
    Private,
    Range(IpNet),
}

impl Proxy {
    pub fn contains(self, address: IpAddr) -> bool {
        match self {
            Self::Cloudflare => CLOUDFLARE.contains(address),
            Self::Private => PRIVATE.contains(address),
            Self::Range(range) => range.contains(&address),
        }
    }
}

impl FromStr for Proxy {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().to_ascii_lowercase().as_str() {
            "cloudflare" => Ok(Self::Cloudflare),
            "private" => Ok(Self::Private),
            text => parse_range(text)
                .ok()
                .or_else(|| parse_address(text).map(IpNet::from))
                .map(Self::Range)
                .ok_or("expected an address, a range such as 10.0.0.0/8, `private` or `cloudflare`"),
        }
    }
}

impl fmt::Display for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cloudflare => f.write_str("cloudflare"),
            Self::Private => f.write_str("private"),
            Self::Range(range) if range.prefix_len() == range.max_prefix_len() => range.addr().fmt(f),
            Self::Range(range) => range.fmt(f),
        }
    }
}

/// With or without brackets and a port.
fn parse_address(text: &str) -> Option<IpAddr> {
    let bare = |text: &str| text.strip_circumfix('[', ']').unwrap_or(text).parse::<IpAddr>().ok();
    let with_port =
        || text.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).and_then(|(host, _)| bare(host));
    bare(text).or_else(with_port).map(|address| address.to_canonical())
}

/// One of a header's comma-separated entries: an address, or an element of `Forwarded` (RFC 7239).
fn parse_hop(entry: &[u8]) -> Option<IpAddr> {
    let entry = str::from_utf8(entry).ok()?.trim();
    parse_address(entry).or_else(|| {
        let mut pairs = entry.split(';').filter_map(|pair| pair.trim().split_once('='));
        parse_address(pairs.find(|(name, _)| name.eq_ignore_ascii_case("for"))?.1.trim_matches('"'))
    })
}

/// The farthest address that trusted proxies vouch for.
#[derive(Clone, Copy)]
pub struct Client {
    pub address: IpAddr,
    /// It names another address before itself, and is not believed.
    pub claims_to_forward: bool,
    pub is_behind_cloudflare: bool,
}

impl Client {
    /// Each proxy appends its own peer, so the header's `lines` are true from the right while the proxies are trusted.
    pub fn find<'a>(trusted: &[Proxy], peer: IpAddr, lines: impl DoubleEndedIterator<Item = &'a [u8]>) -> Self {
        let mut client = Self { address: peer, claims_to_forward: false, is_behind_cloudflare: false };
        for hop in lines.rev().flat_map(|line| line.rsplit(|byte| *byte == b',')).map_while(parse_hop) {
            // Anyone's Worker has a Cloudflare address too, so no further one is taken for a proxy.
            let mut proxies =
                trusted.iter().filter(|proxy| **proxy != Proxy::Cloudflare || !client.is_behind_cloudflare);
            let Some(proxy) = proxies.find(|proxy| proxy.contains(client.address)) else {
                return Self { claims_to_forward: true, ..client };
            };
            client.is_behind_cloudflare |= *proxy == Proxy::Cloudflare;
            client.address = hop;
        }
        client
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn find(trusted: &str, peer: &str, header: &str) -> String {
        let trusted = Vec::from_iter(trusted.split(',').map(|proxy| proxy.parse().unwrap()));
        Client::find(&trusted, peer.parse().unwrap(), header.lines().map(str::as_bytes)).address.to_string()
    }

    #[test]
    fn only_trusted_proxies_name_the_client() {
        for (trusted, peer, header, expected) in [
            ("10.0.0.0/8", "192.0.2.1", "198.51.100.1", "192.0.2.1"),
            ("10.0.0.0/8", "10.0.0.1", "203.0.113.9, 198.51.100.1, 10.0.0.2", "198.51.100.1"),
            ("10.0.0.0/8", "10.0.0.1", "203.0.113.9\n198.51.100.1", "198.51.100.1"),
            ("10.0.0.0/8", "10.0.0.1", "203.0.113.9, unknown", "10.0.0.1"),
            ("10.0.0.0/8", "10.0.0.1", "", "10.0.0.1"),
            ("[::1]", "::1", "192.0.2.1", "192.0.2.1"),
            ("private", "172.18.0.2", "192.0.2.1, fd00::1, 100.64.0.1", "192.0.2.1"),
            ("private", "127.0.0.1", "192.0.2.1, 172.70.0.1", "172.70.0.1"),
            ("private, Cloudflare", "127.0.0.1", "192.0.2.9,192.0.2.1, 172.70.0.1", "192.0.2.1"),
            ("cloudflare", "2606:4700::1", "192.0.2.1", "192.0.2.1"),
            // A Teredo tunnel, a Worker, and a visitor who uses Cloudflare as a VPN.
            ("private", "2001::1", "192.0.2.1", "2001::1"),
            ("cloudflare", "172.70.0.1", "192.0.2.1,2a06:98c0:3600::103", "2a06:98c0:3600::103"),
            ("cloudflare", "104.28.40.10", "192.0.2.1", "104.28.40.10"),
        ] {
            assert_eq!(find(trusted, peer, header), expected, "{trusted} {peer} {header}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_address_is_read_in_every_form_whatever_precedes_it(address: IpAddr, port: u16, sent in "[^\n]*") {
            prop_assume!(address.to_canonical() != IpAddr::from([10, 0, 0, 1]));
            let socket = std::net::SocketAddr::new(address, port).to_string();
            let host = socket.rsplit_once(':').unwrap().0;
            for hop in [&address.to_string(), host, &socket, &format!("proto=https;For=\"{socket}\";by=_a")] {
                prop_assert_eq!(find("10.0.0.1", "10.0.0.1", &format!("{sent}, {hop}")), address.to_canonical().to_string());
            }
        }
    }
}
