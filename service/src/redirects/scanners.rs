//! Telling the machines that open links in mail from the people it was sent to.
//!
//! Calling a person a scanner is the worse mistake, so only a mail filter's network is enough by itself. A hosting
//! network needs a second sign, and any other visitor is left to be judged by their user agent.

use std::hash::BuildHasher;

use hopline_domain::{network::customer, stats::BotReason};
use parking_lot::Mutex;
use quick_cache::unsync::Cache;

use super::{
    Target, Visit,
    networks::{Network, Networks},
};
use crate::clicks::is_browser;

/// An address that opened this many other links of a campaign within [`BURST_MILLISECONDS`] is in a burst.
const LINKS_BEFORE_A_BURST: usize = 3;
const BURST_MILLISECONDS: i64 = 2000;
const WATCHED_ADDRESSES: usize = 4096;

/// Different links with the time that each was last opened, newest first.
type Opened = [(i64, i64); LINKS_BEFORE_A_BURST + 1];

pub(crate) struct Scanners {
    networks: Networks,
    /// By a hash of address and campaign. Only visits from hosting networks to campaigns take the lock.
    opened: Mutex<Cache<u64, Opened>>,
    hasher: foldhash::quality::RandomState,
}

impl Default for Scanners {
    fn default() -> Self {
        Self {
            networks: Networks::default(),
            opened: Mutex::new(Cache::new(WATCHED_ADDRESSES)),
            hasher: Default::default(),
        }
    }
}

impl Scanners {
    /// Why this click is a scanner's, if it is. Storing takes back a second sign if the user agent names a bot.
    pub(super) fn judge(&self, visit: &Visit, target: &Target, now: i64) -> Option<BotReason> {
        match self.networks.of(visit.address)? {
            Network::MailFilter => Some(BotReason::MailFilter),
            // A CDN that Hopline was not told to trust has everyone behind it, and may drop their headers.
            Network::Hosting if visit.is_from_proxy => None,
            Network::Hosting if !visit.has_browser_headers => Some(BotReason::MissingHeaders),
            Network::Hosting => {
                self.is_burst(visit, target.campaign_id?, target.link_id, now).then_some(BotReason::Burst)
            }
        }
    }

    /// Whether it is a scanner, or could be the first of a burst. A script that says what it is, is neither.
    pub(super) fn suspects(&self, visit: &Visit) -> bool {
        self.networks
            .of(visit.address)
            .is_some_and(|network| network == Network::MailFilter || is_browser(visit.user_agent))
    }

    fn is_burst(&self, visit: &Visit, campaign_id: i64, link_id: i64, now: i64) -> bool {
        let key = self.hasher.hash_one((customer(visit.address), campaign_id));
        let mut cache = self.opened.lock();
        let mut opened = cache.get(&key).copied().unwrap_or_default();
        // This link goes first, in place of its own last visit or else of the oldest.
        let replaced = opened.iter().position(|(id, _)| *id == link_id).unwrap_or(LINKS_BEFORE_A_BURST);
        opened[..=replaced].rotate_right(1);
        opened[0] = (link_id, now);
        cache.insert(key, opened);
        now - opened[LINKS_BEFORE_A_BURST].1 < BURST_MILLISECONDS
    }
}
