//! Tells a file's format from its first bytes, whatever its name.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek},
};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use hopline_domain::Problem;
use serde::de::IgnoredAny;

use super::export;
use crate::tables::{MAX_ROW_BYTES, decode, invalid, too_large, unreadable};

/// Dumps shrink about tenfold. A file that unpacks to more than this is made to keep a reader busy.
const MAX_UNPACKED_GIGABYTES: u64 = 20;
const GZIP_MARK: &[u8] = b"\x1f\x8b";

#[derive(Clone, Copy)]
pub(super) enum Format {
    Rows(Shape),
    Dump,
    Export { is_converted: bool },
}

#[derive(Clone, Copy)]
pub(super) enum Shape {
    Table,
    Json,
    JsonLines,
}

impl Format {
    pub fn of(file: &File) -> Result<Self, Problem> {
        let mut head = Vec::new();
        unpacked(file)?.take(MAX_ROW_BYTES as u64).read_to_end(&mut head).map_err(broken)?;
        let head = String::from_utf8_lossy(&head);
        let lines = Vec::from_iter(head.lines().map(str::trim).filter(|line| !line.is_empty()).take(200));
        let mut signs = head.chars().filter(|sign| !sign.is_whitespace());
        if is_sql(&lines) {
            Ok(Self::Dump)
        } else if first_bytes(file)?.starts_with(GZIP_MARK) {
            Err(invalid("Only an SQL dump can be read while packed. Unpack this file first."))
        } else if !matches!((signs.next(), signs.next()), (Some('{'), Some('"')) | (Some('['), Some('{' | ']' | '"'))) {
            Ok(Self::Rows(Shape::Table))
        } else if export::is_header(lines.first().unwrap_or(&""))? {
            Ok(Self::Export { is_converted: export::is_converted(lines[0]) })
        } else {
            Ok(Self::Rows(if is_json_lines(&lines) { Shape::JsonLines } else { Shape::Json }))
        }
    }
}

/// A title such as "Use these links" starts like a statement, so a telling one has to be there as well.
fn is_sql(lines: &[&str]) -> bool {
    const TELLING: [&str; 6] = ["/*!", "create table", "drop table", "insert into", "insert ignore", "replace into"];
    const OPENING: [&str; 9] = ["--", "/*", "#", "set ", "use ", "create ", "lock ", "start ", "mysqldump:"];
    let starts = |line: &str, words: &[&str]| {
        words.iter().any(|word| line.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word)))
    };
    lines.first().is_some_and(|first| starts(first, &OPENING) || starts(first, &TELLING))
        && lines.iter().any(|line| starts(line, &TELLING))
}

/// The first line may be the broken one.
fn is_json_lines(lines: &[&str]) -> bool {
    let is_object = |line: &str| line.starts_with('{') && serde_json::from_str::<IgnoredAny>(line).is_ok();
    matches!(lines, [first, _, ..] if is_object(first))
        || matches!(lines, [_, second, third, ..] if is_object(second) && is_object(third))
}

/// Another handle, at the start. Handles share their position, so only the latest may be read.
pub(super) fn rewound(file: &File) -> Result<File, Problem> {
    file.try_clone().and_then(|mut file| file.rewind().map(|()| file)).map_err(unreadable)
}

fn first_bytes(file: &File) -> Result<Vec<u8>, Problem> {
    let mut start = Vec::new();
    rewound(file)?.take(3).read_to_end(&mut start).map_err(unreadable)?;
    Ok(start)
}

/// Text of any encoding, as UTF-8.
pub(super) fn decoded(file: &File) -> Result<impl BufRead + use<>, Problem> {
    let has_mark = Encoding::for_bom(&first_bytes(file)?).is_some();
    decode::utf8(rewound(file)?, has_mark).map(BufReader::new).map_err(unreadable)
}

/// Decoded only by its byte order mark: the binary columns of a dump would mislead a guess.
pub(super) fn unpacked(file: &File) -> Result<impl BufRead + use<>, Problem> {
    let (is_packed, file) = (first_bytes(file)?.starts_with(GZIP_MARK), rewound(file)?);
    let bytes: Box<dyn Read> = if is_packed {
        Box::new(Capped(MultiGzDecoder::new(file).take(MAX_UNPACKED_GIGABYTES << 30)))
    } else {
        Box::new(file)
    };
    Ok(BufReader::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)))
}

/// Explains an error from [`unpacked`].
pub(super) fn broken(error: io::Error) -> Problem {
    match error.kind() {
        io::ErrorKind::FileTooLarge => {
            too_large(format!("The file unpacks to more than {MAX_UNPACKED_GIGABYTES} GB. Dump only YOURLS's tables."))
        }
        io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof => {
            invalid("The file is damaged or cut short. Save it again.")
        }
        _ => unreadable(error),
    }
}

/// Fails at its limit, where `Take` alone would seem to end.
struct Capped<R>(io::Take<R>);

impl<R: Read> Read for Capped<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.limit() == 0 { Err(io::ErrorKind::FileTooLarge.into()) } else { self.0.read(buffer) }
    }
}
