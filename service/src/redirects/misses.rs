//! A budget of unknown codes for each address, which slows guessing. It is this node's own, so that no visit waits for it.

use std::{
    hash::BuildHasher,
    net::IpAddr,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use hopline_domain::network::{customer, is_private};

use crate::clock::MINUTE;

/// What each visit waits once its address has spent the budget. A refusal would lock out all who share the address.
pub(super) const DELAY: Duration = Duration::from_secs(1);

const SLOTS: usize = 1 << 15;
const COUNT_BITS: u32 = 16;

/// Each slot holds a hash of an address and a minute, and that minute's misses.
pub(crate) struct Misses {
    slots: Box<[AtomicU64]>,
    hasher: foldhash::quality::RandomState,
}

impl Default for Misses {
    fn default() -> Self {
        Self { slots: (0..SLOTS).map(|_| AtomicU64::new(0)).collect(), hasher: Default::default() }
    }
}

pub(super) struct Budget<'a> {
    slot: &'a AtomicU64,
    tag: u64,
}

impl Misses {
    /// `None` for a private address, which is probably a proxy with everyone behind it.
    pub(super) fn budget(&self, address: IpAddr, now: i64) -> Option<Budget<'_>> {
        let hash = (!is_private(address)).then(|| self.hasher.hash_one((customer(address), now / MINUTE)))?;
        Some(Budget { slot: &self.slots[hash as usize % SLOTS], tag: hash >> COUNT_BITS })
    }
}

impl Budget<'_> {
    pub fn used(&self) -> u16 {
        Some(self.slot.load(Relaxed)).filter(|slot| slot >> COUNT_BITS == self.tag).map_or(0, |slot| slot as u16)
    }

    /// Misses that race may count as one, and an address may lose its slot to another. Both only forgive.
    pub fn spend(&self) {
        self.slot.store(self.tag << COUNT_BITS | u64::from(self.used().saturating_add(1)), Relaxed);
    }
}

/// Whether browsers, apps or crawlers ask for this file by themselves, so that nobody was guessing.
pub(super) fn is_asked_of_every_site(path: &str) -> bool {
    const FILES: [&str; 11] = [
        "ads.txt",
        "app-ads.txt",
        "apple-app-site-association",
        "browserconfig.xml",
        "humans.txt",
        "llms.txt",
        "manifest.json",
        "robots.txt",
        "security.txt",
        "site.webmanifest",
        "sitemap.xml",
    ];
    // As in `apple-touch-icon-120x120-precomposed.png`.
    let is_icon = |(name, kind): (&str, &str)| {
        let name = name.strip_suffix("-precomposed").unwrap_or(name);
        let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || matches!(c, '-' | 'x'));
        matches!(name, "apple-touch-icon" | "favicon" | "android-chrome" | "mstile")
            && matches!(kind, "png" | "ico" | "svg")
    };
    FILES.contains(&path) || path.split_once('.').is_some_and(is_icon)
}
