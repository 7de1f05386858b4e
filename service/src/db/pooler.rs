//! Making sure that a connection pooler, if there is one, gives each connection a session of its own.

use sea_orm::sqlx::{
    self, AssertSqlSafe, ConnectOptions, Connection, Row,
    postgres::{PgConnectOptions, PgConnection},
};

use crate::secret;

const SHARED_SESSIONS: &str = "a pooler shares its sessions between connections, which loses Hopline's prepared \
    statements and settings; give this database pool_mode=session in PgBouncer, or connect to PostgreSQL directly";

/// Nothing in the protocol names the pooling mode, so two connections each set a value and read it back.
///
/// The statements are not prepared, since one that was left in a shared session would fail the next check.
pub(super) async fn connect_to_own_session(options: &PgConnectOptions) -> sqlx::Result<PgConnection> {
    let (mut first, mut second) = (Marked::connect(options).await?, Marked::connect(options).await?);
    // A pooler that hands out its sessions in turn is caught by asking twice. On a busy one, a round may pass by luck.
    for _ in 0..3 {
        if !(first.has_mark().await? && first.has_mark().await? && second.has_mark().await?) {
            return Err(sqlx::Error::Configuration(SHARED_SESSIONS.into()));
        }
    }
    second.connection.close().await?;
    Ok(first.connection)
}

struct Marked {
    connection: PgConnection,
    mark: String,
}

impl Marked {
    async fn connect(options: &PgConnectOptions) -> sqlx::Result<Self> {
        let (mut connection, mark) = (options.connect().await?, secret::random_text(12));
        sqlx::raw_sql(AssertSqlSafe(format!("SET hopline.mark = '{mark}'"))).execute(&mut connection).await?;
        Ok(Self { connection, mark })
    }

    async fn has_mark(&mut self) -> sqlx::Result<bool> {
        let row = sqlx::raw_sql("SELECT current_setting('hopline.mark', true)").fetch_one(&mut self.connection).await?;
        Ok(row.try_get::<Option<&str>, _>(0)? == Some(&self.mark))
    }
}
