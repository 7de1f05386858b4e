//! An ad blocker's rule for one host, and whether an address there meets it.

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use super::is_within;

/// Where several rules fit, the later of these wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Effect {
    Block,
    Allow,
    ImportantBlock,
    ImportantAllow,
}

impl Effect {
    pub fn blocks(self) -> bool {
        matches!(self, Self::Block | Self::ImportantBlock)
    }
}

/// Stored, so its fields must keep their names.
#[derive(Serialize, Deserialize)]
pub(super) struct Rule {
    pub effect: Effect,
    /// What the path starts with. `*` is any text, `^` a separator or the end, and a last `|` the end.
    path: Box<str>,
    is_case_sensitive: bool,
    has_subdomains: bool,
    /// One that ends in `.*` stands for its name under every suffix.
    spared_hosts: Box<[Box<str>]>,
}

/// What follows an address's host, in the spelling that rules have.
pub(super) struct Path {
    exact: String,
    lower: String,
}

impl Path {
    pub fn new(rest: &str) -> Self {
        let mut bytes = Vec::from_iter(percent_decode_str(if rest.is_empty() { "/" } else { rest }));
        bytes.dedup_by(|a, b| (*a, *b) == (b'/', b'/'));
        let exact = String::from_utf8_lossy(&bytes).into_owned();
        Self { lower: exact.to_lowercase(), exact }
    }
}

impl Rule {
    pub fn new(effect: Effect, path: &str, is_case_sensitive: bool, has_subdomains: bool, spared: &[&str]) -> Self {
        let path = match path.trim_matches('*') {
            // AdGuard's DNS lists end a whole name with `^|`.
            "" | "/" | "^" | "|" | "^|" => Box::default(),
            _ if is_case_sensitive => Path::new(path).exact.into(),
            _ => Path::new(path).lower.into(),
        };
        let spared_hosts = spared.iter().filter_map(|host| super::plain_host(host)).map(Into::into).collect();
        Self { effect, path, is_case_sensitive, has_subdomains, spared_hosts }
    }

    /// Whether it says no more than a line with only its host would.
    pub fn is_plain(&self) -> bool {
        self.effect == Effect::Block && self.path.is_empty() && self.has_subdomains && self.spared_hosts.is_empty()
    }

    /// `host` is the rule's own, or else a subdomain of that.
    pub fn fits(&self, host: &str, is_own_host: bool, path: &Path) -> bool {
        (is_own_host || self.has_subdomains)
            && starts_with(if self.is_case_sensitive { &path.exact } else { &path.lower }, &self.path)
            && !self.spared_hosts.iter().any(|spared| match spared.strip_suffix('*') {
                Some(name) => format!(".{host}").contains(&format!(".{name}")),
                None => is_within(host, spared),
            })
    }
}

/// Takes each piece between stars at its first place, which never needs a step back.
fn starts_with(text: &str, pattern: &str) -> bool {
    let (pattern, is_whole) = pattern.strip_suffix('|').map_or((pattern, false), |pattern| (pattern, true));
    let text = text.as_bytes();
    let is_at = |piece: &str, start: usize| {
        piece.bytes().zip(start..).all(|(wanted, at)| match (wanted, text.get(at)) {
            (b'^', None) => true,
            (b'^', Some(c)) => c.is_ascii() && !c.is_ascii_alphanumeric() && !b"_-.%".contains(c),
            (wanted, c) => c == Some(&wanted),
        })
    };
    let (mut pieces, mut starts) = (pattern.split('*').peekable(), 0..=0);
    while let Some(piece) = pieces.next() {
        let least_end = if is_whole && pieces.peek().is_none() { text.len() } else { 0 };
        let Some(start) = starts.find(|start| start + piece.len() >= least_end && is_at(piece, *start)) else {
            return false;
        };
        starts = (start + piece.len()).min(text.len())..=text.len();
    }
    true
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_pattern_fits_what_its_regular_expression_fits(pattern in "[ab/*^]{0,6}[|]?", text in "[ab/?]{0,8}") {
            let expression = pattern.replace('|', "$").replace('*', ".*").replace('^', "(?:[/?]|$)");
            let expected = regex::Regex::new(&format!("^{expression}")).unwrap().is_match(&text);
            prop_assert_eq!(starts_with(&text, &pattern), expected);
        }
    }
}
