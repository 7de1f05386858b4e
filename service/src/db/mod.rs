//! The database: connections, transactions and the SQL that runs on both SQLite and PostgreSQL.

mod batch;
mod connect;
mod statement;

pub(crate) use batch::Batch;
use sea_orm::{
    ConnectionTrait, DatabaseConnection, DatabaseTransaction, SqliteTransactionMode, TransactionOptions,
    TransactionTrait,
};
pub(crate) use statement::sql;
pub use statement::{Query, Sql};

use tokio::sync::watch;

use crate::{Error, Result};

const LOOKOUT_DEADLINE: std::time::Duration = std::time::Duration::from_secs(2);

pub(crate) type Transaction = DatabaseTransaction;

/// On SQLite, a pool of readers and a single writer. On PostgreSQL both are one pool.
pub struct Database {
    reader: DatabaseConnection,
    writer: DatabaseConnection,
    /// A connection of its own, so that a busy pool is not taken for an outage.
    lookout: Option<DatabaseConnection>,
    is_down: watch::Sender<bool>,
}

impl Database {
    fn new(reader: DatabaseConnection, writer: DatabaseConnection, lookout: Option<DatabaseConnection>) -> Self {
        Self { reader, writer, lookout, is_down: watch::Sender::new(false) }
    }

    /// Notes whether a database server still answers.
    pub(crate) async fn look_out(&self) -> Result<()> {
        let Some(lookout) = &self.lookout else { return Ok(()) };
        let answer = tokio::time::timeout(LOOKOUT_DEADLINE, lookout.execute_unprepared("SELECT 1")).await;
        let is_down = !matches!(answer, Ok(Ok(_)));
        self.is_down.send_if_modified(|was_down| std::mem::replace(was_down, is_down) != is_down);
        answer.map_err(|_| Error::database_is_away())??;
        Ok(())
    }

    /// Gives `work` up as soon as the database is known to be away, instead of letting it wait.
    pub async fn unless_down<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        if self.lookout.is_none() {
            return Ok(work.await);
        }
        let mut is_down = self.is_down.subscribe();
        tokio::select! {
            biased;
            _ = is_down.wait_for(|is_down| *is_down) => Err(Error::database_is_away()),
            done = work => Ok(done),
        }
    }

    pub fn read(&self) -> &DatabaseConnection {
        &self.reader
    }

    pub(crate) fn is_sqlite(&self) -> bool {
        self.reader.get_database_backend() == sea_orm::DbBackend::Sqlite
    }

    /// For single statements. On SQLite this waits for any open transaction, so never call it inside one.
    pub fn write(&self) -> &DatabaseConnection {
        &self.writer
    }

    pub(crate) async fn begin(&self) -> Result<Transaction> {
        // A deferred transaction that meets another process's write fails instead of waiting.
        let sqlite_transaction_mode = Some(SqliteTransactionMode::Immediate);
        Ok(self.writer.begin_with_options(TransactionOptions { sqlite_transaction_mode, ..Default::default() }).await?)
    }

    /// A transaction whose reads all see the database at one moment.
    pub(crate) async fn snapshot(&self) -> Result<Transaction> {
        let isolation = (!self.is_sqlite()).then_some(sea_orm::IsolationLevel::RepeatableRead);
        Ok(self.reader.begin_with_config(isolation, None).await?)
    }

    /// Repeats a statement that changes a bounded number of rows, so that other writers get their turns.
    pub(crate) async fn run_until_done(&self, chunk: Query) -> Result<()> {
        while self.writer.run(chunk.clone()).await? > 0 {}
        Ok(())
    }

    /// Waits for connections to close, which folds SQLite's log into its main file.
    pub async fn close(&self) {
        let pools = [&self.reader, &self.writer].into_iter().chain(&self.lookout);
        for pool in pools {
            let _ = self.unless_down(pool.close_by_ref()).await;
        }
    }
}
