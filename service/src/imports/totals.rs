//! Clicks that a source gives as a bare number. They are what is left of its total beside the history that came too.

use foldhash::HashMap;

use crate::{
    Result,
    db::{Batch, Transaction},
    groups::{ClickCounts, count_in_groups},
    links::StoredLink,
    rollups::ClickWrite,
};

pub(super) struct Total<'a> {
    pub link: &'a StoredLink,
    pub total: i64,
    pub is_known: bool,
}

#[derive(Default)]
pub(super) struct Raised {
    pub added: i64,
    /// Links that have had clicks here, which an export of Hopline's own would count again.
    pub counted_here: Vec<i64>,
}

/// Brings each link's imported clicks up to its total, and never down.
pub(super) async fn raise(
    db: &Transaction,
    totals: Vec<Total<'_>>,
    is_own_export: bool,
    is_dry: bool,
) -> Result<Raised> {
    if totals.is_empty() {
        return Ok(Raised::default());
    }
    ClickWrite::lock(db).await?;
    let known = Vec::from_iter(totals.iter().filter(|total| total.is_known).map(|total| total.link.id));
    let select = "SELECT link_id, imported_clicks + history_clicks, clicks FROM batch CROSS JOIN link_totals WHERE link_id = batch.id";
    let rows: Vec<(i64, i64, i64)> = Batch::of_ids(&known).all(db, select).await?;
    let counted_here =
        Vec::from_iter(rows.iter().filter(|(_, brought, all)| is_own_export && all > brought).map(|(id, ..)| *id));
    // Hopline's own export may count what was clicked here, so it only makes up the difference.
    let mut brought: HashMap<_, _> =
        rows.into_iter().map(|(id, brought, all)| (id, if is_own_export { all } else { brought })).collect();
    let mut changes = std::collections::BTreeMap::new();
    for Total { link, total, .. } in totals {
        let brought = brought.entry(link.id).or_default();
        if total > *brought {
            changes.entry(link.id).or_insert((link.workspace_id, 0)).1 += total - std::mem::replace(brought, total);
        }
    }
    let added = changes.values().map(|(.., more)| more).sum();
    if !is_dry {
        change(db, changes.into_iter().map(|(id, (workspace_id, more))| (id, workspace_id, more)).collect()).await?;
    }
    Ok(Raised { added, counted_here })
}

/// A link, its workspace, and how many bare clicks it gains.
type Change = (i64, i64, i64);

/// It needs the clicks lock.
pub(super) async fn change(db: &Transaction, changes: Vec<Change>) -> Result<()> {
    let add = "INSERT INTO link_totals (link_id, workspace_id, clicks, human_clicks, imported_clicks)
        SELECT id, workspace_id, more, 0, more FROM batch WHERE true ON CONFLICT (link_id) DO UPDATE SET
        clicks = link_totals.clicks + excluded.clicks, imported_clicks = link_totals.imported_clicks + excluded.clicks";
    let rows =
        Vec::from_iter(changes.iter().map(|(id, workspace_id, more)| [*id, *workspace_id, *more].map(Into::into)));
    Batch::new("id, workspace_id, more", rows).run(db, add).await?;
    let counts = |(id, _, more)| (id, ClickCounts { all: more, people: 0, imported: more });
    count_in_groups(db, changes.into_iter().map(counts).collect()).await.map(drop)
}
