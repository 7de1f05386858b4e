//! Reads a file that has a link in each row or object.

use std::{collections::BTreeMap, fs::File};

use hopline_domain::Problem;

use super::{
    CSV_HEADER, Field, Item, Options, Sink,
    dates::{Dates, Evidence},
    fields::{Cells, Mapping},
    format::{self, Shape},
    json,
    link::{Fault, Row},
    objects::Objects,
};
use crate::tables::{Table, invalid};

/// How many objects of a JSON file are looked at to list its columns.
const SAMPLE_OBJECTS: usize = 200;

/// Why a pass over a file ends early.
pub(super) enum Halt {
    Enough,
    Failed(Problem),
}

impl From<Problem> for Halt {
    fn from(problem: Problem) -> Self {
        Self::Failed(problem)
    }
}

/// Whether a pass reached the end.
fn is_whole(pass: Result<(), Halt>) -> Result<bool, Problem> {
    match pass {
        Err(Halt::Failed(problem)) => Err(problem),
        pass => Ok(pass.is_ok()),
    }
}

pub(super) struct Rows<'a> {
    file: File,
    shape: Shape,
    chosen: &'a BTreeMap<Field, String>,
    columns: Vec<String>,
    mapping: Mapping,
    /// The table that gave the columns, until the first pass takes it.
    table: Option<Table>,
}

impl<'a> Rows<'a> {
    pub fn open(file: File, shape: Shape, options: &'a Options) -> Result<Self, Problem> {
        let chosen = &options.columns;
        let table = matches!(shape, Shape::Table).then(|| open_table(&file, chosen)).transpose()?;
        let columns =
            table.as_ref().map_or_else(|| sampled_columns(&file, shape), |table| Ok(table.columns.clone()))?;
        Ok(Self { mapping: Mapping::new(&columns, chosen)?, file, shape, chosen, columns, table })
    }

    pub fn into_columns(self) -> (Vec<String>, BTreeMap<Field, String>) {
        let mapping = self.mapping.named(&self.columns);
        (self.columns, mapping)
    }

    /// Only a date such as 4/5/2024 costs more than one pass: one to learn the order, and one to go on.
    pub fn read(mut self, mut dates: Dates, sink: Sink) -> Result<(), Problem> {
        if !self.mapping.has(Field::LongUrl) {
            let columns = self.columns.join(", ");
            return Err(Problem::invalid(
                "columns",
                format!("Choose the column that holds the destinations: {columns}."),
            ));
        }
        let mut done = 0;
        if !self.send(&dates, &mut done, sink)? {
            let mut evidence = Evidence::default();
            is_whole(self.each(|_, cells| {
                cells.into_iter().for_each(|cells| evidence.note(cells));
                Ok(())
            }))?;
            dates.settle(&evidence)?;
            if !self.send(&dates, &mut done, sink)? {
                return Err(invalid("The file changed while it was read. Import it again."));
            }
        }
        Ok(())
    }

    /// Sends the rows after the first `done`, up to the end or an ambiguous date.
    fn send(&mut self, dates: &Dates, done: &mut u64, sink: Sink) -> Result<bool, Problem> {
        let is_own = CSV_HEADER.iter().all(|name| self.columns.iter().any(|column| column == name));
        let mut seen = 0;
        is_whole(self.each(|row, cells| {
            seen += 1;
            if seen > *done {
                match cells.map_err(Fault::Rejected).and_then(|cells| Row { cells, dates, is_own }.link()) {
                    Err(Fault::DateOrder) => return Err(Halt::Enough),
                    link => sink(Item::of(row, link.map_err(Fault::reason)))?,
                }
                *done = seen;
            }
            Ok(())
        }))
    }

    fn each(&mut self, mut visit: impl FnMut(u32, Result<&Cells, String>) -> Result<(), Halt>) -> Result<(), Halt> {
        if !matches!(self.shape, Shape::Table) {
            let mut objects = Objects::new(&self.columns, self.chosen.clone());
            return json::each_object(&self.file, self.shape, &mut |row, object| match object {
                Ok(object) => visit(row, Ok(&objects.cells(object)?)),
                Err(reason) => visit(row, Err(reason)),
            });
        }
        for row in self.table.take().map_or_else(|| open_table(&self.file, self.chosen), Ok)? {
            let row = row?;
            // A separator inside a value has moved the cells after it into the wrong columns.
            if row.cells.len() > self.columns.len() {
                let reason = "It has more cells than the header. Put quotes around a value that holds a separator.";
                visit(row.number, Err(reason.into()))?;
            // Exports that were joined into one file have a header each.
            } else if row.cells != self.columns {
                visit(row.number, Ok(&self.mapping.cells(&row.cells)))?;
            }
        }
        Ok(())
    }
}

fn open_table(file: &File, chosen: &BTreeMap<Field, String>) -> Result<Table, Problem> {
    let mut expected = Vec::from_iter(chosen.values().map(String::as_str).filter(|name| !name.is_empty()));
    for field in [Field::LongUrl, Field::Code, Field::ShortUrl] {
        expected.extend(field.names().map(|name| -> &str { name }));
    }
    Table::open(format::rewound(file)?, &expected)
}

fn sampled_columns(file: &File, shape: Shape) -> Result<Vec<String>, Problem> {
    let (mut objects, mut seen) = (Objects::default(), 0);
    is_whole(json::each_object(file, shape, &mut |_, object| {
        if let Ok(object) = object {
            objects.cells(object)?;
            seen += 1;
        }
        if seen < SAMPLE_OBJECTS { Ok(()) } else { Err(Halt::Enough) }
    }))?;
    if objects.columns.is_empty() {
        return Err(invalid("The file holds no links. JSON needs a list with an object for each link."));
    }
    Ok(objects.columns)
}
