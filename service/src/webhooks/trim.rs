//! Keeping the delivery log, and a dead endpoint's backlog, within bounds.

use crate::{
    Hopline, Result,
    clock::DAY,
    db::{Batch, Sql, sql},
};

const KEPT_FOR: i64 = 7 * DAY;
const KEPT_SETTLED: usize = 1000;
const MAX_WAITING_BYTES: i64 = 256 << 20;
const ROWS_A_READ: i64 = 10_000;

impl Hopline {
    pub(crate) async fn trim_deliveries(&self) -> Result<u64> {
        let (mut deleted, mut after) = (0, 0);
        let next = "SELECT webhook_id FROM deliveries WHERE webhook_id > $1 ORDER BY webhook_id LIMIT 1";
        while let Some(id) = self.db.read().optional::<i64>(sql!(next, after)).await? {
            (deleted, after) = (deleted + self.trim_webhook(id).await?, id);
        }
        Ok(deleted)
    }

    /// From the newest back, so that the oldest are what goes.
    async fn trim_webhook(&self, id: i64) -> Result<u64> {
        let exists = self.db.read().optional::<i64>(sql!("SELECT id FROM webhooks WHERE id = $1", id)).await?.is_some();
        let select = "SELECT id, created_at, due_at IS NOT NULL, bytes FROM deliveries WHERE webhook_id = $1 AND id < $2 ORDER BY id DESC LIMIT $3";
        let (mut before, mut settled, mut waiting_bytes, mut deleted) = (i64::MAX, 0, 0, 0);
        loop {
            let mut rows: Vec<(i64, i64, bool, i64)> =
                self.db.read().all(sql!(select, id, before, ROWS_A_READ)).await?;
            let Some((last, ..)) = rows.last() else { return Ok(deleted) };
            before = *last;
            rows.retain(|(_, created_at, is_waiting, bytes)| {
                (settled, waiting_bytes) =
                    if *is_waiting { (settled, waiting_bytes + bytes) } else { (settled + 1, waiting_bytes) };
                let is_too_many = if *is_waiting { waiting_bytes > MAX_WAITING_BYTES } else { settled > KEPT_SETTLED };
                !exists || is_too_many || *created_at < self.clock.now() - KEPT_FOR
            });
            for rows in rows.chunks(200) {
                let (db, ids) = (self.db.begin().await?, Vec::from_iter(rows.iter().map(|row| row.0)));
                deleted +=
                    Batch::of_ids(&ids).run(&db, "DELETE FROM deliveries WHERE id IN (SELECT id FROM batch)").await?;
                let unsent = rows.iter().filter(|row| row.2).count() as i64;
                db.run(sql!("UPDATE webhooks SET dropped = dropped + $1 WHERE id = $2", unsent, id)).await?;
                db.commit().await?;
            }
        }
    }
}
