//! A budget of unknown codes for each address, which slows guessing. It is this node's own, so that no visit waits for it.

use std::{
    hash::BuildHasher,
    net::IpAddr,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use hopline_domain::network::{customer, is_private};

use crate::clock::MINUTE;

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
