//! Reads and writes tables: CSV in its many dialects, and xlsx.

mod cell;
pub(crate) mod decode;
mod formula;
mod header;
mod package;
mod records;
#[cfg(test)]
mod tests;
mod text;
mod workbook;
mod write;

use std::{
    fs::File,
    io::{self, Read, Seek},
};

use hopline_domain::{Problem, ProblemCode, campaigns::field_key, format::grouped};

pub use self::write::{CsvWriter, XlsxWriter};

pub const MAX_COLUMNS: usize = 500;
pub const MAX_ROW_BYTES: usize = 1_000_000;
/// A whole xlsx file once unpacked. A million rows of twenty columns fit.
pub const MAX_UNPACKED_BYTES: u64 = 1_000_000_000;
/// The unpacked shared strings of an xlsx file, which are held in memory.
pub const MAX_SHARED_STRINGS_BYTES: u64 = 250_000_000;

type Rows = Box<dyn Iterator<Item = Result<Row, Problem>> + Send>;

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Row {
    /// As a spreadsheet shows it: titles and empty rows count, line breaks inside a cell do not.
    pub number: u32,
    /// One for each column, as typed. There are more only if the row has values outside the header.
    pub cells: Vec<String>,
}

/// The rows below the header that are not empty. A problem is the last item.
pub struct Table {
    /// Trimmed. A blank name becomes `Column 3`, and a repeated one `Name (2)`.
    pub columns: Vec<String>,
    /// Empty columns to the left of the table.
    margin: usize,
    rows: Rows,
}

impl Table {
    /// `expected` are column names that help to find the header and the separator. None has to be present.
    pub fn open(mut file: File, expected: &[&str]) -> Result<Self, Problem> {
        let start = first_bytes(&mut file).map_err(unreadable)?;
        let expected: Vec<_> = expected.iter().map(|name| field_key(name)).collect();
        let mut rows =
            if start.starts_with(b"PK\x03\x04") { workbook::rows(file)? } else { text::rows(file, &start, &expected)? };
        let mut sample = rows.by_ref().take(header::SAMPLE_ROWS).collect::<Result<Vec<_>, _>>()?;
        let found = header::find(&sample, &expected).ok_or_else(|| invalid("The file is empty."))?;
        sample.drain(..found.at);
        let margin = sample.iter().filter_map(|row| row.cells.iter().position(|cell| is_filled(cell))).min();
        let (header, margin) = (sample.remove(0), margin.unwrap_or(0));
        if found.is_data {
            let number = grouped(header.number.into());
            return Err(invalid(format!("Row {number} holds data, not column names. Add a row of names above it.")));
        }
        let columns = header::names(&header.cells[margin..extent(&header.cells)]);
        Ok(Self { columns, margin, rows: Box::new(sample.into_iter().map(Ok).chain(rows)) })
    }

    fn fit(&self, Row { number, mut cells }: Row) -> Row {
        // A note in the margin moves past the last column, so that it is neither lost nor shifts the others.
        let notes: Vec<_> = cells.drain(..self.margin.min(cells.len())).filter(|cell| is_filled(cell)).collect();
        cells.resize(extent(&cells).max(self.columns.len()), String::new());
        cells.extend(notes);
        Row { number, cells }
    }
}

impl Iterator for Table {
    type Item = Result<Row, Problem>;

    fn next(&mut self) -> Option<Self::Item> {
        let row = self.rows.next()?;
        if row.is_err() {
            self.rows = Box::new(std::iter::empty());
        }
        Some(row.map(|row| self.fit(row)))
    }
}

fn first_bytes(file: &mut File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(1024).read_to_end(&mut bytes)?;
    file.rewind()?;
    Ok(bytes)
}

fn is_filled(cell: &str) -> bool {
    !cell.trim_start().is_empty()
}

/// The number of cells up to the last one with a value.
fn extent(cells: &[String]) -> usize {
    cells.iter().rposition(|cell| is_filled(cell)).map_or(0, |last| last + 1)
}

pub(crate) fn invalid(detail: impl Into<String>) -> Problem {
    Problem::invalid("file", detail)
}

pub(crate) fn too_large(detail: impl Into<String>) -> Problem {
    ProblemCode::TooLarge.because(detail).on("file")
}

fn not_a_table() -> Problem {
    invalid("This kind of file cannot be read. Save it as CSV (UTF-8) or xlsx, without a password.")
}

pub(crate) fn unreadable(error: io::Error) -> Problem {
    ProblemCode::Internal.because(format!("The file could not be read ({}). Try again.", error.kind())).on("file")
}

fn too_wide(row: u32) -> Problem {
    too_large(format!("Row {} has more than {MAX_COLUMNS} columns. Remove some.", grouped(row.into())))
}

fn too_long(row: u32) -> Problem {
    let (row, limit) = (grouped(row.into()), grouped(MAX_ROW_BYTES as i64));
    too_large(format!("Row {row} is longer than {limit} bytes. Shorten it, or close a quote (\") left open there."))
}
