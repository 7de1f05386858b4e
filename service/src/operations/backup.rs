//! Writing one moment of the database to a file that either database can restore.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use futures_util::TryStreamExt;
use hopline_domain::ProblemCode;
use sea_orm::{ConnectionTrait, Statement, StreamTrait};
use serde::Serialize;

use super::schema::{self, Contents, FORMAT, Header, LEFT_OUT, Line};
use crate::{
    Actor, Error, Hopline, Result,
    db::{Sql, Transaction, sql},
};

/// Roughly. It bounds the memory of both backup and restore.
const LINE_BYTES: usize = 1 << 20;
const ROW_DEADLINE: std::time::Duration = std::time::Duration::from_secs(60);
const LINE_ROWS: usize = 8192;

impl Hopline {
    /// Holds up no writer. Blocks on `output`.
    pub async fn back_up(&self, actor: &Actor, output: impl Write) -> Result<Contents> {
        actor.admin()?;
        let db = self.db.snapshot().await?;
        if !self.db.is_sqlite() {
            db.execute_unprepared("SET LOCAL idle_in_transaction_session_timeout = 0").await?;
        }
        let contents = Contents::of(&db).await?;
        if contents.is_empty() {
            let why = "This instance is empty. Check HOPLINE_DATA_DIR and HOPLINE_DATABASE_URL against the server's.";
            return Err(ProblemCode::Conflict.because(why).into());
        }
        let mut output = BufWriter::with_capacity(1 << 16, GzEncoder::new(output, Compression::fast()));
        let migrations = db.all(sql!("SELECT version FROM seaql_migrations ORDER BY version")).await?;
        write_line(&mut output, &Header { hopline_backup: FORMAT, migrations, taken_at: self.clock.timestamp() })?;
        for table in hopline_migration::tables().filter(|table| !LEFT_OUT.contains(table)) {
            self.write_table(&db, table, &mut output).await?;
        }
        write_line(&mut output, &Line::End)?;
        output.into_inner().map_err(io::Error::from).and_then(|gzip| gzip.finish()?.flush()).map_err(unwritable)?;
        Ok(contents)
    }

    async fn write_table(&self, db: &Transaction, table: &str, output: &mut impl Write) -> Result<()> {
        let columns = schema::columns(db, self.db.is_sqlite(), table).await?;
        let last_id = match self.db.is_sqlite() {
            true => "SELECT seq FROM sqlite_sequence WHERE name = $1",
            false => {
                "SELECT pg_sequence_last_value(pg_get_serial_sequence($1, attname)::regclass) FROM pg_attribute
                WHERE attrelid = $1::regclass AND attidentity <> ''"
            }
        };
        let last_id = db.optional::<Option<i64>>(sql!(last_id, table)).await?.flatten();
        let names = columns.iter().map(|(name, _)| name.clone()).collect();
        write_line(output, &Line::Table { name: table.to_owned(), columns: names, last_id })?;

        let select = Vec::from_iter(columns.iter().map(|(name, kind)| kind.select(name))).join(", ");
        let select =
            Statement::from_string(ConnectionTrait::get_database_backend(db), format!("SELECT {select} FROM {table}"));
        let (mut stored, mut rows, mut bytes) = (db.stream_raw(select).await?, Vec::new(), 0);
        while let Some(row) =
            tokio::time::timeout(ROW_DEADLINE, stored.try_next()).await.map_err(|_| Error::database_is_away())??
        {
            let row = columns.iter().enumerate().map(|(at, (_, kind))| kind.read(&row, at));
            let row = row.collect::<Result<Vec<_>>>()?;
            bytes += row.iter().filter_map(|cell| cell.as_str()).map(str::len).sum::<usize>();
            rows.push(row);
            if bytes >= LINE_BYTES || rows.len() == LINE_ROWS {
                write_line(output, &Line::Rows(std::mem::take(&mut rows)))?;
                bytes = 0;
            }
        }
        write_line(output, &Line::Rows(rows))
    }
}

pub fn is_backup(file: impl Read) -> bool {
    read_header(&mut BufReader::new(GzDecoder::new(file))).is_some()
}

pub(super) fn read_header(input: &mut impl BufRead) -> Option<Header> {
    let mut line = String::new();
    input.take(LINE_BYTES as u64).read_line(&mut line).ok()?;
    serde_json::from_str(&line).ok()
}

fn write_line(output: &mut impl Write, line: &impl Serialize) -> Result<()> {
    serde_json::to_writer(&mut *output, line)
        .map_err(io::Error::from)
        .and_then(|()| output.write_all(b"\n"))
        .map_err(unwritable)
}

fn unwritable(cause: io::Error) -> Error {
    Error::internal(format!("cannot write the backup: {cause}"))
}
