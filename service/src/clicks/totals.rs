//! What a batch of clicks adds to each link's and each group's totals, and which recipients clicked for the first time.

use foldhash::HashMap;

use crate::{
    Result,
    campaigns::Waits,
    db::{Batch, Transaction},
    groups::{ClickCounts, LinkGroup, Membership, Sums},
    rollups::Cell,
};

pub(super) struct Added {
    /// The ids of the clicks that were a recipient's first.
    pub firsts: Vec<i64>,
    /// Of the clicked groups that have rollups.
    pub scopes: HashMap<LinkGroup, i64>,
}

/// A link in a campaign.
struct Recipient {
    campaign_id: i64,
    created_at: i64,
    first_click_at: Option<i64>,
}

async fn recipients(db: &Transaction, links: &HashMap<i64, Membership>) -> Result<HashMap<i64, Recipient>> {
    let mut ids = Vec::from_iter(links.iter().filter_map(|(id, link)| link.campaign_id.and(Some(*id))));
    ids.sort_unstable();
    let source = "FROM batch CROSS JOIN links JOIN campaigns ON campaigns.id = campaign_id
        LEFT JOIN link_totals ON link_id = links.id WHERE links.id = batch.id";
    let rows = Batch::of_ids(&ids).packed(db, "links.id, campaigns.id, created_at, first_click_at", source).await?;
    let recipient =
        |(id, campaign_id, created_at, first_click_at)| (id, Recipient { campaign_id, created_at, first_click_at });
    Ok(rows.into_iter().map(recipient).collect())
}

/// `cells` are sorted by link and time.
pub(super) async fn add(db: &Transaction, cells: &[Cell], links: &HashMap<i64, Membership>) -> Result<Added> {
    let (recipients, mut sums) = (recipients(db, links).await?, Sums::default());
    let (mut totals, mut waits, mut firsts) = (Vec::new(), Waits::default(), Vec::new());
    for cells in cells.chunk_by(|a, b| a.link_id == b.link_id) {
        let (id, people) = (cells[0].link_id, || cells.iter().filter(|cell| !cell.is_bot()));
        let (link, counts) =
            (&links[&id], ClickCounts { all: cells.len() as i64, people: people().count() as i64, imported: 0 });
        totals.push(([id, link.workspace_id, counts.all, counts.people], people().next().map(|cell| cell.at)));
        link.groups().for_each(|group| sums.add(group, counts));
        let Some((recipient, first)) = recipients.get(&id).zip(people().next()) else { continue };
        match recipient.first_click_at {
            None => firsts.push(first.click_id),
            // Another node's batch overtook this one.
            Some(known) if first.at < known => waits.count(recipient.campaign_id, known - recipient.created_at, -1),
            Some(_) => continue,
        }
        waits.count(recipient.campaign_id, first.at - recipient.created_at, 1);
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
    Ok(Added { firsts, scopes: sums.save(db).await? })
}
