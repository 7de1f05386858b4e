//! Deleting links. Their codes stay as tombstones, and their clicks are left for the sweep.

use std::sync::Arc;

use hopline_domain::{accounts::Permission, webhooks::Event};

use super::{LinkRef, codes::Codes, counts, names, stored::StoredLink};
use crate::{
    Actor, Hopline, Result, campaigns,
    clock::MINUTE,
    db::{Batch, Sql, sql},
    feed::Change,
    groups::Regrouping,
};

/// A turn holds up every create, and most of it goes on the search index.
pub(super) const LINKS_A_TURN: i64 = 200;
/// A create that was admitted just before its workspace was deleted may land after.
const WORKSPACE_WATCHED_FOR: i64 = 2 * MINUTE;

impl Hopline {
    pub async fn delete_link(self: &Arc<Self>, actor: &Actor, name: LinkRef<'_>) -> Result<()> {
        let workspace_id = actor.require(Permission::EditLinks)?.workspace_id;
        let change = self.begin_change(0).await?;
        let link = self.stored_link(&change.db, workspace_id, name).await?;
        self.commit_deletion(change, &[link]).await?;
        self.sweep_briefly().await;
        Ok(())
    }

    pub(super) async fn commit_deletion(&self, mut change: Change, links: &[StoredLink]) -> Result<()> {
        let (ids, regrouping) = self.leave_tombstones(&mut change, links).await?;
        campaigns::count_deleted_links(&change.db, links).await?;
        Batch::of_ids(&ids).run(&change.db, "DELETE FROM links WHERE id IN (SELECT id FROM batch)").await?;
        regrouping.finish(&change.db).await?;
        Batch::of_ids(&ids).run(&change.db, "DELETE FROM link_totals WHERE link_id IN (SELECT id FROM batch)").await?;
        self.commit(change).await
    }

    /// Deletes the links of deleted workspaces.
    pub(crate) async fn sweep_workspaces(&self) -> Result<()> {
        for (id, at) in self.db.read().all::<(i64, i64)>(sql!("SELECT id, at FROM discarded_workspaces")).await? {
            self.delete_links_of("workspace_id", id).await?;
            if self.clock.now() - at > WORKSPACE_WATCHED_FOR {
                self.db.write().run(sql!("DELETE FROM link_counts WHERE workspace_id = $1", id)).await?;
                self.db.write().run(sql!("DELETE FROM discarded_workspaces WHERE id = $1", id)).await?;
            }
        }
        Ok(())
    }

    /// A few at a time, so that other writers get their turns.
    pub(crate) async fn delete_links_of(&self, column: &str, id: i64) -> Result<()> {
        let some_links = sql!(format!("SELECT id FROM links WHERE {column} = $1 LIMIT $2"), id, LINKS_A_TURN);
        while let ids @ [_, ..] = &self.db.read().all::<i64>(some_links.clone()).await?[..] {
            let change = self.begin_change(0).await?;
            let links = StoredLink::load(&change.db, &self.site, ids).await?;
            self.commit_deletion(change, &links).await?;
        }
        Ok(())
    }

    /// Removes all that hangs on the links but their clicks, and returns their ids.
    /// The caller finishes the regrouping once their rows are as they will stay.
    pub(super) async fn leave_tombstones(
        &self,
        change: &mut Change,
        links: &[StoredLink],
    ) -> Result<(Vec<i64>, Regrouping)> {
        self.announce_links(change, Event::LinkDeleted, links).await?;
        let mut codes = Codes::default();
        codes.read(&change.db, &Vec::from_iter(links)).await?;
        links.iter().for_each(|link| link.codes().for_each(|code| codes.release(link, code)));
        codes.save(change).await?;
        counts::change(&change.db, links, -1).await?;
        // Or deleting it and making it anew would undo the block.
        for (link, code) in Vec::from_iter(
            links
                .iter()
                .filter(|link| link.is_blocked_by_an_admin())
                .flat_map(|link| link.codes().map(move |code| (link, code))),
        ) {
            let disown = "UPDATE codes SET workspace_id = $1 WHERE domain_id = $2 AND fold = $3 AND code = $4";
            change.db.run(sql!(disown, super::NO_WORKSPACE, link.domain_id, link.key(code).fold, code)).await?;
        }
        let ids: Vec<_> = links.iter().map(|link| link.id).collect();
        for (table, column) in [
            ("aliases", "link_id"),
            ("link_history", "link_id"),
            ("link_uses", "link_id"),
            ("blocks", "link_id"),
            ("shares", "link_id"),
            ("link_search", "rowid"),
        ] {
            let delete = format!("DELETE FROM {table} WHERE {column} IN (SELECT id FROM batch)");
            Batch::of_ids(&ids).run(&change.db, &delete).await?;
        }
        let regrouping = Regrouping::begin(&change.db, &ids).await?;
        names::detach_tags(&change.db, &ids).await?;
        Ok((ids, regrouping))
    }
}
