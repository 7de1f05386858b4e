//! Rewriting rollups: when their day is over, when their clicks grow old, and when links are deleted.
//!
//! Each step is a short transaction, so that storing and creating get their turns. A rollup that
//! was merged away meanwhile yields no cells, and its successor has a later id.

use super::{
    Cell, ClickWrite, NOT_KEPT, Rollup, SLOT, campaign_of, campaign_scope,
    facets::FACETED_CELLS,
    rollup::read_cells,
    write::{Fresh, MAX_CELLS},
};
use crate::{
    Hopline, Result,
    clock::utc_day,
    db::{Batch, Sql, sql},
};

const CLICKS_A_TURN: usize = 20_000;
const LINKS_A_PASS: i64 = 100_000;

impl Hopline {
    /// Merges what is left of each past day, and gives it facets.
    pub(crate) async fn close_past_days(&self) -> Result<u64> {
        let mut closed = 0;
        let oldest = "SELECT workspace_id, day FROM rollups WHERE is_open AND day < $1 LIMIT 1";
        while let Some((workspace_id, day)) =
            self.db.read().optional::<(i64, i64)>(sql!(oldest, utc_day(self.clock.now()))).await?
        {
            let mut write = ClickWrite::begin(&self.db).await?;
            let open = sql!("WHERE is_open AND day = $1 AND workspace_id = $2 ORDER BY id", day, workspace_id);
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
                write.put(vec![Fresh { workspace_id, cells, is_open: false, has_detail: true }]).await?;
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
            self.delete_rows(&rollup, None, i64::MAX).await?;
            forgotten += if campaign_of(rollup.workspace_id).is_some() { 0 } else { rollup.cells as u64 };
            self.rewrite(rollup, false, |cells| {
                for cell in cells.iter_mut() {
                    *cell = Cell { at: cell.at - cell.at.rem_euclid(SLOT), click_id: 0, keys: [NOT_KEPT; 3], ..*cell };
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

    /// Removes the clicks of deleted links.
    pub(crate) async fn sweep_clicks(&self) -> Result<()> {
        while let Some(workspace_id) =
            self.db.read().optional::<i64>(sql!("SELECT workspace_id FROM discarded_links LIMIT 1")).await?
        {
            let discarded = "SELECT id FROM discarded_links WHERE workspace_id = $1 ORDER BY id LIMIT $2";
            let link_ids: Vec<i64> = self.db.read().all(sql!(discarded, workspace_id, LINKS_A_PASS)).await?;
            // Once this has had the lock, no batch that still saw the links is being stored.
            ClickWrite::begin(&self.db).await?.commit().await?;
            let clicked = "SELECT batch.id, campaign_id FROM batch CROSS JOIN link_totals JOIN discarded_links ON link_id = discarded_links.id
                WHERE link_id = batch.id ORDER BY batch.id";
            let clicked: Vec<(i64, Option<i64>)> = Batch::of_ids(&link_ids).all(self.db.read(), clicked).await?;
            let clicked_ids: Vec<_> = clicked.iter().map(|(id, _)| *id).collect();
            let campaigns: foldhash::HashSet<_> = clicked.iter().filter_map(|(_, campaign)| *campaign).collect();
            for scope in campaigns.into_iter().map(campaign_scope).chain([workspace_id]).collect::<Vec<_>>() {
                self.sweep_rollups(scope, &clicked_ids, i64::MAX).await?;
            }
            for ids in link_ids.chunks(CLICKS_A_TURN) {
                let write = ClickWrite::begin(&self.db).await?;
                crate::imports::forget_imported(&write.db, ids).await?;
                Batch::of_ids(ids)
                    .run(&write.db, "DELETE FROM link_totals WHERE link_id IN (SELECT id FROM batch)")
                    .await?;
                Batch::of_ids(ids)
                    .run(&write.db, "DELETE FROM discarded_links WHERE id IN (SELECT id FROM batch)")
                    .await?;
                write.commit().await?;
            }
        }
        Ok(())
    }

    /// Removes the copies that campaigns no longer read.
    pub(crate) async fn forget_campaign_rollups(&self) -> Result<u64> {
        let unused =
            "WHERE workspace_id < 0 AND -workspace_id NOT IN (SELECT id FROM campaigns WHERE has_own_rollups) LIMIT 1";
        let mut forgotten = 0;
        while let rollups @ [_] = &Rollup::find(self.db.read(), false, sql!(unused)).await?[..] {
            let write = ClickWrite::begin(&self.db).await?;
            write.take(rollups).await?;
            write.commit().await?;
            forgotten += 1;
        }
        Ok(forgotten)
    }

    /// Removes the links' clicks up to the id `through`.
    /// Goes on until a whole pass finds nothing, which a merge in between cannot fool.
    pub(crate) async fn sweep_rollups(&self, workspace_id: i64, link_ids: &[i64], through: i64) -> Result<()> {
        let mut is_clean = link_ids.is_empty();
        let mut after = 0;
        while !is_clean {
            let rollups = Rollup::find(
                self.db.read(),
                false,
                sql!("WHERE workspace_id = $1 AND id > $2 ORDER BY id", workspace_id, after),
            )
            .await?;
            after = rollups.last().map_or(after, |rollup| rollup.id);
            is_clean = true;
            for rollup in rollups {
                if self.delete_rows(&rollup, Some(link_ids), through).await? {
                    is_clean = false;
                    let has_detail = rollup.has_detail;
                    self.rewrite(rollup, has_detail, |cells| {
                        cells.retain(|cell| cell.click_id > through || link_ids.binary_search(&cell.link_id).is_err())
                    })
                    .await?;
                }
            }
        }
        Ok(())
    }

    /// Deletes the rows of a rollup's clicks, or of those on some links. False if it surely has no such cell.
    async fn delete_rows(&self, rollup: &Rollup, link_ids: Option<&[i64]>, through: i64) -> Result<bool> {
        let pieces: Vec<_> =
            rollup.pieces.iter().copied().filter(|piece| link_ids.is_none_or(|ids| piece.may_hold(ids))).collect();
        if pieces.is_empty() {
            return Ok(false);
        }
        let Some(cells) = read_cells(&self.db.snapshot().await?, pieces).await?.remove(&rollup.id) else {
            return Ok(true);
        };
        let chosen = cells.iter().filter(|cell| link_ids.is_none_or(|ids| ids.binary_search(&cell.link_id).is_ok()));
        let mut click_ids: Vec<_> = chosen.map(|cell| cell.click_id).filter(|id| *id <= through).collect();
        click_ids.sort_unstable();
        click_ids.dedup();
        for ids in click_ids.chunks(CLICKS_A_TURN) {
            let write = ClickWrite::begin(&self.db).await?;
            Batch::of_ids(ids).run(&write.db, "DELETE FROM clicks WHERE id IN (SELECT id FROM batch)").await?;
            write.commit().await?;
        }
        Ok(!click_ids.is_empty())
    }

    async fn rewrite(&self, rollup: Rollup, has_detail: bool, change: impl FnOnce(&mut Vec<Cell>)) -> Result<()> {
        let (mut write, workspace_id) = (ClickWrite::begin(&self.db).await?, rollup.workspace_id);
        let mut cells = write.take(&[rollup]).await?.into_values().flatten().collect();
        change(&mut cells);
        write.put(vec![Fresh { workspace_id, cells, is_open: has_detail, has_detail }]).await?;
        write.commit().await
    }
}
