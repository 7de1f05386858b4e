use sea_orm::{ConnectionTrait, DbBackend, DbErr, QueryResult, Statement, TryGetableMany, Value};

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

/// Runs a [`Query`] and reads its rows as tuples.
pub trait Sql: ConnectionTrait + Sized {
    /// Returns the number of rows changed.
    fn run(&self, query: Query) -> impl Future<Output = Result<u64>> + Send {
        async { Ok(self.execute_raw(query.statement(self.get_database_backend())).await?.rows_affected()) }
    }

    fn rows(&self, query: Query) -> impl Future<Output = Result<Vec<QueryResult>>> + Send {
        async { Ok(self.query_all_raw(query.statement(self.get_database_backend())).await?) }
    }

    fn all<T: TryGetableMany>(&self, query: Query) -> impl Future<Output = Result<Vec<T>>> + Send {
        async { self.rows(query).await?.iter().map(decode).collect() }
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
