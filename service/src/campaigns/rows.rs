//! A table's rows as a sheet keeps them.

use std::ops::Range;

use hopline_domain::campaigns::field_key;
use serde::{Deserialize, Serialize};

use super::download::{ERROR_COLUMN, LINK_COLUMN};
use crate::{links::RowFingerprints, tables::Row};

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
    fingerprints: RowFingerprints,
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
        Self { campaign_id, returned: returned.unwrap_or_default(), fingerprints: RowFingerprints::default() }
    }

    pub fn keep(&mut self, Row { number, mut cells }: Row) -> SheetRow {
        cells.drain(self.returned.clone());
        let fingerprint =
            self.fingerprints.next(&(self.campaign_id, Vec::from_iter(cells.iter().map(|cell| cell.trim()))));
        SheetRow { number, cells, fingerprint }
    }
}

/// The one spelled just so, or else the first that differs only as a placeholder may.
pub(super) fn column_named(columns: &[String], name: &str) -> Option<usize> {
    let alike = || columns.iter().position(|column| field_key(column) == field_key(name));
    columns.iter().position(|column| column == name).or_else(alike)
}
