//! Rewriting rollups: when their day is over, and when their clicks grow old.
//!
//! Each step is a short transaction, so that storing and creating get their turns. A rollup that
//! was merged away meanwhile yields no cells, and its successor has a later id.

use super::{
    Cell, ClickWrite, NOT_KEPT, Piece, Rollup, SLOT,
    facets::FACETED_CELLS,
    rollup::read_cells,
    write::{Fresh, MAX_CELLS},
};
use crate::{
    Hopline, Result,
    clock::utc_day,
    db::{Batch, Sql, sql},
    groups::abandon_unfinished_copies,
};

pub(super) const CLICKS_A_TURN: usize = 20_000;

impl Hopline {
    /// Merges what is left of each past day, and gives it facets.
    pub(crate) async fn close_past_days(&self) -> Result<u64> {
        let mut closed = 0;
        let oldest = "SELECT scope, day FROM rollups WHERE is_open AND day < $1 LIMIT 1";
        while let Some((scope, day)) =
            self.db.read().optional::<(i64, i64)>(sql!(oldest, utc_day(self.clock.now()))).await?
        {
            let mut write = ClickWrite::begin(&self.db).await?;
            let open = sql!("WHERE is_open AND day = $1 AND scope = $2 ORDER BY id", day, scope);
            let mut open = Rollup::find(&write.db, false, open).await?;
            let mut cells = 0;
            open.retain(|rollup| {
                cells += rollup.cells as usize;
                cells <= MAX_CELLS
            });
            if let [alone] = &open[..]
                && cells < FACETED_CELLS
            {
                write.db.run(sql!("UPDATE rollups SET is_open = false WHERE id = $1", alone.id)).await?;
            } else {
                let cells = write.take(&open).await?.into_values().flatten().collect();
                write.put(vec![Fresh { scope, cells, is_open: false, has_detail: true }]).await?;
            }
            write.commit().await?;
            closed += open.len() as u64;
        }
        Ok(closed)
    }

    /// Deletes single clicks past their time. Their link and quarter hour stay, for totals and charts.
    pub(crate) async fn forget_old_clicks(&self) -> Result<u64> {
        let Some(days) = self.settings.keep_clicks_days else { return Ok(0) };
        let mut forgotten = 0;
        let too_old = || sql!("WHERE has_detail AND day < $1 LIMIT 1", utc_day(self.clock.now()) - i64::from(days));
        while let Some(rollup) = Rollup::find(self.db.read(), false, too_old()).await?.pop() {
            if !rollup.is_copy() {
                self.delete_rows(&rollup, rollup.pieces.clone(), |_| true).await?;
                forgotten += rollup.cells as u64;
            }
            let write = ClickWrite::begin(&self.db).await?;
            abandon_unfinished_copies(&write.db, rollup.scope).await?;
            write
                .rewrite(rollup, false, |cells| {
                    for cell in cells.iter_mut() {
                        *cell =
                            Cell { at: cell.at - cell.at.rem_euclid(SLOT), click_id: 0, keys: [NOT_KEPT; 3], ..*cell };
                    }
                    cells.sort_unstable();
                    cells.dedup_by(|next, kept| {
                        let is_alike = Cell { clicks: kept.clicks, ..*next } == *kept;
                        kept.clicks += next.clicks * i64::from(is_alike);
                        is_alike
                    });
                })
                .await?;
        }
        Ok(forgotten)
    }

    /// Deletes the rows of the chosen clicks in some of a rollup's pieces. False if the rollup surely has no such cell.
    pub(super) async fn delete_rows(
        &self,
        rollup: &Rollup,
        pieces: Vec<Piece>,
        is_chosen: impl Fn(&Cell) -> bool,
    ) -> Result<bool> {
        if pieces.is_empty() {
            return Ok(false);
        }
        let Some(cells) = read_cells(&self.db.snapshot().await?, pieces).await?.remove(&rollup.id) else {
            return Ok(true);
        };
        let mut click_ids = Vec::from_iter(cells.into_iter().filter(is_chosen).map(|cell| cell.click_id));
        click_ids.sort_unstable();
        click_ids.dedup();
        // A copy's clicks have their rows through the workspace.
        let own = if rollup.is_copy() { &[] } else { &click_ids[..] };
        for ids in own.chunks(CLICKS_A_TURN) {
            let write = ClickWrite::begin(&self.db).await?;
            Batch::of_ids(ids).run(&write.db, "DELETE FROM clicks WHERE id IN (SELECT id FROM batch)").await?;
            write.commit().await?;
        }
        Ok(!click_ids.is_empty())
    }
}

impl ClickWrite {
    pub(super) async fn rewrite(
        mut self,
        rollup: Rollup,
        has_detail: bool,
        change: impl FnOnce(&mut Vec<Cell>),
    ) -> Result<()> {
        let scope = rollup.scope;
        let mut cells = self.take(&[rollup]).await?.into_values().flatten().collect();
        change(&mut cells);
        self.put(vec![Fresh { scope, cells, is_open: has_detail, has_detail }]).await?;
        self.commit().await
    }
}
