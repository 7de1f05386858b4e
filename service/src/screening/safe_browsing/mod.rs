//! Asking Google Safe Browsing about destinations: as they are written, and in a job afterwards.

mod api;

use std::time::Duration;

use foldhash::{HashMap, HashSet};
use hopline_domain::{
    ProblemCode,
    links::{Destination, Reach},
};
use quick_cache::sync::Cache;

use self::api::{Api, URLS_A_REQUEST};
use super::BlockKind;
use crate::{
    DAY, Error, Hopline, Result, Settings, StartError,
    breaker::Breaker,
    db::{Batch, Sql, Transaction, sql},
    links::StoredLink,
    operations::{CallRecorder, Service},
};

const BYTES_A_REQUEST: usize = 6000;
const MAX_URL_BYTES: usize = 1500;
const WRITE_PATIENCE: Duration = Duration::from_secs(2);
/// About 3,000 requests a day at most, which leaves most of the usual quota to new links.
const OLD_LINKS_A_RUN: i64 = 100;

pub(crate) struct SafeBrowsing {
    api: Api,
    breaker: Breaker,
    calls: CallRecorder,
    /// The threat, if any, and until when the answer holds.
    answers: Cache<String, (Option<&'static str>, i64)>,
}

impl SafeBrowsing {
    pub fn from_settings(settings: &Settings) -> Result<Option<Self>, StartError> {
        let Some(key) = settings.safe_browsing_key()? else { return Ok(None) };
        Ok(Some(Self {
            api: Api::new(settings.safe_browsing_url.clone(), key)?,
            breaker: Breaker::new("Safe Browsing"),
            calls: CallRecorder::new(Service::SafeBrowsing),
            answers: Cache::new(20_000),
        }))
    }
}

/// A query often names a person or holds a token, so it is not sent.
fn sent_part(url: &str) -> &str {
    &url[..url.floor_char_boundary(url.find(['?', '#']).unwrap_or(url.len()).min(MAX_URL_BYTES))]
}

impl Hopline {
    /// Why each of these addresses, under its own key, is unsafe. Safe ones are left out.
    async fn threats<K: Copy + Eq + std::hash::Hash>(
        &self,
        service: &SafeBrowsing,
        urls: &[(K, &str)],
    ) -> Result<HashMap<K, String>, String> {
        let (now, mut found, mut unknown) = (self.clock.now(), HashMap::default(), Vec::new());
        for url in HashSet::from_iter(urls.iter().map(|(_, url)| sent_part(url))) {
            match service.answers.get(url).filter(|(_, until)| *until > now) {
                Some((threat, _)) => found.extend(threat.map(|threat| (url, threat))),
                None => unknown.extend(Destination::parse(url, Reach::PublicWeb, &self.site).is_ok().then_some(url)),
            }
        }
        while !unknown.is_empty() {
            let mut bytes = 0;
            let count = unknown
                .iter()
                .rev()
                .take(URLS_A_REQUEST)
                .take_while(|url| {
                    (
                        bytes += url::form_urlencoded::byte_serialize(url.as_bytes()).map(str::len).sum::<usize>() + 6,
                        bytes <= BYTES_A_REQUEST,
                    )
                        .1
                })
                .count();
            let asked = unknown.split_off(unknown.len() - count);
            let verdicts = service.api.judge(&asked).await;
            service.calls.record(self, verdicts.as_ref().err());
            for (url, verdict) in asked.into_iter().zip(verdicts?) {
                service.answers.insert(url.to_owned(), (verdict.threat, now + verdict.lifetime));
                found.extend(verdict.threat.map(|threat| (url, threat)));
            }
        }
        Ok(urls
            .iter()
            .filter_map(|(key, url)| {
                Some((*key, format!("Google Safe Browsing says that its destination {}.", found.get(sent_part(url))?)))
            })
            .collect())
    }

    /// Refusals for a write that is small enough to wait for them. What is not answered in time is left to the job.
    pub(crate) async fn vet(&self, mut urls: Vec<(usize, &str)>) -> Vec<(usize, hopline_domain::Problem)> {
        let Some(service) = self.safe_browsing.as_ref().filter(|service| !service.breaker.is_open()) else {
            return Vec::new();
        };
        urls.truncate(2 * URLS_A_REQUEST);
        let threats = tokio::time::timeout(WRITE_PATIENCE, self.threats(service, &urls))
            .await
            .unwrap_or_else(|_| Err("no answer in time".to_owned()));
        let threats = threats
            .inspect(|_| service.breaker.note_success())
            .inspect_err(|cause| service.breaker.note_failure(cause));
        threats
            .unwrap_or_default()
            .into_iter()
            .map(|(at, why)| (at, ProblemCode::BlockedDestination.because(why).on("long_url")))
            .collect()
    }

    pub(crate) async fn check_later(&self, db: &Transaction, links: &[StoredLink]) -> Result<()> {
        let ids = if self.safe_browsing.is_some() { links.iter().map(|link| link.id).collect() } else { Vec::new() };
        Batch::of_ids(&ids)
            .run(db, "INSERT INTO unchecked_links SELECT id FROM batch WHERE true ON CONFLICT DO NOTHING")
            .await
            .map(drop)
    }

    /// Asks about every link that was written since the last run, and about a few old ones. Returns how many there were.
    pub(crate) async fn ask_safe_browsing(&self) -> Result<u64> {
        let Some(service) = &self.safe_browsing else { return Ok(0) };
        let (mut checked, mut after) = (0, 0);
        let waiting = "SELECT link_id FROM unchecked_links WHERE link_id > $1 ORDER BY link_id LIMIT 500";
        while let ids @ [.., last] = &self.db.read().all::<i64>(sql!(waiting, after)).await?[..] {
            let position = self.db.read().one::<i64>(sql!("SELECT position FROM feed_head")).await?;
            checked += self.check_links(service, ids).await?;
            // One that was edited or repointed meanwhile stays for the next run.
            let done = format!(
                "DELETE FROM unchecked_links WHERE link_id IN (SELECT id FROM batch)
                AND NOT EXISTS (SELECT 1 FROM links LEFT JOIN campaigns ON campaigns.id = campaign_id
                WHERE links.id = link_id AND (written_at > {position} OR repointed_at > {position}))"
            );
            let change = self.begin_change(0).await?;
            Batch::of_ids(ids).run(&change.db, &done).await?;
            self.commit(change).await?;
            after = *last;
        }
        let (after, began_at): (i64, i64) =
            self.db.read().one(sql!("SELECT round_link_id, round_began_at FROM policy")).await?;
        let (ids, now) = (
            Vec::from_iter(
                self.courses_after(after, OLD_LINKS_A_RUN).await?.into_iter().map(|(_, course)| course.link_id),
            ),
            self.clock.now(),
        );
        checked += self.check_links(service, &ids).await?;
        let (after, began_at) =
            ids.last().map_or(if now - began_at > DAY { (0, now) } else { (after, began_at) }, |last| {
                (*last, if began_at == 0 { now } else { began_at })
            });
        self.db.write().run(sql!("UPDATE policy SET round_link_id = $1, round_began_at = $2", after, began_at)).await?;
        Ok(checked)
    }

    async fn check_links(&self, service: &SafeBrowsing, ids: &[i64]) -> Result<u64> {
        let links = StoredLink::load(self.db.read(), &self.site, ids).await?;
        let urls = Vec::from_iter(links.iter().flat_map(|link| link.destinations().map(|url| (link.id, url))));
        let threats = self
            .threats(service, &urls)
            .await
            .map_err(|cause| Error::internal(format!("Safe Browsing failed: {cause}")))?;
        let is_concerned = |link: &&StoredLink| {
            threats.contains_key(&link.id) || link.block.as_ref().is_some_and(|block| block.kind == BlockKind::Google)
        };
        self.settle_blocks_of(&Vec::from_iter(links.iter().filter(is_concerned).map(|link| link.id)), Some(&threats))
            .await?;
        Ok(links.len() as u64)
    }
}
