use foldhash::HashMap;
use hopline_domain::{accounts::Permission, links::Link, stats::Interval};
use jiff::{ToSpan, tz::TimeZone};

use super::selection::Selection;
use crate::{
    Actor, Error, Hopline, Result,
    rollups::{Packed, Summary, read_pieces, read_summaries},
};

pub const SPARKLINE_DAYS: usize = 14;

impl Hopline {
    /// Each link's clicks on each of the last days in `zone`, bots included as in its count.
    pub async fn sparklines(
        &self,
        actor: &Actor,
        links: &[Link],
        zone: &TimeZone,
    ) -> Result<Vec<[i64; SPARKLINE_DAYS]>> {
        let mut selection = Selection::all(actor.require(Permission::Read)?.workspace_id);
        let first_day = self
            .clock
            .timestamp()
            .to_zoned_datetime(zone.clone())
            .checked_sub((SPARKLINE_DAYS as i64 - 1).days())
            .map_err(Error::internal)?;
        let mut days = Interval::Day.starts(&first_day);
        let starts =
            [(); SPARKLINE_DAYS].map(|()| days.next().map_or(i64::MAX, |start| start.timestamp().as_millisecond()));
        selection.times.start = starts[0];
        selection
            .link_ids
            .insert(links.iter().filter(|link| link.click_count > 0).map(|link| link.id).collect())
            .sort_unstable();

        let mut lines = HashMap::<i64, [i64; SPARKLINE_DAYS]>::default();
        let add = |line: &mut [i64; SPARKLINE_DAYS], at: i64, clicks| {
            if let Some(day) = starts.iter().filter(|start| **start <= at).count().checked_sub(1) {
                line[day] += clicks;
            }
        };
        let db = self.db.snapshot().await?;
        let (mut scanned, mut summarised) = (Vec::new(), HashMap::default());
        for rollup in selection.rollups(&db, false).await? {
            selection.pieces(&rollup).for_each(|piece| match piece.has_summary {
                true => _ = summarised.insert(piece.id, (piece.first_link_id, rollup.day)),
                false => scanned.push(piece),
            });
        }
        for (id, summary) in read_summaries(&db, summarised.keys().copied().collect()).await? {
            let (link_id, day) = summarised[&id];
            let line = lines.entry(link_id).or_default();
            for (start, counts) in Summary::decode(&summary, 0)?.steps(day) {
                add(line, start, counts.people + counts.bots);
            }
        }
        let scan = |_, packed: &Packed| {
            selection
                .on_links(packed)
                .into_iter()
                .map(|index| packed.cell(index))
                .for_each(|cell| add(lines.entry(cell.link_id).or_default(), cell.at, cell.clicks));
            Ok(())
        };
        read_pieces(&db, &scanned, scan).await?;
        Ok(links.iter().map(|link| lines.get(&link.id).copied().unwrap_or_default()).collect())
    }
}
