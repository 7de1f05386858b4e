//! Writes rows that a spreadsheet opens safely.

use std::io::{self, Write};

use rust_xlsxwriter::Workbook;

use super::formula;

pub struct CsvWriter<W: Write>(csv::Writer<W>);

impl<W: Write> CsvWriter<W> {
    /// Starts with a byte order mark. Without it, Excel reads UTF-8 as its local code page.
    pub fn new(mut output: W) -> io::Result<Self> {
        output.write_all("\u{feff}".as_bytes())?;
        Ok(Self::continuing(output))
    }

    /// For a later piece of a file that has its mark.
    pub fn continuing(output: W) -> Self {
        // Always quoted, so that a spreadsheet which splits on semicolons cannot find a formula inside a cell.
        Self(csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).flexible(true).from_writer(output))
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<()> {
        for cell in cells {
            self.0.write_field(formula::neutralise(cell.as_ref()))?;
        }
        Ok(self.0.write_record(None::<&[u8]>)?)
    }

    pub fn finish(self) -> io::Result<W> {
        self.0.into_inner().map_err(csv::IntoInnerError::into_error)
    }
}

/// Rows wait in the system's temporary folder until `finish`. Cells are strings, which never run as formulas.
pub struct XlsxWriter<W> {
    output: W,
    workbook: Workbook,
    rows: u32,
}

impl<W: Write + Send> XlsxWriter<W> {
    pub fn new(output: W) -> io::Result<Self> {
        let mut workbook = Workbook::new();
        workbook.add_worksheet_with_constant_memory().map_err(io::Error::other)?;
        Ok(Self { output, workbook, rows: 0 })
    }

    /// Fails past Excel's limits: 1,048,576 rows, and 32,767 characters in a cell.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<()> {
        let sheet = self.workbook.worksheet_from_index(0).map_err(io::Error::other)?;
        for (column, cell) in (0..=u16::MAX).zip(cells) {
            sheet.write_string(self.rows, column, cell.as_ref()).map_err(io::Error::other)?;
        }
        self.rows += 1;
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.workbook.save_to_writer(&mut self.output).map_err(io::Error::other)?;
        self.output.flush()?;
        Ok(self.output)
    }
}
