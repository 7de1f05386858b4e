//! Counts, yes and no, lists and short links, as people and programs write them.

use percent_encoding::percent_decode_str;
use serde_json::Value;

pub(super) fn is_one_of(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// How databases and people write that there is no value.
pub(super) fn is_blank(text: &str) -> bool {
    text.is_empty() || is_one_of(text, &["null", "\\N", "none", "n/a", "-", "–", "—"])
}

pub(super) fn flag(text: &str) -> Option<bool> {
    if is_one_of(text, &["true", "yes", "y", "t", "1", "1.0", "on", "wahr", "ja", "vrai", "oui", "verdadero"]) {
        return Some(true);
    }
    is_one_of(text, &["false", "no", "n", "f", "0", "0.0", "off", "falsch", "nein", "faux", "non", "falso"])
        .then_some(false)
}

/// A count is whole, so `1.234` and `1,234` are both a thousand and more.
pub(super) fn count(text: &str) -> Option<i64> {
    let whole = [".0", ".00", ",0", ",00"].iter().find_map(|zeros| text.strip_suffix(zeros)).unwrap_or(text);
    let mut groups = whole.split([',', '.', ' ', '\'', '’', '\u{a0}', '\u{202f}']).peekable();
    let (mut count, mut is_first) = (0_i64, true);
    while let Some(group) = groups.next() {
        let fits = match (is_first, groups.peek().is_none()) {
            (true, true) => true,
            (true, false) => group.len() <= 3 && !group.starts_with('0'),
            // India writes 12,34,567.
            (false, false) => matches!(group.len(), 2 | 3),
            (false, true) => group.len() == 3,
        };
        let digits = group.parse::<u32>().ok().filter(|_| fits)?;
        (count, is_first) =
            (count.checked_mul(10_i64.pow(group.len().min(3) as u32))?.checked_add(digits.into())?, false);
    }
    Some(count)
}

pub(super) fn split(text: &str, separators: &[char]) -> Vec<String> {
    text.split(separators).map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

/// Items between separators, or in a JSON list of texts or of objects with a `name`.
pub(super) fn list(text: &str, separators: &[char]) -> Vec<String> {
    match text.starts_with('[').then(|| serde_json::from_str::<Vec<Value>>(text)) {
        Some(Ok(items)) => items
            .iter()
            .filter_map(|item| item.get("name").unwrap_or(item).as_str())
            .flat_map(|item| split(item, &[',']))
            .collect(),
        _ => split(text, separators),
    }
}

pub(super) fn country(text: &str) -> Option<[u8; 2]> {
    let code = <[u8; 2]>::try_from(text.as_bytes()).ok()?;
    code.iter().all(u8::is_ascii_alphabetic).then(|| code.map(|letter| letter.to_ascii_uppercase()))
}

/// The start of a value, to show in a message.
pub(super) fn quoted(text: &str) -> String {
    let shown = &text[..text.floor_char_boundary(60)];
    format!("“{}{}”", shown.replace(char::is_control, " "), if shown.len() < text.len() { "…" } else { "" })
}

/// A short link in its two parts. Either may be empty.
#[derive(Default)]
pub(super) struct Address<'a> {
    pub host: &'a str,
    path: &'a str,
    is_url: bool,
}

impl<'a> Address<'a> {
    /// Takes `https://host/code`, `host/code`, `/code/` or a bare code. A URL parser would rewrite the code.
    pub fn parse(text: &'a str) -> Self {
        let without_scheme = text.split_once("://").map(|(_, rest)| rest);
        match without_scheme.unwrap_or(text).split_once('/') {
            Some((host, path)) if without_scheme.is_some() || host.is_empty() || host.contains(['.', ':']) => {
                Self { host, path, is_url: true }
            }
            _ => match without_scheme {
                Some(host) => Self { host, ..Self::default() },
                None => Self { path: text, ..Self::default() },
            },
        }
    }

    /// `None` if there is none, or its escapes are not UTF-8.
    pub fn code(&self) -> Option<String> {
        let code = if self.is_url {
            // Look-up forgives a slash that a visitor adds, but not one that is left out.
            let path = self.path.split(['?', '#']).next()?.trim_end_matches('/');
            percent_decode_str(path).decode_utf8().ok()?
        } else {
            self.path.into()
        };
        (!code.is_empty()).then(|| code.into_owned())
    }
}
