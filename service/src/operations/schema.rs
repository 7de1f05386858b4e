//! The backup format, and each database's tables as it sees them.
//!
//! A backup is gzipped JSON Lines: a [`Header`], then for each table a [`Line::Table`] and its
//! [`Line::Rows`], and last [`Line::End`]. Bytes are hexadecimal.

use sea_orm::{QueryResult, Value};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::{
    Error, Result,
    db::{Sql, Transaction, sql},
};

pub(super) const FORMAT: u32 = 1;
/// Of the running processes, or secret, or of no use without the secret.
pub(super) const LEFT_OUT: [&str; 9] =
    ["feed", "import_parts", "jobs", "link_sources", "processes", "salts", "service_calls", "submissions", "visitors"];

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    pub hopline_backup: u32,
    pub migrations: Vec<String>,
    /// For whoever looks into the file.
    pub taken_at: jiff::Timestamp,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Line {
    /// `last_id` may be past every row's, and must never be given out again.
    Table {
        name: String,
        columns: Vec<String>,
        last_id: Option<i64>,
    },
    Rows(Vec<Vec<Json>>),
    End,
}

/// What a backup holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Contents {
    pub users: i64,
    pub links: i64,
    pub clicks: i64,
}

impl Contents {
    pub(super) async fn of(db: &Transaction) -> Result<Self> {
        let count = "SELECT (SELECT count(*) FROM users), (SELECT count(*) FROM links),
            (SELECT CAST(coalesce(sum(clicks), 0) AS BIGINT) FROM link_totals)";
        let (users, links, clicks) = db.one(sql!(count)).await?;
        Ok(Self { users, links, clicks })
    }

    pub(super) fn is_empty(self) -> bool {
        self.users + self.links == 0
    }
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Number,
    Flag,
    Text,
    Bytes,
}

pub(super) async fn columns(db: &Transaction, is_sqlite: bool, table: &str) -> Result<Vec<(String, Kind)>> {
    let select = match is_sqlite {
        true => "SELECT name, lower(type) FROM pragma_table_info($1) ORDER BY cid",
        false => {
            "SELECT attname::text, atttypid::regtype::text FROM pg_attribute
            WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum"
        }
    };
    let column = |(name, kind): (String, String)| match kind.as_str() {
        "bigint" | "integer" | "smallint" => Ok((name, Kind::Number)),
        "boolean" => Ok((name, Kind::Flag)),
        "text" => Ok((name, Kind::Text)),
        "blob" | "bytea" => Ok((name, Kind::Bytes)),
        _ => Err(Error::internal(format!("a backup cannot hold {table}.{name}, which is of type {kind}"))),
    };
    db.all(sql!(select, table)).await?.into_iter().map(column).collect()
}

impl Kind {
    /// PostgreSQL gives a small integer only as one.
    pub fn select(self, column: &str) -> String {
        if matches!(self, Self::Number) { format!("CAST({column} AS BIGINT)") } else { column.to_owned() }
    }

    pub fn read(self, row: &QueryResult, at: usize) -> Result<Json> {
        Ok(match self {
            Self::Number => row.try_get_by_index::<Option<i64>>(at)?.into(),
            Self::Flag => row.try_get_by_index::<Option<bool>>(at)?.into(),
            Self::Text => row.try_get_by_index::<Option<String>>(at)?.into(),
            Self::Bytes => row.try_get_by_index::<Option<Vec<u8>>>(at)?.map(hex::encode).into(),
        })
    }

    /// `None` if the cell is not of this kind.
    pub fn value(self, cell: Json) -> Option<Value> {
        Some(match (self, cell) {
            (Self::Number, Json::Null) => Value::BigInt(None),
            (Self::Text, Json::Null) => Value::String(None),
            (Self::Bytes, Json::Null) => Value::Bytes(None),
            (Self::Number, Json::Number(number)) => number.as_i64()?.into(),
            (Self::Flag, Json::Bool(flag)) => flag.into(),
            (Self::Text, Json::String(text)) => text.into(),
            (Self::Bytes, Json::String(text)) => hex::decode(text).ok()?.into(),
            _ => return None,
        })
    }
}
