//! The one validator for where a link may lead.

use url::{Host, Url};

use super::{
    code::is_invisible,
    site::{self, Site},
};
use crate::{Problem, ProblemCode, format::grouped, network};

pub const MAX_DESTINATION_BYTES: usize = 16_384;

/// Schemes that run code, or open the visitor's own files or browser.
const REFUSED_SCHEMES: [&str; 17] = [
    "about",
    "blob",
    "chrome",
    "chrome-extension",
    "data",
    "file",
    "filesystem",
    "jar",
    "javascript",
    "livescript",
    "mhtml",
    "moz-extension",
    "ms-appinstaller",
    "ms-msdt",
    "search-ms",
    "vbscript",
    "view-source",
];
/// Schemes followed by a number or an account, which would otherwise read as `host:port` or `user:password@host`.
const CONTACT_SCHEMES: [&str; 16] = [
    "callto",
    "ethereum",
    "facetime",
    "facetime-audio",
    "fax",
    "lightning",
    "mailto",
    "matrix",
    "mms",
    "sip",
    "sips",
    "skype",
    "sms",
    "smsto",
    "tel",
    "xmpp",
];
const INTRANET_SUFFIXES: [&str; 5] = [".home.arpa", ".internal", ".lan", ".local", ".localhost"];

/// How far the author of a link is trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Public http(s) addresses.
    PublicWeb,
    /// Those, and the machine that both the author and Hopline are on.
    PublicWebAndLoopback,
    /// Also intranets, and app and contact schemes.
    Anywhere,
}

/// A URL in its WHATWG serialisation, which is stored and sent unchanged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Destination(String);

impl Destination {
    pub fn parse(input: &str, reach: Reach, site: &Site) -> Result<Self, Problem> {
        checked(trim_address(input), reach, site)
            .map(|url| Self(url.into()))
            .map_err(|why| ProblemCode::InvalidDestination.because(why).on("long_url"))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<Destination> for String {
    fn from(destination: Destination) -> Self {
        destination.0
    }
}

/// Without the spaces and invisible marks that copying from a chat or a document leaves around it.
pub fn trim_address(input: &str) -> &str {
    input.trim_matches(|c: char| c.is_whitespace() || is_invisible(c) || matches!(c, '\u{200c}' | '\u{200d}'))
}

fn checked(input: &str, reach: Reach, site: &Site) -> Result<Url, String> {
    if input.is_empty() {
        return Err("Enter the address to shorten.".into());
    }
    check_length(input)?;
    if has_two_schemes(input) {
        return Err("The address starts twice. Remove one http:// or https://.".into());
    }
    let url = match Url::parse(input) {
        Ok(url) if !is_bare_host(&url) => url,
        Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => with_https(input)?,
        Err(error) => return Err(format!("This is not a valid address: {error}.")),
    };
    check_length(url.as_str())?;

    let is_web = is_web(url.as_str());
    // One letter is a Windows drive.
    if REFUSED_SCHEMES.contains(&url.scheme()) || url.scheme().len() == 1 {
        return Err(format!("A link cannot lead to a “{}:” address.", url.scheme()));
    }
    if !url.username().is_empty() && !input.contains([':', '/']) {
        return Err("For an e-mail address, write mailto: before it.".into());
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err("Remove the user name and password: anyone with the link could read them.".into());
    }
    if is_web && site.is_short_link(&url) {
        return Err("This is already a short link here. Shorten its destination instead.".into());
    }
    let is_own_machine = reach == Reach::PublicWebAndLoopback && site::is_loopback(&url);
    match reach {
        Reach::Anywhere => Ok(url),
        _ if !is_web => Err("Without an account, a link must lead to an http or https address.".into()),
        _ if is_intranet(&url) && !is_own_machine => {
            Err("Without an account, a link must lead to a public address.".into())
        }
        _ => Ok(url),
    }
}

fn check_length(text: &str) -> Result<(), String> {
    if text.len() > MAX_DESTINATION_BYTES {
        return Err(format!("An address may be at most {} bytes long.", grouped(MAX_DESTINATION_BYTES as i64)));
    }
    Ok(())
}

/// As from pasting into a field that held `https://` already. The second would be read as a host.
fn has_two_schemes(input: &str) -> bool {
    let Some((scheme, rest)) = input.split_once(":/") else { return false };
    let host = rest.trim_start_matches('/').split_inclusive(['/', '?', '#']).next().unwrap_or_default();
    ["http", "https"].iter().any(|web| scheme.eq_ignore_ascii_case(web)) && host.ends_with(":/")
}

/// `example.com:8080/a` and `user:secret@example.com` parse, with the wrong part as their scheme.
fn is_bare_host(url: &Url) -> bool {
    if !url.cannot_be_a_base() || CONTACT_SCHEMES.contains(&url.scheme()) || REFUSED_SCHEMES.contains(&url.scheme()) {
        return false;
    }
    let first = url.path().split('/').next().unwrap_or_default();
    first.contains('@') || first.parse::<u16>().is_ok()
}

fn with_https(input: &str) -> Result<Url, String> {
    let bare = input.strip_prefix("//").unwrap_or(input);
    let url = Url::parse(&format!("https://{bare}"))
        .ok()
        .filter(|_| !bare.starts_with(['/', '\\', '.']))
        // The parser would read `1.5` as the address 1.0.0.5.
        .filter(|url| !matches!(url.host(), Some(Host::Ipv4(address)) if !bare.contains(&address.to_string())))
        .ok_or("This does not look like an address. Try one such as https://example.com/page.")?;
    if is_intranet(&url) {
        return Err(
            "This does not look like a public address. For one on your own network, start with http:// or https://."
                .into(),
        );
    }
    Ok(url)
}

fn is_intranet(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => network::is_private(address.into()),
        Some(Host::Ipv6(address)) => network::is_private(address.into()),
        _ => {
            let name = site::host_name(url);
            !name.contains('.') || INTRANET_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
        }
    }
}

/// For a destination as it is stored, whose scheme is in lower case.
pub fn is_web(url: &str) -> bool {
    url.starts_with("https:") || url.starts_with("http:")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parse(input: &str, reach: Reach) -> Option<String> {
        Destination::parse(input, reach, &"https://hop.example".parse().unwrap()).ok().map(String::from)
    }

    #[test]
    fn only_owners_reach_intranets_and_apps() {
        for input in ["http://wiki/", "http://10.0.0.1/", "http://[::ffff:a00:1]/", "http://nas.local/", "tel:911"] {
            assert_eq!(parse(input, Reach::Anywhere).as_deref(), Some(input));
            assert_eq!(parse(input, Reach::PublicWebAndLoopback), None, "{input}");
        }
        assert!(parse("http://127.0.0.1:8080/", Reach::PublicWebAndLoopback).is_some());
        assert!(parse("http://0x7f.1/", Reach::PublicWeb).is_none());
    }

    #[test]
    fn text_that_only_resembles_a_host_is_refused() {
        for input in ["1.5", "wiki:8080/a", "10.0.0.1", "name@example.com", "C:\\notes.txt", "./a.html"] {
            assert_eq!(parse(input, Reach::Anywhere), None, "{input}");
        }
    }

    #[test]
    fn an_address_that_starts_twice_is_refused_but_one_within_another_is_not() {
        for input in ["https://https://example.com", "HTTP://https:/example.com", "https://www.htps://example.com"] {
            assert_eq!(parse(input, Reach::Anywhere), None, "{input}");
        }
        for input in ["https://example.com/web/https://example.org/", "googlechrome://https://example.com"] {
            assert!(parse(input, Reach::Anywhere).is_some(), "{input}");
        }
    }

    #[test]
    fn the_instances_own_short_links_are_refused_in_any_spelling() {
        for input in
            ["https://hop.example/a", "http://HOP.example./a", "hop.example/app/../a", "http://hop.example:443/a"]
        {
            assert_eq!(parse(input, Reach::Anywhere), None, "{input}");
        }
        for input in ["https://hop.example/", "https://hop.example/app/links", "https://hop.example:8443/a"] {
            assert!(parse(input, Reach::Anywhere).is_some(), "{input}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn invisible_characters_around_an_address_are_no_part_of_it(
            before in "[ \u{a0}\u{200b}-\u{200f}\u{202a}-\u{202e}\u{2060}\u{feff}]{0,3}",
            after in "[ \u{a0}\u{ad}\u{200b}-\u{200f}\u{202a}-\u{202e}\u{2060}\u{feff}]{0,3}",
        ) {
            let parsed = parse(&format!("{before}https://example.com/a{after}"), Reach::Anywhere);
            prop_assert_eq!(parsed.as_deref(), Some("https://example.com/a"));
        }

        #[test]
        fn a_stored_destination_is_stable_and_safe_in_a_header(input in "(https://|mailto:|app://|)a\\.example/(.|[\r\n\t%?#]){0,30}") {
            if let Some(stored) = parse(&input, Reach::Anywhere) {
                prop_assert!(stored.bytes().all(|byte| (0x20..0x7f).contains(&byte)));
                prop_assert_eq!(parse(&stored, Reach::Anywhere), Some(stored));
            }
        }
    }
}
