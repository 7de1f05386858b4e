//! Which addresses are mail filters' or hosting firms', from the ranges that Hopline ships with.

use std::net::IpAddr;

use hopline_domain::network::customer;

/// A kind, a first and a last address on each line, in order within each kind. `networks.LICENSE` names the source.
const RANGES: &str = include_str!("../../data/networks.tsv");

/// How many /16s IPv4 has.
const BLOCKS: u64 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Network {
    MailFilter,
    /// Mostly machines, but also the ends of people's VPNs and their remote desktops.
    Hosting,
}

pub(super) struct Networks {
    mail_filters: Ranges,
    hosting: Ranges,
    /// A bit for each IPv4 /16, set if a range touches it. It spares most visits both searches.
    touched: Vec<u64>,
}

impl Default for Networks {
    fn default() -> Self {
        let (mail_filters, hosting) = (Ranges::of_kind("mail\t"), Ranges::of_kind("hosting\t"));
        let mut touched = vec![0; BLOCKS as usize / 64];
        for (first, last) in [&mail_filters, &hosting].into_iter().flat_map(|kind| kind.firsts.iter().zip(&kind.lasts))
        {
            for block in first >> 16..BLOCKS.min((last >> 16) + 1) {
                touched[block as usize / 64] |= 1 << (block % 64);
            }
        }
        Self { mail_filters, hosting, touched }
    }
}

impl Networks {
    pub fn of(&self, address: IpAddr) -> Option<Network> {
        let number = number(address);
        let block = number >> 16;
        if block < BLOCKS && self.touched[block as usize / 64] >> (block % 64) & 1 == 0 {
            return None;
        }
        // Microsoft's mail filters lie inside its hosting network.
        if self.mail_filters.contains(number) {
            return Some(Network::MailFilter);
        }
        self.hosting.contains(number).then_some(Network::Hosting)
    }
}

/// The ends are apart, so that a search reads half the memory.
struct Ranges {
    firsts: Vec<u64>,
    lasts: Vec<u64>,
}

impl Ranges {
    fn of_kind(prefix: &str) -> Self {
        let ends = RANGES.lines().filter_map(|line| line.strip_prefix(prefix)?.split_once('\t'));
        let read = |text: &str| number(text.parse().expect("the list holds addresses"));
        let (firsts, lasts) = ends.map(|(first, last)| (read(first), read(last))).unzip();
        Self { firsts, lasts }
    }

    fn contains(&self, number: u64) -> bool {
        self.firsts.partition_point(|first| *first <= number).checked_sub(1).is_some_and(|at| number <= self.lasts[at])
    }
}

/// Every IPv4 address comes before every IPv6 network of the internet.
fn number(address: IpAddr) -> u64 {
    u64::from_be_bytes(customer(address))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shipped_ranges_are_in_order_and_end_where_they_should() {
        let networks = Networks::default();
        for ranges in [&networks.mail_filters, &networks.hosting] {
            assert!(ranges.firsts.iter().zip(&ranges.lasts).flat_map(|(first, last)| [first, last]).is_sorted());
        }
        let mut ends =
            networks.hosting.firsts.iter().chain(&networks.hosting.lasts).filter_map(|end| u32::try_from(*end).ok());
        assert!(ends.all(|end| networks.of(IpAddr::V4(end.into())).is_some()));
        let of = |address: &str| networks.of(address.parse().unwrap());
        assert_eq!(["40.107.0.0", "40.107.255.255", "::ffff:40.107.1.1"].map(of), [Some(Network::MailFilter); 3]);
        assert_eq!(["40.106.255.255", "40.108.0.0", "2a01:4f8::1"].map(of), [Some(Network::Hosting); 3]);
        assert_eq!(["0.0.0.0", "127.0.0.1", "10.1.2.3", "::1", "fd00::1", "2001:db8::1"].map(of), [None; 6]);
    }
}
