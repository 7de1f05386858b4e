mod dumps;
mod exports;
mod files;
mod remotes;
mod spellings;

use std::io::Write;

use serde_json::{Value, json};

use super::*;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../server/tests/cases/imports");

#[derive(Debug, Default)]
struct Found {
    links: Vec<SourceLink>,
    clicks: Vec<SourceClick>,
    rejected: Vec<(u32, String)>,
}

impl Found {
    fn add(&mut self, item: Item) {
        match item {
            Item::Link(link) => self.links.push(*link),
            Item::Click(click) => self.clicks.push(click),
            Item::Rejected { row, reason } => self.rejected.push((row, reason)),
        }
    }

    fn codes(&self) -> Vec<&str> {
        self.links.iter().map(|link| link.code.as_deref().unwrap_or_default()).collect()
    }

    fn rejected_rows(&self) -> Vec<u32> {
        self.rejected.iter().map(|(row, _)| *row).collect()
    }
}

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(format!("{SAMPLES}/{name}")).unwrap()
}

fn file(bytes: impl AsRef<[u8]>) -> File {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    file
}

fn read_with(bytes: impl AsRef<[u8]>, options: &Options) -> Result<Found, Problem> {
    let mut found = Found::default();
    read_file(file(bytes), options, &mut |item| {
        found.add(item);
        Ok(())
    })?;
    Ok(found)
}

fn read(bytes: impl AsRef<[u8]>) -> Found {
    read_with(bytes, &Options::default()).unwrap()
}

fn refusal(bytes: impl AsRef<[u8]>) -> Problem {
    read_with(bytes, &Options::default()).unwrap_err()
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// What the links say, wherever in the source they stood.
fn said(links: &[SourceLink]) -> Value {
    json!(Vec::from_iter(links.iter().map(|link| SourceLink { row: 0, ..link.clone() })))
}
