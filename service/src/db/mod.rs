//! The database: connections, transactions and the SQL that runs on both SQLite and PostgreSQL.

mod batch;
mod connect;
mod lookout;
mod migrate;
mod pooler;
mod replica;
mod statement;

pub(crate) use batch::Batch;
use sea_orm::{DatabaseConnection, DatabaseTransaction, SqliteTransactionMode, TransactionOptions, TransactionTrait};
pub(crate) use statement::{Flag, sql};
pub use {
    migrate::Opening,
    statement::{Query, Sql},
};

use crate::Result;

pub(crate) type Transaction = DatabaseTransaction;

/// On SQLite, a pool of readers and a single writer. On PostgreSQL both are one pool.
pub struct Database {
    reader: DatabaseConnection,
    writer: DatabaseConnection,
    /// For redirects alone, so that they never wait for a connection behind other work.
    pub(crate) lookups: DatabaseConnection,
    /// `None` for SQLite, which is never away.
    lookout: Option<lookout::Lookout>,
    replica: Option<replica::Replica>,
    pub(crate) file: Option<std::path::PathBuf>,
}

impl Database {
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
        let begin =
            self.writer.begin_with_options(TransactionOptions { sqlite_transaction_mode, ..Default::default() });
        self.unless_silent(async { Ok(begin.await?) }).await
    }

    /// A transaction whose reads all see the database at one moment.
    pub(crate) async fn snapshot(&self) -> Result<Transaction> {
        snapshot_of(&self.reader).await
    }

    /// Repeats a statement that changes a bounded number of rows, so that other writers get their turns.
    pub(crate) async fn run_until_done(&self, chunk: Query) -> Result<u64> {
        let mut changed = 0;
        while let rows @ 1.. = self.writer.run(chunk.clone()).await? {
            changed += rows;
        }
        Ok(changed)
    }

    /// Waits for connections to close, which folds SQLite's log into its main file.
    pub async fn close(&self) {
        for pool in [&self.lookups, &self.reader, &self.writer] {
            let _ =
                tokio::time::timeout(std::time::Duration::from_secs(3), self.unless_down(pool.close_by_ref())).await;
        }
    }
}

async fn snapshot_of(pool: &DatabaseConnection) -> Result<Transaction> {
    let is_postgres = pool.get_database_backend() == sea_orm::DbBackend::Postgres;
    Ok(pool.begin_with_config(is_postgres.then_some(sea_orm::IsolationLevel::RepeatableRead), None).await?)
}
