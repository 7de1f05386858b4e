//! Many rows as the input of one statement.

use sea_orm::{ConnectionTrait, DbBackend, Statement, TryGetableMany, Value, sea_query::ArrayType};

use super::statement::{decode, packing, unpack};
use crate::Result;

/// Few enough that their values stay in the processor's cache.
const SQLITE_ROWS: usize = 512;
const POSTGRES_ROWS: usize = 16_384;

/// Rows that a statement reads as the table `batch`: arrays on PostgreSQL, a `VALUES` list on SQLite.
///
/// A large batch runs as several statements, so use one inside a transaction when it writes.
pub(crate) struct Batch<'a, I> {
    columns: &'a str,
    rows: I,
}

/// As many rows as one statement takes, one after another.
struct Chunk {
    values: Vec<Value>,
    width: usize,
    backend: DbBackend,
}

impl<'a, I: Iterator<Item: IntoIterator<Item = Value>> + Send> Batch<'a, I> {
    pub fn new(columns: &'a str, rows: impl IntoIterator<IntoIter = I>) -> Self {
        Self { columns, rows: rows.into_iter() }
    }

    pub async fn insert_into(mut self, db: &impl ConnectionTrait, table: &str) -> Result<u64> {
        let mut changed = 0;
        while let Some(chunk) = self.next_chunk(db) {
            for statement in chunk.inserts(table, self.columns) {
                changed += db.execute_raw(statement).await?.rows_affected();
            }
        }
        Ok(changed)
    }

    pub async fn run(mut self, db: &impl ConnectionTrait, sql: &str) -> Result<u64> {
        let mut changed = 0;
        while let Some(chunk) = self.next_chunk(db) {
            for statement in chunk.reads(self.columns, sql) {
                changed += db.execute_raw(statement).await?.rows_affected();
            }
        }
        Ok(changed)
    }

    /// Write joins as `batch CROSS JOIN table WHERE …`, which makes SQLite start from the batch.
    pub async fn all<T: TryGetableMany + Send>(mut self, db: &impl ConnectionTrait, sql: &str) -> Result<Vec<T>> {
        let mut found = Vec::new();
        while let Some(chunk) = self.next_chunk(db) {
            for statement in chunk.reads(self.columns, sql) {
                // A driver's row is many times the size of its values, so none is kept.
                for row in db.query_all_raw(statement).await? {
                    found.push(decode(&row)?);
                }
            }
        }
        Ok(found)
    }

    /// The same for many or wide rows, in no order. See [`packing`].
    pub async fn packed<T: serde::de::DeserializeOwned>(
        self,
        db: &impl ConnectionTrait,
        columns: &str,
        rest: &str,
    ) -> Result<Vec<T>> {
        unpack(self.all(db, &packing(db.get_database_backend(), columns, rest)).await?)
    }

    fn next_chunk(&mut self, db: &impl ConnectionTrait) -> Option<Chunk> {
        let (backend, width) = (db.get_database_backend(), self.columns.split(',').count());
        let rows = self.rows.by_ref().take(if backend == DbBackend::Sqlite { SQLITE_ROWS } else { POSTGRES_ROWS });
        let mut values = Vec::with_capacity(rows.size_hint().0 * width);
        rows.for_each(|row| values.extend(row));
        (!values.is_empty()).then_some(Chunk { values, width, backend })
    }
}

impl Batch<'_, ()> {
    /// A batch with the single column `id`.
    pub fn of_ids(ids: &[i64]) -> Batch<'static, std::vec::IntoIter<[Value; 1]>> {
        Batch::new("id", ids.iter().map(|id| [Value::from(*id)]).collect::<Vec<_>>())
    }
}

impl Chunk {
    fn reads(self, columns: &str, sql: &str) -> Vec<Statement> {
        self.statements(Vec::new(), |rows| format!("WITH batch ({columns}) AS ({rows}) {sql}"))
    }

    /// Binding costs more than inserting, so a column that is alike in many rows is bound once.
    fn inserts(mut self, table: &str, columns: &str) -> Vec<Statement> {
        let (is_sqlite, width) = (self.backend == DbBackend::Sqlite, self.width);
        let is_large = self.values.len() >= SQLITE_ROWS * width;
        let is_alike = |column: usize| self.values[column..].iter().step_by(width).all(|v| *v == self.values[column]);
        let mut alike: Vec<_> = (0..width).map(|column| is_large && is_alike(column)).collect();
        alike[0] &= alike.contains(&false);
        let (shared, own): (Vec<_>, Vec<_>) = columns.split(',').enumerate().partition(|(at, _)| alike[*at]);
        let constants: Vec<_> = shared.iter().map(|(at, _)| self.values[*at].clone()).collect();
        let mut is_shared = alike.iter().cycle();
        self.values.retain(|_| is_shared.next() == Some(&false));
        self.width = own.len();

        // Rolling everything back on a conflict spares SQLite an undo log for each statement.
        let verb = if is_sqlite { "INSERT OR ROLLBACK" } else { "INSERT" };
        let columns = Vec::from_iter(shared.iter().chain(&own).map(|(_, name)| *name)).join(",");
        let parameter = |number| if is_sqlite { "?, ".to_owned() } else { format!("${number}, ") };
        let parameters: String = (1..=constants.len()).map(parameter).collect();
        self.statements(constants, |rows| match parameters.is_empty() {
            true => format!("{verb} INTO {table} ({columns}) {rows}"),
            false => format!("{verb} INTO {table} ({columns}) SELECT {parameters}* FROM ({rows}) AS batch"),
        })
    }

    /// `first` are the values of parameters that `wrap` puts before the rows.
    fn statements(self, first: Vec<Value>, wrap: impl Fn(&str) -> String) -> Vec<Statement> {
        let backend = self.backend;
        let parts = if backend == DbBackend::Sqlite { self.value_lists() } else { vec![self.arrays(first.len() + 1)] };
        let statement = |(rows, mut values): (String, Vec<Value>)| {
            values.splice(0..0, first.iter().cloned());
            Statement::from_sql_and_values(backend, wrap(&rows), values)
        };
        parts.into_iter().map(statement).collect()
    }

    /// Past a few rows, lengths are powers of two, so that their prepared statements stay cached.
    fn value_lists(self) -> Vec<(String, Vec<Value>)> {
        let Self { mut values, width, .. } = self;
        let row = format!("(?{})", ",?".repeat(width - 1));
        let mut lists = Vec::new();
        while !values.is_empty() {
            let left = values.len() / width;
            let length = if left <= 16 { left } else { 1 << left.ilog2() };
            let rest = values.split_off(length * width);
            lists.push((format!("VALUES {row}{}", format!(",{row}").repeat(length - 1)), values));
            values = rest;
        }
        lists
    }

    fn arrays(self, first_parameter: usize) -> (String, Vec<Value>) {
        let Self { values, width, .. } = self;
        let mut columns: Vec<_> = (0..width).map(|_| Vec::with_capacity(values.len() / width)).collect();
        values.into_iter().zip((0..width).cycle()).for_each(|(value, column)| columns[column].push(value));
        let (parameters, arrays): (Vec<_>, _) = columns.into_iter().zip(first_parameter..).map(array_parameter).unzip();
        (format!("SELECT * FROM unnest({})", parameters.join(", ")), arrays)
    }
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
        Value::Bytes(Some(bytes)) => format!("\"\\\\x{}\"", hex::encode(bytes)),
        null => {
            assert!(!null.is_some(), "only text, bigint and byte columns of a batch may hold NULL");
            "NULL".to_owned()
        }
    };
    let literal = format!("{{{}}}", column.iter().map(element).collect::<Vec<_>>().join(","));
    let kind = match kind {
        ArrayType::String => "text",
        ArrayType::Bytes => "bytea",
        _ => "bigint",
    };
    (format!("${number}::text::{kind}[]"), literal.into())
}
