//! Reducing a visit to a click. The visitor's address goes no further than this file.

use std::{hash::Hasher, net::IpAddr};

use hopline_domain::{links::forwarding, network::MAX_HOST_BYTES, stats::BotReason};
use siphasher::sip::SipHasher13;

use super::{countries::Countries, journal::Journal, segment::Click, visitors::Salts};
use crate::{clock::utc_day, redirects::Visit};

pub(crate) const MAX_USER_AGENT_BYTES: usize = 512;

pub(crate) struct Recorder {
    pub journal: Journal,
    pub(super) salts: Salts,
    countries: Countries,
}

impl Recorder {
    pub(super) fn new(journal: Journal, countries: Countries) -> Self {
        Self { journal, salts: Salts::default(), countries }
    }

    pub fn country_of(&self, address: IpAddr) -> Option<[u8; 2]> {
        self.countries.of(address)
    }

    pub async fn record(
        &self,
        visit: &Visit<'_>,
        link_id: i64,
        destination: u8,
        bot_reason: Option<BotReason>,
        now: i64,
    ) {
        let user_agent = &visit.user_agent[..visit.user_agent.floor_char_boundary(MAX_USER_AGENT_BYTES)];

        let click = Click {
            link_id,
            at: now,
            visitor: visitor_hash(&self.salts.of_day(utc_day(now)), link_id, visit.address, user_agent),
            country: self.countries.of(visit.address),
            user_agent,
            referrer: referrer_host(visit.referrer),
            is_qr: forwarding::is_qr_scan(visit.query),
            destination,
            bot_reason,
        };
        self.journal.append(click).await;
    }
}

/// The link is part of the hash, so that nobody can be followed from one link to another.
fn visitor_hash(salt: &[u8; 16], link_id: i64, address: IpAddr, user_agent: &str) -> [u8; 8] {
    let mut hasher = SipHasher13::new_with_key(salt);
    hasher.write(&link_id.to_le_bytes());
    hasher.write(&match address {
        IpAddr::V4(v4) => v4.to_ipv6_mapped().octets(),
        IpAddr::V6(v6) => v6.octets(),
    });
    hasher.write(user_agent.as_bytes());
    hasher.finish().to_le_bytes()
}

/// Browsers send a serialised URL, so slicing is enough and a full parse would slow every redirect.
pub(crate) fn referrer_host(referrer: &str) -> Option<&str> {
    let authority = referrer.split_once("://")?.1.split(['/', '?', '#']).next()?;
    let host = authority.rsplit('@').next()?.split(':').next()?;
    let is_name = host.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'_'));
    // A numeric host could be the visitor's own address.
    let is_address = !host.bytes().any(|byte| byte.is_ascii_alphabetic());
    (is_name && !is_address && host.len() <= MAX_HOST_BYTES).then_some(host)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_referrers_host_name_is_kept() {
        assert_eq!(referrer_host("https://me:pw@news.example.org:8443/a?token=1"), Some("news.example.org"));
        assert_eq!(referrer_host("android-app://com.example.mail/"), Some("com.example.mail"));
        for referrer in ["", "news", "https://<script>/", "https:///a", "http://203.0.113.9/", "http://[2001:db8::1]/"]
        {
            assert_eq!(referrer_host(referrer), None, "{referrer}");
        }
    }
}
