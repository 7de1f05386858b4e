//! What a sheet or an import knows a row's link by, where the row has no code.

use foldhash::HashMap;
use serde::Serialize;
use siphasher::sip::SipHasher13;

/// Rows that are alike each have a link of their own, so they are numbered.
#[derive(Default)]
pub(crate) struct RowFingerprints {
    repeats: HashMap<u64, u32>,
}

impl RowFingerprints {
    /// It is negative, which marks it as one that edits keep.
    pub fn next(&mut self, row: &impl Serialize) -> i64 {
        let said = stable_hash(row);
        let repeats = self.repeats.entry(said).or_default();
        *repeats += 1;
        SipHasher13::new().hash([said.to_le_bytes(), u64::from(*repeats).to_le_bytes()].as_flattened()) as i64
            | i64::MIN
    }
}

/// The same on every machine and in every version, so it may be stored.
pub(crate) fn stable_hash(value: &impl Serialize) -> u64 {
    SipHasher13::new().hash(&postcard::to_extend(value, Vec::with_capacity(256)).unwrap_or_default())
}
