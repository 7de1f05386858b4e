//! Reading a backup into an empty instance, whole or not at all.

use std::io::{BufRead, BufReader, Read};

use flate2::read::GzDecoder;
use hopline_domain::{Problem, ProblemCode};
use sea_orm::ConnectionTrait;

use super::{
    backup::read_header,
    processes::SILENT_AFTER,
    schema::{self, Contents, FORMAT, Kind, Line},
};
use crate::{
    Actor, Hopline, Result,
    db::{Batch, Sql, Transaction, sql},
    instance::new_epoch,
};

/// The table that rows are going to.
struct Target {
    name: &'static str,
    columns: String,
    kinds: Vec<Kind>,
}

impl Hopline {
    /// This process knows only the instance that was there before, so it should end afterwards. Blocks on `input`.
    pub async fn restore(&self, actor: &Actor, input: impl Read) -> Result<Contents> {
        actor.admin()?;
        let mut input = BufReader::with_capacity(1 << 16, GzDecoder::new(input));
        let header = read_header(&mut input).ok_or_else(|| refusal("This is not a Hopline backup."))?;
        let db = self.db.begin().await?;
        let known: Vec<String> = db.all(sql!("SELECT version FROM seaql_migrations")).await?;
        if header.hopline_backup > FORMAT || header.migrations.iter().any(|name| !known.contains(name)) {
            return Err(
                refusal("A newer Hopline made this backup. Restore it with that version or a later one.").into()
            );
        }
        self.clear_empty_instance(&db).await?;

        let (mut lines, mut target) = (input.lines(), None);
        loop {
            let line = lines.next().and_then(Result::ok).and_then(|line| serde_json::from_str(&line).ok());
            match line.ok_or_else(damaged)? {
                Line::Table { name, columns, last_id } => {
                    target = Some(self.prepare(&db, &name, columns, last_id).await?)
                }
                Line::Rows(rows) => insert(&db, target.as_ref().ok_or_else(damaged)?, rows).await?,
                Line::End => break,
            }
        }
        // Reading to the end is what compares the checksum.
        if lines.next().is_some() {
            return Err(damaged().into());
        }
        // Journals and Redis keys name the epoch, so nothing left from before can land on these links.
        db.run(sql!("UPDATE instance SET epoch = $1", new_epoch())).await?;
        db.run(sql!("UPDATE feed_head SET searchable_through = 0")).await?;
        let contents = Contents::of(&db).await?;
        db.commit().await?;
        if !self.db.is_sqlite() {
            let tables = Vec::from_iter(hopline_migration::tables()).join(", ");
            self.db.write().execute_unprepared(&format!("ANALYZE {tables}")).await?;
        }
        Ok(contents)
    }

    async fn clear_empty_instance(&self, db: &Transaction) -> Result<()> {
        if !self.db.is_sqlite() {
            db.execute_unprepared("SET LOCAL idle_in_transaction_session_timeout = 0").await?;
        }
        db.run(sql!("UPDATE feed_head SET position = position")).await?;
        if !Contents::of(db).await?.is_empty() {
            return Err(
                refusal("This instance has accounts or links. Restore into a new data folder or database.").into()
            );
        }
        let running =
            sql!("SELECT label FROM processes WHERE is_running AND seen_at > $1", self.clock.now() - SILENT_AFTER);
        if let Some(label) = db.optional::<String>(running).await? {
            return Err(refusal(format!("Stop every node and worker of this instance first ({label}).")).into());
        }
        for table in Vec::from_iter(hopline_migration::tables()).into_iter().rev().chain(["link_search"]) {
            db.run(sql!(format!("DELETE FROM {table}"))).await?;
        }
        Ok(())
    }

    /// Names from the file reach SQL only if the schema has them.
    async fn prepare(
        &self,
        db: &Transaction,
        name: &str,
        columns: Vec<String>,
        last_id: Option<i64>,
    ) -> Result<Target> {
        let name = hopline_migration::tables().find(|table| *table == name).ok_or_else(damaged)?;
        let known = schema::columns(db, self.db.is_sqlite(), name).await?;
        let kind = |column: &String| known.iter().find(|(name, _)| name == column).map(|(_, kind)| *kind);
        let kinds = columns.iter().map(kind).collect::<Option<_>>().ok_or_else(damaged)?;
        match last_id.filter(|id| *id > 0) {
            Some(last_id) if self.db.is_sqlite() => {
                db.run(sql!("DELETE FROM sqlite_sequence WHERE name = $1", name)).await?;
                db.run(sql!("INSERT INTO sqlite_sequence VALUES ($1, $2)", name, last_id)).await?
            }
            Some(last_id) => db.run(sql!("SELECT setval(pg_get_serial_sequence($1, 'id'), $2)", name, last_id)).await?,
            None => 0,
        };
        Ok(Target { name, columns: columns.join(","), kinds })
    }
}

async fn insert(db: &Transaction, target: &Target, rows: Vec<Vec<serde_json::Value>>) -> Result<()> {
    let values = |row: Vec<serde_json::Value>| {
        let is_whole = row.len() == target.kinds.len();
        target
            .kinds
            .iter()
            .zip(row)
            .map(|(kind, cell)| kind.value(cell))
            .collect::<Option<Vec<_>>>()
            .filter(|_| is_whole)
    };
    let rows = rows.into_iter().map(values).collect::<Option<Vec<_>>>().ok_or_else(damaged)?;
    Batch::new(&target.columns, rows).insert_into(db, target.name).await.map(drop)
}

fn refusal(why: impl Into<String>) -> Problem {
    ProblemCode::Conflict.because(why)
}

fn damaged() -> Problem {
    refusal("The backup is damaged or cut short. Nothing was restored.")
}
