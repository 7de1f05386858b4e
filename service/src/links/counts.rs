//! How many links each workspace has, kept up to date so that no request counts them.

use std::collections::BTreeMap;

use super::StoredLink;
use crate::{
    Result,
    db::{Batch, Sql, Transaction, sql},
};

/// Purged links are not among them.
pub(super) async fn of_workspace(db: &impl Sql, workspace_id: i64) -> Result<i64> {
    Ok(db.optional(sql!("SELECT links FROM link_counts WHERE workspace_id = $1", workspace_id)).await?.unwrap_or(0))
}

/// Each link comes, for 1, or goes, for -1. The caller holds the feed's lock.
pub(super) async fn change(db: &Transaction, links: &[StoredLink], by: i64) -> Result<()> {
    let mut sums = BTreeMap::<i64, i64>::new();
    links.iter().filter(|link| !link.is_purged).for_each(|link| *sums.entry(link.workspace_id).or_default() += by);
    let add = "INSERT INTO link_counts SELECT * FROM batch WHERE true
        ON CONFLICT (workspace_id) DO UPDATE SET links = link_counts.links + excluded.links";
    let rows = sums.into_iter().map(|(workspace_id, links)| [workspace_id.into(), links.into()]);
    Batch::new("workspace_id, links", rows).run(db, add).await.map(drop)
}
