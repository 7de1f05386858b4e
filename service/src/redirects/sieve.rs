//! On SQLite, telling made-up codes from real ones without a query.
//!
//! A Bloom filter of every code is built once unknown ones become common. Whichever process adds codes then changes a small
//! file before it answers, and the filter is believed only while that file is as it was at the filter's last update.

use std::{
    fs::File,
    hash::BuildHasher,
    io,
    os::unix::fs::FileExt,
    path::Path,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use fastbloom::BloomFilter;
use parking_lot::RwLock;

use super::FamilyKey;
use crate::{
    Hopline, Result,
    db::{Sql, sql},
    feed::Outdated,
};

const MISSES_BEFORE_BUILDING: u32 = 2000;
const CODES_A_READ: i64 = 20_000;
const BITS_A_CODE: usize = 12;

pub(crate) struct Sieve {
    signal: File,
    hasher: foldhash::quality::RandomState,
    misses: AtomicU32,
    filter: RwLock<Option<Filter>>,
}

struct Filter {
    bits: BloomFilter,
    /// How many more codes it can take before it lets too many through.
    room: i64,
    /// It holds the codes of the links up to this id.
    link_id: i64,
    /// The signal at its last update. `None` while it is being filled, or is known to be behind.
    signal: Option<[u8; 8]>,
    /// How often it has been told that it is behind.
    outdatings: u64,
}

impl Sieve {
    pub fn open(database: &Path) -> io::Result<Self> {
        // A database may be reached through a symbolic link, and all its users must find the one file.
        let mut path = database.canonicalize()?.into_os_string();
        path.push("-codes");
        let signal = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        // With its room taken now, writing it cannot meet a full disk.
        if signal.metadata()?.len() < 8 {
            signal.write_all_at(&[0; 8], 0)?;
        }
        Ok(Self { signal, hasher: Default::default(), misses: AtomicU32::new(0), filter: RwLock::default() })
    }

    /// After the commit of the change at this position, and before its answer.
    pub fn signal_new_codes(&self, position: i64) {
        let _ = self.signal.write_all_at(&position.to_le_bytes(), 0);
    }

    pub fn apply(&self, has_new_codes: bool, outdated: &Outdated) {
        let mut filter = self.filter.write();
        if outdated.all_links {
            *filter = None;
        }
        let Some(filter) = &mut *filter else { return };
        // An edit names the codes that it adds, and a deletion those that no link will show any more.
        outdated.families.iter().for_each(|key| self.add(filter, key));
        if has_new_codes {
            (filter.signal, filter.outdatings) = (None, filter.outdatings + 1);
        }
    }

    pub(super) fn note_miss(&self) {
        self.misses.fetch_add(1, Relaxed);
    }

    pub(super) fn is_surely_unknown(&self, key: &FamilyKey) -> bool {
        let filter = self.filter.read();
        filter.as_ref().is_some_and(|filter| {
            filter.signal.is_some()
                && !filter.bits.contains_hash(self.hasher.hash_one(key))
                && filter.signal == self.read_signal()
        })
    }

    fn add(&self, filter: &mut Filter, key: &FamilyKey) {
        filter.room -= i64::from(!filter.bits.insert_hash(self.hasher.hash_one(key)));
    }

    fn read_signal(&self) -> Option<[u8; 8]> {
        let mut bytes = [0; 8];
        self.signal.read_exact_at(&mut bytes, 0).ok().map(|()| bytes)
    }

    /// Says whether there is still a filter to add to.
    fn add_all(&self, keys: impl Iterator<Item = FamilyKey>) -> bool {
        self.filter.write().as_mut().map(|filter| keys.for_each(|key| self.add(filter, &key))).is_some()
    }
}

impl Hopline {
    /// Does nothing unless unknown codes have been reaching the database.
    pub(crate) async fn update_sieve(&self) -> Result<()> {
        let Some(sieve) = &self.sieve else { return Ok(()) };
        let (signal, state) = (
            sieve.read_signal(),
            sieve.filter.read().as_ref().filter(|filter| filter.room > 0).map(|filter| (filter.signal, filter.link_id)),
        );
        if sieve.misses.load(Relaxed) < if state.is_some() { 1 } else { MISSES_BEFORE_BUILDING }
            || state.is_some_and(|(seen, _)| seen == signal)
        {
            return Ok(());
        }
        sieve.misses.store(0, Relaxed);
        let filled = self.fill_sieve(sieve, state.map(|(_, link_id)| link_id), signal).await;
        if filled.is_err() {
            *sieve.filter.write() = None;
        }
        filled
    }

    /// With the codes of the links after `link_id`, or anew.
    async fn fill_sieve(&self, sieve: &Sieve, link_id: Option<i64>, signal: Option<[u8; 8]>) -> Result<()> {
        let db = self.db.read();
        if link_id.is_none() {
            let room = 2 * db.one::<i64>(sql!("SELECT count(*) FROM codes")).await? + 100_000;
            let bits = BloomFilter::with_num_bits(room as usize * BITS_A_CODE).hashes(4);
            *sieve.filter.write() = Some(Filter { bits, room, link_id: 0, signal: None, outdatings: 0 });
        }
        self.follow_feed().await?;
        let outdatings = sieve.filter.read().as_ref().map(|filter| filter.outdatings);
        let last: i64 = db.one(sql!("SELECT last_link_id FROM feed_head")).await?;
        let mut after = FamilyKey { domain_id: -1, fold: String::new() };
        while link_id.is_none() {
            let next = "FROM (SELECT domain_id, fold FROM codes WHERE (domain_id, fold) > ($1, $2) ORDER BY domain_id, fold LIMIT $3)";
            let keys: Vec<FamilyKey> =
                db.packed("domain_id, fold", sql!(next, after.domain_id, after.fold, CODES_A_READ)).await?;
            let Some(last) = keys.iter().max() else { break };
            after = last.clone();
            if !sieve.add_all(keys.into_iter()) {
                return Ok(());
            }
        }
        for first in (link_id.unwrap_or(last)..last).step_by(CODES_A_READ as usize) {
            let next = "FROM (SELECT domain_id, code FROM links WHERE id > $1 AND id <= $2
                UNION ALL SELECT domain_id, aliases.code FROM aliases JOIN links ON id = link_id WHERE link_id > $1 AND link_id <= $2)";
            let codes: Vec<(i64, String)> =
                db.packed("domain_id, code", sql!(next, first, first + CODES_A_READ)).await?;
            sieve.add_all(codes.iter().map(|(domain_id, code)| FamilyKey::of(*domain_id, code)));
        }
        if let Some(filter) = &mut *sieve.filter.write() {
            (filter.link_id, filter.signal) = (last, signal.filter(|_| outdatings == Some(filter.outdatings)));
        }
        Ok(())
    }
}
