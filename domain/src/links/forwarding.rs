//! Adding a visitor's query or path to a destination.
//!
//! Raw text is spliced: parsing and rebuilding would lose bare keys, order and odd escapes.

use std::{borrow::Cow, collections::HashSet};

use percent_encoding::{CONTROLS, utf8_percent_encode};
use url::form_urlencoded;

use super::is_web;

/// The query pair that marks a visit as a scan of the link's QR code. It is never forwarded.
pub const QR_MARK: &str = "_qr";

pub fn is_qr_scan(query: &str) -> bool {
    query.split('&').any(|pair| pair == QR_MARK)
}

/// The destination with the visitor's pairs added, or `None` if there is nothing to add.
///
/// A key that the destination already has is the owner's, and the visitor's is dropped.
pub fn forward_query(destination: &str, query: &str) -> Option<String> {
    if query.is_empty() || !is_web(destination) {
        return None;
    }
    let (base, fragment) = destination.split_at(destination.find('#').unwrap_or(destination.len()));
    let own_query = base.split_once('?').map(|(_, own)| own);
    let own_keys: HashSet<_> = pairs(own_query.unwrap_or_default()).map(key).collect();
    let mut separator = match own_query {
        None => "?",
        Some(own) if own.is_empty() || own.ends_with('&') => "",
        Some(_) => "&",
    };
    let mut location = String::with_capacity(destination.len() + query.len() + 1);
    location.push_str(base);
    for pair in pairs(query).filter(|pair| *pair != QR_MARK && !own_keys.contains(&key(pair))) {
        location.push_str(std::mem::replace(&mut separator, "&"));
        location.extend(utf8_percent_encode(pair, CONTROLS));
    }
    (location.len() > base.len()).then(|| location + fragment)
}

/// The destination with a visitor's further segments, from their slash on. `None` if they would lead out of its folder.
pub fn forward_path(destination: &str, rest: &str) -> Option<String> {
    let decoded = percent_encoding::percent_decode_str(rest).decode_utf8_lossy();
    if decoded.split(['/', '\\']).any(|segment| segment.split(';').next() == Some("..")) || !is_web(destination) {
        return None;
    }
    let (base, tail) = destination.split_at(destination.find(['?', '#']).unwrap_or(destination.len()));
    Some(format!("{}{}{tail}", base.strip_suffix('/').unwrap_or(base), utf8_percent_encode(rest, CONTROLS)))
}

pub(super) fn pairs(query: &str) -> impl Iterator<Item = &str> {
    query.split('&').filter(|pair| !pair.is_empty())
}

pub(super) fn key(pair: &str) -> Cow<'_, str> {
    form_urlencoded::parse(pair.as_bytes()).next().map(|(key, _)| key).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_web_destinations_gain_a_query_and_never_the_qr_mark() {
        assert_eq!(forward_query("mailto:a@example.com", "cc=b"), None);
        assert_eq!(forward_query("https://example.com/", "_qr"), None);
        assert_eq!(forward_query("https://example.com/?", "_qr&a=é").unwrap(), "https://example.com/?a=%C3%A9");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_visitor_changes_nothing_the_owner_set(query in "([a-c=&+?/]|%6[1-3]|%26){0,20}") {
            let destination = "https://example.com/p?a=1&b#top";
            let url = url::Url::parse(&forward_query(destination, &query).unwrap_or(destination.into())).unwrap();
            let owned: Vec<_> = url.query_pairs().into_owned().filter(|(key, _)| key == "a" || key == "b").collect();
            prop_assert_eq!(owned, [("a".into(), "1".into()), ("b".into(), String::new())]);
            prop_assert_eq!((url.path(), url.fragment()), ("/p", Some("top")));
        }
    }
}
