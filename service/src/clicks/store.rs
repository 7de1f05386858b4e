//! The job that turns journal segments into rows, exactly once.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{
    dictionary,
    segment::{self, Click},
    visitors::{self, Sighting},
};
use crate::{
    Error, Hopline, Result,
    clock::utc_day,
    db::{Batch, Sql, Transaction, sql},
};

/// A run's oldest segments that its node still holds, in order.
///
/// Since a node deletes a segment only once it is stored, nothing before these is outstanding.
/// So one number for each run, how far it is stored, is all that exactly-once needs.
#[derive(Serialize, Deserialize)]
pub(super) enum Shipment<'a> {
    V1 {
        epoch: &'a str,
        run: &'a str,
        #[serde(borrow)]
        segments: Vec<(i64, &'a [u8])>,
    },
}

/// A click with its texts looked up.
struct Row {
    click: Click<i64>,
    is_bot: bool,
    is_unique: bool,
}

#[derive(Default)]
struct LinkTotals {
    humans: i64,
    bots: i64,
    uniques: i64,
}

impl Hopline {
    pub(super) async fn store_shipment(&self, payload: &[u8]) -> Result<()> {
        let Shipment::V1 { epoch, run, segments } = postcard::from_bytes(payload).map_err(Error::internal)?;
        if epoch != self.epoch {
            return Err(Error::internal("a batch of clicks belongs to another database"));
        }
        let db = self.db.begin_holding("clicks").await?;
        let stored = stored_through(&db, run).await?;
        let Some(last) = segments.last().map(|(number, _)| *number).filter(|last| *last > stored) else {
            return Ok(());
        };
        let fresh = segments.iter().filter(|(number, _)| *number > stored);
        store_clicks(&db, fresh.flat_map(|(_, bytes)| segment::decode(bytes).clicks).collect()).await?;
        let advance = "INSERT INTO journals VALUES ($1, $2) ON CONFLICT (run) DO UPDATE SET stored_through = $2";
        db.run(sql!(advance, run, last)).await?;
        Ok(db.commit().await?)
    }
}

pub(super) async fn stored_through(db: &impl Sql, run: &str) -> Result<i64> {
    Ok(db.optional(sql!("SELECT stored_through FROM journals WHERE run = $1", run)).await?.unwrap_or(0))
}

async fn store_clicks(db: &Transaction, mut clicks: Vec<Click<&str>>) -> Result<()> {
    // In index order, each page is visited once; and a visitor's earliest click comes first.
    clicks.sort_unstable_by_key(|click| (click.link_id, click.at));
    let workspaces = workspaces_of(db, &clicks).await?;
    clicks.retain(|click| workspaces.contains_key(&click.link_id));

    let mut rows = look_up_texts(db, clicks).await?;
    let sighting = |row: &Row| -> Sighting { (utc_day(row.click.at), i64::from_le_bytes(row.click.visitor)) };
    let mut first =
        visitors::first_sightings(db, rows.iter().filter(|row| !row.is_bot).map(sighting).collect()).await?;
    for row in &mut rows {
        row.is_unique = !row.is_bot && first.remove(&sighting(row));
    }
    add_to_totals(db, &rows, &workspaces).await?;
    insert(db, rows).await
}

/// Links deleted since their click are missing from the result.
async fn workspaces_of(db: &Transaction, clicks: &[Click<&str>]) -> Result<HashMap<i64, i64>> {
    let mut ids: Vec<_> = clicks.iter().map(|click| click.link_id).collect();
    ids.dedup();
    let select = "SELECT links.id, links.workspace_id FROM batch CROSS JOIN links WHERE links.id = batch.id";
    Ok(Batch::of_ids(&ids).all::<(i64, i64)>(db, select).await?.into_iter().collect())
}

async fn look_up_texts(db: &Transaction, clicks: Vec<Click<&str>>) -> Result<Vec<Row>> {
    let agents = dictionary::agents(db, clicks.iter().map(|click| click.user_agent).collect()).await?;
    let referrers = dictionary::referrers(db, clicks.iter().filter_map(|click| click.referrer).collect()).await?;
    let row = |click: Click<&str>| {
        let agent = agents[click.user_agent];
        let referrer = click.referrer.map(|host| referrers[host]);
        Row {
            click: Click { user_agent: agent.id, referrer, ..click.map_texts(|_| 0) },
            is_bot: agent.is_bot,
            is_unique: false,
        }
    };
    Ok(clicks.into_iter().map(row).collect())
}

async fn add_to_totals(db: &Transaction, rows: &[Row], workspaces: &HashMap<i64, i64>) -> Result<()> {
    let mut totals = Vec::new();
    for of_link in rows.chunk_by(|a, b| a.click.link_id == b.click.link_id) {
        let mut sum = LinkTotals::default();
        for row in of_link {
            *(if row.is_bot { &mut sum.bots } else { &mut sum.humans }) += 1;
            sum.uniques += i64::from(row.is_unique);
        }
        let id = of_link[0].click.link_id;
        totals.push([id, workspaces[&id], sum.humans + sum.bots, sum.humans, sum.bots, sum.uniques].map(Into::into));
    }
    let add = "INSERT INTO link_totals SELECT * FROM batch WHERE true ON CONFLICT (link_id) DO UPDATE SET
        clicks = link_totals.clicks + excluded.clicks, humans = link_totals.humans + excluded.humans,
        bots = link_totals.bots + excluded.bots, uniques = link_totals.uniques + excluded.uniques";
    Batch::new("link_id, workspace_id, clicks, humans, bots, uniques", totals).run(db, add).await.map(drop)
}

async fn insert(db: &Transaction, rows: Vec<Row>) -> Result<()> {
    let values = rows.into_iter().map(|Row { click, is_bot, is_unique }| {
        let country = click.country.map(|code| String::from_utf8_lossy(&code).into_owned());
        [
            click.link_id.into(),
            click.at.into(),
            click.referrer.into(),
            click.user_agent.into(),
            i16::from(click.destination).into(),
            is_bot.into(),
            click.is_qr.into(),
            is_unique.into(),
            country.into(),
        ]
    });
    let columns = "link_id, at, referrer_id, agent_id, destination, is_bot, is_qr, is_unique, country";
    Batch::new(columns, values).insert_into(db, "clicks").await.map(drop)
}
