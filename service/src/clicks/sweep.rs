//! Removing the clicks of deleted links.

use crate::{
    Hopline, Result,
    db::{Batch, Sql, sql},
};

const LINKS_A_TURN: i64 = 500;
const CLICKS_A_TURN: u64 = 10_000;

impl Hopline {
    /// Takes one short turn at the clicks lock, and says whether there was anything to do.
    pub(crate) async fn sweep_clicks(&self) -> Result<bool> {
        let ids: Vec<i64> =
            self.db.read().all(sql!("SELECT id FROM discarded_links ORDER BY id LIMIT $1", LINKS_A_TURN)).await?;
        if ids.is_empty() {
            return Ok(false);
        }
        let db = self.db.begin_holding("clicks").await?;
        Batch::of_ids(&ids).run(&db, "DELETE FROM link_totals WHERE link_id IN (SELECT id FROM batch)").await?;
        let remove = format!(
            "DELETE FROM clicks WHERE id IN (
                SELECT clicks.id FROM batch CROSS JOIN clicks WHERE clicks.link_id = batch.id LIMIT {CLICKS_A_TURN})"
        );
        if Batch::of_ids(&ids).run(&db, &remove).await? < CLICKS_A_TURN {
            Batch::of_ids(&ids).run(&db, "DELETE FROM discarded_links WHERE id IN (SELECT id FROM batch)").await?;
        }
        db.commit().await?;
        Ok(true)
    }
}
