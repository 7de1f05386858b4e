//! Knowing that a database server is away, so that nothing has to wait to find out.

use std::time::Duration;

use sea_orm::{
    DbErr,
    sqlx::{
        self, ConnectOptions, Connection,
        postgres::{PgConnectOptions, PgConnection},
    },
};
use tokio::sync::{Mutex, watch};

use super::Database;
use crate::{Error, Result};

const DEADLINE: Duration = Duration::from_secs(2);
pub(super) const POOL_PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Lookout {
    pub options: PgConnectOptions,
    /// A connection of its own, so that a busy pool is not taken for an outage.
    connection: Mutex<Option<PgConnection>>,
    pub is_down: watch::Sender<bool>,
}

impl Lookout {
    pub fn new(options: PgConnectOptions) -> Self {
        Self { options, connection: Mutex::default(), is_down: watch::Sender::new(false) }
    }

    pub async fn check(&self) -> Result<()> {
        let answer = tokio::time::timeout(DEADLINE, self.ping()).await;
        let answer = answer.unwrap_or_else(|_| Err(std::io::Error::from(std::io::ErrorKind::TimedOut).into()));
        self.is_down.send_if_modified(|is_down| std::mem::replace(is_down, answer.is_err()) != answer.is_err());
        Ok(answer.map_err(|cause| DbErr::Custom(cause.to_string()))?)
    }

    /// One lost connection is no outage.
    async fn ping(&self) -> sqlx::Result<()> {
        let mut kept = self.connection.lock().await;
        if let Some(mut connection) = kept.take()
            && connection.ping().await.is_ok()
        {
            *kept = Some(connection);
        } else {
            let mut connection = self.options.connect().await?;
            // A pooler accepts a connection even while its server is away.
            connection.ping().await?;
            *kept = Some(connection);
        }
        Ok(())
    }

    /// Gives `work` up as soon as the server is known to be away.
    pub async fn unless_down<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let mut is_down = self.is_down.subscribe();
        tokio::select! {
            biased;
            _ = is_down.wait_for(|is_down| *is_down) => Err(Error::database_is_away()),
            done = work => Ok(done),
        }
    }
}

impl Database {
    pub(crate) async fn look_out(&self) -> Result<()> {
        let Some(lookout) = &self.lookout else { return Ok(()) };
        lookout.check().await
    }

    /// For short reads that must not hang on one silent connection while the others work.
    pub(crate) async fn promptly<T>(&self, read: impl Future<Output = Result<T>>) -> Result<T> {
        self.within(DEADLINE, read).await
    }

    /// The same for a first step that may also have to wait for a free connection.
    pub(crate) async fn unless_silent<T>(&self, step: impl Future<Output = Result<T>>) -> Result<T> {
        self.within(POOL_PATIENCE + DEADLINE, step).await
    }

    async fn within<T>(&self, deadline: Duration, read: impl Future<Output = Result<T>>) -> Result<T> {
        let deadline = if self.is_sqlite() { Duration::MAX } else { deadline };
        self.unless_down(tokio::time::timeout(deadline, read)).await?.map_err(|_| Error::database_is_away())?
    }

    pub(crate) fn is_down(&self) -> bool {
        self.lookout.as_ref().is_some_and(|lookout| *lookout.is_down.borrow())
    }

    pub async fn unless_down<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        // Boxed, or each layer of this would hold the work's state twice.
        let work = Box::pin(work);
        match &self.lookout {
            Some(lookout) => lookout.unless_down(work).await,
            None => Ok(work.await),
        }
    }
}
