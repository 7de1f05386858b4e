//! Single clicks, newest first. The rollups say which they are, and their rows say the rest.

use std::{cmp::Reverse, sync::Arc};

use foldhash::HashMap;
use hopline_domain::{
    links::{code::split_name, page_size},
    stats::{Bots, ClickPage, SingleClick, StatsQuery},
};

use super::{
    Reader, names,
    selection::{Selection, no_longer_kept},
};
use crate::{
    Actor, Hopline, Result,
    clock::{timestamp, utc_day},
    db::{Batch, Transaction, sql},
    links::parse_cursor,
    rollups::{Cell, Packed, Rollup, country_code, read_pieces},
};

/// The newest clicks are in the pieces that end last, unless a filter passes them over.
const FIRST_PIECES_A_READ: usize = 8;
const MOST_PIECES_A_READ: usize = 256;

/// A click's time and id.
type Place = (i64, i64);

impl Hopline {
    /// Bots are listed too, unless the query says otherwise.
    pub async fn single_clicks(
        self: &Arc<Self>,
        actor: &Actor,
        query: &StatsQuery,
        limit: Option<u16>,
        cursor: Option<&str>,
    ) -> Result<ClickPage> {
        let reader = Reader::Actor(actor.clone());
        reader.workspace_id()?;
        self.click_page(reader, query.clone(), cursor.map(str::to_owned), page_size(limit)?).await
    }

    pub(crate) async fn click_page(
        self: &Arc<Self>,
        reader: Reader,
        mut query: StatsQuery,
        cursor: Option<String>,
        size: usize,
    ) -> Result<ClickPage> {
        let after = cursor.as_deref().map(parse_cursor).transpose()?;
        query.bots.get_or_insert(Bots::Include);
        self.report_in_turn((reader, query), move |hopline, db, (reader, query)| async move {
            let selection = hopline.select(&db, &reader, &query).await?;
            let (items, last) = newest(&db, &reader, &selection, after, size).await?;
            let kept_since = selection.kept_since(&db).await?.map(timestamp);
            if kept_since.is_some() && items.is_empty() && after.is_none() {
                return Err(no_longer_kept().into());
            }
            Ok(ClickPage { items, next_cursor: last.map(|(at, id)| format!("{at}_{id}")), kept_since })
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
    Ok((describe(db, cells, matches!(reader, Reader::Public(_))).await?, last))
}

/// Leaves out those whose link was just deleted.
pub(crate) async fn describe(db: &Transaction, cells: Vec<Cell>, is_public: bool) -> Result<Vec<SingleClick>> {
    let select = "SELECT batch.id, referrers.host, device, browser, os, user_agent,
        (SELECT name FROM campaigns WHERE id = (SELECT campaign_id FROM links WHERE links.id = link_id))
        FROM batch CROSS JOIN clicks
        JOIN agents ON agents.id = clicks.agent_id JOIN platforms ON platforms.id = coalesce(own_platform_id, agents.platform_id)
        LEFT JOIN referrers ON referrers.id = clicks.referrer_id WHERE clicks.id = batch.id";
    let ids: Vec<_> = cells.iter().map(|cell| cell.click_id).collect();
    type Row = (i64, Option<String>, String, String, String, String, Option<String>);
    let rows: Vec<Row> = Batch::of_ids(&ids).all(db, select).await?;
    let mut rows: HashMap<_, _> = rows.into_iter().map(|row| (row.0, row)).collect();
    let links = names::codes(db, cells.iter().map(|cell| cell.link_id).collect(), is_public).await?;
    let click = |cell: Cell| {
        let ((_, referrer, device, browser, os, user_agent, campaign), (name, reference)) =
            (rows.remove(&cell.click_id)?, links.get(&cell.link_id)?.clone());
        let [is_bot, is_qr, is_unique] = [Cell::BOT, Cell::QR, Cell::UNIQUE].map(|flag| cell.flags & flag != 0);
        let (at, country) = (timestamp(cell.at), country_code(cell.keys[0]));
        let (domain, code) = split_name(&name);
        Some(SingleClick {
            at,
            short_code: code.to_owned(),
            domain: domain.map(str::to_owned),
            campaign: campaign.filter(|_| !is_public),
            reference,
            country,
            referrer,
            device,
            browser,
            os,
            user_agent,
            is_bot,
            bot_reason: cell.bot_reason(),
            is_qr,
            is_unique,
            destination: cell.destination() as u8,
        })
    };
    Ok(cells.into_iter().filter_map(click).collect())
}

pub(super) fn place(cell: &Cell) -> Place {
    (cell.at, cell.click_id)
}

/// Reads back a stretch of days at a time, each longer than the last, until it has enough.
pub(super) async fn newest_cells(
    db: &Transaction,
    selection: &Selection,
    before: Place,
    wanted: usize,
) -> Result<Vec<Cell>> {
    let (mut found, mut last_day, mut days) = (Vec::<Cell>::new(), utc_day(before.0), 1);
    let (mut earliest, newest_first) = (selection.times.start, |cell: &Cell| Reverse(place(cell)));
    while found.len() < wanted {
        let stretch = "WHERE scope = $1 AND has_detail AND day BETWEEN $2 AND $3
            AND day > (SELECT max(day) FROM rollups WHERE scope = $1 AND day <= $3 AND has_detail) - $4";
        let rollups =
            Rollup::find(db, false, sql!(stretch, selection.scope, utc_day(selection.times.start), last_day, days))
                .await?;
        let Some(first_day) = rollups.iter().map(|rollup| rollup.day).min() else { break };
        let begun = rollups.iter().filter(|rollup| rollup.first_at <= before.0);
        let mut pieces = Vec::from_iter(begun.flat_map(|rollup| selection.pieces(rollup)));
        pieces.sort_unstable_by_key(|piece| Reverse(piece.last_at));
        let (mut unread, mut at_once) = (&pieces[..], FIRST_PIECES_A_READ);
        while let count @ 1.. = unread.partition_point(|piece| piece.last_at >= earliest).min(at_once) {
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
                // Raising the bar as it goes lets most later cells be passed over by their time alone.
                if found.len() >= 2 * wanted {
                    earliest = found.select_nth_unstable_by_key(wanted - 1, newest_first).1.at;
                    found.truncate(wanted);
                }
                Ok(())
            };
            read_pieces(db, &unread[..count], collect).await?;
            (unread, at_once) = (&unread[count..], MOST_PIECES_A_READ.min(at_once * 2));
        }
        (last_day, days) = (first_day - 1, days * 4_i64);
    }
    found.sort_unstable_by_key(newest_first);
    found.truncate(wanted);
    Ok(found)
}
