//! Keeping open dashboards fresh at a bounded cost.
//!
//! A dashboard asks every second. If nothing was stored or edited since, that costs one small query.
//! Otherwise all who ask the same question share one report, and a workspace's refreshes run one at
//! a time and rest as long as they worked, so together they take at most half a core.

use std::{
    fmt,
    sync::Arc,
    time::{Duration, Instant},
};

use quick_cache::sync::Cache;
use tokio::sync::Mutex;

use super::{Overview, Question, Reader, selection::Subject};
use crate::{
    Hopline, Result,
    clock::MINUTE,
    db::{Sql, sql},
};

/// With a poll a second and the journal's own delay, a click still shows within two.
const GOOD_FOR: Duration = Duration::from_millis(400);

/// The workspace, what a shared page is about, and the question.
type Key = (i64, Option<Subject>, Question);

/// Changes whenever a workspace's figures may have.
#[derive(Clone, Copy, PartialEq)]
pub struct Version {
    /// An edit can take a link out of a tag, or hide its code.
    last_edit: i64,
    newest_rollup: i64,
    /// Periods such as "the last 30 minutes" move with the clock.
    minute: i64,
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}-{}-{}", self.last_edit, self.newest_rollup, self.minute)
    }
}

struct Report {
    version: Version,
    at: Instant,
    overview: Arc<Overview>,
}

impl Report {
    /// It may lack the very latest clicks, but never an edit.
    fn is_good_for(&self, current: Version) -> bool {
        self.version == current || self.version.last_edit >= current.last_edit && self.at.elapsed() < GOOD_FOR
    }
}

pub(crate) struct LiveReports {
    recent: Cache<Key, Arc<Mutex<Option<Report>>>>,
    /// When each workspace's next refresh may start.
    next_turns: Cache<i64, Arc<Mutex<Instant>>>,
}

impl Default for LiveReports {
    fn default() -> Self {
        Self { recent: Cache::new(256), next_turns: Cache::new(1024) }
    }
}

impl Hopline {
    pub async fn figures_version(&self, reader: &Reader) -> Result<Version> {
        let latest =
            "SELECT last_edit, (SELECT id FROM rollups WHERE scope = $1 ORDER BY id DESC LIMIT 1) FROM feed_head";
        let latest = &sql!(latest, reader.workspace_id()?);
        // From where the report will come, or a replica's older figures could pass for current ones.
        let (last_edit, newest): (i64, Option<i64>) =
            self.db.report(|db| async move { db.one(latest.clone()).await }).await?;
        Ok(Version { last_edit, newest_rollup: newest.unwrap_or(0), minute: self.clock.now() / MINUTE })
    }

    /// A newer overview than the one of version `seen`, with its version, if there is one.
    pub async fn refreshed_overview(
        self: &Arc<Self>,
        reader: &Reader,
        question: &Question,
        seen: &str,
    ) -> Result<Option<(Version, Arc<Overview>)>> {
        let version = self.figures_version(reader).await?;
        if version.to_string() == seen {
            return Ok(None);
        }
        let subject = if let Reader::Public(share) = reader { Some(share.subject) } else { None };
        let key = (reader.workspace_id()?, subject, question.clone());
        let slot = self.live.recent.get_or_insert_with(&key, || Result::<_>::Ok(Arc::default()))?;
        let mut slot = slot.lock().await;
        if !slot.as_ref().is_some_and(|report| report.is_good_for(version)) {
            let next_turn =
                self.live.next_turns.get_or_insert_with(&key.0, || Result::<_>::Ok(Arc::new(Instant::now().into())))?;
            let mut next_turn = next_turn.lock().await;
            tokio::time::sleep_until((*next_turn).into()).await;
            let (at, version) = (Instant::now(), self.figures_version(reader).await?);
            let overview = self.overview(reader, question).await;
            *next_turn = Instant::now() + at.elapsed();
            *slot = Some(Report { version, at, overview: Arc::new(overview?) });
        }
        Ok(slot
            .as_ref()
            .filter(|report| report.version.to_string() != seen)
            .map(|report| (report.version, report.overview.clone())))
    }
}
