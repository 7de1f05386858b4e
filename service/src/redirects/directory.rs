//! This process's cache of codes, and its memory of which have changed.

use std::{
    hash::BuildHasher,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering::SeqCst},
    },
};

use foldhash::fast::RandomState;
use parking_lot::Mutex;
use quick_cache::{Weighter, sync::Cache};

use super::{Family, FamilyKey};
use crate::{batcher::Batcher, breaker::Breaker, feed::Outdated};

const UNKNOWN_CODES: usize = 50_000;
/// Brief, so that a node cut off from the database soon says 503 and not 404.
const UNKNOWN_FOR: i64 = 5_000;
const CHANGE_SLOTS: usize = 1 << 17;
/// The cache's own bookkeeping and the allocator's rounding.
const ENTRY_OVERHEAD: usize = 112;

pub(crate) struct Directory {
    known: Cache<FamilyKey, Arc<Family>, Bytes>,
    /// Apart from `known`, so that a scan of made-up codes evicts no link.
    unknown: Cache<FamilyKey, Miss>,
    last_new_code: AtomicI64,
    changes: Mutex<Changes>,
    pub(super) breaker: Breaker,
    pub(super) shared_loads: Batcher<FamilyKey, Option<Arc<Family>>>,
    pub(super) stored_loads: Batcher<FamilyKey, Option<Arc<Family>>>,
}

#[derive(Clone)]
struct Miss {
    position: i64,
    at: i64,
}

/// When each family last changed, in fixed memory. Families that share a slot can only seem
/// newer than they are, which costs a read and never serves a stale link.
struct Changes {
    slots: Vec<i64>,
    all: i64,
    hasher: RandomState,
}

impl Changes {
    fn slot(&mut self, key: impl std::hash::Hash) -> &mut i64 {
        &mut self.slots[self.hasher.hash_one(key) as usize % CHANGE_SLOTS]
    }
}

#[derive(Clone)]
struct Bytes;

impl Weighter<FamilyKey, Arc<Family>> for Bytes {
    fn weight(&self, key: &FamilyKey, family: &Arc<Family>) -> u64 {
        (ENTRY_OVERHEAD + key.fold.len() + family.bytes()) as u64
    }
}

impl Directory {
    pub fn new(max_bytes: u64) -> Self {
        Self {
            known: Cache::with_weighter(max_bytes as usize / 320, max_bytes, Bytes),
            unknown: Cache::new(UNKNOWN_CODES),
            last_new_code: AtomicI64::new(0),
            changes: Mutex::new(Changes { slots: vec![0; CHANGE_SLOTS], all: 0, hasher: RandomState::default() }),
            breaker: Breaker::new("the database, for links that are not cached,"),
            shared_loads: Batcher::new(2),
            stored_loads: Batcher::new(2),
        }
    }

    /// `Some(None)` means that the family is known not to exist.
    pub fn get(&self, key: &FamilyKey, now: i64) -> Option<Option<Arc<Family>>> {
        if let Some(family) = self.known.get(key) {
            return Some(Some(family));
        }
        let miss = self.unknown.get(key)?;
        (miss.position >= self.last_new_code.load(SeqCst) && now - miss.at < UNKNOWN_FOR).then_some(None)
    }

    /// Caches a family, unless it has changed since it was read. Says whether it is current.
    pub fn admit(&self, key: &FamilyKey, family: &Arc<Family>) -> bool {
        // Held across the insert, or an edit could slip between the check and it.
        let mut changes = self.changes.lock();
        let is_current = family.position >= changes.all
            && family.position >= *changes.slot(key)
            && family.groups().all(|group| family.position >= *changes.slot(group));
        if is_current {
            self.known.insert(key.clone(), family.clone());
        }
        is_current
    }

    pub fn cached(&self) -> usize {
        self.known.len()
    }

    pub fn note_unknown(&self, key: &FamilyKey, position: i64, now: i64) {
        self.unknown.insert(key.clone(), Miss { position, at: now });
    }

    pub fn apply(&self, position: i64, has_new_codes: bool, outdated: &Outdated) {
        if has_new_codes {
            self.last_new_code.fetch_max(position, SeqCst);
        }
        let mut changes = self.changes.lock();
        for key in &outdated.families {
            let slot = changes.slot(key);
            *slot = position.max(*slot);
            self.known.remove_if(key, |family| family.position < position);
        }
        let groups = &outdated.groups;
        for group in groups {
            let slot = changes.slot(group);
            *slot = position.max(*slot);
        }
        if !groups.is_empty() {
            self.known.retain(|_, family| {
                family.position >= position || family.groups().all(|group| !groups.contains(&group))
            });
        }
        if outdated.all_links && position > changes.all {
            changes.all = position;
            self.known.clear();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_at(position: i64) -> Arc<Family> {
        Arc::new(Family { position, codes: Box::default() })
    }

    #[test]
    fn a_slow_read_cannot_refill_the_cache_after_an_edit() {
        let (directory, key) = (Directory::new(1 << 20), FamilyKey::of(0, "sale"));
        assert!(directory.admit(&key, &read_at(4)));
        directory.apply(5, false, &Outdated { families: vec![key.clone()], ..Outdated::default() });
        assert!(!directory.admit(&key, &read_at(4)));
        assert!(directory.get(&key, 0).is_none());
        assert!(directory.admit(&key, &read_at(5)));
    }

    #[test]
    fn a_miss_is_forgotten_when_any_code_is_made() {
        let (directory, key) = (Directory::new(1 << 20), FamilyKey::of(0, "sale"));
        directory.note_unknown(&key, 4, 0);
        assert!(matches!(directory.get(&key, 0), Some(None)));
        assert!(directory.get(&key, UNKNOWN_FOR).is_none());
        directory.apply(5, true, &Outdated::default());
        directory.note_unknown(&key, 4, 0);
        assert!(directory.get(&key, 0).is_none());
    }
}
