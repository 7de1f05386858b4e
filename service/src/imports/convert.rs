//! Turning a live server or a dump into a file like Hopline's own export, which holds no key and no visitor's address.

use std::{
    collections::VecDeque,
    fs::File,
    io::{BufWriter, Write},
};

use foldhash::HashSet;
use hopline_domain::{Problem, ProblemCode};

use super::sources::{ExportLine, Item, SourceClick, converted_header};
use crate::{Error, Result, clock::utc_day};

/// Logs are in the order of time, near enough.
const REMEMBERED_DAYS: usize = 3;

pub(super) struct Converter {
    output: BufWriter<File>,
    max_bytes: u64,
    bytes: u64,
    line: Vec<u8>,
    /// Who was seen on which link, on each of the last days.
    seen: VecDeque<(i64, HashSet<(String, u64)>)>,
}

impl Converter {
    pub fn new(file: File, max_bytes: u64) -> Result<Self> {
        let mut output = BufWriter::with_capacity(1 << 16, file);
        output.write_all(converted_header().as_bytes())?;
        Ok(Self { output, max_bytes, bytes: 0, line: Vec::new(), seen: VecDeque::new() })
    }

    pub fn write(&mut self, item: Item) -> Result<(), Problem> {
        let line = match item {
            Item::Link(link) => ExportLine::Link(link),
            Item::Click(click) => ExportLine::Click(SourceClick { is_unique: self.is_unique(&click), ..click }),
            Item::Rejected { row, reason } => ExportLine::Rejected { row, reason },
        };
        self.line.clear();
        serde_json::to_writer(&mut self.line, &line).map_err(Error::internal)?;
        self.line.push(b'\n');
        self.bytes += self.line.len() as u64;
        if self.bytes > self.max_bytes {
            return Err(ProblemCode::TooLarge.because(format!(
                "This source holds more than {} MB. Import it on the command line.",
                self.max_bytes >> 20
            )));
        }
        Ok(self.output.write_all(&self.line).map_err(Error::from)?)
    }

    pub fn finish(self) -> Result<File> {
        Ok(self.output.into_inner().map_err(std::io::IntoInnerError::into_error)?)
    }

    fn is_unique(&mut self, click: &SourceClick) -> Option<bool> {
        let (visitor, day) = (click.visitor?, utc_day(click.at));
        if self.seen.iter().all(|(known, _)| *known != day) {
            self.seen.truncate(REMEMBERED_DAYS - 1);
            self.seen.push_front((day, HashSet::default()));
        }
        Some(self.seen.iter_mut().find(|(known, _)| *known == day)?.1.insert((click.code.clone(), visitor)))
    }
}
