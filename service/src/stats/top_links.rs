//! The most clicked links, exactly, though each summary lists only its own busiest.

use super::{
    selection::Selection,
    tally::{Depth, LinkCount, Tally},
};
use crate::{Result, db::Transaction, rollups::SLOT};

const TOP: usize = 10;
/// Counting more links than this one by one would cost as much as counting all.
const MAX_IN_DOUBT: usize = 200;

/// Ids with their clicks, most first, and older links first among equals.
///
/// A link's clicks are at least those listed, and at most that plus the bounds of the summaries
/// that left it out. Only links whose most could reach the top need counting again.
pub(super) async fn top_links(db: &Transaction, selection: &Selection, tally: &Tally) -> Result<Vec<(i64, i64)>> {
    let surely = best(tally.links.iter().map(|(id, link)| (*id, link.clicks)));
    if tally.link_bound == 0 {
        return Ok(surely);
    }
    let threshold = surely.get(TOP - 1).map_or(0, |(_, clicks)| *clicks);
    let unlisted = |link: &LinkCount| tally.link_bound - link.listed;
    let candidates = tally.links.iter().filter(|(_, link)| link.clicks + unlisted(link) >= threshold);
    let (exact, in_doubt): (Vec<_>, Vec<_>) = candidates.partition(|(_, link)| unlisted(link) == 0);
    let mut counts: Vec<_> = exact.into_iter().map(|(id, link)| (*id, link.clicks)).collect();

    let mut again = selection.clone();
    if tally.link_bound < threshold && in_doubt.len() <= MAX_IN_DOUBT {
        again.link_ids.insert(in_doubt.into_iter().map(|(id, _)| *id).collect()).sort_unstable();
    } else {
        // Traffic is too even for the bounds to tell.
        counts.clear();
    }
    if again.link_ids.as_ref().is_none_or(|ids| !ids.is_empty()) {
        counts.extend(
            Tally::of(db, &again, SLOT, Depth::EveryLink).await?.links.into_iter().map(|(id, link)| (id, link.clicks)),
        );
    }
    Ok(best(counts.into_iter()))
}

fn best(counts: impl Iterator<Item = (i64, i64)>) -> Vec<(i64, i64)> {
    let mut counts: Vec<_> = counts.filter(|(_, clicks)| *clicks > 0).collect();
    let order = |(id, clicks): &(i64, i64)| (-clicks, *id);
    if counts.len() > TOP {
        counts.select_nth_unstable_by_key(TOP, order);
        counts.truncate(TOP);
    }
    counts.sort_unstable_by_key(order);
    counts
}
