//! A table's rows as a sheet keeps them.

use std::{hash::Hasher, ops::Range};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

use super::download::{ERROR_COLUMN, LINK_COLUMN};
use crate::{links::row_fingerprint, tables::Row};

#[derive(Serialize, Deserialize)]
pub(super) struct SheetRow {
    pub number: u32,
    pub cells: Vec<String>,
    /// What a later sheet finds this row's link by.
    pub fingerprint: i64,
}

pub(super) struct RowKeeper {
    campaign_id: i64,
    /// The columns that Hopline added to a download which has come back. It gets them anew.
    pub returned: Range<usize>,
    /// Rows that are alike each have a link of their own, so they are numbered.
    repeats: HashMap<u64, u32>,
}

impl RowKeeper {
    /// `origin` is how the campaign's short links begin.
    pub fn new(campaign_id: i64, columns: &[String], sample: &[Row], origin: &str) -> Self {
        let added = |at: usize| match &columns[at..] {
            [link, error, ..] if link == LINK_COLUMN && error == ERROR_COLUMN => Some(at..at + 2),
            [link, ..] if link == LINK_COLUMN => {
                sample.iter().any(|row| row.cells[at].starts_with(origin)).then_some(at..at + 1)
            }
            _ => None,
        };
        let returned = (0..columns.len()).rev().find_map(added).filter(|own| own.len() < columns.len());
        Self { campaign_id, returned: returned.unwrap_or_default(), repeats: HashMap::default() }
    }

    pub fn keep(&mut self, Row { number, mut cells }: Row) -> SheetRow {
        cells.drain(self.returned.clone());
        let mut hash = SipHasher13::new();
        hash.write(&self.campaign_id.to_le_bytes());
        for cell in &cells {
            hash.write(cell.trim().as_bytes());
            hash.write_u8(0xff);
        }
        let repeats = self.repeats.entry(hash.finish()).or_default();
        *repeats += 1;
        hash.write(&repeats.to_le_bytes());
        SheetRow { number, cells, fingerprint: row_fingerprint(hash.finish()) }
    }
}
