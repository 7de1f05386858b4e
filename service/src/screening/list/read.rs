//! Reading a list from text, in each of the forms that lists are published in.

use std::net::IpAddr;

use foldhash::HashSet;
use hopline_domain::{Problem, links::is_web};
use ipnet::IpNet;

use super::{
    List,
    filter::{Filter, is_telltale},
};

impl List {
    /// One that an admin typed, in which every line must be understood. An entry such as `mailto:` stands for a scheme.
    pub fn typed(field: &str, text: &str) -> Result<Self, Problem> {
        match Self::read_typed(text) {
            (list, None) => Ok(list),
            (_, Some((number, line))) => Err(Problem::invalid(
                field,
                format!("Line {number} is no host or address. Put # before a note: {line:.80}"),
            )),
        }
    }

    /// One that was accepted when it was typed, perhaps by an older version.
    pub fn saved(text: &str) -> Self {
        Self::read_typed(text).0
    }

    /// With the first line that was not understood, and its number.
    fn read_typed(text: &str) -> (Self, Option<(usize, &str)>) {
        let (mut list, mut fault, turned_off) = (Self::default(), None, turned_off(text));
        for (number, line) in (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !is_comment(line)) {
            let is_understood = if is_telltale(line) {
                let Some(filter) = page_filter(line, &turned_off) else { continue };
                filter.rules().into_iter().filter_map(|(host, rule)| list.add_rule(host, rule)).count() > 0
            } else {
                // Otherwise a word of a note would be taken for a whole top-level domain.
                let add = |part: &str| {
                    (entries(part).count() < 2 || is_hosts_line(part)) && entries(part).all(|entry| list.add(entry))
                };
                let line = line.split_once(" #").map_or(line, |(entries, _)| entries);
                line.split(|c| c == ',' && !line.contains("://")).all(add)
            };
            fault = fault.or((!is_understood).then_some((number, line)));
        }
        (list, fault)
    }

    /// A published one, with its number of entries. `None` if it is empty or mostly something else, such as an error page.
    pub fn published(text: &str) -> Option<(Self, i64)> {
        if ["{", "<", "[{", "[\""].iter().any(|start| text.trim_start().starts_with(start)) {
            return None;
        }
        let lines = || text.lines().map(str::trim).filter(|line| !line.is_empty() && !is_comment(line));
        let (mut list, mut added, mut others) = (Self::default(), 0, 0);
        let mut count = |is_added| *if is_added { &mut added } else { &mut others } += 1;
        if text.lines().map(str::trim).any(is_telltale) {
            // Most lines of such a list may be about something else than pages, so they do not count against it.
            let turned_off = turned_off(text);
            for line in lines() {
                if is_hosts_line(line) || words(line).next().is_some_and(|word| word.parse::<IpNet>().is_ok()) {
                    added += entries(line).filter(|entry| list.add_published(entry)).count();
                } else if let Some(filter) = page_filter(line, &turned_off) {
                    let rules = filter.rules().into_iter().filter(|(host, _)| is_one_site(host));
                    added += rules
                        .filter_map(|(host, rule)| list.add_rule(host, rule))
                        .filter(|effect| effect.blocks())
                        .count();
                }
            }
        } else if lines().take(20).all(|line| line.contains(',')) {
            let mut table = csv::ReaderBuilder::new()
                .has_headers(false)
                .flexible(true)
                .comment(Some(b'#'))
                .from_reader(text.as_bytes());
            for row in table.records().flatten() {
                let place = row.iter().map(|cell| cell.trim().trim_matches('"')).find(|cell| is_place(cell));
                count(place.is_some_and(|place| list.add_published(place)));
            }
        } else {
            lines().flat_map(entries).for_each(|entry| count(list.add_published(entry.trim_matches('"'))));
        }
        (added > 0 && added * 4 >= others).then_some((list, added as i64))
    }

    fn add_published(&mut self, entry: &str) -> bool {
        let place = entry.split_once("://").map_or(entry, |(_, place)| place);
        is_one_site(place.split('/').next().unwrap_or_default()) && self.add(entry)
    }
}

/// A name without a dot would be a whole top-level domain, or the hosts file's own machine.
fn is_one_site(host: &str) -> bool {
    host.starts_with('[') || host.trim_start_matches(['*', '.']).trim_end_matches('.').contains('.')
}

/// The filters that a `badfilter` anywhere in the list turns off.
fn turned_off(text: &str) -> HashSet<Filter<'_>> {
    let lines = text.lines().map(str::trim).filter(|line| line.contains("badfilter") && !is_comment(line));
    lines.filter_map(Filter::parse).filter_map(|mut filter| filter.take_badfilter().then_some(filter)).collect()
}

fn page_filter<'a>(line: &'a str, turned_off: &HashSet<Filter<'a>>) -> Option<Filter<'a>> {
    Filter::parse(line).filter(|filter| filter.is_about_pages() && !turned_off.contains(filter))
}

fn is_comment(text: &str) -> bool {
    text.starts_with(['#', '!', ';', '[']) && !text.starts_with("[:") || text.starts_with("//")
}

fn is_address(word: &str) -> bool {
    word.split('%').next().is_some_and(|word| word.parse::<IpAddr>().is_ok())
}

/// Whether a cell of a table is a host or an address, and no date, number or phrase.
fn is_place(cell: &str) -> bool {
    let host = cell.split([':', '/']).next().unwrap_or_default();
    is_web(cell)
        || !cell.contains(' ')
            && (is_address(host) || host.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic)))
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split_whitespace().take_while(|word| !is_comment(word))
}

fn is_hosts_line(line: &str) -> bool {
    words(line).nth(1).is_some() && words(line).next().is_some_and(is_address)
}

/// Those of one line of a hosts file, a dnsmasq list or a plain one.
fn entries(line: &str) -> impl Iterator<Item = &str> {
    let is_hosts_line = is_hosts_line(line);
    words(line).filter(move |word| !(is_hosts_line && is_address(word))).filter_map(|word| {
        match word.split_once("=/") {
            Some(("address" | "local" | "server", rest)) => rest.split('/').next(),
            _ => (!word.contains('#') || word.contains('/')).then_some(word),
        }
    })
}
