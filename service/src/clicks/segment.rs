//! The journal's file format.
//!
//! A segment is [`MAGIC`] and then frames, one for each write: a length and a CRC-32, both
//! little-endian `u32`, and that many bytes of postcard-encoded [`Entry`]s. A text is written once
//! in a segment, and clicks refer to it by its number there.

use foldhash::HashMap;
use hopline_domain::stats::BotReason;
use serde::{Deserialize, Serialize};

const MAGIC: &[u8] = b"hopline clicks 1\n";
const FRAME_HEADER: usize = 8;

/// `T` is text while a click is recorded, and the text's number in a segment.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Click<T> {
    pub link_id: i64,
    pub at: i64,
    /// A salted hash of link, address and user agent.
    pub visitor: [u8; 8],
    pub country: Option<[u8; 2]>,
    pub user_agent: T,
    pub referrer: Option<T>,
    pub is_qr: bool,
    pub destination: u8,
    /// Written beside the click, so that one without it is stored as every version has stored it.
    #[serde(skip)]
    pub bot_reason: Option<BotReason>,
}

impl<T> Click<T> {
    fn map_texts<U>(self, mut convert: impl FnMut(T) -> U) -> Click<U> {
        let Self { link_id, at, visitor, country, user_agent, referrer, is_qr, destination, bot_reason } = self;
        let (user_agent, referrer) = (convert(user_agent), referrer.map(convert));
        Click { link_id, at, visitor, country, user_agent, referrer, is_qr, destination, bot_reason }
    }
}

#[derive(Serialize, Deserialize)]
enum Entry<'a> {
    Text(&'a str),
    Click(Click<u32>),
    BotClick(Click<u32>, BotReason),
}

/// Encodes one segment, a frame at a time.
#[derive(Default)]
pub(super) struct Encoder {
    texts: HashMap<Box<str>, u32>,
    entries: Vec<u8>,
    frame: Vec<u8>,
}

impl Encoder {
    pub fn push(&mut self, click: Click<&str>) {
        let click = click.map_texts(|text| self.number_of(text));
        self.append(&click.bot_reason.map_or(Entry::Click(click), |reason| Entry::BotClick(click, reason)));
    }

    /// The bytes to write for what was pushed since the last frame.
    pub fn take_frame(&mut self) -> &[u8] {
        let is_first = self.frame.is_empty();
        self.frame.clear();
        self.frame.extend_from_slice(if is_first { MAGIC } else { &[] });
        self.frame.extend((self.entries.len() as u32).to_le_bytes());
        self.frame.extend(crc32fast::hash(&self.entries).to_le_bytes());
        self.frame.append(&mut self.entries);
        &self.frame
    }

    fn number_of(&mut self, text: &str) -> u32 {
        if let Some(number) = self.texts.get(text) {
            return *number;
        }
        let number = self.texts.len() as u32;
        self.texts.insert(text.into(), number);
        self.append(&Entry::Text(text));
        number
    }

    fn append(&mut self, entry: &Entry) {
        // Writing these types to memory has no way to fail.
        let _ = postcard::to_io(entry, &mut self.entries);
    }
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Decoded<'a> {
    pub clicks: Vec<Click<&'a str>>,
    /// Something other than an unfinished last write kept part of the segment from being read.
    pub is_damaged: bool,
}

/// Reads every click up to the first frame that is not whole.
pub(super) fn decode(segment: &[u8]) -> Decoded<'_> {
    let mut decoded = Decoded::default();
    let mut texts = Vec::new();
    let Some(mut rest) = segment.strip_prefix(MAGIC) else {
        decoded.is_damaged = !MAGIC.starts_with(without_padding(segment));
        return decoded;
    };
    while let Some((entries, after)) = whole_frame(rest) {
        if read_entries(entries, &mut texts, &mut decoded.clicks).is_none() {
            return Decoded { is_damaged: true, ..decoded };
        }
        rest = after;
    }
    decoded.is_damaged = !is_torn_tail(rest);
    decoded
}

fn header(bytes: &[u8]) -> Option<(usize, u32, &[u8])> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (checksum, rest) = rest.split_first_chunk()?;
    Some((u32::from_le_bytes(*length) as usize, u32::from_le_bytes(*checksum), rest))
}

fn whole_frame(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, checksum, rest) = header(bytes)?;
    rest.split_at_checked(length).filter(|(entries, _)| length > 0 && crc32fast::hash(entries) == checksum)
}

/// A frame that stops short. A damaged length looks the same, but has whole frames behind it.
fn is_torn_tail(bytes: &[u8]) -> bool {
    header(without_padding(bytes)).is_none_or(|(length, _, rest)| rest.len() < length)
        && (FRAME_HEADER..bytes.len()).all(|start| whole_frame(&bytes[start..]).is_none())
}

/// After a power cut, a file may be longer than what reached the disk.
fn without_padding(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1)]
}

fn read_entries<'a>(mut entries: &'a [u8], texts: &mut Vec<&'a str>, clicks: &mut Vec<Click<&'a str>>) -> Option<()> {
    while !entries.is_empty() {
        let (entry, rest) = postcard::take_from_bytes(entries).ok()?;
        entries = rest;
        let click = match entry {
            Entry::Text(text) => {
                texts.push(text);
                continue;
            }
            Entry::Click(click) => click,
            Entry::BotClick(click, reason) => Click { bot_reason: Some(reason), ..click },
        };
        if click.user_agent.max(click.referrer.unwrap_or(0)) as usize >= texts.len() {
            return None;
        }
        clicks.push(click.map_texts(|number| texts[number as usize]));
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A segment with one click in each frame, and where each frame ends.
    fn written() -> (Vec<u8>, Vec<Click<&'static str>>, Vec<usize>) {
        let click = |n: usize| Click {
            link_id: n as i64,
            at: 1_800_000_000_000,
            visitor: [n as u8; 8],
            country: Some(*b"NP"),
            user_agent: ["phone", "desk"][n % 2],
            referrer: [None, Some("example.org"), Some("phone")][n % 3],
            is_qr: n == 2,
            destination: 1,
            bot_reason: (n == 3).then_some(BotReason::Burst),
        };
        let (mut encoder, mut bytes, mut ends) = (Encoder::default(), Vec::new(), Vec::new());
        let clicks: Vec<_> = (0..6).map(click).collect();
        for click in &clicks {
            encoder.push(*click);
            bytes.extend(encoder.take_frame());
            ends.push(bytes.len());
        }
        (bytes, clicks, ends)
    }

    #[test]
    fn a_segment_cut_anywhere_keeps_every_finished_write() {
        let (bytes, clicks, ends) = written();
        for length in 0..=bytes.len() {
            let finished = ends.iter().filter(|end| **end <= length).count();
            let expected = Decoded { clicks: clicks[..finished].to_vec(), is_damaged: false };
            assert_eq!(decode(&bytes[..length]), expected, "cut at {length}");
            assert_eq!(decode(&[&bytes[..length], &[0; 64]].concat()), expected, "padded at {length}");
        }
    }

    #[test]
    fn a_changed_byte_is_noticed_and_invents_no_click() {
        let (bytes, clicks, ends) = written();
        for at in 0..ends[ends.len() - 2] {
            let mut changed = bytes.clone();
            changed[at] ^= 0x41;
            let intact = ends.iter().filter(|end| **end <= at).count();
            assert_eq!(decode(&changed), Decoded { clicks: clicks[..intact].to_vec(), is_damaged: true }, "byte {at}");
        }
    }
}
