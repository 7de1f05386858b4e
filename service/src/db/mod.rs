//! The database: connections, transactions and the SQL that runs on both SQLite and PostgreSQL.

mod batch;
mod connect;
mod statement;

pub(crate) use batch::Batch;
use sea_orm::{DatabaseConnection, DatabaseTransaction, SqliteTransactionMode, TransactionOptions, TransactionTrait};
pub(crate) use statement::sql;
pub use statement::{Query, Sql};

use crate::Result;

pub(crate) type Transaction = DatabaseTransaction;

/// On SQLite, a pool of readers and a single writer. On PostgreSQL both are one pool.
pub struct Database {
    reader: DatabaseConnection,
    writer: DatabaseConnection,
}

impl Database {
    pub fn read(&self) -> &DatabaseConnection {
        &self.reader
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

    /// Begins a transaction that no other holder of the named lock overlaps, on any node.
    pub(crate) async fn begin_holding(&self, lock: &str) -> Result<Transaction> {
        let transaction = self.begin().await?;
        transaction.run(sql!("UPDATE locks SET turns = turns + 1 WHERE name = $1", lock)).await?;
        Ok(transaction)
    }

    /// Repeats a statement that changes a bounded number of rows, so that other writers get their turns.
    pub(crate) async fn run_until_done(&self, chunk: Query) -> Result<()> {
        while self.writer.run(chunk.clone()).await? > 0 {}
        Ok(())
    }

    /// Waits for connections to close, which folds SQLite's log into its main file.
    pub async fn close(&self) {
        let _ = self.reader.close_by_ref().await;
        let _ = self.writer.close_by_ref().await;
    }
}
