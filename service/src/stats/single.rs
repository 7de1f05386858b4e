//! Single clicks, newest first. The rollups say which they are, and their rows say the rest.

use std::sync::Arc;

use foldhash::HashMap;
use hopline_domain::{
    links::page_size,
    stats::{ClickPage, SingleClick, StatsQuery},
};

use super::{Reader, names, report::in_turn, selection::Selection};
use crate::{
    Actor, Hopline, Result,
    clock::{timestamp, utc_day},
    db::{Batch, Transaction, sql},
    links::parse_cursor,
    rollups::{Cell, Packed, Rollup, country_code, read_pieces},
};

/// A click's time and id.
pub(super) type Place = (i64, i64);

impl Hopline {
    /// Clicks older than the instance keeps them are not listed.
    pub async fn single_clicks(
        self: &Arc<Self>,
        actor: &Actor,
        query: &StatsQuery,
        limit: Option<u16>,
        cursor: Option<&str>,
    ) -> Result<ClickPage> {
        let reader = Reader::Actor(actor.clone());
        reader.workspace_id()?;
        let (items, last) =
            self.click_page(reader, query.clone(), cursor.map(parse_cursor).transpose()?, page_size(limit)?).await?;
        Ok(ClickPage { items, next_cursor: last.map(|(at, id)| format!("{at}_{id}")) })
    }

    pub(super) async fn click_page(
        self: &Arc<Self>,
        reader: Reader,
        query: StatsQuery,
        after: Option<Place>,
        size: usize,
    ) -> Result<(Vec<SingleClick>, Option<Place>)> {
        let hopline = self.clone();
        in_turn(async move {
            let db = hopline.db.snapshot().await?;
            newest(&db, &reader, &hopline.select(&db, &reader, &query).await?, after, size).await
        })
        .await
    }
}

/// Also returns the place of the last one, if more follow.
pub(super) async fn newest(
    db: &Transaction,
    reader: &Reader,
    selection: &Selection,
    after: Option<Place>,
    size: usize,
) -> Result<(Vec<SingleClick>, Option<Place>)> {
    if size == 0 {
        return Ok((Vec::new(), None));
    }
    let mut cells =
        newest_cells(db, selection, after.unwrap_or((i64::MAX, 0)).min((selection.times.end, 0)), size + 1).await?;
    let last = (cells.len() > size).then(|| place(&cells[size - 1]));
    cells.truncate(size);

    let select = "SELECT batch.id, referrers.host, device, browser, os, user_agent FROM batch CROSS JOIN clicks
        JOIN agents ON agents.id = clicks.agent_id JOIN platforms ON platforms.id = agents.platform_id
        LEFT JOIN referrers ON referrers.id = clicks.referrer_id WHERE clicks.id = batch.id";
    let ids: Vec<_> = cells.iter().map(|cell| cell.click_id).collect();
    let rows: Vec<(i64, Option<String>, String, String, String, String)> = Batch::of_ids(&ids).all(db, select).await?;
    let mut rows: HashMap<_, _> = rows.into_iter().map(|row| (row.0, row)).collect();
    let links =
        names::codes(db, cells.iter().map(|cell| cell.link_id).collect(), matches!(reader, Reader::Public(_))).await?;
    let click = |cell: Cell| {
        let ((_, referrer, device, browser, os, user_agent), (short_code, reference)) =
            (rows.remove(&cell.click_id)?, links.get(&cell.link_id)?.clone());
        let [is_bot, is_qr, is_unique] = [Cell::BOT, Cell::QR, Cell::UNIQUE].map(|flag| cell.flags & flag != 0);
        let (at, country) = (timestamp(cell.at), country_code(cell.keys[0]));
        Some(SingleClick {
            at,
            short_code,
            reference,
            country,
            referrer,
            device,
            browser,
            os,
            user_agent,
            is_bot,
            is_qr,
            is_unique,
        })
    };
    Ok((cells.into_iter().filter_map(click).collect(), last))
}

fn place(cell: &Cell) -> Place {
    (cell.at, cell.click_id)
}

/// Reads back a stretch of days at a time, each longer than the last, until it has enough.
async fn newest_cells(db: &Transaction, selection: &Selection, before: Place, wanted: usize) -> Result<Vec<Cell>> {
    let (mut found, mut last_day, mut days) = (Vec::<Cell>::new(), utc_day(before.0), 1);
    while found.len() < wanted {
        let stretch = "WHERE workspace_id = $1 AND has_detail AND day BETWEEN $2 AND $3
            AND day > (SELECT max(day) FROM rollups WHERE workspace_id = $1 AND day <= $3 AND has_detail) - $4";
        let mut rollups = Rollup::find(
            db,
            false,
            sql!(stretch, selection.workspace_id, utc_day(selection.times.start), last_day, days),
        )
        .await?;
        let Some(first_day) = rollups.iter().map(|rollup| rollup.day).min() else { break };
        rollups.sort_unstable_by_key(|rollup| -rollup.last_at);
        for rollup in rollups.iter().filter(|rollup| rollup.first_at <= before.0) {
            let earliest = found.get(wanted - 1).map_or(selection.times.start, |cell| cell.at);
            if rollup.last_at < earliest {
                break;
            }
            let collect = |_, packed: &Packed| {
                let in_time = selection
                    .matching(packed)
                    .into_iter()
                    .filter(|index| (earliest..=before.0).contains(&packed.at(*index)));
                found.extend(
                    in_time
                        .map(|index| packed.cell(index))
                        .filter(|cell| place(cell) < before && selection.bots.counts(cell.is_bot())),
                );
                Ok(())
            };
            read_pieces(db, &Vec::from_iter(selection.pieces(rollup)), collect).await?;
            let newest_first = |cell: &Cell| std::cmp::Reverse(place(cell));
            if found.len() > wanted {
                found.select_nth_unstable_by_key(wanted, newest_first);
                found.truncate(wanted);
            }
            found.sort_unstable_by_key(newest_first);
        }
        (last_day, days) = (first_day - 1, days * 4_i64);
    }
    Ok(found)
}
