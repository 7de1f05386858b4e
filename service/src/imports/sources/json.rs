//! Finds the objects that stand for links in JSON or JSON Lines, holding one at a time.

use std::{
    cell::Cell,
    fmt,
    fs::File,
    io::{self, BufRead, BufReader, Read},
};

use hopline_domain::Problem;
use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Value, value::RawValue};

use super::{
    Field,
    format::{self, Shape},
    objects::Object,
    rows::Halt,
};
use crate::tables::{invalid, too_large, unreadable};

/// A link with every rule and destination that Hopline allows fits.
const MAX_RECORD_BYTES: usize = 8_000_000;
const TOO_LONG: &str = "It is longer than 8 MB.";
/// Where the pages of Shlink, Kutt, Bitly and YOURLS keep their links.
const PAGE_KEYS: [&str; 3] = ["shortUrls", "data", "links"];

type Visit<'a> = &'a mut dyn FnMut(u32, Result<Object, String>) -> Result<(), Halt>;

pub(super) fn each_object(file: &File, shape: Shape, visit: Visit) -> Result<(), Halt> {
    let input = format::decoded(file)?;
    match shape {
        Shape::JsonLines => each_line(input, |row, line| unwrap_pages(line.and_then(parse), &mut |it| visit(row, it))),
        _ => each_in_document(input, visit),
    }
}

/// Gives the lines that are not blank, or why one cannot be read.
pub(super) fn each_line<E: From<Problem>>(
    mut input: impl BufRead,
    mut visit: impl FnMut(u32, Result<&str, String>) -> Result<(), E>,
) -> Result<(), E> {
    let mut line = Vec::new();
    for number in 1..u32::MAX {
        line.clear();
        if input.by_ref().take(MAX_RECORD_BYTES as u64).read_until(b'\n', &mut line).map_err(unreadable)? == 0 {
            break;
        }
        if line.len() == MAX_RECORD_BYTES && !line.ends_with(b"\n") {
            input.skip_until(b'\n').map_err(unreadable)?;
            visit(number, Err(TOO_LONG.into()))?;
        } else if !line.trim_ascii().is_empty() {
            let text = str::from_utf8(&line).map(|text| text.trim_start_matches('\u{feff}').trim_end());
            visit(number, text.map_err(|_| "It is not UTF-8, unlike the rest.".into()))?;
        }
    }
    Ok(())
}

pub(super) fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, String> {
    serde_json::from_str(text).map_err(|cause| {
        // Its position counts from the start of the record, which would mislead.
        let cause = cause.to_string();
        format!("It cannot be read: {}.", cause.rsplit_once(" at line ").map_or(&*cause, |(what, _)| what))
    })
}

/// A record is a link, or a saved page of them.
fn unwrap_pages(
    record: Result<Value, String>,
    visit: &mut dyn FnMut(Result<Object, String>) -> Result<(), Halt>,
) -> Result<(), Halt> {
    let mut object = match record {
        Ok(Value::Object(object)) => object,
        Ok(Value::Array(items)) => return items.into_iter().try_for_each(|item| unwrap_pages(Ok(item), visit)),
        Ok(_) => return visit(Err("It is not an object with named values.".into())),
        Err(reason) => return visit(Err(reason)),
    };
    let page_key = PAGE_KEYS.iter().find(|&&key| object.get(key).is_some_and(|it| it.is_array() || it.is_object()));
    if let Some(&key) = page_key.filter(|_| !has_destination(&object)) {
        return unwrap_pages(Ok(object.remove(key).unwrap_or_default()), visit);
    }
    if object.keys().next().is_some_and(|key| is_numbered_link(key)) && object.values().all(Value::is_object) {
        return object.into_values().try_for_each(|link| unwrap_pages(Ok(link), visit));
    }
    visit(Ok(object))
}

fn has_destination(object: &Object) -> bool {
    object.keys().any(|name| Field::LongUrl.knows(name))
}

/// YOURLS lists links as `link_1`, `link_2` and so on.
fn is_numbered_link(key: &str) -> bool {
    key.strip_prefix("link_").is_some_and(|number| number.parse::<u32>().is_ok())
}

fn each_in_document(input: impl Read, visit: Visit) -> Result<(), Halt> {
    let unused = Cell::new(MAX_RECORD_BYTES);
    let mut input = BufReader::new(Metered { input, unused: &unused });
    let mut walk = Walk { visit, unused: &unused, records: 0, lists: 0, depth: 0, halt: None };
    // Saved pages may follow one another in a file.
    while has_more(&mut input).map_err(unreadable)? {
        let before = (walk.records, walk.lists);
        let rest = (&mut walk).deserialize(&mut serde_json::Deserializer::from_reader(&mut input));
        match rest.map_err(|cause| walk.halt.take().unwrap_or_else(|| broken(cause).into()))? {
            Value::Object(link) if walk.records == before.0 && (walk.lists == before.1 || has_destination(&link)) => {
                walk.record(Ok(link.into()))?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn has_more(input: &mut impl BufRead) -> io::Result<bool> {
    while input.fill_buf()?.first().is_some_and(u8::is_ascii_whitespace) {
        input.consume(1);
    }
    Ok(!input.fill_buf()?.is_empty())
}

fn broken(cause: serde_json::Error) -> Problem {
    match cause.io_error_kind() {
        Some(io::ErrorKind::FileTooLarge) => too_large(format!("An entry of the file cannot be read. {TOO_LONG}")),
        Some(_) => unreadable(cause.into()),
        None => invalid(format!("The file is not valid JSON: {cause}. Correct it, or save it again.")),
    }
}

/// Fails once too much is read without a record ending.
struct Metered<'a, R> {
    input: R,
    unused: &'a Cell<usize>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.input.read(buffer)?;
        self.unused.set(self.unused.get().checked_sub(read).ok_or(io::ErrorKind::FileTooLarge)?);
        Ok(read)
    }
}

/// Hands on the entries of a document's lists as they pass, and yields what surrounds them.
struct Walk<'a> {
    visit: Visit<'a>,
    unused: &'a Cell<usize>,
    records: u32,
    lists: u64,
    depth: u32,
    /// Serde's errors cannot carry it.
    halt: Option<Halt>,
}

impl Walk<'_> {
    fn record(&mut self, record: Result<Value, String>) -> Result<(), Halt> {
        self.unused.set(MAX_RECORD_BYTES);
        unwrap_pages(record, &mut |object| {
            self.records = self.records.saturating_add(1);
            (self.visit)(self.records, object)
        })
    }

    /// Parsed apart from the document, so that a bad escape or number costs only its own entry.
    fn entry<E: de::Error>(&mut self, entry: &RawValue) -> Result<(), E> {
        // Lists of plain values beside the links, such as the names of columns, are no rows.
        if self.depth > 0 && !entry.get().starts_with('{') {
            return Ok(());
        }
        self.record(parse(entry.get())).map_err(|halt| {
            self.halt = Some(halt);
            E::custom("halted")
        })
    }
}

impl<'de> DeserializeSeed<'de> for &mut Walk<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        input.deserialize_any(self)
    }
}

macro_rules! plain_values {
    ($($method:ident: $kind:ty),*) => {
        $(fn $method<E>(self, value: $kind) -> Result<Value, E> {
            Ok(value.into())
        })*
    };
}

impl<'de> Visitor<'de> for &mut Walk<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of links")
    }

    plain_values!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        self.lists += 1;
        while let Some(entry) = list.next_element::<Box<RawValue>>()? {
            self.entry(&entry)?;
        }
        Ok(Value::Null)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut rest = Object::new();
        self.depth += 1;
        while let Some(key) = map.next_key::<String>()? {
            if is_numbered_link(&key) {
                self.entry(&map.next_value::<Box<RawValue>>()?)?;
                continue;
            }
            // The whole document may be one link, whose tags are no list of links.
            let value = if Field::any_knows(&key) { map.next_value()? } else { map.next_value_seed(&mut *self)? };
            rest.insert(key, value);
        }
        self.depth -= 1;
        Ok(rest.into())
    }
}
