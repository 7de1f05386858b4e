//! The one check for short text that people type: titles, tags, names and the values of a query.

use crate::Problem;

/// Trims `input` to one line of at most `max_chars`. Blank is `None`.
pub fn optional_line(field: &str, input: Option<&str>, max_chars: usize) -> Result<Option<String>, Problem> {
    let text = input.unwrap_or_default().trim();
    if text.chars().nth(max_chars).is_some() {
        return Err(Problem::invalid(field, format!("Use at most {max_chars} characters.")));
    }
    if text.chars().any(char::is_control) {
        return Err(Problem::invalid(field, "Remove the line breaks and control characters."));
    }
    Ok((!text.is_empty()).then(|| text.to_owned()))
}

pub fn line(field: &str, input: &str, max_chars: usize) -> Result<String, Problem> {
    optional_line(field, Some(input), max_chars)?.ok_or_else(|| Problem::invalid(field, "This cannot be blank."))
}

/// For what cannot be undone: its name must be typed out.
pub fn confirm(typed: &str, name: &str) -> Result<(), Problem> {
    (typed.trim() == name)
        .then_some(())
        .ok_or_else(|| Problem::invalid("confirmation", format!("Type “{name}” to confirm.")))
}

/// A query without its blank parameters, such as an empty field of a form or the `cursor=` of a loop's first round.
pub fn without_blanks(query: &str) -> String {
    let is_given = |pair: &&str| pair.split_once('=').is_some_and(|(_, value)| !value.is_empty());
    Vec::from_iter(query.split('&').filter(is_given)).join("&")
}
