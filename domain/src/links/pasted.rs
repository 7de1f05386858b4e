//! Finding the code in a path that picked up more on its way through a mail, a chat or a template.
//!
//! These repairs are tried only for a path that matches no code as it stands.

use percent_encoding::percent_decode_str;
use unicode_normalization::char::is_combining_mark;

use super::code::{self, is_invisible, is_trailing};

const MAX_PATH_BYTES: usize = 4096;
/// Each may cost a look-up.
const MAX_REPAIRS: usize = 16;

/// A code that a path may have meant.
#[derive(Debug, PartialEq)]
pub struct Repair<'a> {
    pub code: String,
    /// What followed an `&` that should have been a `?`, as it was sent.
    pub query: &'a str,
}

/// Rules out most paths cheaply.
pub fn may_need_repair(path: &str) -> bool {
    path.len() <= MAX_PATH_BYTES && !path.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// Longest first, for a path as it was sent and without its leading slash.
pub fn repairs(path: &str) -> Vec<Repair<'_>> {
    if !may_need_repair(path) {
        return Vec::new();
    }
    let text = visible(path);
    let query_after = |length| {
        let mut signs = path.match_indices('&').map(|(at, _)| at);
        let first = signs.find(|at| starts_with_key(&path[at + 1..]) && visible(&path[..*at]).len() >= length);
        first.map_or("", |at| &path[at + 1..])
    };
    let is_changed = code::from_path(path).is_none_or(|asked| asked != text);
    let cuts = is_changed.then_some(text.as_str()).into_iter().chain(stems(&text));
    cuts.filter_map(|cut| Some((cut.len(), code::normalized(cut.into())?)))
        .take(MAX_REPAIRS)
        .map(|(length, code)| Repair { code: code.into_owned(), query: query_after(length) })
        .collect()
}

/// The other codes that a visit to `code` would be repaired to if `code` did not exist.
pub fn repairs_of_code(code: &str) -> Vec<String> {
    let text = cleaned(code);
    (text != code).then_some(text.as_str()).into_iter().chain(stems(&text)).map(str::to_owned).collect()
}

fn visible(path: &str) -> String {
    cleaned(&percent_decode_str(path).decode_utf8_lossy())
}

/// As a reader saw it. Mail programs put invisible characters anywhere in a long word, but a line break ends one.
fn cleaned(text: &str) -> String {
    text.trim_start().replace(|c: char| is_invisible(c) && !c.is_whitespace(), "").replace("&amp;", "&")
}

/// The shorter codes that `text` could be with something stuck to its end, longest first.
fn stems(text: &str) -> impl Iterator<Item = &str> {
    // Where a code is all emoji, another emoji makes another code.
    let word = text.find(|c: char| c.is_alphanumeric() && !is_symbol(c)).unwrap_or(text.len());
    let mut is_at_end = true;
    text.char_indices().rev().filter_map(move |(at, c)| {
        is_at_end = starts_addition(c, &text[at + c.len_utf8()..])
            || (is_at_end && (is_punctuation(c) || (word < at && is_symbol(c))));
        (is_at_end && at > 0).then(|| &text[..at])
    })
}

/// Whether `c` and all that follows it is a query, a fragment, markup, or further text with no plain space before it.
fn starts_addition(c: char, rest: &str) -> bool {
    match c {
        '&' => {
            starts_with_key(rest)
                || matches!(rest.split(';').next(), Some("nbsp" | "gt" | "lt" | "quot" | "apos" | "amp"))
        }
        ' ' => false,
        _ => c.is_whitespace() || "?#،؛؟。、，！？（）「」『』【】".contains(c),
    }
}

fn starts_with_key(query: &str) -> bool {
    let is_in_key = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.' | ';' | '[' | ']');
    query.strip_prefix(is_in_key).is_some_and(|rest| rest.trim_start_matches(is_in_key).starts_with('='))
}

fn is_punctuation(c: char) -> bool {
    is_trailing(c)
        || c.is_whitespace()
        || matches!(c, '&' | '(' | '[' | '{' | '<' | '|' | '\\' | '`' | '~' | '^')
        || matches!(c, '۔' | '।' | char::REPLACEMENT_CHARACTER)
}

/// Emoji with their joiners and selectors, and the punctuation of any script. A letter's accent is part of its word.
fn is_symbol(c: char) -> bool {
    // These emoji and enclosed letters count as alphabetic.
    let is_pictured_letter = matches!(c, 'ℹ' | 'Ⓐ'..='ⓩ' | '\u{1f130}'..='\u{1f189}');
    is_pictured_letter
        || matches!(c, '\u{20e3}' | '\u{fe00}'..='\u{fe0f}')
        || !(c.is_ascii() || c.is_alphanumeric() || is_combining_mark(c))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn codes(path: &str) -> Vec<String> {
        repairs(path).into_iter().map(|repair| repair.code).collect()
    }

    #[test]
    fn the_longest_code_is_tried_first() {
        assert_eq!(codes("sale🎉%C2%A0"), ["sale🎉", "sale"]);
        assert_eq!(codes("q&a&b=1&c=2"), ["q&a&b=1", "q&a"]);
        assert_eq!(codes("sa%E2%80%8Ble%0A"), ["sale"]);
        assert_eq!(codes("🍕🍔%D8%8C"), ["🍕🍔"]);
    }

    #[test]
    fn a_word_is_never_cut() {
        for path in ["sale", "sale2", "sale-", "sale_b", "q&a", "salé", "my%20sale", "セール", "ไม้", "🍕🍔"]
        {
            assert_eq!(codes(path), [""; 0], "{path}");
        }
    }

    #[test]
    fn a_query_after_an_ampersand_is_kept_as_sent() {
        let last = |path| repairs(path).pop().unwrap();
        assert_eq!(last("q&a&b=%26&c=2"), Repair { code: "q&a".into(), query: "b=%26&c=2" });
        assert_eq!(last("q%26a%E2%80%8B&b=1"), Repair { code: "q&a".into(), query: "b=1" });
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        /// A claim checks only an alias's folded form, so that must show every code whose visitors it would take.
        #[test]
        fn an_alias_that_catches_a_repaired_path_is_seen_to(
            owned in "[a-c]{1,2}",
            tail in "(🎉|\u{fe0f}|\u{34f}|\u{200b}|\\+|\\.|Ⓜ|（|、|&k=|&gt;|&amp;|x){1,4}",
        ) {
            let path = code::as_segment(&format!("{owned}{tail}")).to_string();
            let tried = Vec::from_iter([format!("{owned}{tail}")].into_iter().chain(codes(&path)));
            let Some(found) = tried.iter().position(|code| *code == owned) else { return Ok(()) };
            for fold in tried[..found].iter().map(|alias| code::fold(alias)) {
                let is_seen = fold == owned || repairs_of_code(&fold).iter().any(|code| code::fold(code) == owned);
                prop_assert!(is_seen, "{}", fold);
            }
        }

        #[test]
        fn a_code_is_found_under_any_mix_of_additions(
            alias in "[a-zé日0-9]{1,6}",
            tail in "[ \n\u{a0}\u{200b}\u{200f}،.)🎉❤\u{fe0f}]{1,5}",
            query in "(&[a-z]{1,3}=[a-z]{0,3}){0,3}",
        ) {
            let path = format!("{}{query}", code::as_segment(&format!("{alias}{tail}")));
            let found = Repair { code: alias, query: query.trim_start_matches('&') };
            prop_assert!(repairs(&path).contains(&found));
        }
    }
}
