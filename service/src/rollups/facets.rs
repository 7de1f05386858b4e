//! A large rollup's summary again for each single country, referrer, platform and quarter hour.
//!
//! They answer a question with one filter, which is what a click on a dashboard's row asks, and a
//! range that starts or ends within the day, as most do outside UTC.

use std::{cmp::Reverse, ops::RangeInclusive};

use foldhash::HashMap;
use sea_orm::Value;

use super::{Cell, Dimension, SLOT, Summary};
use crate::{
    Result,
    clock::MINUTE,
    db::{Batch, Transaction},
};

/// Fewer cells are about as quick to filter.
pub(super) const FACETED_CELLS: usize = 4096;
/// The same for a time, which is quicker still.
const SLOTTED_CELLS: usize = 32_768;
/// On each axis. Only referrers are ever more, and then the rarest go without.
const MAX_FACETS: usize = 500;
/// The key of a row which says that every key of its axis has one.
const COMPLETE: i64 = -2;

/// What a facet's key is.
#[derive(Clone, Copy)]
pub(crate) enum Axis {
    Of(Dimension),
    /// A time divided by [`SLOT`]. These facets count by the minute.
    Slot,
}

impl Axis {
    /// An open rollup is soon rewritten, so it gets only what costs little beside that.
    pub(super) fn worth_keeping(cells: usize, times: RangeInclusive<i64>, is_open: bool) -> impl Iterator<Item = Self> {
        let has_slots = cells >= SLOTTED_CELLS && times.start() / SLOT < times.end() / SLOT;
        let dimensions = [Dimension::Country, Dimension::Referrer, Dimension::Platform].map(Self::Of);
        dimensions
            .into_iter()
            .filter(move |_| !is_open && cells >= FACETED_CELLS)
            .chain(has_slots.then_some(Self::Slot))
    }

    fn number(self) -> i64 {
        if let Self::Of(dimension) = self { dimension as i64 } else { -1 }
    }
}

/// Rows of `rollup_facets`. `cells` are sorted by link.
pub(super) fn rows(rollup_id: i64, axis: Axis, cells: &[Cell]) -> Result<Vec<[Value; 4]>> {
    let row = |key: i64, summary: Vec<u8>| [rollup_id.into(), axis.number().into(), key.into(), summary.into()];
    let mut by_key = HashMap::<i64, Vec<&Cell>>::default();
    for cell in cells {
        let key = if let Axis::Of(dimension) = axis { cell.keys[dimension as usize] } else { cell.at / SLOT };
        by_key.entry(key).or_default().push(cell);
    }
    let mut rows = Vec::from_iter((by_key.len() <= MAX_FACETS).then(|| row(COMPLETE, Vec::new())));
    let (mut facets, step) = (Vec::from_iter(by_key), if matches!(axis, Axis::Slot) { MINUTE } else { SLOT });
    facets.sort_unstable_by_key(|(key, cells)| (Reverse(cells.len()), *key));
    for (key, cells) in facets.iter().take(MAX_FACETS) {
        rows.push(row(*key, Summary::encode(cells.iter().copied(), step)?));
    }
    Ok(rows)
}

/// By rollup, summaries that add up to its clicks with any of `keys`. One whose facets cannot tell is left out.
pub(crate) async fn read_facets(
    db: &Transaction,
    rollup_ids: &[i64],
    axis: Axis,
    keys: &[i64],
) -> Result<HashMap<i64, Vec<Vec<u8>>>> {
    let select = format!(
        "SELECT rollup_id, summary FROM batch CROSS JOIN rollup_facets
        WHERE rollup_id = batch.id AND axis = {} AND key IN ({})",
        axis.number(),
        Vec::from_iter(keys.iter().chain([&COMPLETE]).map(i64::to_string)).join(", ")
    );
    let mut found = HashMap::<i64, Vec<Vec<u8>>>::default();
    for (rollup_id, summary) in Batch::of_ids(rollup_ids).all(db, &select).await? {
        found.entry(rollup_id).or_default().push(summary);
    }
    found.retain(|_, summaries| {
        let is_complete = summaries.extract_if(.., |summary| summary.is_empty()).count() > 0;
        is_complete || summaries.len() == keys.len()
    });
    Ok(found)
}
