//! Opens a text file, and finds what separates its cells.

use std::{
    cmp::Reverse,
    fs::File,
    io::{BufReader, Cursor, Read},
    iter,
};

use encoding_rs::Encoding;
use hopline_domain::Problem;

use super::{MAX_ROW_BYTES, Rows, decode, header, invalid, not_a_table, records::Records, unreadable};

/// Never occurs in UTF-8, so a single column keeps its commas.
const NO_SEPARATOR: u8 = 0xff;
const SEPARATORS: [(u8, &str); 4] = [(b',', "commas"), (b';', "semicolons"), (b'\t', "tabs"), (b'|', "pipes")];
/// Formats that would pass for text. Some programs name their HTML or XML `.xls`.
const OTHER_FORMATS: [&str; 8] = ["%pdf", "{\\rtf", "<?xml", "<!doctype", "<html", "<table", "{\"", "[{"];

pub(super) fn rows(file: File, start: &[u8], expected: &[String]) -> Result<Rows, Problem> {
    let has_mark = Encoding::for_bom(start).is_some();
    let bare = start.iter().filter(|byte| byte.is_ascii_graphic()).map(u8::to_ascii_lowercase).collect::<Vec<_>>();
    let is_utf32 = start.starts_with(b"\xff\xfe\0\0");
    // A stray control character does not make a file binary.
    let is_binary = !has_mark && start.iter().filter(|&&byte| byte < b'\t').count() > 3;
    if is_utf32 || is_binary || OTHER_FORMATS.iter().any(|it| bare.starts_with(it.as_bytes())) {
        return Err(not_a_table());
    }
    let mut rest = decode::utf8(file, has_mark).map_err(unreadable)?;
    let mut head = Vec::new();
    rest.by_ref().take(MAX_ROW_BYTES as u64).read_to_end(&mut head).map_err(unreadable)?;
    let separator = take_declared_separator(&mut head).map_or_else(|| likeliest_separator(&head, expected), Ok)?;
    let is_spaced = fit(&head, separator, expected).is_some_and(|fit| !fit.is_tight);
    Ok(Box::new(Records::new(BufReader::new(Cursor::new(head).chain(rest)), separator, is_spaced)))
}

/// Excel hides a first line of `sep=;`, so it does not count as a row.
fn take_declared_separator(head: &mut Vec<u8>) -> Option<u8> {
    let end = head.iter().position(|byte| b"\r\n".contains(byte))?;
    let line = str::from_utf8(&head[..end]).ok()?.replace('"', "").to_ascii_lowercase();
    let (&separator, padding) = line.strip_prefix("sep=")?.as_bytes().split_first()?;
    padding.iter().all(|&byte| byte == separator || byte == b' ').then(|| {
        head.drain(..=end + usize::from(head[end..].starts_with(b"\r\n")));
        separator
    })
}

fn likeliest_separator(head: &[u8], expected: &[String]) -> Result<u8, Problem> {
    let mut ranked = SEPARATORS.map(|(separator, name)| (fit(head, separator, expected), separator, name));
    ranked.sort_by_key(|&(fit, ..)| Reverse(fit));
    let [(best, separator, name), (second, _, other), ..] = ranked;
    if best.is_none() || best < fit(head, NO_SEPARATOR, expected) {
        // A quote left open in the header hides its separators. Reading with them reports it.
        let breaks =
            |&separator: &u8| Records::new(head, separator, false).take(header::SAMPLE_ROWS).any(|row| row.is_err());
        return Ok(SEPARATORS.iter().map(|&(separator, _)| separator).find(breaks).unwrap_or(NO_SEPARATOR));
    }
    if best == second {
        return Err(invalid(format!(
            "The columns could be separated by {name} or by {other}. Save the file as xlsx, or add a first line \
             that says which, such as sep=;"
        )));
    }
    Ok(separator)
}

/// How well a separator explains the first rows, weightiest evidence first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    expected_names: usize,
    is_split: bool,
    /// The wrong separator leaves quotes inside cells.
    quotes_in_header: Reverse<usize>,
    rows_as_wide_as_header: usize,
    columns: usize,
    /// False if a space follows each separator in the header, as it does in prose.
    is_tight: bool,
}

/// Nothing if the separator is not in the header.
fn fit(head: &[u8], separator: u8, expected: &[String]) -> Option<Fit> {
    let mut records = Records::new(head, separator, false);
    let sample: Vec<_> = iter::from_fn(|| records.split().ok()?).take(header::SAMPLE_ROWS).collect();
    let found = header::find(&sample, expected)?;
    let names = &sample[found.at].cells;
    (names.len() > 1 || separator == NO_SEPARATOR).then(|| Fit {
        expected_names: found.expected_names,
        is_split: names.len() > 1,
        quotes_in_header: Reverse(names.iter().filter(|name| name.contains('"')).count()),
        rows_as_wide_as_header: sample[found.at..].iter().filter(|row| row.cells.len() == names.len()).count(),
        columns: names.len(),
        is_tight: !names[1..].iter().all(|name| name.starts_with(' ')),
    })
}
