//! The apostrophe that keeps a spreadsheet from running a CSV cell as a formula.

use std::borrow::Cow;

pub(super) fn neutralise(cell: &str) -> Cow<'_, [u8]> {
    if starts_like_formula(cell) && !is_plain_number(cell) {
        return format!("'{cell}").into_bytes().into();
    }
    cell.as_bytes().into()
}

pub(super) fn restore(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| starts_like_formula(rest)).unwrap_or(cell)
}

/// Looks past apostrophes, so that a cell which had one already gets another and keeps its own.
fn starts_like_formula(cell: &str) -> bool {
    let cell = cell.trim_start_matches('\'');
    cell.trim_start().starts_with(['=', '+', '-', '@']) || cell.starts_with(['\t', '\r'])
}

/// Without letters it can name no function or cell, and an SMS tool would choke on the apostrophe.
fn is_plain_number(cell: &str) -> bool {
    cell.trim_start_matches(' ').strip_prefix(['+', '-']).is_some_and(|rest| {
        rest.contains(|c: char| c.is_ascii_digit())
            && rest.chars().all(|c| c.is_ascii_digit() || " \u{a0}.,-/()".contains(c))
    })
}
