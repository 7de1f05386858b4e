//! Tells the header from the titles above it and the data below.

use std::{cmp::Reverse, collections::HashSet};

use super::{Row, extent, field_key, is_filled};

/// The header is among this many rows that are not empty.
pub(super) const SAMPLE_ROWS: usize = 50;

pub(super) struct Header {
    pub at: usize,
    pub expected_names: usize,
    /// The table has no header: taking this row for one would lose a record.
    pub is_data: bool,
}

pub(super) fn find(rows: &[Row], expected: &[String]) -> Option<Header> {
    let named = rows.iter().enumerate().filter_map(|(at, row)| {
        let count = expected.iter().filter(|&key| filled(row).any(|cell| field_key(cell) == *key)).count();
        // A record may happen to hold one of the names, such as "email" for a preferred channel.
        (count > usize::from(has_value(row))).then_some(Header { at, expected_names: count, is_data: false })
    });
    named.min_by_key(|header| Reverse((header.expected_names, width(&rows[header.at]) > 1))).or_else(|| {
        let at = by_shape(rows)?;
        Some(Header { at, expected_names: 0, is_data: is_record(&rows[at]) })
    })
}

/// Names that differ from each other, also by [`field_key`].
pub(super) fn names(cells: &[String]) -> Vec<String> {
    let typed: HashSet<_> = cells.iter().map(|cell| field_key(cell)).collect();
    let mut taken = HashSet::new();
    let name = |(at, cell): (usize, &String)| {
        let base = if is_filled(cell) { cell.trim().to_owned() } else { format!("Column {}", at + 1) };
        let (mut name, mut count) = (base.clone(), 1);
        while name != cell.trim() && typed.contains(&field_key(&name)) || !taken.insert(field_key(&name)) {
            count += 1;
            name = format!("{base} ({count})");
        }
        name
    };
    cells.iter().enumerate().map(name).collect()
}

/// A phrase alone in its row.
pub(super) fn is_note(row: &Row) -> bool {
    width(row) == 1 && filled(row).all(|cell| cell.split_whitespace().count() > 2 && !is_number(cell))
}

fn by_shape(rows: &[Row]) -> Option<usize> {
    // The later rows show the table's usual width, whatever stands above it.
    let mut widths: Vec<_> = rows[rows.len() / 2..].iter().map(width).collect();
    widths.sort_unstable();
    let usual = *widths.get(widths.len() / 2)?;
    let names_above_values =
        rows.windows(2).position(|pair| width(&pair[0]) >= usual && !has_value(&pair[0]) && has_value(&pair[1]));
    // Lines such as "Created by, Ann" are as wide as a narrow table, but an empty row sets their block apart.
    if let Some(at) = names_above_values.filter(|&at| at > 1 && rows[at].number - rows[at - 1].number > 1) {
        return Some(at);
    }
    let is_title = |at: usize| {
        let (row, next) = (&rows[at], &rows[at + 1]);
        let (stands_apart, has_names_below) = (next.number - row.number > 1, Some(at) < names_above_values);
        let is_split_sentence = is_spaced(row) && !is_spaced(next);
        match width(row) {
            cells if cells * 2 <= usual => true,
            cells if cells < usual => stands_apart || is_split_sentence || has_value(row) || has_names_below,
            1 => has_names_below && (stands_apart || is_note(row) || width(next) > 1),
            _ => has_names_below && is_split_sentence,
        }
    };
    let last = rows.len() - 1;
    let stands_alone = last > 0 && rows[last].number - rows[last - 1].number > 1;
    let at = (0..last).find(|&at| !is_title(at)).unwrap_or(if stands_alone { last } else { 0 });
    // A header with blank names is as narrow as a title. The data right below it gives it away.
    let overshot = at > 0 && {
        let (above, row) = (&rows[at - 1], &rows[at]);
        !has_value(above) && (is_record(row) || has_value(row) && extent(&above.cells) >= extent(&row.cells))
    };
    Some(at - usize::from(overshot))
}

fn filled(row: &Row) -> impl Iterator<Item = &str> {
    row.cells.iter().map(String::as_str).filter(|cell| is_filled(cell))
}

fn width(row: &Row) -> usize {
    filled(row).count()
}

fn is_spaced(row: &Row) -> bool {
    filled(row).skip(1).any(|cell| cell.starts_with(' '))
}

fn has_value(row: &Row) -> bool {
    filled(row).any(|cell| is_number(cell) || is_contact(cell))
}

/// Stricter than [`has_value`], because a column may be named after a year or a date.
fn is_record(row: &Row) -> bool {
    filled(row).any(is_contact) || filled(row).all(is_number)
}

fn is_number(cell: &str) -> bool {
    cell.contains(char::is_numeric) && !cell.contains(char::is_alphabetic)
}

/// A URL, an email address or a phone number.
fn is_contact(cell: &str) -> bool {
    let is_address = cell.contains("://") || cell.split_once('@').is_some_and(|(_, host)| host.contains('.'));
    is_address && !cell.trim().contains(' ') || is_number(cell) && cell.matches(char::is_numeric).count() > 8
}
