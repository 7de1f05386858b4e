//! A large, closed rollup's summary again for each single country, referrer and platform.
//!
//! They answer a question with one filter, which is what a click on a dashboard's row asks.

use std::cmp::Reverse;

use foldhash::HashMap;
use sea_orm::Value;

use super::{Cell, Dimension, Summary};
use crate::{
    Result,
    db::{Batch, Transaction},
};

/// Fewer cells are about as quick to filter.
pub(super) const FACETED_CELLS: usize = 4096;
/// In each dimension. Only referrers are ever more, and then the rarest go without.
const MAX_FACETS: usize = 500;
/// The key of a row which says that every key of its dimension has one.
const COMPLETE: i64 = -2;

/// Rows of `rollup_facets`. `cells` are sorted by link.
pub(super) fn rows(rollup_id: i64, cells: &[Cell]) -> Result<Vec<[Value; 4]>> {
    let mut rows = Vec::new();
    for dimension in [Dimension::Country, Dimension::Referrer, Dimension::Platform] {
        let row =
            |key: i64, summary: Vec<u8>| [rollup_id.into(), (dimension as i64).into(), key.into(), summary.into()];
        let mut by_key = HashMap::<i64, Vec<Cell>>::default();
        cells.iter().for_each(|cell| by_key.entry(cell.keys[dimension as usize]).or_default().push(*cell));
        rows.extend((by_key.len() <= MAX_FACETS).then(|| row(COMPLETE, Vec::new())));
        let mut facets = Vec::from_iter(by_key);
        facets.sort_unstable_by_key(|(key, cells)| (Reverse(cells.len()), *key));
        for (key, cells) in facets.iter().take(MAX_FACETS) {
            rows.push(row(*key, Summary::encode(cells)?));
        }
    }
    Ok(rows)
}

/// By rollup, summaries that add up to its clicks with any of `keys`. One whose facets cannot tell is left out.
pub(crate) async fn read_facets(
    db: &Transaction,
    rollup_ids: &[i64],
    dimension: Dimension,
    keys: &[i64],
) -> Result<HashMap<i64, Vec<Vec<u8>>>> {
    let select = format!(
        "SELECT rollup_id, summary FROM batch CROSS JOIN rollup_facets
        WHERE rollup_id = batch.id AND dimension = {} AND key IN ({})",
        dimension as i64,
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
