//! A read replica, which takes the reports for as long as it keeps up.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use parking_lot::Mutex;
use sea_orm::DatabaseConnection;
use tokio::{sync::OnceCell, time::timeout};

use super::{Database, Sql, Transaction, lookout::Lookout, pooler::connect_to_own_session, snapshot_of, sql};
use crate::{Error, Result};

const DEADLINE: Duration = Duration::from_secs(2);
const PROGRESS: &str = "SELECT epoch, position, last_rollup_id FROM instance, feed_head, click_head";

pub(super) struct Replica {
    pool: DatabaseConnection,
    lookout: Lookout,
    /// Set once it is known to be behind no pooler that shares sessions.
    has_own_sessions: OnceCell<()>,
    is_current: AtomicBool,
    /// How far the primary was at the check before.
    goal: Mutex<Option<(i64, i64)>>,
}

impl Replica {
    pub fn new(pool: DatabaseConnection, lookout: Lookout) -> Self {
        Self {
            pool,
            lookout,
            has_own_sessions: OnceCell::new(),
            is_current: AtomicBool::new(false),
            goal: Mutex::default(),
        }
    }

    async fn check(&self, primary: &DatabaseConnection) -> Result<()> {
        self.lookout.check().await?;
        let probe = || async { connect_to_own_session(&self.lookout.options).await.map(drop) };
        let probed = timeout(5 * DEADLINE, self.has_own_sessions.get_or_try_init(probe)).await;
        probed.map_err(Error::internal)?.map_err(Error::internal)?;
        let (epoch, position, rollup): (String, i64, i64) = primary.one(sql!(PROGRESS)).await?;
        let goal = self.goal.lock().replace((position, rollup)).unwrap_or((position, rollup));
        let read = timeout(DEADLINE, self.pool.one(sql!(PROGRESS))).await;
        let reached: (String, i64, i64) = read.map_err(Error::internal)??;
        match reached {
            (other, ..) if other != epoch => Err(Error::internal("it holds another instance")),
            (_, position, rollup) if position < goal.0 || rollup < goal.1 => Err(Error::internal("it is behind")),
            _ => Ok(()),
        }
    }
}

impl Database {
    pub(crate) async fn check_replica(&self) -> Result<()> {
        let Some(replica) = &self.replica else { return Ok(()) };
        let checked = self.unless_down(replica.check(&self.reader)).await.flatten();
        replica.is_current.store(checked.is_ok(), Relaxed);
        checked
    }

    /// `None` where there is no replica.
    pub(crate) fn is_replica_current(&self) -> Option<bool> {
        self.replica.as_ref().map(|replica| replica.is_current.load(Relaxed))
    }

    /// Reads one moment of the replica or, if that fails or lacks what was asked for, of the primary.
    pub(crate) async fn report<T, F: Future<Output = Result<T>>>(&self, read: impl Fn(Transaction) -> F) -> Result<T> {
        if let Some(replica) = self.replica.as_ref().filter(|replica| replica.is_current.load(Relaxed))
            && let Ok(Ok(report)) =
                replica.lookout.unless_down(async { read(snapshot_of(&replica.pool).await?).await }).await
        {
            return Ok(report);
        }
        self.unless_down(async { read(self.snapshot().await?).await }).await?
    }
}
