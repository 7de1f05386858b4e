//! Measures an xlsx file before calamine, which has no limits of its own, loads any of it.

use std::{
    fs::File,
    io::{BufReader, Read},
};

use hopline_domain::Problem;
use quick_xml::events::Event;
use zip::ZipArchive;

use super::{MAX_ROW_BYTES, MAX_SHARED_STRINGS_BYTES, MAX_UNPACKED_BYTES, invalid, too_large};

/// The other parts that calamine holds in memory.
const LOADED_PARTS: [&str; 4] = ["styles.xml", "theme1.xml", "workbook.xml", ".rels"];
const MAX_LOADED_PART_BYTES: u64 = 20_000_000;
/// Roughly what calamine keeps for a style, without its strings.
const BYTES_A_STYLE: u64 = 500;

pub(super) fn check(file: &File) -> Result<(), Problem> {
    let mut archive = ZipArchive::new(BufReader::new(file)).map_err(damaged)?;
    let mut left = MAX_UNPACKED_BYTES;
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(damaged)?;
        let name = String::from_utf8_lossy(part.name_raw()).to_ascii_lowercase();
        let limit = left.min(match &name {
            name if name.ends_with("sharedstrings.xml") => MAX_SHARED_STRINGS_BYTES,
            name if LOADED_PARTS.iter().any(|part| name.ends_with(part)) => MAX_LOADED_PART_BYTES,
            _ => left,
        });
        require(part.size() <= limit)?;
        // The stated size may be false, so the part is unpacked and counted.
        let mut part = part.take(limit + 1);
        if name.ends_with("styles.xml") { check_styles(&mut part) } else { check_text(&mut part, &name) }?;
        require(part.limit() > 0)?;
        left -= limit + 1 - part.limit();
    }
    Ok(())
}

pub(super) fn damaged<E>(_: E) -> Problem {
    invalid("The file is damaged, or is not a workbook. Open it in a spreadsheet, and save it as CSV or xlsx.")
}

/// The text between two tags is read in one piece, so it must not be endless.
fn check_text(part: &mut impl Read, name: &str) -> Result<(), Problem> {
    let mut chunk = Vec::new();
    while part.take(MAX_ROW_BYTES as u64).read_to_end(&mut chunk).map_err(damaged)? == MAX_ROW_BYTES {
        require(chunk.contains(&b'<') || !name.ends_with(".xml"))?;
        chunk.clear();
    }
    Ok(())
}

/// Each style gets its own copy of a font's name and a number format, so a small part can fill the memory.
fn check_styles(part: &mut impl Read) -> Result<(), Problem> {
    let mut xml = quick_xml::Reader::from_reader(BufReader::new(part));
    let (mut buffer, mut styles, mut longest) = (Vec::new(), 0, 0);
    loop {
        match xml.read_event_into(&mut buffer).map_err(damaged)? {
            Event::Start(tag) | Event::Empty(tag) if tag.local_name().as_ref() == "xf" => styles += 1,
            Event::Eof => return require(styles * (BYTES_A_STYLE + longest) <= MAX_SHARED_STRINGS_BYTES),
            _ => longest = longest.max(buffer.len() as u64),
        }
        buffer.clear();
    }
}

fn require(fits: bool) -> Result<(), Problem> {
    fits.then_some(()).ok_or_else(|| too_large("The workbook is too large once unpacked. Save the sheet as CSV."))
}
