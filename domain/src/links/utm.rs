//! Reading and setting a destination's UTM values, leaving the rest of its text alone.

use url::form_urlencoded;

use super::{
    code::as_segment,
    forwarding::{key, pairs},
};

pub const KEYS: [&str; 5] = ["utm_source", "utm_medium", "utm_campaign", "utm_term", "utm_content"];

/// The part before the query, the query, and the fragment with its `#`.
fn split(url: &str) -> (&str, &str, &str) {
    let (rest, fragment) = url.split_at(url.find('#').unwrap_or(url.len()));
    let (base, query) = rest.split_once('?').unwrap_or((rest, ""));
    (base, query, fragment)
}

pub fn read(url: &str, name: &str) -> Option<String> {
    form_urlencoded::parse(split(url).1.as_bytes()).find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

/// An empty value removes the pair.
pub fn set(url: &str, name: &str, value: &str) -> String {
    set_escaped(url, name, &as_segment(value).to_string())
}

pub fn set_escaped(url: &str, name: &str, value: &str) -> String {
    let (base, query, fragment) = split(url);
    let pair = (!value.is_empty()).then(|| format!("{name}={value}"));
    let kept: Vec<_> = pairs(query).filter(|pair| key(pair) != name).chain(pair.as_deref()).collect();
    format!("{base}{}{}{fragment}", if kept.is_empty() { "" } else { "?" }, kept.join("&"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_value_changes_and_nothing_else() {
        let url = set("https://example.com/?q=a+b&utm_source=old&bare#top", "utm_source", "news & mail");
        assert_eq!(url, "https://example.com/?q=a+b&bare&utm_source=news%20%26%20mail#top");
        assert_eq!(read(&url, "utm_source").unwrap(), "news & mail");
        assert_eq!(set("example.com/?utm_term=a#top", "utm_term", ""), "example.com/#top");
    }
}
