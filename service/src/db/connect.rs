//! Opening and migrating each kind of database.

use std::{path::Path, time::Duration};

use hopline_migration::{Migrator, MigratorTrait};
use sea_orm::{
    ConnectionTrait, DbBackend,
    sqlx::{
        self, ConnectOptions, Connection, Executor,
        pool::PoolOptions,
        postgres::PgConnectOptions,
        sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous},
    },
};

use super::Database;
use crate::{Error, Result, StartError};

const SQLITE_BUSY: &str = "5";
const CONNECT_DEADLINE: Duration = Duration::from_secs(5);
const WRITER_PATIENCE: Duration = Duration::from_secs(30);

/// A plan cached while a table was empty would scan it after it has grown. A node that froze
/// inside a transaction must not hold the feed's lock for ever.
const POSTGRES_SESSION: &str = "SET plan_cache_mode = force_custom_plan; SET jit = off; SET random_page_cost = 1.1;
    SET idle_in_transaction_session_timeout = '30s'; SET client_min_messages = warning";

impl Database {
    pub(crate) async fn open_url(url: &str) -> Result<Self, StartError> {
        // The URL may hold a password, so no message repeats it.
        let malformed = || {
            StartError::setting("HOPLINE_DATABASE_URL", "expected postgres://user:password@host/name or sqlite:PATH")
        };
        match url.split_once(':') {
            Some(("postgres" | "postgresql", _)) => {
                let options: PgConnectOptions = url.parse().map_err(|_| malformed())?;
                let place = format!("at {}:{}", options.get_host(), options.get_port());
                Self::migrated(place, connect_postgres(options).await).await
            }
            Some(("sqlite", _)) if !url.contains(":memory:") && !url.contains("mode=memory") => {
                Self::open_file(url.parse::<SqliteConnectOptions>().map_err(|_| malformed())?.get_filename()).await
            }
            _ => Err(malformed()),
        }
    }

    pub(crate) async fn open_file(path: &Path) -> Result<Self, StartError> {
        Self::migrated(path.display().to_string(), connect_sqlite(path).await).await
    }

    async fn migrated(place: String, connected: sqlx::Result<Self>) -> Result<Self, StartError> {
        let failed = |cause: String| StartError::Database { place: place.clone(), cause };
        let db = connected.map_err(|cause| failed(cause.to_string()))?;
        db.migrate().await.map_err(|error| match error {
            Error::Database(cause) => failed(cause.to_string()),
            other => failed(other.to_string()),
        })?;
        Ok(db)
    }

    /// One transaction under a lock, so that processes which start together migrate once.
    async fn migrate(&self) -> Result<()> {
        let transaction = self.begin().await?;
        if transaction.get_database_backend() == DbBackend::Postgres {
            transaction.execute_unprepared("SELECT pg_advisory_xact_lock(hashtext('hopline migration'))").await?;
        }
        Migrator::up(&transaction, None).await?;
        Ok(transaction.commit().await?)
    }
}

async fn connect_postgres(options: PgConnectOptions) -> sqlx::Result<Database> {
    let options = options.application_name("hopline").disable_statement_logging();
    // A pool would retry, and then report its own time-out instead of the cause.
    let first = tokio::time::timeout(CONNECT_DEADLINE, options.connect()).await;
    let mut first = first.map_err(|_| std::io::Error::from(std::io::ErrorKind::TimedOut))??;
    let encoding: String = sqlx::query_scalar("SHOW server_encoding").fetch_one(&mut first).await?;
    first.close().await?;
    if encoding != "UTF8" {
        return Err(sqlx::Error::Configuration(format!("its encoding is {encoding}, and links need UTF8").into()));
    }
    let pool = |size, patience| {
        PoolOptions::<sqlx::Postgres>::new()
            .max_connections(size)
            .acquire_timeout(Duration::from_secs(patience))
            .test_before_acquire(false)
            // Only a connection that has rested could have missed a restart.
            .before_acquire(|connection, state| {
                Box::pin(async move { Ok(state.idle_for < Duration::from_secs(1) || connection.ping().await.is_ok()) })
            })
            .after_connect(|connection, _| Box::pin(async { connection.execute(POSTGRES_SESSION).await.map(drop) }))
            .connect_lazy_with(options.clone())
    };
    let shared = pool(16, 10);
    Ok(Database::new(shared.clone().into(), shared.into(), Some(pool(1, 1).into())))
}

async fn connect_sqlite(path: &Path) -> sqlx::Result<Database> {
    let options = SqliteConnectOptions::new()
        .filename(path)
        .busy_timeout(WRITER_PATIENCE)
        .statement_cache_capacity(256)
        .pragma("temp_store", "memory")
        .disable_statement_logging();
    let writing = options
        .clone()
        .create_if_missing(true)
        .journal_mode(SqliteJournalMode::Wal)
        // A reply, or deleting a journal segment, relies on the commit surviving a power cut.
        .synchronous(SqliteSynchronous::Full)
        .pragma("secure_delete", "fast")
        .pragma("cache_size", "-32768")
        .pragma("wal_autocheckpoint", "8192")
        .pragma("journal_size_limit", "67108864");
    let pool = || PoolOptions::<sqlx::Sqlite>::new().acquire_timeout(WRITER_PATIENCE).test_before_acquire(false);
    let mut tries = 0;
    let writer = loop {
        match pool().max_connections(1).idle_timeout(None).max_lifetime(None).connect_with(writing.clone()).await {
            // When two processes switch a new file to WAL at once, SQLite refuses one instead of letting it wait.
            Err(sqlx::Error::Database(cause)) if cause.code().as_deref() == Some(SQLITE_BUSY) && tries < 100 => {
                tries += 1
            }
            connected => break connected?,
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    };
    let reader = pool().max_connections(8).connect_with(options.pragma("query_only", "on")).await?;
    Ok(Database::new(reader.into(), writer.into(), None))
}
