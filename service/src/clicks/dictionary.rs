//! User agents and referrers repeat, so each is stored once and clicks hold its id.
//!
//! Callers hold the clicks lock, so no one else adds the same text.

use foldhash::{HashMap, HashSet};
use hopline_domain::{
    agent::{OTHER, Platform},
    stats::BotReason,
};
use sea_orm::Value;

use super::bots;
use crate::{
    Result,
    db::{Batch, Transaction},
};

const BOT: &str = "Bot";

/// A device, a browser and a system.
type PlatformNames<'a> = [&'a str; 3];

#[derive(Clone, Copy)]
pub(super) struct Agent {
    pub id: i64,
    /// As this version reads the user agent.
    pub platform_id: i64,
    /// As the version that first stored it did. That stays, since older clicks refer to it.
    pub first_platform_id: i64,
    pub is_bot: bool,
}

pub(super) struct Agents<'a> {
    pub by_text: HashMap<&'a str, Agent>,
    platform_ids: HashMap<PlatformNames<'a>, i64>,
}

impl<'a> Agents<'a> {
    /// `reasons` are those that [`Self::platform_for`] will be asked about.
    pub async fn look_up(db: &Transaction, texts: HashSet<&'a str>, reasons: &[BotReason]) -> Result<Self> {
        let platforms: HashMap<_, _> = texts.iter().map(|text| (*text, classify(text))).collect();
        let wanted = platforms.values().copied().chain(reasons.iter().copied().map(classify_reason)).collect();
        let platform_ids = platform_ids(db, wanted).await?;

        let select = "SELECT agents.user_agent, agents.id, agents.platform_id FROM batch CROSS JOIN agents
            WHERE agents.user_agent = batch.text";
        let rows: Vec<(String, i64, i64)> = Batch::new("text", single_column(&texts)).all(db, select).await?;
        let mut stored: HashMap<_, _> = rows.into_iter().map(|(text, id, first)| (text, (id, first))).collect();
        let new = platforms.iter().filter(|(text, _)| !stored.contains_key(**text));
        let new: Vec<[Value; 3]> =
            new.map(|(text, names)| [(*text).into(), platform_ids[names].into(), (names[0] == BOT).into()]).collect();
        let insert = "INSERT INTO agents (user_agent, platform_id, is_bot) SELECT * FROM batch
            RETURNING user_agent, id, platform_id";
        let added: Vec<(String, i64, i64)> = Batch::new("text, platform_id, is_bot", new).all(db, insert).await?;
        stored.extend(added.into_iter().map(|(text, id, first)| (text, (id, first))));

        let agent = |(text, names): (&'a str, PlatformNames<'a>)| {
            let (id, first_platform_id) = stored[text];
            (text, Agent { id, platform_id: platform_ids[&names], first_platform_id, is_bot: names[0] == BOT })
        };
        let by_text = platforms.into_iter().map(agent).collect();
        Ok(Self { by_text, platform_ids })
    }

    pub fn platform_for(&self, reason: BotReason) -> i64 {
        self.platform_ids[&classify_reason(reason)]
    }
}

async fn platform_ids<'a>(
    db: &Transaction,
    wanted: HashSet<PlatformNames<'a>>,
) -> Result<HashMap<PlatformNames<'a>, i64>> {
    let (wanted, columns) = (Vec::from_iter(wanted), "at, device, browser, os");
    let mut rows: Vec<[Value; 4]> = Vec::new();
    for ([device, browser, os], at) in wanted.iter().copied().zip(0_i64..) {
        rows.push([at.into(), device.into(), browser.into(), os.into()]);
    }
    let is_same = "(known.device, known.browser, known.os) = (batch.device, batch.browser, batch.os)";
    let select = format!("SELECT batch.at, known.id FROM batch CROSS JOIN platforms known WHERE {is_same}");
    let mut found: Vec<(i64, i64)> = Batch::new(columns, rows.clone()).all(db, &select).await?;
    if found.len() < wanted.len() {
        let insert = format!(
            "INSERT INTO platforms (device, browser, os) SELECT device, browser, os FROM batch
            WHERE NOT EXISTS (SELECT 1 FROM platforms known WHERE {is_same})"
        );
        Batch::new(columns, rows.clone()).run(db, &insert).await?;
        found = Batch::new(columns, rows).all(db, &select).await?;
    }
    Ok(found.into_iter().map(|(at, id)| (wanted[at as usize], id)).collect())
}

/// A bot's name stands where a person's browser would.
fn classify(user_agent: &str) -> PlatformNames<'_> {
    if let Some(name) = bots::name(user_agent) {
        return [BOT, name, OTHER];
    }
    let Platform { device, browser, system, .. } = Platform::of(user_agent);
    [device, browser, system]
}

fn classify_reason<'a>(reason: BotReason) -> PlatformNames<'a> {
    [BOT, if reason == BotReason::OwnAddress { "Own address" } else { "Scanner" }, OTHER]
}

/// `www.` and letter case make no difference.
pub(crate) fn stored_host(host: &str) -> String {
    let host = host.to_ascii_lowercase();
    Some(host.trim_start_matches("www.")).filter(|rest| !rest.is_empty()).unwrap_or(&host).to_owned()
}

/// Ids by host as it was sent.
pub(super) async fn referrers<'a>(db: &Transaction, hosts: HashSet<&'a str>) -> Result<HashMap<&'a str, i64>> {
    let hosts: Vec<_> = hosts.into_iter().map(|host| (host, stored_host(host))).collect();
    let mut wanted: HashSet<&str> = hosts.iter().map(|(_, stored)| stored.as_str()).collect();
    let select =
        "SELECT referrers.host, referrers.id FROM batch CROSS JOIN referrers WHERE referrers.host = batch.text";
    let mut rows: Vec<(String, i64)> = Batch::new("text", single_column(&wanted)).all(db, select).await?;
    rows.iter().for_each(|(host, _)| _ = wanted.remove(host.as_str()));
    let insert = "INSERT INTO referrers (host) SELECT * FROM batch RETURNING host, id";
    rows.extend(Batch::new("text", single_column(&wanted)).all(db, insert).await?);
    let ids: HashMap<_, _> = rows.into_iter().collect();
    Ok(hosts.iter().map(|(host, stored)| (*host, ids[stored])).collect())
}

fn single_column(texts: &HashSet<&str>) -> Vec<[Value; 1]> {
    texts.iter().map(|text| [(*text).into()]).collect()
}
