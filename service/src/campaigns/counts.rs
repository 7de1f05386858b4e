//! What is kept up to date for each campaign, so that its page never counts its links.

use std::collections::BTreeMap;

use hopline_domain::campaigns::{Response, sms};

use crate::{
    Result,
    db::{Batch, Sql, Transaction, sql},
    links::StoredLink,
    rollups::ClickWrite,
};

/// Changes to how many links a campaign has at each value of something.
#[derive(Default)]
struct Histogram(BTreeMap<(i64, i64), i64>);

impl Histogram {
    fn count(&mut self, campaign_id: i64, value: i64, links: i64) {
        *self.0.entry((campaign_id, value)).or_default() += links;
    }

    async fn save(self, db: &Transaction, table: &str, column: &str) -> Result<()> {
        let add = format!(
            "INSERT INTO {table} SELECT * FROM batch WHERE true
            ON CONFLICT (campaign_id, {column}) DO UPDATE SET links = {table}.links + excluded.links"
        );
        let rows = self.0.into_iter().map(|((id, value), links)| [id, value, links].map(Into::into));
        Batch::new("campaign_id, value, links", rows).run(db, &add).await.map(drop)
    }
}

/// How long links waited for a person's first click. Saving needs the clicks lock.
#[derive(Default)]
pub(crate) struct Waits(Histogram);

impl Waits {
    /// Two digits keep the rows few.
    pub fn count(&mut self, campaign_id: i64, milliseconds: i64, links: i64) {
        let seconds = milliseconds.max(0) / 1000;
        self.0.count(campaign_id, seconds - seconds % 10_i64.pow(seconds.max(10).ilog10() - 1), links);
    }

    pub async fn save(self, db: &Transaction) -> Result<()> {
        self.0.save(db, "campaign_waits", "seconds").await
    }
}

pub(crate) async fn count_new_links(db: &Transaction, links: &[StoredLink]) -> Result<()> {
    let mut lengths = Histogram::default();
    for (link, id) in links.iter().filter_map(|link| Some((link, link.campaign_id()?))) {
        lengths.count(id, sms::characters(&link.settings.destination), 1);
    }
    resize(db, lengths.0.iter().map(|((id, _), links)| (*id, *links)).collect()).await?;
    note_kept(db, links).await?;
    lengths.save(db, "campaign_lengths", "characters").await
}

/// Narrows what a repoint can use to what these links have too. Those that come together come from one template.
async fn note_kept(db: &Transaction, links: &[StoredLink]) -> Result<()> {
    let fields = BTreeMap::from_iter(
        links.iter().filter_map(|link| Some((link.campaign_id()?, link.fields.as_deref().unwrap_or_default()))),
    );
    for (id, fields) in fields {
        let before: Option<String> = db.one(sql!("SELECT kept FROM campaigns WHERE id = $1", id)).await?;
        let keys = url::form_urlencoded::parse(fields.as_bytes())
            .map(|(key, _)| key)
            .filter(|key| before.as_ref().is_none_or(|kept| kept.lines().any(|kept| kept == key)));
        let kept = Some(Vec::from_iter(keys).join("\n"));
        if kept != before {
            db.run(sql!("UPDATE campaigns SET kept = $1 WHERE id = $2", kept, id)).await?;
        }
    }
    Ok(())
}

pub(crate) async fn count_deleted_links(db: &Transaction, links: &[StoredLink]) -> Result<()> {
    let links: Vec<_> = links.iter().filter_map(|link| Some((link, link.campaign_id()?, -1))).collect();
    count_members(db, &links).await
}

/// For a link that was in the campaign `former` before its edit.
pub(crate) async fn move_link(db: &Transaction, link: &StoredLink, former: Option<i64>) -> Result<()> {
    if former == link.campaign_id() {
        return Ok(());
    }
    let moves =
        [(former, -1), (link.campaign_id(), 1)].into_iter().filter_map(|(id, change)| Some((link, id?, change)));
    count_members(db, &Vec::from_iter(moves)).await?;
    note_kept(db, std::slice::from_ref(link)).await
}

/// Each link joins a campaign, for 1, or leaves it, for -1, and takes its first click along.
async fn count_members(db: &Transaction, changes: &[(&StoredLink, i64, i64)]) -> Result<()> {
    if changes.is_empty() {
        return Ok(());
    }
    ClickWrite::lock(db).await?;
    let select = "SELECT link_id, first_click_at FROM batch CROSS JOIN link_totals WHERE link_id = batch.id AND first_click_at IS NOT NULL";
    let ids: Vec<_> = changes.iter().map(|(link, ..)| link.id).collect();
    let firsts: BTreeMap<i64, i64> = Batch::of_ids(&ids).all(db, select).await?.into_iter().collect();
    let mut waits = Waits::default();
    for (link, campaign_id, change) in changes {
        if let Some(at) = firsts.get(&link.id) {
            waits.count(*campaign_id, at - link.created_at, *change);
        }
    }
    waits.save(db).await?;
    resize(db, changes.iter().map(|(_, id, change)| (*id, *change)).collect()).await
}

async fn resize(db: &Transaction, changes: Vec<(i64, i64)>) -> Result<()> {
    let mut sums = BTreeMap::<i64, i64>::new();
    changes.into_iter().for_each(|(id, links)| *sums.entry(id).or_default() += links);
    let add = "UPDATE campaigns SET links = campaigns.links + batch.links FROM batch WHERE campaigns.id = batch.id";
    Batch::new("id, links", sums.into_iter().map(|(id, links)| [id.into(), links.into()])).run(db, add).await.map(drop)
}

pub(crate) async fn response(db: &impl Sql, campaign_id: i64) -> Result<Response> {
    let links = db.one(sql!("SELECT links FROM campaigns WHERE id = $1", campaign_id)).await?;
    let select = "SELECT seconds, links FROM campaign_waits WHERE campaign_id = $1 AND links > 0 ORDER BY seconds";
    let waits: Vec<(i64, i64)> = db.all(sql!(select, campaign_id)).await?;
    let (links_clicked, mut passed) = (waits.iter().map(|(_, links)| links).sum::<i64>(), 0);
    let median = waits.into_iter().find(|(_, links)| {
        passed += links;
        2 * passed >= links_clicked
    });
    Ok(Response { links, links_clicked, seconds_to_first_click: median.map(|(seconds, _)| seconds) })
}
