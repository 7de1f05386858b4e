//! Removing links' clicks from rollups. That is noted at once, and done in steps.

use super::{Cell, ClickWrite, Rollup, upkeep::CLICKS_A_TURN};
use crate::{
    Hopline, Result,
    db::{Batch, Sql, Transaction, sql},
};

const LINKS_A_PASS: i64 = 100_000;

/// Notes that the clicks which each link has so far are to leave a scope. It needs the clicks lock.
pub(crate) async fn discard_clicks(db: &Transaction, scopes_and_links: Vec<[i64; 2]>) -> Result<()> {
    let note =
        "INSERT INTO discarded_clicks SELECT scope, link_id, last_click_id FROM batch CROSS JOIN click_head WHERE true
        ON CONFLICT (scope, link_id) DO UPDATE SET through = excluded.through";
    let rows = Vec::from_iter(scopes_and_links.into_iter().map(|row| row.map(Into::into)));
    Batch::new("scope, link_id", rows).run(db, note).await.map(drop)
}

pub(crate) async fn holds_discarded_clicks(db: &Transaction, scope: i64) -> Result<bool> {
    db.one(sql!("SELECT EXISTS (SELECT 1 FROM discarded_clicks WHERE scope = $1)", scope)).await
}

impl Hopline {
    /// An unfinished copy waits, since it may yet be given more of them.
    pub(crate) async fn sweep_clicks(&self) -> Result<()> {
        let next = "SELECT scope FROM discarded_clicks
            WHERE NOT EXISTS (SELECT 1 FROM link_groups WHERE copy = scope AND is_unfinished) ORDER BY scope LIMIT 1";
        while let Some(scope) = self.db.read().optional(sql!(next)).await? {
            self.sweep_scope(scope).await?;
        }
        Ok(())
    }

    pub(crate) async fn sweep_scope(&self, scope: i64) -> Result<()> {
        let next = "SELECT link_id, through FROM discarded_clicks WHERE scope = $1 ORDER BY link_id LIMIT $2";
        while let discarded @ [_, ..] = &self.db.read().all::<(i64, i64)>(sql!(next, scope, LINKS_A_PASS)).await?[..] {
            self.remove_cells(scope, discarded).await?;
            let done = format!(
                "DELETE FROM discarded_clicks WHERE (scope, link_id, through) IN (SELECT {scope}, link_id, through FROM batch)"
            );
            for discarded in discarded.chunks(CLICKS_A_TURN) {
                let rows =
                    Vec::from_iter(discarded.iter().map(|(link_id, through)| [*link_id, *through].map(Into::into)));
                let write = ClickWrite::begin(&self.db).await?;
                Batch::new("link_id, through", rows).run(&write.db, &done).await?;
                write.commit().await?;
            }
        }
        Ok(())
    }

    /// Goes on until a whole pass finds nothing, which a merge in between cannot fool.
    async fn remove_cells(&self, scope: i64, discarded: &[(i64, i64)]) -> Result<()> {
        let (link_ids, throughs): (Vec<_>, Vec<_>) = discarded.iter().copied().unzip();
        let is_discarded =
            |cell: &Cell| link_ids.binary_search(&cell.link_id).is_ok_and(|at| cell.click_id <= throughs[at]);
        let (mut is_clean, mut after) = (false, 0);
        while !is_clean {
            let later = sql!("WHERE scope = $1 AND id > $2 ORDER BY id", scope, after);
            is_clean = true;
            for rollup in Rollup::find(self.db.read(), false, later).await? {
                after = rollup.id;
                if self.delete_rows(&rollup, rollup.pieces_on(Some(&link_ids)).collect(), is_discarded).await? {
                    is_clean = false;
                    let (write, has_detail) = (ClickWrite::begin(&self.db).await?, rollup.has_detail);
                    write.rewrite(rollup, has_detail, |cells| cells.retain(|cell| !is_discarded(cell))).await?;
                }
            }
        }
        Ok(())
    }
}
