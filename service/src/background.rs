//! What a serving process does besides answering requests.

use std::{sync::Arc, time::Duration};

use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{Hopline, Result, StartError, clicks, operations::Role};

/// How often a process looks for the changes that others have made.
pub const FEED_INTERVAL: Duration = Duration::from_millis(200);
const WEBHOOK_INTERVAL: Duration = Duration::from_millis(500);
const CHORE_INTERVAL: Duration = Duration::from_secs(1);
const REPORT_INTERVAL: Duration = Duration::from_secs(10);
const SALT_INTERVAL: Duration = Duration::from_secs(60);
const SHUTDOWN_DEADLINE: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub struct Background {
    hopline: Arc<Hopline>,
    role: Role,
    tasks: TaskTracker,
    pub(crate) stopping: CancellationToken,
}

impl Hopline {
    /// A node takes the journal and sees its clicks stored. A worker takes jobs. Both follow the feed.
    pub async fn start(self: &Arc<Self>, role: Role) -> Result<Background, StartError> {
        if role != Role::Both && self.redis.is_none() {
            return Err(StartError::setting("HOPLINE_REDIS_URL", "nodes and workers that run apart need Redis"));
        }
        let background =
            Background { hopline: self.clone(), role, tasks: TaskTracker::new(), stopping: self.stopping.clone() };
        crate::outbound::warn_of_unusable_proxies();
        self.register_jobs().await?;
        self.start_blocklists().await?;
        if role != Role::Worker {
            self.recall_recent_edits().await?;
            clicks::start(self, &background).await?;
            background.spawn_until_stopped(self.clone().watch_load());
            background.repeat("renew salts", SALT_INTERVAL, async |hopline| {
                hopline.db.unless_down(hopline.renew_salts()).await?
            });
            background.repeat("learn which codes exist", FEED_INTERVAL, async |hopline| hopline.update_sieve().await);
            background.repeat("use the replica", CHORE_INTERVAL, async |hopline| hopline.db.check_replica().await);
        }
        if role != Role::Node {
            clicks::start_worker(self, &background);
            background.spawn_until_stopped(self.clone().keep_schedule());
            background.repeat("index links for search", CHORE_INTERVAL, |hopline| {
                off_thread(async move { hopline.db.unless_down(hopline.index_while_quiet()).await? })
            });
            background.repeat("follow repoints", CHORE_INTERVAL, |hopline| {
                off_thread(async move { hopline.db.unless_down(hopline.follow_repoints_while_quiet()).await? })
            });
            background.repeat("send webhooks", WEBHOOK_INTERVAL, Hopline::dispatch_webhooks);
            background.repeat("remove deleted data", CHORE_INTERVAL, Hopline::sweep);
        }
        background.repeat("reach the database", FEED_INTERVAL, async |hopline| hopline.db.look_out().await);
        background.repeat("follow changes", FEED_INTERVAL, async |hopline| hopline.follow_feed().await);
        background.repeat("find Redis", CHORE_INTERVAL, async |hopline| {
            let Some(redis) = &hopline.redis else { return Ok(()) };
            // This also opens the connection, which a look-up has no time for.
            (redis.follow_master().await, redis.is_answering().await).0
        });
        self.report_process(role).await?;
        background.repeat("report on this process", REPORT_INTERVAL, move |hopline| async move {
            hopline.db.unless_down(hopline.report_process(role)).await?
        });
        Ok(background)
    }
}

impl Background {
    /// Stores the clicks that still wait, then ends every task. Call it after the last request.
    pub async fn stop(self) {
        self.stopping.cancel();
        self.tasks.close();
        if tokio::time::timeout(SHUTDOWN_DEADLINE, self.tasks.wait()).await.is_err() {
            tracing::warn!("some clicks stay in the journal, and will be stored at the next start");
        }
        let farewell = self.hopline.db.unless_down(self.hopline.report_process(self.role));
        let _ = tokio::time::timeout(CHORE_INTERVAL, farewell).await;
    }

    /// Runs a task that ends by itself once `stopping` is cancelled.
    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(task);
    }

    /// Runs a task that can be dropped at any await.
    pub(crate) fn spawn_until_stopped(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(self.stopping.clone().run_until_cancelled_owned(task));
    }

    fn repeat<F: Future<Output = Result<()>> + Send>(
        &self,
        what: &'static str,
        pause: Duration,
        step: impl Fn(Arc<Hopline>) -> F + Send + 'static,
    ) {
        let hopline = self.hopline.clone();
        self.spawn_until_stopped(async move {
            let mut outage = Outage::new(what);
            loop {
                tokio::time::sleep(pause).await;
                let result = step(hopline.clone()).await;
                outage.note(result);
            }
        });
    }
}

/// Logs the start and the end of a run of failures, not each one.
pub(crate) struct Outage {
    what: &'static str,
    is_on: bool,
}

impl Outage {
    pub fn new(what: &'static str) -> Self {
        Self { what, is_on: false }
    }

    pub fn note<T>(&mut self, result: Result<T, impl std::fmt::Display>) -> Option<T> {
        match (&result, self.is_on) {
            (Err(cause), false) => tracing::warn!("cannot {}, and will keep trying: {cause}", self.what),
            (Ok(_), true) => tracing::info!("can {} again", self.what),
            _ => {}
        }
        self.is_on = result.is_err();
        result.ok()
    }
}

/// Runs work that computes a lot between its awaits on a thread of its own, where it holds up no redirect.
pub async fn off_thread<T: Send + 'static>(work: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
    let runtime = tokio::runtime::Handle::current();
    tokio::task::spawn_blocking(move || runtime.block_on(work)).await.map_err(crate::Error::internal)?
}
