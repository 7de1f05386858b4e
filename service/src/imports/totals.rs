//! Clicks that a source gives as a bare number. They are what is left of its total beside the history that came too.

use foldhash::HashMap;

use crate::{
    Result,
    db::{Batch, Sql, Transaction, sql},
    links::StoredLink,
    rollups::{ClickWrite, campaign_of, campaign_scope},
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
            changes.entry(link.id).or_insert((link.workspace_id, link.campaign_id(), 0)).2 +=
                total - std::mem::replace(brought, total);
        }
    }
    let added = changes.values().map(|(.., more)| more).sum();
    if !is_dry {
        change(
            db,
            changes
                .into_iter()
                .map(|(id, (workspace_id, campaign_id, more))| (id, workspace_id, campaign_id, more))
                .collect(),
        )
        .await?;
    }
    Ok(Raised { added, counted_here })
}

/// A link, its workspace, its campaign, and how many bare clicks it gains.
type Change = (i64, i64, Option<i64>, i64);

/// It needs the clicks lock.
pub(super) async fn change(db: &Transaction, changes: Vec<Change>) -> Result<()> {
    let add = "INSERT INTO link_totals (link_id, workspace_id, clicks, human_clicks, imported_clicks)
        SELECT id, workspace_id, more, 0, more FROM batch WHERE true ON CONFLICT (link_id) DO UPDATE SET
        clicks = link_totals.clicks + excluded.clicks, imported_clicks = link_totals.imported_clicks + excluded.clicks";
    let rows =
        Vec::from_iter(changes.iter().map(|(id, workspace_id, _, more)| [*id, *workspace_id, *more].map(Into::into)));
    Batch::new("id, workspace_id, more", rows).run(db, add).await?;
    add_to_sums(db, changes).await
}

pub(crate) async fn add_to_sums(db: &Transaction, changes: Vec<Change>) -> Result<()> {
    let mut sums = HashMap::<i64, i64>::default();
    for (_, workspace_id, campaign_id, more) in changes {
        campaign_id
            .map(campaign_scope)
            .into_iter()
            .chain([workspace_id])
            .for_each(|scope| *sums.entry(scope).or_default() += more);
    }
    let add = "INSERT INTO imported_sums SELECT * FROM batch WHERE true ON CONFLICT (scope) DO UPDATE SET clicks = imported_sums.clicks + excluded.clicks";
    Batch::new("scope, clicks", Vec::from_iter(sums.into_iter().map(|(scope, clicks)| [scope.into(), clicks.into()])))
        .run(db, add)
        .await
        .map(drop)
}

/// For deleted links, just before their totals go.
pub(crate) async fn forget_imported(db: &Transaction, ids: &[i64]) -> Result<()> {
    let select =
        "SELECT link_id, link_totals.workspace_id, campaign_id, -imported_clicks FROM batch CROSS JOIN link_totals
        JOIN discarded_links ON discarded_links.id = link_id WHERE link_id = batch.id AND imported_clicks > 0";
    add_to_sums(db, Batch::of_ids(ids).all(db, select).await?).await
}

/// Of a workspace or a campaign's own scope, or of some of its links.
pub(crate) async fn imported_clicks(db: &Transaction, scope: i64, link_ids: Option<&[i64]>) -> Result<i64> {
    let all = db.optional(sql!("SELECT clicks FROM imported_sums WHERE scope = $1", scope)).await?.unwrap_or(0);
    let Some(ids) = link_ids.filter(|_| all > 0) else { return Ok(all) };
    let in_scope = campaign_of(scope)
        .map(|id| format!("AND (SELECT campaign_id FROM links WHERE links.id = link_id) = {id}"))
        .unwrap_or_default();
    let sum = format!(
        "SELECT CAST(coalesce(sum(imported_clicks), 0) AS BIGINT) FROM batch CROSS JOIN link_totals WHERE link_id = batch.id {in_scope}"
    );
    Ok(Batch::of_ids(ids).all::<i64>(db, &sum).await?.into_iter().sum())
}
