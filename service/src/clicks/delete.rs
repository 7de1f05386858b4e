//! Deleting a link's clicks while the link lives on.

use std::sync::Arc;

use hopline_domain::accounts::Permission;

use crate::{
    Actor, Hopline, Result,
    campaigns::Waits,
    db::{Sql, sql},
    groups::{ClickCounts, count_in_groups},
    links::{LinkRef, no_such_link},
    off_thread,
    rollups::{ClickWrite, discard_clicks},
};

impl Hopline {
    /// Returns how many there were. Clicks that are stored meanwhile stay, and so do the spent uses of a limit.
    ///
    /// The count goes at once and the rollups follow in steps, which the sweep finishes after a failure.
    pub async fn delete_clicks(self: &Arc<Self>, actor: &Actor, name: LinkRef<'_>) -> Result<i64> {
        let workspace_id = actor.require(Permission::EditLinks)?.workspace_id;
        let (link_id, hopline) = (self.link_id(self.db.read(), workspace_id, name).await?, self.clone());
        off_thread(async move {
            let write = ClickWrite::begin(&hopline.db).await?;
            let link = write.db.optional(sql!("SELECT campaign_id, created_at FROM links WHERE id = $1", link_id));
            let (campaign_id, created_at): (Option<i64>, i64) = link.await?.ok_or_else(no_such_link)?;
            let clear = "DELETE FROM link_totals WHERE link_id = $1 RETURNING clicks, human_clicks, imported_clicks, first_click_at";
            let (clicks, people, imported, first_click_at): (i64, i64, i64, Option<i64>) =
                write.db.optional(sql!(clear, link_id)).await?.unwrap_or_default();
            let scopes = count_in_groups(&write.db, vec![(link_id, -ClickCounts { all: clicks, people, imported })]).await?;
            let mut waits = Waits::default();
            if let Some((campaign_id, at)) = campaign_id.zip(first_click_at) {
                waits.count(campaign_id, at - created_at, -1);
            }
            waits.save(&write.db).await?;
            discard_clicks(&write.db, scopes.into_iter().map(|scope| [scope, link_id]).collect()).await?;
            write.commit().await?;

            hopline.sweep_scope(workspace_id).await?;
            Ok(clicks)
        })
        .await
    }
}
