//! Keeping open dashboards fresh at a bounded cost.
//!
//! A dashboard asks every second. If nothing was stored since, that costs one index look-up.
//! Otherwise all who ask the same question share one report, and a workspace's refreshes run one at
//! a time and rest as long as they worked, so together they take at most half a core.

use std::{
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

struct Report {
    version: String,
    at: Instant,
    overview: Arc<Overview>,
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
    /// Changes when the workspace's clicks do, and once a minute for everything else.
    pub async fn figures_version(&self, reader: &Reader) -> Result<String> {
        let newest = sql!("SELECT id FROM rollups WHERE scope = $1 ORDER BY id DESC LIMIT 1", reader.workspace_id()?);
        // From where the report will come, or a replica's older figures could pass for current ones.
        let newest = &newest;
        let newest: Option<i64> = self.db.report(|db| async move { db.optional(newest.clone()).await }).await?;
        Ok(format!("{}-{}", newest.unwrap_or(0), self.clock.now() / MINUTE))
    }

    /// A newer overview than the one of version `seen`, with its version, if there is one.
    pub async fn refreshed_overview(
        self: &Arc<Self>,
        reader: &Reader,
        question: &Question,
        seen: &str,
    ) -> Result<Option<(String, Arc<Overview>)>> {
        let version = self.figures_version(reader).await?;
        if version == seen {
            return Ok(None);
        }
        let subject = if let Reader::Public(share) = reader { Some(share.subject) } else { None };
        let key = (reader.workspace_id()?, subject, question.clone());
        let slot = self.live.recent.get_or_insert_with(&key, || Result::<_>::Ok(Arc::default()))?;
        let mut slot = slot.lock().await;
        if !slot.as_ref().is_some_and(|report| report.version == version || report.at.elapsed() < GOOD_FOR) {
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
            .filter(|report| report.version != seen)
            .map(|report| (report.version.clone(), report.overview.clone())))
    }
}
