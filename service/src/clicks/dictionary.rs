//! User agents and referrers repeat, so each is stored once and clicks hold its id.
//!
//! Callers hold the clicks lock, so no one else adds the same text.

use foldhash::{HashMap, HashSet};
use hopline_domain::agent::Platform;
use sea_orm::Value;

use super::bots;
use crate::{
    Result,
    db::{Batch, Transaction},
};

#[derive(Clone, Copy)]
pub(super) struct Agent {
    pub id: i64,
    pub platform_id: i64,
    pub is_bot: bool,
}

pub(super) async fn agents(db: &Transaction, mut texts: HashSet<&str>) -> Result<HashMap<String, Agent>> {
    let select = "SELECT agents.user_agent, agents.id, agents.platform_id, agents.is_bot FROM batch CROSS JOIN agents
        WHERE agents.user_agent = batch.text";
    let mut rows: Vec<(String, i64, i64, bool)> = Batch::new("text", single_column(&texts)).all(db, select).await?;
    rows.iter().for_each(|(text, ..)| _ = texts.remove(text.as_str()));

    let new: Vec<[Value; 5]> = texts.into_iter().map(classify).collect();
    let columns = "text, is_bot, device, browser, os";
    let add_platforms = "INSERT INTO platforms (device, browser, os) SELECT DISTINCT device, browser, os FROM batch
        WHERE NOT EXISTS (SELECT 1 FROM platforms known
        WHERE (known.device, known.browser, known.os) = (batch.device, batch.browser, batch.os))";
    Batch::new(columns, new.clone()).run(db, add_platforms).await?;
    let add_agents = "INSERT INTO agents (user_agent, platform_id, is_bot)
        SELECT batch.text, platforms.id, batch.is_bot FROM batch JOIN platforms USING (device, browser, os)
        RETURNING user_agent, id, platform_id, is_bot";
    rows.extend(Batch::new(columns, new).all(db, add_agents).await?);
    Ok(rows.into_iter().map(|(text, id, platform_id, is_bot)| (text, Agent { id, platform_id, is_bot })).collect())
}

/// A bot's name stands where a person's browser would.
fn classify(user_agent: &str) -> [Value; 5] {
    let bot = bots::name(user_agent);
    let Platform { device, browser, system } = Platform::of(if bot.is_some() { "" } else { user_agent });
    let (device, browser) = bot.map_or((device, browser), |name| ("Bot", name));
    [user_agent.into(), bot.is_some().into(), device.into(), browser.into(), system.into()]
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
