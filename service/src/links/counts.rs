//! How many links each workspace has, kept up to date so that no request counts them.

use std::collections::BTreeMap;

use super::StoredLink;
use crate::{
    Result,
    db::{Batch, Query, Sql, Transaction, sql},
};

/// Purged links are not among them. It gives no row for a workspace that never had a link.
pub(super) fn query(workspace_id: i64) -> Query {
    sql!("SELECT links FROM link_counts WHERE workspace_id = $1", workspace_id)
}

/// Each link comes, for 1, or goes, for -1. The caller holds the feed's lock.
pub(super) async fn change(db: &Transaction, links: &[StoredLink], by: i64) -> Result<()> {
    let mut sums = BTreeMap::<i64, i64>::new();
    links.iter().filter(|link| !link.is_purged).for_each(|link| *sums.entry(link.workspace_id).or_default() += by);
    let add = "INSERT INTO link_counts (workspace_id, links) SELECT * FROM batch WHERE true
        ON CONFLICT (workspace_id) DO UPDATE SET links = link_counts.links + excluded.links";
    let rows = sums.into_iter().map(|(workspace_id, links)| [workspace_id.into(), links.into()]);
    Batch::new("workspace_id, links", rows).run(db, add).await.map(drop)
}

pub(crate) async fn note_backdated(db: &Transaction, workspace_id: i64) -> Result<()> {
    db.run(sql!("UPDATE link_counts SET has_backdated = true WHERE workspace_id = $1", workspace_id)).await.map(drop)
}

pub(super) async fn has_backdated(db: &impl Sql, workspace_id: i64) -> Result<bool> {
    Ok(db.optional(sql!("SELECT has_backdated FROM link_counts WHERE workspace_id = $1", workspace_id)).await?
        == Some(true))
}
