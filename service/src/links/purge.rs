//! Purging links that expired long ago. Their codes stay as tombstones, and their clicks stay in the figures.

use super::{
    delete::{LINKS_A_TURN, leave_tombstones},
    stored::{StoredLink, shelf},
};
use crate::{
    Hopline, Result,
    clock::DAY,
    db::{Batch, Sql, sql},
};

impl Hopline {
    pub(crate) fn purge_grace(&self) -> i64 {
        i64::from(self.settings.purge_after_days) * DAY
    }

    pub(crate) async fn purge_expired_links(&self) -> Result<u64> {
        let lapsed = "SELECT id FROM links WHERE grace_from <= $1 ORDER BY grace_from LIMIT $2";
        let lapsed = sql!(lapsed, self.clock.now() - self.purge_grace(), LINKS_A_TURN);
        let empty = format!(
            "UPDATE links SET shelf = {}, destination = '', title = NULL, reference = NULL, grace_from = NULL,
                fingerprint = NULL FROM batch WHERE links.id = batch.id",
            shelf::NONE
        );
        let mut purged = 0;
        while self.db.read().optional::<i64>(lapsed.clone()).await?.is_some() {
            // Chosen again under the lock, since an owner may just have extended one.
            let mut change = self.begin_change(0).await?;
            let links = StoredLink::load(&change.db, &change.db.all(lapsed.clone()).await?).await?;
            let ids = leave_tombstones(&mut change, &links).await?;
            purged += Batch::of_ids(&ids).run(&change.db, &empty).await?;
            self.commit(change).await?;
        }
        Ok(purged)
    }
}
