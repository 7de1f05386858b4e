//! Turning clicks into rows, totals and rollups, exactly once.

use hopline_domain::stats::BotReason;
use sea_orm::Value;
use serde::{Deserialize, Serialize};

use super::{
    dictionary::{self, Agents},
    segment::{self, Click},
    totals,
    visitors::{self, Sighting},
};
use crate::{
    Actor, Error, Hopline, Result,
    clock::utc_day,
    db::{Batch, Sql, Transaction, sql},
    groups::{Membership, memberships},
    rollups::{Cell, ClickWrite, country_code, country_key},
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
    /// Its segments may hold bots' reasons. An older worker must refuse it, or it would store only part.
    V2 {
        epoch: &'a str,
        run: &'a str,
        #[serde(borrow)]
        segments: Vec<(i64, &'a [u8])>,
    },
}

/// A click with its texts looked up.
struct Row {
    cell: Cell,
    agent_id: i64,
    /// Whether its agent's row gives its platform.
    has_agents_platform: bool,
    sighting: Sighting,
}

impl Hopline {
    pub(super) async fn store_shipment(&self, payload: &[u8]) -> Result<()> {
        let (Shipment::V1 { epoch, run, segments } | Shipment::V2 { epoch, run, segments }) =
            postcard::from_bytes(payload).map_err(Error::internal)?;
        if epoch != self.epoch {
            return Err(Error::internal("a batch of clicks belongs to another database"));
        }
        self.store_once(
            run,
            segments.into_iter().map(|(number, bytes)| (number, segment::decode(bytes).clicks)).collect(),
        )
        .await
    }

    /// Stores clicks that no node answered. Each `run` numbers its batches in order, and a repeated one changes nothing.
    pub async fn add_clicks(&self, actor: &Actor, run: &str, number: i64, clicks: Vec<Click<&str>>) -> Result<()> {
        actor.admin()?;
        self.store_once(run, vec![(number, clicks)]).await
    }

    async fn store_once(&self, run: &str, mut batches: Vec<(i64, Vec<Click<&str>>)>) -> Result<()> {
        let mut write = ClickWrite::begin(&self.db).await?;
        let stored = stored_through(&write.db, run).await?;
        batches.retain(|(number, _)| *number > stored);
        let Some(&(last, _)) = batches.last() else { return Ok(()) };
        let before = write.last_click_id;
        store_clicks(self, &mut write, batches.into_iter().flat_map(|(_, clicks)| clicks).collect()).await?;
        let advance = "INSERT INTO journals VALUES ($1, $2) ON CONFLICT (run) DO UPDATE SET stored_through = $2";
        write.db.run(sql!(advance, run, last)).await?;
        let stored = write.last_click_id - before;
        write.commit().await?;
        self.metrics.clicks_stored.inc_by(stored as u64);
        Ok(())
    }
}

pub(super) async fn stored_through(db: &impl Sql, run: &str) -> Result<i64> {
    Ok(db.optional(sql!("SELECT stored_through FROM journals WHERE run = $1", run)).await?.unwrap_or(0))
}

/// A click of another shortener's, with what that knew of it: [`Cell::BOT`] and [`Cell::UNIQUE`].
pub(crate) type PastClick<'a> = (Click<&'a str>, i64);

/// Nobody is told of them. Those of a link that is gone are left out of `clicks`.
pub(crate) async fn store_history(write: &mut ClickWrite, clicks: &mut Vec<PastClick<'_>>) -> Result<()> {
    clicks.sort_unstable_by_key(|(click, _)| (click.link_id, click.at));
    let links = memberships(
        &write.db,
        &Vec::from_iter(clicks.chunk_by(|a, b| a.0.link_id == b.0.link_id).map(|clicks| clicks[0].0.link_id)),
    )
    .await?;
    clicks.retain(|(click, _)| links.contains_key(&click.link_id));
    let mut rows = look_up_texts(write, clicks.iter().map(|(click, _)| *click).collect()).await?;
    for (row, (_, known)) in rows.iter_mut().zip(&*clicks) {
        row.cell.flags |= known;
        row.cell.flags &= if row.cell.is_bot() { !Cell::UNIQUE } else { !0 };
    }
    write_rows(write, rows, &links).await.map(drop)
}

async fn store_clicks(hopline: &Hopline, write: &mut ClickWrite, mut clicks: Vec<Click<&str>>) -> Result<()> {
    // The order of rollups and totals. It also puts a visitor's earliest click first.
    clicks.sort_unstable_by_key(|click| (click.link_id, click.at));
    let ids: Vec<_> = clicks.chunk_by(|a, b| a.link_id == b.link_id).map(|clicks| clicks[0].link_id).collect();
    let links = memberships(&write.db, &ids).await?;
    clicks.retain(|click| links.contains_key(&click.link_id));

    let mut rows = look_up_texts(write, clicks).await?;
    let people = rows.iter().filter(|row| !row.cell.is_bot()).map(|row| row.sighting).collect();
    let mut first = visitors::first_sightings(&write.db, people).await?;
    for row in rows.iter_mut().filter(|row| !row.cell.is_bot() && first.remove(&row.sighting)) {
        row.cell.flags |= Cell::UNIQUE;
    }
    let (cells, firsts) = write_rows(write, rows, &links).await?;
    hopline.announce_clicks(&write.db, &cells, firsts, |link_id| links[&link_id].workspace_id).await
}

/// Returns their cells, and the ids of those that were a recipient's first.
async fn write_rows(
    write: &mut ClickWrite,
    rows: Vec<Row>,
    links: &foldhash::HashMap<i64, Membership>,
) -> Result<(Vec<Cell>, Vec<i64>)> {
    let cells: Vec<_> = rows.iter().map(|row| row.cell).collect();
    let totals::Added { firsts, scopes } = totals::add(&write.db, &cells, links).await?;
    insert(&write.db, rows).await?;
    let mut runs = Vec::new();
    for cells in cells.chunk_by(|a, b| a.link_id == b.link_id) {
        runs.extend(links[&cells[0].link_id].groups().filter_map(|group| Some((*scopes.get(&group)?, cells))));
    }
    write.add(runs).await?;
    Ok((cells, firsts))
}

/// It also gives the clicks their ids.
async fn look_up_texts(write: &mut ClickWrite, clicks: Vec<Click<&str>>) -> Result<Vec<Row>> {
    let (db, first_id) = (&write.db, write.last_click_id + 1);
    write.last_click_id += clicks.len() as i64;
    let mut reasons = Vec::new();
    for reason in clicks.iter().filter_map(|click| click.bot_reason) {
        reasons.extend((!reasons.contains(&reason)).then_some(reason));
    }
    let agents = Agents::look_up(db, clicks.iter().map(|click| click.user_agent).collect(), &reasons).await?;
    let referrers = dictionary::referrers(db, clicks.iter().filter_map(|click| click.referrer).collect()).await?;
    let row = |(click, click_id): (Click<&str>, i64)| {
        let Click { link_id, at, destination, .. } = click;
        let agent = agents.by_text[click.user_agent];
        // A bot that says what it is keeps its name, unless a mail filter runs it.
        let reason = click.bot_reason.filter(|reason| !agent.is_bot || *reason == BotReason::MailFilter);
        let platform_id = reason.map_or(agent.platform_id, |reason| agents.platform_for(reason));
        let country = click.country.and_then(|code| country_key(&code)).unwrap_or(0);
        let keys = [country, click.referrer.map_or(0, |host| referrers[host]), platform_id];
        let flags = reason.map_or(Cell::BOT * i64::from(agent.is_bot), Cell::flags_for)
            + Cell::QR * i64::from(click.is_qr)
            + (i64::from(destination) << Cell::DESTINATION_SHIFT);
        let sighting = (utc_day(at), i64::from_le_bytes(click.visitor));
        let cell = Cell { link_id, at, flags, click_id, keys, clicks: 1 };
        Row { cell, agent_id: agent.id, has_agents_platform: platform_id == agent.first_platform_id, sighting }
    };
    Ok(clicks.into_iter().zip(first_id..).map(row).collect())
}

async fn insert(db: &Transaction, mut rows: Vec<Row>) -> Result<()> {
    let values = |Row { cell, agent_id, .. }: Row| -> [Value; 10] {
        let ([country, referrer_id, _], has) = (cell.keys, |flag| (cell.flags & flag != 0).into());
        [
            cell.click_id.into(),
            cell.link_id.into(),
            cell.at.into(),
            Some(referrer_id).filter(|id| *id > 0).into(),
            agent_id.into(),
            (cell.destination() as i16).into(),
            has(Cell::BOT),
            has(Cell::QR),
            has(Cell::UNIQUE),
            country_code(country).into(),
        ]
    };
    let columns = "id, link_id, at, referrer_id, agent_id, destination, is_bot, is_qr, is_unique, country";
    // These are few, and apart so that the rest need not bind two more columns.
    let mut unusual = Vec::new();
    for row in rows.extract_if(.., |row| !row.has_agents_platform) {
        let more = [row.cell.keys[2].into(), row.cell.bot_reason().map(|reason| reason.name().to_owned()).into()];
        unusual.push(Vec::from_iter(values(row).into_iter().chain(more)));
    }
    Batch::new(columns, rows.into_iter().map(values)).insert_into(db, "clicks").await?;
    Batch::new(&format!("{columns}, own_platform_id, bot_reason"), unusual).insert_into(db, "clicks").await.map(drop)
}
