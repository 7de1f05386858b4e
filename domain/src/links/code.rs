//! Short codes, and the forgiving way a visitor's path is matched to one.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use unicode_normalization::UnicodeNormalization;

use crate::{Problem, ProblemCode};

pub const MAX_CODE_CHARS: usize = 200;
/// The most segments that the code of a link which forwards paths may have.
pub const MAX_FORWARDING_DEPTH: usize = 4;

const RESERVED_FOLDERS: [&str; 4] = ["app", "api", "rest", ".well-known"];
const RESERVED_FILES: [&str; 4] = ["", "robots.txt", "favicon.ico", "yourls-api.php"];

const ESCAPED_IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const ESCAPED_IN_PATH: &AsciiSet = &ESCAPED_IN_SEGMENT.remove(b'/').remove(b'+').remove(b'@').remove(b':').remove(b'=');

/// Whether a path, without its leading slash, is Hopline's own and so no short code.
pub fn is_reserved(path: &str) -> bool {
    let folder = path.split_once('/').map_or(path, |(folder, _)| folder);
    RESERVED_FOLDERS.contains(&folder) || RESERVED_FILES.contains(&path)
}

/// The same for a custom domain, which serves nothing but links.
pub fn is_reserved_on_custom_domain(path: &str) -> bool {
    matches!(path.split('/').next(), Some("" | ".well-known"))
}

/// A link's name as its host, if it has one, and its code. No code starts with a slash.
pub fn split_name(name: &str) -> (Option<&str>, &str) {
    name.strip_prefix("//")
        .and_then(|rest| rest.split_once('/'))
        .map_or((None, name), |(host, code)| (Some(host), code))
}

/// The codes that a path could lie under, longest first, each with the rest of the path.
pub fn parents(path: &str) -> impl Iterator<Item = (&str, &str)> {
    let cuts = Vec::from_iter(path.match_indices('/').map(|(at, _)| at).take(MAX_FORWARDING_DEPTH));
    cuts.into_iter().rev().map(|at| path.split_at(at))
}

/// A chosen code that a URL can carry, in NFC.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShortCode(String);

impl ShortCode {
    pub fn parse_alias(input: &str, is_on_custom_domain: bool) -> Result<Self, Problem> {
        let code = Self::parse_imported(input, is_on_custom_domain)?;
        if code.0.contains(|c: char| c.is_whitespace() || is_invisible(c)) {
            return refuse("An alias cannot hold spaces or invisible characters.".into());
        }
        if let Some(sign) = code.0.chars().find(|c| matches!(c, '?' | '#' | '\\')) {
            return refuse(format!("An alias cannot hold “{sign}”, which has its own meaning in a link."));
        }
        if fold(&code.0).is_empty() {
            return refuse("An alias needs a letter, a digit or an emoji.".into());
        }
        Ok(code)
    }

    /// One that is in use already, and so is taken if any request could reach it.
    pub fn parse_imported(input: &str, is_on_custom_domain: bool) -> Result<Self, Problem> {
        let alias: String = input.nfc().take(MAX_CODE_CHARS + 1).collect();
        if alias.chars().count() > MAX_CODE_CHARS {
            return refuse(format!("Use at most {MAX_CODE_CHARS} characters."));
        }
        if alias.contains(char::is_control) {
            return refuse("An alias cannot hold line breaks or control characters.".into());
        }
        if alias.split_terminator('/').any(|part| matches!(part, "" | "." | "..")) {
            return refuse(
                "An alias cannot start with a slash or hold “//”, “./” or “../”, which browsers rewrite.".into(),
            );
        }
        if is_reserved_on_custom_domain(&alias) || (is_reserved(&alias) && !is_on_custom_domain) {
            return refuse(format!("/{alias} is one of Hopline's own paths. Choose another."));
        }
        Ok(Self(alias))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

fn refuse(why: String) -> Result<ShortCode, Problem> {
    Err(ProblemCode::InvalidAlias.because(why).on("custom_alias"))
}

impl From<ShortCode> for String {
    fn from(code: ShortCode) -> Self {
        code.0
    }
}

/// Controls, zero-width spaces and direction marks. The joiners that emoji and Persian need are not here.
pub(super) fn is_invisible(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{2800}' | '\u{3164}' | '\u{ffa0}')
        || matches!(c, '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}')
}

/// What a sentence, a bracket or a chat app leaves stuck to the end of a link.
pub(super) fn is_trailing(c: char) -> bool {
    matches!(c, '/' | '.' | ',' | ';' | ':' | '!' | '?' | ')' | ']' | '}' | '>' | '"' | '\'' | '*' | ' ')
        || matches!(c, '…' | '’' | '”' | '»' | '。' | '、' | '，' | '！' | '？' | '）')
}

/// The form that a code shares with all its near misses.
///
/// Codes with one folded form are stored, cached and owned together.
pub fn fold(code: &str) -> String {
    let mut folded = caseless(code);
    folded.truncate(folded.trim_end_matches(|c| is_trailing(c) || c == '+').len());
    folded
}

/// Text without its case, and without the marks that keyboards add to an emoji or leave off.
fn caseless(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let is_mark = |c| {
        matches!(c, '\u{34f}' | '\u{180b}'..='\u{180f}' | '\u{200c}' | '\u{200d}' | '\u{fe00}'..='\u{fe0f}')
            || ('\u{e0100}'..='\u{e01ef}').contains(&c)
    };
    // Down, up and down again, so that ẞ, ß and SS, or σ and ς, meet.
    text.replace(is_mark, "").to_lowercase().to_uppercase().chars().flat_map(char::to_lowercase).collect()
}

/// Text in the form codes are stored in, or `None` if no code could match it.
pub fn normalized(text: Cow<'_, str>) -> Option<Cow<'_, str>> {
    if text.len() > MAX_CODE_CHARS * 4 + 16 || text.contains(char::is_control) {
        return None;
    }
    Some(if text.is_ascii() { text } else { text.nfc().collect() })
}

/// The text that a request's path, without its leading slash, asks for.
pub fn from_path(path: &str) -> Option<Cow<'_, str>> {
    normalized(percent_decode_str(path).decode_utf8().ok()?)
}

/// A code as the path of its short link.
pub fn as_path(code: &str) -> percent_encoding::PercentEncode<'_> {
    utf8_percent_encode(code, ESCAPED_IN_PATH)
}

/// Text as one segment of a path, or one value in a query.
pub fn as_segment(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, ESCAPED_IN_SEGMENT)
}

/// A stored code that a request might mean.
pub trait Candidate {
    fn code(&self) -> &str;
    fn is_custom(&self) -> bool;
    /// `None` for a tombstone.
    fn link_id(&self) -> Option<i64>;
}

/// Picks, among the codes with the same folded form, the one that `asked` means.
///
/// Exact spelling wins, then the same without trailing punctuation, then a chosen alias in
/// another case. Where that last step could mean two links, it means none.
pub fn resolve<'a, C: Candidate>(asked: &str, family: &'a [C]) -> Option<&'a C> {
    let spellings = || std::iter::successors(Some(asked), |text| text.strip_suffix(is_trailing));
    if let Some(exact) = spellings().find_map(|text| family.iter().find(|c| c.code() == text)) {
        return Some(exact);
    }
    let chosen: Vec<_> = family.iter().filter(|c| c.is_custom()).map(|c| (caseless(c.code()), c)).collect();
    for text in std::iter::successors(Some(&*caseless(asked)), |text| text.strip_suffix(is_trailing)) {
        let mut matches = chosen.iter().filter(|(code, _)| code == text).map(|(_, c)| *c);
        if let Some(first) = matches.next() {
            return matches.all(|other| other.link_id() == first.link_id()).then_some(first);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    struct Stored(&'static str, bool, i64);

    impl Candidate for Stored {
        fn code(&self) -> &str {
            self.0
        }
        fn is_custom(&self) -> bool {
            self.1
        }
        fn link_id(&self) -> Option<i64> {
            Some(self.2)
        }
    }

    #[test]
    fn look_up_forgives_in_order_and_never_guesses() {
        let family = [Stored("wiki", true, 1), Stored("Wiki", true, 2), Stored("wiki.", true, 3)];
        let found = |asked| resolve(asked, &family).map(|stored| stored.2);
        assert_eq!(found("Wiki"), Some(2));
        assert_eq!(found("Wiki/"), Some(2));
        assert_eq!(found("wiki.)"), Some(3));
        assert_eq!(found("WIKI"), None);
        assert_eq!(found("wiki+"), None);
        assert!(resolve("abc1234", &[Stored("aBc1234", false, 1)]).is_none());
        assert!(resolve("I❤NY", &[Stored("i❤\u{fe0f}ny", true, 1)]).is_some());
        assert_eq!([fold("STRAẞE"), fold("strasse\u{200d}.")], ["strasse"; 2]);
        assert!(resolve("STRASSE!", &[Stored("straße", true, 1)]).is_some());
    }

    #[test]
    fn an_alias_is_kept_as_typed_or_refused() {
        for alias in ["v1.2", "docs/start", "docs/", "🎉", "👩‍👩‍👧", "Café", "c++", "50%", "apple", "App", "robots.txt/x"]
        {
            assert_eq!(ShortCode::parse_alias(alias, false).unwrap().as_str(), alias);
        }
        for alias in [
            "",
            "..",
            "a/../b",
            "/a",
            "a//b",
            "a?b",
            "a#b",
            "a\\b",
            "a b",
            " a",
            "a\u{202e}",
            "api",
            "app/x",
            "!!",
            "\u{200d}",
            "\u{3164}",
        ] {
            assert!(ShortCode::parse_alias(alias, false).is_err(), "{alias:?}");
        }
        assert_eq!(ShortCode::parse_alias("cafe\u{301}", false).unwrap().as_str(), "café");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_accepted_alias_survives_a_browser(alias in "(\\PC|[./%2eE]){1,12}") {
            if let Ok(code) = ShortCode::parse_alias(&alias, false) {
                let url = url::Url::parse(&format!("https://hop.example/{}", as_path(code.as_str()))).unwrap();
                prop_assert!(!is_reserved(&url.path()[1..]));
                prop_assert_eq!(from_path(&url.path()[1..]).unwrap(), code.as_str());
            }
        }

        #[test]
        fn near_misses_fold_together(code in "[a-zA-Zßéσς0-9.]{1,8}", tail in "[/.,)!+]{0,3}") {
            prop_assert_eq!(fold(&format!("{}{tail}", code.to_uppercase())), fold(&code));
        }
    }
}
