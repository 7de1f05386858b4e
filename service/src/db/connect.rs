//! Opening each kind of database.

use std::{ops::RangeInclusive, path::Path, time::Duration};

use backon::{ConstantBuilder, Retryable};
use hopline_migration::Migrator;
use sea_orm::{
    DatabaseConnection,
    sqlx::{
        self, ConnectOptions, Connection, Executor,
        pool::PoolOptions,
        postgres::PgConnectOptions,
        sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous},
    },
};

use super::{
    Database, Opening,
    lookout::{Lookout, POOL_PATIENCE},
    pooler::connect_to_own_session,
    replica::Replica,
};
use crate::{Error, Result, StartError};

const SQLITE_BUSY: &str = "5";
const CONNECT_DEADLINE: Duration = Duration::from_secs(10);
const PING_DEADLINE: Duration = Duration::from_secs(1);
const WRITER_PATIENCE: Duration = Duration::from_secs(30);

/// A plan cached while a table was empty would scan it after it has grown. A node that froze
/// inside a transaction must not hold the feed's lock for ever.
const POSTGRES_SESSION: &str = "SET plan_cache_mode = force_custom_plan; SET jit = off; SET random_page_cost = 1.1;
    SET idle_in_transaction_session_timeout = '10s'; SET client_min_messages = warning";

impl Database {
    pub(crate) async fn open_url(url: &str, opening: Opening) -> Result<Self, StartError> {
        // The URL may hold a password, so no message repeats it.
        let malformed = || {
            StartError::setting("HOPLINE_DATABASE_URL", "expected postgres://user:password@host/name or sqlite:PATH")
        };
        match url.split_once(':') {
            Some(("postgres" | "postgresql", _)) => {
                let options: PgConnectOptions = url.parse().map_err(|_| malformed())?;
                let place = format!("at {}:{}", options.get_host(), options.get_port());
                Self::migrated(place, None, opening, connect_postgres(options).await).await
            }
            Some(("sqlite", _)) if !url.contains(":memory:") && !url.contains("mode=memory") => {
                Self::open_file(url.parse::<SqliteConnectOptions>().map_err(|_| malformed())?.get_filename(), opening)
                    .await
            }
            _ => Err(malformed()),
        }
    }

    pub(crate) async fn open_file(path: &Path, opening: Opening) -> Result<Self, StartError> {
        if opening != Opening::Migrating && !path.exists() {
            return Err(StartError::Database {
                place: path.display().to_string(),
                cause: "it does not exist".to_owned(),
            });
        }
        Self::migrated(path.display().to_string(), Some(path), opening, connect_sqlite(path).await).await
    }

    /// Connects only when it is first used, so that a replica which is away stops no start.
    pub(crate) fn add_replica(&mut self, url: &str) -> Result<(), StartError> {
        let options = url.parse().ok().filter(|_| url.starts_with("postgres") && !self.is_sqlite());
        let why = "expected postgres://user:password@host/name, beside a PostgreSQL database";
        let options = as_hopline(options.ok_or_else(|| StartError::setting("HOPLINE_REPLICA_URL", why))?);
        let lookout = Lookout::new(options.clone());
        self.replica = Some(Replica::new(postgres_pool(&options, &lookout, 0..=8), lookout));
        Ok(())
    }

    async fn migrated(
        place: String,
        file: Option<&Path>,
        opening: Opening,
        connected: sqlx::Result<Self>,
    ) -> Result<Self, StartError> {
        let failed = |cause: String| StartError::Database { place: place.clone(), cause };
        let db = connected.map_err(|error| match error {
            sqlx::Error::Configuration(cause) => failed(cause.to_string()),
            other => failed(other.to_string()),
        })?;
        db.migrate::<Migrator>(file, opening).await.map_err(|error| match error {
            Error::Database(cause) => failed(cause.to_string()),
            other => failed(other.to_string()),
        })?;
        Ok(db)
    }
}

fn as_hopline(options: PgConnectOptions) -> PgConnectOptions {
    // PgBouncer refuses `extra_float_digits`, and PostgreSQL's default is exact.
    options.application_name("hopline").extra_float_digits(None).disable_statement_logging()
}

async fn connect_postgres(options: PgConnectOptions) -> sqlx::Result<Database> {
    let options = as_hopline(options);
    // A pool would retry, and then report its own time-out instead of the cause.
    tokio::time::timeout(CONNECT_DEADLINE, check_postgres(&options)).await.unwrap_or_else(|_| {
        let why = "it did not answer in time; if it is a pooler, it may have no session free";
        Err(std::io::Error::new(std::io::ErrorKind::TimedOut, why).into())
    })?;
    let lookout = Lookout::new(options.clone());
    let (writer, lookups) = (postgres_pool(&options, &lookout, 0..=16), postgres_pool(&options, &lookout, 1..=2));
    Ok(Database { reader: writer.clone(), writer, lookups, lookout: Some(lookout), replica: None, file: None })
}

async fn check_postgres(options: &PgConnectOptions) -> sqlx::Result<()> {
    let mut connection = connect_to_own_session(options).await?;
    let encoding: String = sqlx::query_scalar("SHOW server_encoding").fetch_one(&mut connection).await?;
    connection.close().await?;
    if encoding != "UTF8" {
        return Err(sqlx::Error::Configuration(format!("its encoding is {encoding}, and links need UTF8").into()));
    }
    Ok(())
}

fn postgres_pool(options: &PgConnectOptions, lookout: &Lookout, size: RangeInclusive<u32>) -> DatabaseConnection {
    let is_down = lookout.is_down.subscribe();
    // On an error the pool drops a connection without waiting for a server that may never answer.
    let lost = || sqlx::Error::from(std::io::Error::from(std::io::ErrorKind::TimedOut));
    PoolOptions::<sqlx::Postgres>::new()
        .min_connections(*size.start())
        .max_connections(*size.end())
        .acquire_timeout(POOL_PATIENCE)
        .test_before_acquire(false)
        .before_acquire(move |connection, state| {
            Box::pin(async move {
                // Only a connection that has rested could have missed a restart.
                if state.idle_for > Duration::from_secs(1) {
                    tokio::time::timeout(PING_DEADLINE, connection.ping()).await.map_err(|_| lost())??;
                }
                Ok(true)
            })
        })
        .after_release(move |connection, _| {
            let patience = if *is_down.borrow() { Duration::ZERO } else { 2 * PING_DEADLINE };
            // The pool's own ping has no deadline, so a silent connection would hold its place for ever.
            Box::pin(async move {
                tokio::time::timeout(patience, connection.ping()).await.map_err(|_| lost())?.map(|()| true)
            })
        })
        .after_connect(|connection, _| Box::pin(async { connection.execute(POSTGRES_SESSION).await.map(drop) }))
        .connect_lazy_with(options.clone())
        .into()
}

async fn connect_sqlite(path: &Path) -> sqlx::Result<Database> {
    let options = SqliteConnectOptions::new()
        .filename(path)
        .busy_timeout(WRITER_PATIENCE)
        .statement_cache_capacity(256)
        .row_buffer_size(512)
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
    let connect = || pool().max_connections(1).idle_timeout(None).max_lifetime(None).connect_with(writing.clone());
    // When two processes switch a new file to WAL at once, SQLite refuses one instead of letting it wait.
    let is_busy = |error: &sqlx::Error| {
        error.as_database_error().is_some_and(|cause| cause.code().as_deref() == Some(SQLITE_BUSY))
    };
    let pauses = ConstantBuilder::new().with_delay(Duration::from_millis(20)).with_max_times(100);
    let writer = connect.retry(pauses).when(is_busy).await?;
    let readers = |size| pool().max_connections(size).connect_lazy_with(options.clone().read_only(true)).into();
    Ok(Database {
        reader: readers(8),
        writer: writer.into(),
        lookups: readers(2),
        lookout: None,
        replica: None,
        file: Some(path.to_owned()),
    })
}
