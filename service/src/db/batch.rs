//! Many rows as the input of one statement.

use sea_orm::{ConnectionTrait, DbBackend, QueryResult, Statement, TryGetableMany, Value, sea_query::ArrayType};

use super::statement::decode;
use crate::Result;

const SQLITE_ROWS: usize = 512;
const POSTGRES_ROWS: usize = 16_384;

/// Rows that a statement reads as the table `batch`: arrays on PostgreSQL, a `VALUES` list on SQLite.
///
/// A large batch runs as several statements, so use one inside a transaction when it writes.
pub(crate) struct Batch<I> {
    columns: &'static str,
    rows: I,
}

impl<I: Iterator<Item = [Value; N]> + Send, const N: usize> Batch<I> {
    pub fn new(columns: &'static str, rows: impl IntoIterator<IntoIter = I>) -> Self {
        Self { columns, rows: rows.into_iter() }
    }

    pub async fn insert_into(self, db: &impl ConnectionTrait, table: &str) -> Result<u64> {
        let columns = self.columns;
        // Rolling everything back on a conflict spares SQLite an undo log for each statement.
        let verb = if db.get_database_backend() == DbBackend::Sqlite { "INSERT OR ROLLBACK" } else { "INSERT" };
        self.execute(db, |rows| format!("{verb} INTO {table} ({columns}) {rows}")).await
    }

    pub async fn run(self, db: &impl ConnectionTrait, sql: &str) -> Result<u64> {
        let columns = self.columns;
        self.execute(db, |rows| format!("WITH batch ({columns}) AS ({rows}) {sql}")).await
    }

    /// Write joins as `batch CROSS JOIN table WHERE …`, which makes SQLite start from the batch.
    pub async fn rows(mut self, db: &impl ConnectionTrait, sql: &str) -> Result<Vec<QueryResult>> {
        let columns = self.columns;
        let mut found = Vec::new();
        let wrap = |rows: &str| format!("WITH batch ({columns}) AS ({rows}) {sql}");
        while let Some(statements) = self.next_statements(db.get_database_backend(), &wrap) {
            for statement in statements {
                found.extend(db.query_all_raw(statement).await?);
            }
        }
        Ok(found)
    }

    pub async fn all<T: TryGetableMany>(self, db: &impl ConnectionTrait, sql: &str) -> Result<Vec<T>> {
        self.rows(db, sql).await?.iter().map(decode).collect()
    }

    async fn execute(mut self, db: &impl ConnectionTrait, wrap: impl Fn(&str) -> String) -> Result<u64> {
        let mut changed = 0;
        while let Some(statements) = self.next_statements(db.get_database_backend(), &wrap) {
            for statement in statements {
                changed += db.execute_raw(statement).await?.rows_affected();
            }
        }
        Ok(changed)
    }

    fn next_statements(&mut self, backend: DbBackend, wrap: &impl Fn(&str) -> String) -> Option<Vec<Statement>> {
        let is_sqlite = backend == DbBackend::Sqlite;
        let rows: Vec<_> = self.rows.by_ref().take(if is_sqlite { SQLITE_ROWS } else { POSTGRES_ROWS }).collect();
        if rows.is_empty() {
            return None;
        }
        let parts = if is_sqlite { value_lists(rows) } else { vec![unnested_arrays(rows)] };
        Some(
            parts
                .into_iter()
                .map(|(sql, values)| Statement::from_sql_and_values(backend, wrap(&sql), values))
                .collect(),
        )
    }
}

/// Past a few rows, lengths are powers of two, so that their prepared statements stay cached.
fn value_lists<const N: usize>(rows: Vec<[Value; N]>) -> Vec<(String, Vec<Value>)> {
    let row = format!("(?{})", ",?".repeat(N - 1));
    let mut values = rows.into_flattened();
    let mut lists = Vec::new();
    while !values.is_empty() {
        let left = values.len() / N;
        let length = if left <= 16 { left } else { 1 << left.ilog2() };
        let rest = values.split_off(length * N);
        lists.push((format!("VALUES {row}{}", format!(",{row}").repeat(length - 1)), values));
        values = rest;
    }
    lists
}

fn unnested_arrays<const N: usize>(rows: Vec<[Value; N]>) -> (String, Vec<Value>) {
    let mut columns: [Vec<Value>; N] = std::array::from_fn(|_| Vec::with_capacity(rows.len()));
    for row in rows {
        columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
    }
    let (parameters, arrays): (Vec<_>, _) = columns.into_iter().zip(1..).map(array_parameter).unzip();
    (format!("SELECT * FROM unnest({})", parameters.join(", ")), arrays)
}

/// sea-orm cannot bind an array that holds a NULL, so such a column goes as an array literal.
fn array_parameter((column, number): (Vec<Value>, usize)) -> (String, Value) {
    let kind = column[0].array_type();
    if column.iter().all(Value::is_some) {
        return (format!("${number}"), Value::Array(kind, Some(Box::new(column))));
    }
    let element = |value: &Value| match value {
        Value::String(Some(text)) => format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")),
        Value::BigInt(Some(number)) => number.to_string(),
        null => {
            assert!(!null.is_some(), "only text and bigint columns of a batch may hold NULL");
            "NULL".to_owned()
        }
    };
    let literal = format!("{{{}}}", column.iter().map(element).collect::<Vec<_>>().join(","));
    let kind = if kind == ArrayType::String { "text" } else { "bigint" };
    (format!("${number}::text::{kind}[]"), literal.into())
}

impl Batch<()> {
    /// A batch with the single column `id`.
    pub fn of_ids(ids: &[i64]) -> Batch<std::vec::IntoIter<[Value; 1]>> {
        Batch::new("id", ids.iter().map(|id| [Value::from(*id)]).collect::<Vec<_>>())
    }
}
