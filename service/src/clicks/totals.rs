//! What a batch of clicks adds to each link's totals, and which recipients clicked for the first time.

use foldhash::HashMap;

use crate::{
    Result,
    campaigns::Waits,
    db::{Batch, Transaction},
    rollups::Cell,
};

/// What storing needs to know of a clicked link.
#[derive(Clone, Copy)]
pub(super) struct Clicked {
    pub workspace_id: i64,
    pub campaign: Option<InCampaign>,
}

#[derive(Clone, Copy)]
pub(super) struct InCampaign {
    pub id: i64,
    pub has_own_rollups: bool,
    created_at: i64,
    first_click_at: Option<i64>,
}

/// Links deleted since their click are missing from the result.
pub(super) async fn read_links(db: &Transaction, ids: &[i64]) -> Result<HashMap<i64, Clicked>> {
    let (columns, source) =
        ("links.id, workspace_id, campaign_id", "FROM batch CROSS JOIN links WHERE links.id = batch.id");
    let rows: Vec<(i64, i64, Option<i64>)> = Batch::of_ids(ids).packed(db, columns, source).await?;
    let mut links: HashMap<_, _> =
        rows.iter().map(|&(id, workspace_id, _)| (id, Clicked { workspace_id, campaign: None })).collect();
    let recipients: Vec<_> = rows.iter().filter_map(|(id, _, campaign)| campaign.and(Some(*id))).collect();
    let select = "SELECT links.id, campaigns.id, has_own_rollups, created_at, first_click_at FROM batch CROSS JOIN links
        JOIN campaigns ON campaigns.id = campaign_id LEFT JOIN link_totals ON link_id = links.id WHERE links.id = batch.id";
    for (link_id, id, has_own_rollups, created_at, first_click_at) in Batch::of_ids(&recipients).all(db, select).await?
    {
        links
            .entry(link_id)
            .and_modify(|link| link.campaign = Some(InCampaign { id, has_own_rollups, created_at, first_click_at }));
    }
    Ok(links)
}

/// `cells` are sorted by link and time. Returns the ids of the clicks that were a recipient's first.
pub(super) async fn add(db: &Transaction, cells: &[Cell], links: &HashMap<i64, Clicked>) -> Result<Vec<i64>> {
    let (mut totals, mut waits, mut firsts) = (Vec::new(), Waits::default(), Vec::new());
    for cells in cells.chunk_by(|a, b| a.link_id == b.link_id) {
        let (link, people) = (links[&cells[0].link_id], || cells.iter().filter(|cell| !cell.is_bot()));
        let counts = [cells[0].link_id, link.workspace_id, cells.len() as i64, people().count() as i64];
        totals.push((counts, people().next().map(|cell| cell.at)));
        let Some((campaign, first)) = link.campaign.zip(people().next()) else { continue };
        match campaign.first_click_at {
            None => firsts.push(first.click_id),
            // Another node's batch overtook this one.
            Some(known) if first.at < known => waits.count(campaign.id, known - campaign.created_at, -1),
            Some(_) => continue,
        }
        waits.count(campaign.id, first.at - campaign.created_at, 1);
    }
    let add = "INSERT INTO link_totals (link_id, workspace_id, clicks, human_clicks, first_click_at)
        SELECT * FROM batch WHERE true ON CONFLICT (link_id) DO UPDATE SET
        clicks = link_totals.clicks + excluded.clicks, human_clicks = link_totals.human_clicks + excluded.human_clicks,
        first_click_at = CASE WHEN link_totals.first_click_at <= excluded.first_click_at THEN link_totals.first_click_at
            ELSE coalesce(excluded.first_click_at, link_totals.first_click_at) END";
    let rows = totals.into_iter().map(|([id, workspace_id, all, people], first)| {
        [id.into(), workspace_id.into(), all.into(), people.into(), first.into()]
    });
    Batch::new("link_id, workspace_id, clicks, human_clicks, first_click_at", rows).run(db, add).await?;
    waits.save(db).await?;
    Ok(firsts)
}
