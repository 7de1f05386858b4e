//! Splits UTF-8 into rows. The `csv` crate would hide empty lines and open quotes, and has no limit on a row.

use std::io::BufRead;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};
use hopline_domain::{Problem, format::grouped};

use super::{MAX_COLUMNS, MAX_ROW_BYTES, Row, extent, formula, invalid, too_long, too_wide, unreadable};

pub(super) struct Records<R> {
    input: R,
    parser: Reader,
    /// For files typed as `a, "b, c"`, whose quotes the parser would miss.
    skips_spaces: bool,
    number: u32,
    /// The last row as it stands in the file.
    raw: Vec<u8>,
    /// Its cells without their quotes, and where each ends.
    text: Vec<u8>,
    ends: Vec<usize>,
}

impl<R: BufRead> Records<R> {
    pub(super) fn new(input: R, separator: u8, skips_spaces: bool) -> Self {
        let parser = ReaderBuilder::new().delimiter(separator).build();
        let text = vec![0; MAX_ROW_BYTES + 1];
        Self { input, parser, skips_spaces, number: 0, raw: Vec::new(), text, ends: Vec::new() }
    }

    /// The next row that is not empty, however wide.
    pub(super) fn split(&mut self) -> Result<Option<Row>, Problem> {
        while self.read()? {
            let (mut cells, mut start) = (Vec::with_capacity(self.ends.len()), 0);
            for &end in &self.ends {
                cells.push(self.cell(&self.text[start..end])?);
                start = end;
            }
            if extent(&cells) > 0 && !self.is_filler() {
                return Ok(Some(Row { number: self.number, cells }));
            }
        }
        Ok(None)
    }

    /// Fills the buffers with one row, unless the file has ended.
    fn read(&mut self) -> Result<bool, Problem> {
        let mut previous = self.raw.last().copied();
        while let Some(&byte @ (b'\r' | b'\n')) = self.input.fill_buf().map_err(unreadable)?.first() {
            self.number = self.number.saturating_add((previous != Some(b'\r') || byte != b'\n').into());
            previous = Some(byte);
            self.input.consume(1);
        }
        self.number = self.number.saturating_add(1);
        self.raw.clear();
        self.ends.clear();
        let (mut bytes, mut is_cell_start) = (0, false);
        while self.raw.len() <= MAX_ROW_BYTES {
            let input = self.input.fill_buf().map_err(unreadable)?;
            if is_cell_start && self.skips_spaces && input.starts_with(b" ") {
                self.input.consume(1);
                continue;
            }
            let (result, read, written) = self.parser.read_field(input, &mut self.text[bytes..]);
            self.raw.extend_from_slice(&input[..read]);
            self.input.consume(read);
            (bytes, is_cell_start) = (bytes + written, result != ReadFieldResult::InputEmpty);
            match result {
                ReadFieldResult::InputEmpty => {}
                ReadFieldResult::OutputFull => break,
                ReadFieldResult::End => return Ok(false),
                ReadFieldResult::Field { record_end } => {
                    // Excel may pad a row far past the limit, so all the cells beyond it count as one.
                    self.ends.truncate(MAX_COLUMNS);
                    self.ends.push(bytes);
                    if record_end {
                        return Ok(true);
                    }
                }
            }
        }
        Err(too_long(self.number))
    }

    /// Nothing but separators, or the fence around a table copied from a chat.
    fn is_filler(&self) -> bool {
        self.raw.iter().all(|byte| b",;|\t \r\n".contains(byte)) || self.raw.starts_with(b"```")
    }

    fn cell(&self, bytes: &[u8]) -> Result<String, Problem> {
        let refuse = |fault| invalid(format!("Row {} {fault}", grouped(self.number.into())));
        let cell = str::from_utf8(bytes)
            .map_err(|_| refuse("is not UTF-8, unlike the rest. Retype its accents, or save the file as xlsx."))?;
        // The parser lets an open quote run to the next one, or to the end. Only a proper cell may span lines.
        if bytes.iter().any(|byte| matches!(byte, b'\r' | b'\n'))
            && !String::from_utf8_lossy(&self.raw).contains(&format!("\"{}\"", cell.replace('"', "\"\"")))
        {
            return Err(refuse("opens a quote (\") that is not closed. Close it or remove it."));
        }
        Ok(formula::restore(cell).to_owned())
    }
}

impl<R: BufRead> Iterator for Records<R> {
    type Item = Result<Row, Problem>;

    fn next(&mut self) -> Option<Self::Item> {
        let row = self.split().transpose()?;
        Some(row.and_then(|row| if extent(&row.cells) > MAX_COLUMNS { Err(too_wide(row.number)) } else { Ok(row) }))
    }
}
