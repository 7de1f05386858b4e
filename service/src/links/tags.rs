use hopline_domain::{
    Problem, ProblemCode,
    accounts::Permission,
    links::{MAX_NAME_CHARS, parse_tags},
    text,
};

use super::stored::StoredLink;
use crate::{
    Actor, Hopline, Result,
    db::{Batch, Sql, sql},
};

impl Hopline {
    pub async fn tags(&self, actor: &Actor) -> Result<Vec<String>> {
        let workspace_id = actor.require(Permission::Read)?.workspace_id;
        self.db
            .read()
            .all(sql!("SELECT name FROM tags WHERE workspace_id = $1 ORDER BY lower(name), name", workspace_id))
            .await
    }

    /// Returns the new name as it was stored.
    pub async fn rename_tag(&self, actor: &Actor, name: &str, new_name: &str) -> Result<String> {
        let workspace_id = actor.require(Permission::EditLinks)?.workspace_id;
        let new_name = parse_tags(&[new_name]).map_err(|problem| problem.on("name"))?.pop();
        let new_name = new_name.ok_or_else(|| Problem::invalid("name", "A tag needs a name."))?;
        let change = self.begin_change(0).await?;
        let id = named_id(&change.db, "tag", workspace_id, name).await?;
        let rename = "UPDATE tags SET name = $1 WHERE id = $2
            AND NOT EXISTS (SELECT 1 FROM tags WHERE workspace_id = $3 AND name = $1 AND id <> $2)";
        if change.db.run(sql!(rename, &new_name, id, workspace_id)).await? == 0 {
            return Err(ProblemCode::Conflict
                .because(format!("There is already a tag “{new_name}”."))
                .on("name")
                .into());
        }
        self.commit(change).await?;
        self.refingerprint(id).await?;
        Ok(new_name)
    }

    /// Its links stay.
    pub async fn delete_tag(&self, actor: &Actor, name: &str) -> Result<()> {
        let workspace_id = actor.require(Permission::EditLinks)?.workspace_id;
        let change = self.begin_change(0).await?;
        let id = named_id(&change.db, "tag", workspace_id, name).await?;
        change.db.run(sql!("DELETE FROM tags WHERE id = $1", id)).await?;
        self.commit(change).await?;
        self.refingerprint(id).await?;
        let detach = "DELETE FROM link_tags WHERE tag_id = $1 AND link_id IN (SELECT link_id FROM link_tags
            WHERE tag_id = $1 LIMIT 5000)";
        self.db.run_until_done(sql!(detach, id)).await.map(drop)
    }

    /// `reuse` finds a link by the names of its tags, among other things.
    async fn refingerprint(&self, tag_id: i64) -> Result<()> {
        let mut after = 0;
        loop {
            let change = self.begin_change(0).await?;
            let next = "SELECT link_id FROM link_tags WHERE tag_id = $1 AND link_id > $2 ORDER BY link_id LIMIT 2000";
            let ids: Vec<i64> = change.db.all(sql!(next, tag_id, after)).await?;
            let Some(last) = ids.last() else { return Ok(()) };
            after = *last;
            let rows = StoredLink::load(&change.db, &self.site, &ids)
                .await?
                .into_iter()
                .map(|link| [link.id.into(), link.fingerprint().into()]);
            let update = "UPDATE links SET fingerprint = batch.fingerprint FROM batch
                WHERE links.id = batch.id AND links.fingerprint >= 0";
            Batch::new("id, fingerprint", Vec::from_iter(rows)).run(&change.db, update).await?;
            self.commit(change).await?;
        }
    }
}

/// The id of a workspace's `tag` or `campaign`.
pub(crate) async fn named_id(db: &impl Sql, kind: &str, workspace_id: i64, name: &str) -> Result<i64> {
    let missing = || ProblemCode::NotFound.because(format!("This workspace has no such {kind}."));
    let name = text::line(kind, name, MAX_NAME_CHARS).map_err(|_| missing())?;
    let id = db
        .optional(sql!(format!("SELECT id FROM {kind}s WHERE workspace_id = $1 AND name = $2"), workspace_id, name))
        .await?;
    Ok(id.ok_or_else(missing)?)
}
