//! Purging links that expired long ago. Their codes stay as tombstones, and their clicks stay in the figures.

use super::{
    delete::LINKS_A_TURN,
    stored::{StoredLink, shelf},
};
use crate::{
    Hopline, Result,
    clock::DAY,
    db::{Batch, Query, Sql, sql},
};

impl Hopline {
    pub(crate) fn purge_grace(&self) -> i64 {
        i64::from(self.settings.purge_after_days) * DAY
    }

    pub(crate) async fn purge_expired_links(&self) -> Result<u64> {
        let (limit, mut purged) = (self.clock.now() - self.purge_grace(), 0);
        let lapsed = "SELECT id FROM links WHERE grace_from <= $1 ORDER BY grace_from LIMIT $2";
        while let ids @ [_, ..] = &self.purge_some(sql!(lapsed, limit, LINKS_A_TURN)).await?[..] {
            purged += ids.len();
        }

        for campaign in
            self.db.read().all::<i64>(sql!("SELECT id FROM campaigns WHERE grace_from <= $1", limit)).await?
        {
            let lapsed =
                "SELECT id FROM links WHERE campaign_id = (SELECT id FROM campaigns WHERE id = $1 AND grace_from <= $2)
                AND id > $3 AND shelf <> $4 ORDER BY id LIMIT $5";
            let mut after = 0;
            while let ids @ [.., last] =
                &self.purge_some(sql!(lapsed, campaign, limit, after, shelf::NONE, LINKS_A_TURN)).await?[..]
            {
                (after, purged) = (*last, purged + ids.len());
            }
            let db = self.db.begin().await?;
            if db
                .run(sql!("UPDATE campaigns SET grace_from = NULL WHERE id = $1 AND grace_from <= $2", campaign, limit))
                .await?
                > 0
            {
                db.run(sql!("DELETE FROM sheets WHERE campaign_id = $1", campaign)).await?;
            }
            db.commit().await?;
        }
        Ok(purged as u64)
    }

    async fn purge_some(&self, choice: Query) -> Result<Vec<i64>> {
        if self.db.read().optional::<i64>(choice.clone()).await?.is_none() {
            return Ok(Vec::new());
        }
        // Chosen again under the lock, since an owner may just have extended one.
        let mut change = self.begin_change(0).await?;
        let chosen = change.db.all(choice).await?;
        let mut links = StoredLink::load(&change.db, &self.site, &chosen).await?;
        links.retain(|link| link.behaviour().fallback_url.is_none());
        let (ids, regrouping) = self.leave_tombstones(&mut change, &links).await?;
        let empty = format!(
            "UPDATE links SET shelf = {}, destination = '', title = NULL, reference = NULL, fields = NULL,
                behaviour = NULL, grace_from = NULL, fingerprint = NULL FROM batch WHERE links.id = batch.id",
            shelf::NONE
        );
        Batch::of_ids(&ids).run(&change.db, &empty).await?;
        regrouping.finish(&change.db).await?;
        self.commit(change).await?;
        Ok(chosen)
    }
}
