use sea_orm::{ConnectionTrait, DbBackend, DbErr, QueryResult, Statement, TryGetableMany, Value};

use serde::{Deserialize, Deserializer, de::DeserializeOwned};

use crate::Result;

/// SQL with `$1`-style parameters, which both databases accept.
#[derive(Clone, Debug, Default)]
pub struct Query {
    pub text: String,
    pub values: Vec<Value>,
}

macro_rules! sql {
    ($text:expr $(, $value:expr)* $(,)?) => {
        $crate::db::Query { text: $text.into(), values: vec![$($value.into()),*] }
    };
}
pub(crate) use sql;

impl Query {
    /// Adds a value, and returns its parameter.
    pub(crate) fn bind(&mut self, value: impl Into<Value>) -> String {
        self.values.push(value.into());
        format!("${}", self.values.len())
    }

    fn statement(self, backend: DbBackend) -> Statement {
        Statement::from_sql_and_values(backend, self.text, self.values)
    }
}

pub(super) fn decode<T: TryGetableMany>(row: &QueryResult) -> Result<T> {
    Ok(row.try_get_many_by_index()?)
}

/// `SELECT columns rest` as one JSON text, whose rows are read by position. `json_array(…)` groups some of a row's columns.
///
/// The drivers hand each row to another thread by itself, which costs several times what finding it does.
pub(super) fn packing(backend: DbBackend, columns: &str, rest: &str) -> String {
    match backend {
        DbBackend::Sqlite => format!("SELECT json_group_array(json_array({columns})) {rest}"),
        _ => format!(
            "SELECT coalesce(json_agg(json_build_array({}))::text, '[]') {rest}",
            columns.replace("json_array(", "json_build_array(")
        ),
    }
}

pub(super) fn unpack<T: DeserializeOwned>(texts: Vec<String>) -> Result<Vec<T>> {
    let mut rows = Vec::new();
    for text in texts {
        rows.append(&mut serde_json::from_str(&text).map_err(crate::Error::internal)?);
    }
    Ok(rows)
}

/// A boolean in a packed row, which SQLite gives as a number.
#[derive(Clone, Copy)]
pub(crate) struct Flag(pub bool);

impl<'de> Deserialize<'de> for Flag {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        serde_json::Value::deserialize(input).map(|value| Self(value == true || value == 1))
    }
}

/// Runs a [`Query`] and reads its rows as tuples.
pub trait Sql: ConnectionTrait + Sized {
    /// Returns the number of rows changed.
    fn run(&self, query: Query) -> impl Future<Output = Result<u64>> + Send {
        async { Ok(self.execute_raw(query.statement(self.get_database_backend())).await?.rows_affected()) }
    }

    fn all<T: TryGetableMany>(&self, query: Query) -> impl Future<Output = Result<Vec<T>>> + Send {
        async { self.query_all_raw(query.statement(self.get_database_backend())).await?.iter().map(decode).collect() }
    }

    /// See [`packing`].
    fn packed<T: DeserializeOwned>(&self, columns: &str, rest: Query) -> impl Future<Output = Result<Vec<T>>> + Send {
        let text = packing(self.get_database_backend(), columns, &rest.text);
        async { unpack(self.all(Query { text, ..rest }).await?) }
    }

    fn optional<T: TryGetableMany>(&self, query: Query) -> impl Future<Output = Result<Option<T>>> + Send {
        // Every row is read: SQLite commits a lone `… RETURNING` only when it runs to its end.
        async { Ok(self.all(query).await?.into_iter().next()) }
    }

    fn one<T: TryGetableMany>(&self, query: Query) -> impl Future<Output = Result<T>> + Send {
        async { Ok(self.optional(query).await?.ok_or_else(|| DbErr::RecordNotFound("a row is missing".into()))?) }
    }
}

impl<C: ConnectionTrait> Sql for C {}
