//! From the keys in rollups to the values that people read.

use foldhash::HashMap;
use hopline_domain::stats::{self, BotReason, Ranked};

use crate::{
    Result,
    db::{Batch, Transaction},
    links::{StoredLink, shelf},
    rollups::{Counts, NOT_KEPT, country_code},
};

type Clicks = HashMap<i64, i64>;

pub(super) fn countries(clicks: &Clicks) -> Vec<Ranked> {
    ranked(clicks.iter().map(|(key, clicks)| (or_special(country_code(*key), *key, stats::UNKNOWN), *clicks)))
}

pub(super) fn scanners(counts: Counts) -> Vec<Ranked> {
    let by_reason = BotReason::OF_SCANNERS.into_iter().zip(counts.scanners).filter(|(_, clicks)| *clicks > 0);
    ranked(by_reason.map(|(reason, clicks)| (reason.name().to_owned(), clicks)))
}

/// The `limit` largest, and then the rest as one.
pub(super) async fn referrers(db: &Transaction, clicks: &Clicks, limit: usize) -> Result<Vec<Ranked>> {
    let mut largest: Vec<_> = clicks.iter().map(|(key, clicks)| (-clicks, *key)).collect();
    largest.sort_unstable();
    largest.truncate(limit);
    let select = "SELECT batch.id, host FROM batch CROSS JOIN referrers WHERE referrers.id = batch.id";
    let ids: Vec<_> = largest.iter().map(|(_, key)| *key).collect();
    let mut hosts: HashMap<i64, String> = Batch::of_ids(&ids).all(db, select).await?.into_iter().collect();
    let referrers =
        ranked(largest.into_iter().map(|(clicks, key)| (or_special(hosts.remove(&key), key, stats::DIRECT), -clicks)));
    Ok(Ranked::summing_to(clicks.values().sum(), referrers))
}

/// Devices, browsers and systems.
pub(super) async fn platforms(db: &Transaction, clicks: &Clicks) -> Result<[Vec<Ranked>; 3]> {
    let select = "SELECT batch.id, device, browser, os FROM batch CROSS JOIN platforms WHERE platforms.id = batch.id";
    let rows: Vec<(i64, String, String, String)> =
        Batch::of_ids(&Vec::from_iter(clicks.keys().copied())).all(db, select).await?;
    let names: HashMap<_, _> = rows.into_iter().map(|(id, device, browser, os)| (id, [device, browser, os])).collect();
    let name =
        |key: i64, part: usize| or_special(names.get(&key).map(|names| names[part].clone()), key, stats::UNKNOWN);
    Ok([0, 1, 2].map(|part| ranked(clicks.iter().map(|(key, clicks)| (name(*key, part), *clicks)))))
}

/// Empty for a link that has only ever had its own. Those it has now are listed even without clicks.
pub(super) fn destinations(link: &StoredLink, elsewhere: &Clicks, total: i64) -> Vec<Ranked> {
    let (behaviour, own) =
        (link.behaviour(), (link.settings.destination.clone(), total - elsewhere.values().sum::<i64>()));
    if behaviour.destinations.is_empty() {
        return Vec::new();
    }
    let named = |(number, clicks): (&i64, &i64)| {
        (behaviour.destinations.get(*number as usize - 1).map_or(stats::REST, String::as_str).to_owned(), *clicks)
    };
    ranked(
        elsewhere.iter().map(named).chain([own]).chain(behaviour.other_destinations().map(|url| (url.to_owned(), 0))),
    )
}

/// Keeps the order. A link that was just deleted joins the rest.
pub(super) async fn links(
    db: &Transaction,
    clicks: Vec<(i64, i64)>,
    total: i64,
    is_public: bool,
) -> Result<Vec<Ranked>> {
    let mut codes = codes(db, clicks.iter().map(|(id, _)| *id).collect(), is_public).await?;
    let named = clicks
        .into_iter()
        .filter_map(|(id, clicks)| codes.remove(&id).map(|(value, reference)| Ranked { value, clicks, reference }));
    Ok(Ranked::summing_to(total, named.collect()))
}

/// Each link's name and reference, as far as the reader may see them.
pub(super) async fn codes(
    db: &Transaction,
    mut ids: Vec<i64>,
    is_public: bool,
) -> Result<HashMap<i64, (String, Option<String>)>> {
    ids.sort_unstable();
    ids.dedup();
    let select = format!(
        "SELECT batch.id, coalesce('//' || (SELECT host FROM domains WHERE id = domain_id) || '/', '')
            || CASE shelf WHEN {} THEN code || '{}' ELSE code END, reference, campaign_id
        FROM batch CROSS JOIN links WHERE links.id = batch.id",
        shelf::NONE,
        stats::PURGED
    );
    let rows: Vec<(i64, String, Option<String>, Option<i64>)> = Batch::of_ids(&ids).all(db, &select).await?;
    let shown = |(id, code, reference, campaign_id): (_, String, Option<String>, Option<i64>)| match is_public {
        true => (
            id,
            (
                if campaign_id.is_some() || reference.is_some() || code.ends_with(stats::PURGED) {
                    stats::HIDDEN_LINK.to_owned()
                } else {
                    code
                },
                None,
            ),
        ),
        false => (id, (code, reference)),
    };
    Ok(rows.into_iter().map(shown).collect())
}

fn or_special(name: Option<String>, key: i64, absent: &str) -> String {
    name.unwrap_or_else(|| if key == NOT_KEPT { stats::NOT_KEPT } else { absent }.to_owned())
}

/// Sums equal values, and puts the largest first.
fn ranked(values: impl Iterator<Item = (String, i64)>) -> Vec<Ranked> {
    let mut sums = HashMap::<_, i64>::default();
    values.for_each(|(value, clicks)| *sums.entry(value).or_default() += clicks);
    let mut ranked: Vec<_> =
        sums.into_iter().map(|(value, clicks)| Ranked { value, clicks, reference: None }).collect();
    ranked.sort_unstable_by(|a, b| (b.clicks, &a.value).cmp(&(a.clicks, &b.value)));
    ranked
}
