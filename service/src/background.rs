//! What a serving process does besides answering requests.

use std::{sync::Arc, time::Duration};

use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{Hopline, Result, StartError, clicks};

const FEED_INTERVAL: Duration = Duration::from_millis(200);
const CHORE_INTERVAL: Duration = Duration::from_secs(1);
const TIDY_INTERVAL: Duration = Duration::from_secs(60);
const SHUTDOWN_DEADLINE: Duration = Duration::from_secs(20);

#[derive(Clone, Default)]
pub struct Background {
    tasks: TaskTracker,
    pub(crate) stopping: CancellationToken,
}

impl Hopline {
    /// Takes the journal and starts following the feed, storing clicks and tidying.
    pub async fn start_serving(self: &Arc<Self>) -> Result<Background, StartError> {
        let background = Background::default();
        self.recall_recent_edits().await?;
        clicks::start(self, &background).await?;
        background.repeat(
            self,
            "reach the database",
            FEED_INTERVAL,
            |hopline| async move { hopline.db.look_out().await },
        );
        background.repeat(self, "follow changes", FEED_INTERVAL, |hopline| async move { hopline.follow_feed().await });
        background.repeat(self, "tidy up", TIDY_INTERVAL, |hopline| off_thread(async move { hopline.tidy().await }));
        background.repeat(self, "index links for search", CHORE_INTERVAL, |hopline| {
            off_thread(async move { hopline.index_while_quiet().await })
        });
        background.repeat(self, "remove deleted data", CHORE_INTERVAL, Hopline::sweep);
        Ok(background)
    }

    /// Removes what deleted workspaces and links have left behind.
    pub(crate) async fn sweep(self: Arc<Self>) -> Result<()> {
        off_thread(async move {
            self.sweep_workspaces().await?;
            self.sweep_clicks().await
        })
        .await
    }

    /// Waits a moment for the sweep, so that figures are right at once unless the links were very busy.
    pub(crate) async fn sweep_briefly(self: &Arc<Self>) {
        let _ = tokio::time::timeout(Duration::from_millis(500), self.clone().sweep()).await;
    }

    /// Renews what must be at hand and deletes what is no longer needed. Safe on every node at once.
    pub async fn tidy(&self) -> Result<()> {
        self.renew_salts().await?;
        self.forget_visitors().await?;
        self.forget_receipts().await?;
        self.forget_lapsed_access().await?;
        self.prune_feed().await?;
        self.close_past_days().await?;
        self.forget_old_clicks().await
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
        hopline: &Arc<Hopline>,
        what: &'static str,
        pause: Duration,
        step: impl Fn(Arc<Hopline>) -> F + Send + 'static,
    ) {
        let hopline = hopline.clone();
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
