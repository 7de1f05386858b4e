//! The links and the click log in a dump of YOURLS's database.

use std::{collections::BTreeMap, io::BufRead};

use hopline_domain::Problem;
use siphasher::sip::SipHasher13;

use super::{
    Field, Item, Sink, SourceClick,
    dates::Dates,
    fields::Mapping,
    format::broken,
    link::{Row, owned},
    sql::{Dump, Insert},
    values::{self, quoted},
};
use crate::tables::invalid;

/// In YOURLS's own order, for a dump that names no columns.
const LINK_COLUMNS: [&str; 6] = ["keyword", "url", "title", "timestamp", "ip", "clicks"];
const LOG_COLUMNS: [&str; 7] =
    ["click_id", "click_time", "shorturl", "referrer", "user_agent", "ip_address", "country_code"];

pub(super) fn read(input: impl BufRead, dates: Dates, sink: Sink) -> Result<(), Problem> {
    let mut dump = Dump::new(input, |table| split_name(table).is_some());
    let mut reader = Reader { dates, key: SipHasher13::new_with_key(&rand::random()), links: 0, site: None };
    let (mut row, mut known) = (Vec::new(), None::<(Vec<String>, Mapping)>);
    while let Some(Insert { database, table, mut columns }) = dump.next_insert().map_err(broken)? {
        let Some((prefix, is_log)) = split_name(&table) else { continue };
        let usual = if is_log { &LOG_COLUMNS[..] } else { &LINK_COLUMNS };
        if columns.is_empty() {
            columns = owned(usual);
        }
        // The database may be shared with another program, whose tables have such names too.
        let telling = if is_log { ["click_time", "shorturl"] } else { ["keyword", "url"] };
        if !telling.iter().all(|name| columns.iter().any(|column| column == name)) {
            continue;
        }
        if is_log {
            let places = LOG_COLUMNS.map(|name| columns.iter().position(|column| column == name));
            while dump.next_row(&mut row).map_err(broken)? {
                let values = places.map(|place| place.and_then(|at| row.get(at)).map_or("", String::as_str));
                // A click that cannot be read is still in its link's total.
                if let Some(click) = reader.click(values).filter(|_| row.len() == columns.len()) {
                    reader.enter(&database, prefix)?;
                    sink(Item::Click(click))?;
                }
            }
            continue;
        }
        reader.enter(&database, prefix)?;
        // Some dumps have a statement for every row.
        let (columns, mapping) = match known.take().filter(|(before, _)| *before == columns) {
            Some(same) => known.insert(same),
            None => {
                let mapping = Mapping::new(&columns, &BTreeMap::new())?;
                known.insert((columns, mapping))
            }
        };
        while dump.next_row(&mut row).map_err(broken)? {
            reader.links = reader.links.saturating_add(1);
            sink(if row.len() == columns.len() {
                Row::item(&mapping.cells(&row), &reader.dates, reader.links)
            } else {
                Item::of(reader.links, Err(format!("It has {} values for {} columns.", row.len(), columns.len())))
            })?;
        }
    }
    if reader.links == 0 {
        return Err(invalid(
            "The dump holds no YOURLS links. Export the table whose name ends in “url”, with its data.",
        ));
    }
    Ok(())
}

/// A table's prefix, and whether it is the log rather than the links.
fn split_name(table: &str) -> Option<(&str, bool)> {
    let (prefix, end) = table.split_at_checked(table.len().checked_sub(3)?)?;
    values::is_one_of(end, &["url", "log"]).then(|| (prefix, end.eq_ignore_ascii_case("log")))
}

struct Reader {
    dates: Dates,
    /// Forgotten with the read, so that no visitor's address can be found from its hash.
    key: SipHasher13,
    links: u32,
    /// The database and prefix of the tables read so far.
    site: Option<(String, String)>,
}

impl Reader {
    /// Two sites may use one keyword, and nothing would tell their links and clicks apart.
    fn enter(&mut self, database: &str, prefix: &str) -> Result<(), Problem> {
        let first = self.site.get_or_insert_with(|| (database.to_owned(), prefix.to_owned()));
        if first.0 == database && first.1 == prefix {
            return Ok(());
        }
        let name = |database: &str, prefix: &str| quoted(format!("{database}.{prefix}url").trim_start_matches('.'));
        let (one, other) = (name(&first.0, &first.1), name(database, prefix));
        Err(invalid(format!("The dump holds more than one YOURLS: {one} and {other}. Dump the tables of each apart.")))
    }

    fn click(&self, [_, time, code, referrer, user_agent, address, country]: [&str; 7]) -> Option<SourceClick> {
        let click = SourceClick {
            at: self.dates.read(Field::CreatedAt, time).ok()??.as_millisecond(),
            code: (!code.is_empty()).then(|| code.to_owned())?,
            country: values::country(country),
            visitor: (!address.is_empty()).then(|| self.key.hash([address, user_agent].join("\n").as_bytes())),
            ..SourceClick::default()
        };
        Some(click.with_headers(referrer, user_agent))
    }
}
