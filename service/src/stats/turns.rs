//! Reports take turns, so that they leave connections and cores for redirects.

use std::sync::Arc;

use tokio::sync::Semaphore;

use crate::{Error, Hopline, Result, db::Transaction, off_thread};

static RUNNING: Semaphore = Semaphore::const_new(3);

impl Hopline {
    /// `read` may run twice: on the replica, and then on the primary.
    pub(crate) async fn report_in_turn<I, T, F>(
        self: &Arc<Self>,
        input: I,
        read: impl Fn(Arc<Self>, Transaction, I) -> F + Send + Sync + 'static,
    ) -> Result<T>
    where
        I: Clone + Send + Sync + 'static,
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send,
    {
        let _place = self.admit_report()?;
        let (turn, hopline) = (RUNNING.acquire().await.map_err(Error::internal)?, self.clone());
        off_thread(async move { (hopline.db.report(|db| read(hopline.clone(), db, input.clone())).await, turn).0 })
            .await
    }
}
