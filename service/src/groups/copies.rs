//! Making and ending groups' copies of their clicks. Without one, a group's counts are the same, and slower.

use super::{Kind, LinkGroup};
use crate::{
    Hopline, Result,
    accounts::parse_stored,
    clock::utc_day,
    db::{Batch, Sql, Transaction, sql},
    rollups::{ClickWrite, Fresh, Packed, Rollup, holds_discarded_clicks, read_pieces},
};

/// With fewer clicks, all of a workspace's are quick to read.
const BUSY_WORKSPACE_CLICKS: i64 = 50_000;
/// Fewer links have few pieces to read.
const LARGE_TAG_LINKS: i64 = 16;
/// Each copy slows storing, so only this many of a workspace's tags have one.
const MAX_COPIED_TAGS: usize = 64;
/// Between them they hold at most this many times its clicks.
const MAX_TAG_COPIES_OF_A_CLICK: i64 = 2;
const GROUPS_A_TURN: usize = 2000;

/// No workspace has it for an id, and no earlier copy's rollups can be taken for its own.
pub(super) fn new_scope() -> i64 {
    rand::random_range(-i64::MAX..0)
}

impl LinkGroup {
    /// Of the rollups that hold its clicks and no others, if there are such.
    pub async fn scope(self, db: &Transaction) -> Result<Option<i64>> {
        let own = self.on_row("SELECT clicks, CASE WHEN NOT is_unfinished THEN copy END FROM link_groups");
        // It has never had a click.
        let Some((clicks, copy)) = db.optional::<(i64, Option<i64>)>(own).await? else { return Ok(Some(new_scope())) };
        let all = Self::workspace(self.workspace_id).on_row("SELECT clicks FROM link_groups");
        let has_all = self.kind == Kind::Domain && db.optional(all).await? == Some(clicks);
        match copy.or(has_all.then_some(self.workspace_id)) {
            Some(scope) if !holds_discarded_clicks(db, scope).await? => Ok(Some(scope)),
            _ => Ok(None),
        }
    }

    pub(super) async fn end_copy(self, db: &Transaction) -> Result<()> {
        db.run(self.on_row("UPDATE link_groups SET copy = NULL")).await.map(drop)
    }
}

/// For whoever takes their ids from a workspace's cells, by which such a copy tells those that it has already.
pub(crate) async fn abandon_unfinished_copies(db: &Transaction, workspace_id: i64) -> Result<()> {
    let abandon = "UPDATE link_groups SET copy = NULL WHERE workspace_id = $1 AND copy IS NOT NULL AND is_unfinished";
    db.run(sql!(abandon, workspace_id)).await.map(drop)
}

impl Hopline {
    /// Returns how many copies it made.
    pub(crate) async fn copy_busy_groups(&self) -> Result<u64> {
        self.forget_ended_groups().await?;
        let busy = "SELECT workspace_id, clicks, clicks - imported_clicks FROM link_groups
            WHERE kind = 'workspace' AND clicks - imported_clicks >= $1";
        let mut made = 0;
        for (workspace_id, clicks, cells) in self.db.read().all(sql!(busy, BUSY_WORKSPACE_CLICKS)).await? {
            for (group, is_wanted) in self.copies_to_change(workspace_id, clicks, cells).await? {
                if is_wanted {
                    made += u64::from(self.copy(group).await?);
                } else {
                    let write = ClickWrite::begin(&self.db).await?;
                    group.end_copy(&write.db).await?;
                    write.commit().await?;
                }
            }
        }
        self.forget_ended_copies().await?;
        Ok(made)
    }

    /// Those that are deleted or have no clicks left.
    async fn forget_ended_groups(&self) -> Result<()> {
        let is_ended = "(clicks = 0 OR kind = 'tag' AND NOT EXISTS (SELECT 1 FROM tags WHERE tags.id = key)
            OR kind = 'campaign' AND NOT EXISTS (SELECT 1 FROM campaigns WHERE campaigns.id = key))";
        let ended = sql!(format!("SELECT workspace_id, kind, key FROM link_groups WHERE {is_ended}"));
        let forget =
            format!("DELETE FROM link_groups WHERE (workspace_id, kind, key) IN (SELECT * FROM batch) AND {is_ended}");
        for groups in self.db.read().all::<(i64, String, i64)>(ended).await?.chunks(GROUPS_A_TURN) {
            let rows = Vec::from_iter(
                groups.iter().map(|(workspace_id, kind, key)| [(*workspace_id).into(), kind.into(), (*key).into()]),
            );
            let write = ClickWrite::begin(&self.db).await?;
            Batch::new("workspace_id, kind, key", rows).run(&write.db, &forget).await?;
            write.commit().await?;
        }
        Ok(())
    }

    async fn forget_ended_copies(&self) -> Result<()> {
        let write = ClickWrite::begin(&self.db).await?;
        // Only this job makes copies, so one that is still unfinished was cut off.
        write.db.run(sql!("UPDATE link_groups SET copy = NULL WHERE copy IS NOT NULL AND is_unfinished")).await?;
        write.commit().await?;
        let unused =
            "SELECT id FROM rollups WHERE scope < 0 AND NOT EXISTS (SELECT 1 FROM link_groups WHERE copy = scope)";
        for id in self.db.read().all::<i64>(sql!(unused)).await? {
            let write = ClickWrite::begin(&self.db).await?;
            write.take(&Rollup::find(&write.db, false, sql!("WHERE id = $1", id)).await?).await?;
            write.commit().await?;
        }
        Ok(())
    }

    /// Each with whether it is to get a copy, or to lose it. Of the tags, those with the most links gain the most.
    async fn copies_to_change(
        &self,
        workspace_id: i64,
        all_clicks: i64,
        all_cells: i64,
    ) -> Result<Vec<(LinkGroup, bool)>> {
        let select = "SELECT kind, key, clicks, clicks - imported_clicks, coalesce(tags.links, 0) AS tagged,
            copy IS NOT NULL AND NOT is_unfinished FROM link_groups LEFT JOIN tags ON kind = 'tag' AND tags.id = key
            WHERE link_groups.workspace_id = $1 ORDER BY tagged DESC, key";
        let rows: Vec<(String, i64, i64, i64, i64, bool)> = self.db.read().all(sql!(select, workspace_id)).await?;
        let (mut changes, mut tags, mut room) = (Vec::new(), 0, all_cells * MAX_TAG_COPIES_OF_A_CLICK);
        for (kind, key, clicks, cells, links, has_copy) in rows {
            let kind = parse_stored(kind)?;
            let is_wanted = match kind {
                Kind::Workspace => false,
                Kind::Domain => clicks < all_clicks,
                Kind::Campaign => true,
                Kind::Tag => links >= LARGE_TAG_LINKS && tags < MAX_COPIED_TAGS && cells <= room,
            };
            if kind == Kind::Tag && is_wanted {
                (tags, room) = (tags + 1, room - cells);
            }
            changes.extend((is_wanted != has_copy).then_some((LinkGroup { workspace_id, kind, key }, is_wanted)));
        }
        Ok(changes)
    }

    /// Copies the clicks stored so far, while storing adds the later ones. False if a change got in the way.
    async fn copy(&self, group: LinkGroup) -> Result<bool> {
        let (scope, write) = (new_scope(), ClickWrite::begin(&self.db).await?);
        if holds_discarded_clicks(&write.db, group.workspace_id).await? {
            return Ok(false);
        }
        write.db.run(group.on_row(&format!("UPDATE link_groups SET copy = {scope}, is_unfinished = true"))).await?;
        let through = write.last_click_id;
        write.commit().await?;

        let link_ids = group.link_ids(&self.db.snapshot().await?, None).await?;
        let days = sql!("SELECT DISTINCT day FROM rollups WHERE scope = $1", group.workspace_id);
        for day in self.db.read().all::<i64>(days).await? {
            // Within one snapshot, a merge can neither hide a click nor show it twice.
            let source = self.db.snapshot().await?;
            for rollup in
                Rollup::find(&source, false, sql!("WHERE scope = $1 AND day = $2", group.workspace_id, day)).await?
            {
                let mut cells = Vec::new();
                let collect = |_, packed: &Packed| {
                    let own = packed.on_links(Some(&link_ids)).into_iter().map(|index| packed.cell(index));
                    cells.extend(own.filter(|cell| cell.click_id <= through));
                    Ok(())
                };
                read_pieces(&source, &Vec::from_iter(rollup.pieces_on(Some(&link_ids))), collect).await?;
                if cells.is_empty() {
                    continue;
                }
                let (has_detail, is_today) = (rollup.has_detail, day >= utc_day(self.clock.now()));
                let mut write = ClickWrite::begin(&self.db).await?;
                write.put(vec![Fresh { scope, cells, is_open: has_detail && is_today, has_detail }]).await?;
                write.commit().await?;
            }
        }

        let write = ClickWrite::begin(&self.db).await?;
        let is_whole =
            write.db.run(sql!("UPDATE link_groups SET is_unfinished = false WHERE copy = $1", scope)).await? > 0;
        write.commit().await.map(|()| is_whole)
    }
}
