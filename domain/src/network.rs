//! Telling the public internet from a machine's own surroundings.

use std::net::IpAddr;

use ipnet::IpNet;

/// The longest name that DNS has.
pub const MAX_HOST_BYTES: usize = 253;

/// Whether an address is loopback, link-local, carrier-internal or in a private range.
pub fn is_private(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => {
            // Carriers' shared range, protocol assignments, benchmarking, and multicast with all above it.
            let is_special =
                matches!(v4.octets(), [0 | 224.., ..] | [100, 64..128, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]);
            v4.is_private() || v4.is_loopback() || v4.is_link_local() || is_special
        }
        IpAddr::V6(v6) => match (v6.segments(), v6.octets()) {
            // NAT64 and 6to4 lead to the IPv4 address inside them.
            ([0x64, 0xff9b, 0, 0, 0, 0, ..], [.., a, b, c, d]) | ([0x2002, ..], [_, _, a, b, c, d, ..]) => {
                is_private([a, b, c, d].into())
            }
            // Only 2000::/3 is given out for the internet. Teredo hides its address.
            ([first, second, ..], _) => first >> 13 != 1 || [first, second] == [0x2001, 0],
        },
    }
}

/// What stays the same for one line. An IPv6 customer has a whole /64, and devices move about in it.
pub fn customer(address: IpAddr) -> [u8; 8] {
    match address.to_canonical() {
        IpAddr::V4(v4) => u64::from(v4.to_bits()),
        IpAddr::V6(v6) => (v6.to_bits() >> 64) as u64,
    }
    .to_be_bytes()
}

pub fn parse_range(input: &str) -> Result<IpNet, &'static str> {
    let input = input.trim();
    let single = || input.parse::<IpAddr>().map(IpNet::from);
    input.parse().or_else(|_| single()).map_err(|_| "expected an address or a range such as 10.0.0.0/8")
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_inner_address_stays_private_in_every_wrapping() {
        let is_private = |address: &str| super::is_private(address.parse().unwrap());
        for address in [
            "0.0.0.0",
            "100.64.0.1",
            "198.19.0.1",
            "::",
            "::1",
            "::10.0.0.1",
            "::ffff:10.0.0.1",
            "64:ff9b::a00:1",
            "2002:a00:1::",
            "fd00::1",
            "fe80::1",
        ] {
            assert!(is_private(address), "{address}");
        }
        for address in ["203.0.113.9", "100.128.0.1", "2001:db8::1", "64:ff9b::cb00:7109"] {
            assert!(!is_private(address), "{address}");
        }
    }
}
