//! User agents and referrers repeat, so each is stored once and clicks hold its id.

use foldhash::{HashMap, HashSet};
use sea_orm::Value;

use super::bots;
use crate::{
    Result,
    db::{Batch, Transaction},
};

#[derive(Clone, Copy)]
pub(super) struct Agent {
    pub id: i64,
    pub is_bot: bool,
}

/// The caller holds the clicks lock, here and below, so no one else adds the same text.
pub(super) async fn agents(db: &Transaction, mut texts: HashSet<&str>) -> Result<HashMap<String, Agent>> {
    let select = "SELECT agents.user_agent, agents.id, agents.is_bot FROM batch CROSS JOIN agents
        WHERE agents.user_agent = batch.text";
    let mut rows: Vec<(String, i64, bool)> = Batch::new("text", single_column(&texts)).all(db, select).await?;
    rows.iter().for_each(|(text, ..)| _ = texts.remove(text.as_str()));
    let new: Vec<_> = texts.into_iter().map(|text| [text.into(), bots::is_bot(text).into()]).collect();
    let insert = "INSERT INTO agents (user_agent, is_bot) SELECT * FROM batch RETURNING user_agent, id, is_bot";
    rows.extend(Batch::new("text, is_bot", new).all(db, insert).await?);
    Ok(rows.into_iter().map(|(text, id, is_bot)| (text, Agent { id, is_bot })).collect())
}

/// Ids by host as it was sent. `www.` and letter case make no difference.
pub(super) async fn referrers<'a>(db: &Transaction, hosts: HashSet<&'a str>) -> Result<HashMap<&'a str, i64>> {
    let stored_form = |host: &str| {
        let host = host.to_ascii_lowercase();
        host.strip_prefix("www.").unwrap_or(&host).to_owned()
    };
    let hosts: Vec<_> = hosts.into_iter().map(|host| (host, stored_form(host))).collect();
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
