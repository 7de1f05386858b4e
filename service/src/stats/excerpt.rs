//! Single clicks by position, newest first, with their total.

use std::{cmp::Reverse, sync::Arc};

use hopline_domain::stats::{SingleClick, StatsQuery};

use super::{
    Reader,
    selection::Selection,
    single::{describe, newest_cells, place},
    tally::{Depth, Tally},
};
use crate::{Actor, Excerpt, Hopline, Result, Window, db::Transaction, rollups::SLOT};

/// Bounds the memory of passing over a busy quarter hour.
const SKIPPED_A_READ: i64 = 200_000;

impl Hopline {
    /// Only clicks whose detail is still kept are listed and counted.
    pub async fn excerpt_of_clicks(
        self: &Arc<Self>,
        actor: &Actor,
        query: &StatsQuery,
        window: Window,
    ) -> Result<Excerpt<SingleClick>> {
        let input = (Reader::Actor(actor.clone()), query.clone());
        self.report_in_turn(input, move |hopline, db, (reader, query)| async move {
            let mut selection = hopline.select(&db, &reader, &query).await?;
            if let Some(kept_since) = selection.kept_since(&db).await? {
                selection.times.start = selection.times.end.min(kept_since);
            }
            if selection.times.is_empty() {
                return Ok(Excerpt { items: Vec::new(), total: 0 });
            }
            excerpt(&db, &selection, window).await
        })
        .await
    }
}

/// The counts of quarter hours lead to the one where the window starts, so a late page reads no earlier one.
async fn excerpt(db: &Transaction, selection: &Selection, window: Window) -> Result<Excerpt<SingleClick>> {
    let tally = Tally::of(db, selection, SLOT, Depth::Totals).await?;
    let total = tally.chosen(tally.sum());
    let (mut skip, take) = window.within(total)?;
    if take == 0 {
        return Ok(Excerpt { items: Vec::new(), total });
    }
    let mut slots = Vec::from_iter(tally.steps().map(|(start, counts)| (start, tally.chosen(counts))));
    slots.sort_unstable_by_key(|(start, _)| Reverse(*start));
    let mut before = (selection.times.end, 0);
    for (start, clicks) in slots {
        if skip < clicks {
            before = before.min((start + SLOT, 0));
            break;
        }
        skip -= clicks;
    }
    while skip > SKIPPED_A_READ {
        before = newest_cells(db, selection, before, SKIPPED_A_READ as usize).await?.last().map_or(before, place);
        skip -= SKIPPED_A_READ;
    }
    let cells = newest_cells(db, selection, before, (skip + take) as usize).await?;
    Ok(Excerpt { items: describe(db, cells.into_iter().skip(skip as usize).collect(), false).await?, total })
}
