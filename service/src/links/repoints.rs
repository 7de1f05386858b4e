//! A repoint changes its links' destinations without writing them. Search and Safe Browsing hear of them here.

use super::{delete::LINKS_A_TURN, search};
use crate::{
    Hopline, Result,
    db::{Sql, sql},
};

impl Hopline {
    /// Takes at least one turn, and goes on for as long as nothing else changes.
    pub(crate) async fn follow_repoints_while_quiet(&self) -> Result<()> {
        let position = self.feed.position();
        let repointed = "SELECT id FROM campaigns WHERE revisited_through IS NOT NULL ORDER BY random() LIMIT 1";
        while let Some(campaign_id) = self.db.read().optional(sql!(repointed)).await? {
            self.revisit_some_links(campaign_id).await?;
            if self.feed.position() != position {
                break;
            }
        }
        Ok(())
    }

    async fn revisit_some_links(&self, campaign_id: i64) -> Result<()> {
        let db = self.db.begin().await?;
        search::lock_progress(&db).await?;
        let after = sql!("SELECT revisited_through FROM campaigns WHERE id = $1", campaign_id);
        let Some(after) = db.optional::<Option<i64>>(after).await?.flatten() else { return Ok(()) };
        let next = "SELECT id FROM links WHERE campaign_id = $1 AND id > $2 ORDER BY id LIMIT $3";
        let ids: Vec<i64> = db.all(sql!(next, campaign_id, after, LINKS_A_TURN)).await?;
        let (links, through) = search::load_a_turn(&db, &self.site, &ids).await?;
        search::reindex(&db, &links).await?;
        self.check_later(&db, &links).await?;
        let advance = "UPDATE campaigns SET revisited_through = $1 WHERE id = $2";
        db.run(sql!(advance, through, campaign_id)).await?;
        Ok(db.commit().await?)
    }
}
