//! A list of hosts and addresses, and whether a destination is on it.

use std::{borrow::Cow, hash::Hasher, net::IpAddr};

use hopline_domain::{Problem, links::is_web, network::MAX_HOST_BYTES};
use ipnet::IpNet;
use percent_encoding::percent_decode_str;
use siphasher::sip::SipHasher13;
use url::{Host, Url};

const MAX_PATH_DEPTH: usize = 24;
/// In place of a path: some addresses on this host are listed.
const SOME_PATHS: &[u8] = b"*";

/// Only hashes, so that a million entries take a few megabytes and a look-up touches one.
#[derive(Default)]
pub(crate) struct List(foldhash::HashSet<u64>);

impl List {
    /// One that an admin typed, in which every line must be understood. An entry such as `mailto:` stands for a scheme.
    pub fn typed(field: &str, text: &str) -> Result<Self, Problem> {
        let mut list = Self::default();
        for (line, number) in text.lines().zip(1..) {
            // Otherwise a word of a note would be taken for a whole top-level domain.
            let add = |part: &str| {
                (entries(part).count() < 2 || is_hosts_line(part)) && entries(part).all(|entry| list.add(entry))
            };
            let line = line.split_once(" #").map_or(line, |(entries, _)| entries);
            if !is_comment(line.trim_start()) && !line.split(|c| c == ',' && !line.contains("://")).all(add) {
                return Err(Problem::invalid(
                    field,
                    format!("Line {number} is no host or address. Put # before a note: {line:.80}"),
                ));
            }
        }
        Ok(list)
    }

    /// A published one, with its number of entries. `None` if it is empty or mostly something else, such as an error page.
    pub fn published(text: &str) -> Option<(Self, i64)> {
        let (lines, (mut list, mut added, mut others)) = (
            || text.lines().map(str::trim).filter(|line| !line.is_empty() && !is_comment(line)),
            (Self::default(), 0, 0),
        );
        // A name without a dot would be a whole top-level domain, or the hosts file's own machine.
        let mut add = |entry: &str| {
            let is_added = entry.trim_start_matches(['*', '.']).trim_end_matches('.').contains('.') && list.add(entry);
            *if is_added { &mut added } else { &mut others } += 1;
        };
        if ["{", "<", "[{", "[\""].iter().any(|start| text.trim_start().starts_with(start)) {
            return None;
        }
        if lines().take(20).all(|line| line.contains(',')) {
            let mut table = csv::ReaderBuilder::new()
                .has_headers(false)
                .flexible(true)
                .comment(Some(b'#'))
                .from_reader(text.as_bytes());
            table.records().flatten().for_each(|row| {
                add(row
                    .iter()
                    .map(|cell| cell.trim().trim_matches('"'))
                    .find(|cell| is_place(cell))
                    .unwrap_or_default())
            });
        } else {
            lines().flat_map(entries).for_each(|entry| add(entry.trim_matches('"')));
        }
        (added > 0 && added * 4 >= others).then_some((list, added))
    }

    /// Says whether it was understood.
    pub fn add(&mut self, entry: &str) -> bool {
        let whole = match entry.parse::<IpNet>() {
            Ok(range) => Some(range.trunc().to_string()),
            Err(_) => {
                entry.strip_suffix(':').is_some_and(|scheme| !scheme.contains('.')).then(|| entry.to_ascii_lowercase())
            }
        };
        if let Some(whole) = whole {
            self.0.insert(hash(&whole, b""));
            return true;
        }
        let bare = entry.trim_start_matches(['*', '.']).trim_end_matches("/*");
        let url = Url::parse(&if bare.contains("://") { Cow::from(bare) } else { format!("http://{bare}").into() });
        let is_name =
            |host: &str| !host.is_empty() && host.bytes().all(|c| c.is_ascii_alphanumeric() || b".-_:".contains(&c));
        let Some((host, rest)) =
            url.as_ref().ok().and_then(|url| split(url.as_str())).filter(|(host, _)| is_name(host))
        else {
            return false;
        };
        let path = plain_path(rest);
        // An address on `www.` is the same page without it.
        let host = host.strip_prefix("www.").filter(|rest| !path.is_empty() && rest.contains('.')).unwrap_or(&host);
        self.0.extend([hash(host, &path)].into_iter().chain((!path.is_empty()).then(|| hash(host, SOME_PATHS))));
        true
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// As a blocklist. An app's address is also held if a web address inside it is. `url` is serialised.
    pub fn holds(&self, url: &str) -> bool {
        let has_inner = || {
            let plain = percent_decode_str(url).decode_utf8_lossy();
            let starts = plain
                .to_ascii_lowercase()
                .match_indices("http")
                .map(|(at, _)| at)
                .take(MAX_PATH_DEPTH)
                .collect::<Vec<_>>();
            starts
                .into_iter()
                .filter_map(|at| Url::parse(plain[at..].split(';').next()?).ok())
                .any(|inner| self.has_place(inner.as_str()))
        };
        // A message's text is no place that the link leads to.
        let is_app = || !is_web(url) && !url.starts_with("mailto:") && !url.starts_with("sms:");
        !self.is_empty() && (self.has_place(url) || self.has_scheme(url) || is_app() && has_inner())
    }

    /// As an allowlist. Where an app's address leads is that app's affair, so only its scheme can be allowed.
    pub fn admits(&self, url: &str) -> bool {
        self.has_scheme(url) || is_web(url) && self.has_place(url)
    }

    fn has(&self, host: &str, path: &[u8]) -> bool {
        self.0.contains(&hash(host, path))
    }

    fn has_scheme(&self, url: &str) -> bool {
        url.find(':').is_some_and(|end| self.has(&url[..=end], b""))
    }

    /// A host stands for its subdomains, and an address for everything below it.
    fn has_place(&self, url: &str) -> bool {
        let Some((host, rest)) = split(url) else { return false };
        let has_path = |host: &str| {
            let path = plain_path(rest);
            let ends = (1..path.len()).filter(|at| b"/?&#".contains(&path[*at])).take(MAX_PATH_DEPTH);
            ends.chain([path.len()]).any(|end| self.has(host, &path[..end]))
        };
        let is_in_range = |address| {
            (0..=128)
                .map_while(|length| IpNet::new(address, length).ok())
                .any(|range| self.has(&range.trunc().to_string(), b""))
        };
        let parents =
            host.rmatch_indices('.').map(|(at, _)| &host[at + 1..]).take_while(|parent| parent.len() <= MAX_HOST_BYTES);
        parents.chain([&*host]).any(|host| self.has(host, b"") || self.has(host, SOME_PATHS) && has_path(host))
            || host.parse().is_ok_and(is_in_range)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut hashes = Vec::from_iter(&self.0);
        hashes.sort_unstable();
        hashes.into_iter().flat_map(|hash| hash.to_le_bytes()).collect()
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
    }
}

fn is_comment(text: &str) -> bool {
    text.starts_with(['#', '!', ';', '[']) && !text.starts_with("[:")
        || text.starts_with("//")
        || text.starts_with("@@")
}

fn is_address(word: &str) -> bool {
    word.split('%').next().is_some_and(|word| word.parse::<IpAddr>().is_ok())
}

/// Whether a cell of a table is a host or an address, and no date, number or phrase.
fn is_place(cell: &str) -> bool {
    let host = cell.split([':', '/']).next().unwrap_or_default();
    is_web(cell)
        || !cell.contains(' ')
            && (is_address(host) || host.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic)))
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split_whitespace().take_while(|word| !is_comment(word))
}

fn is_hosts_line(line: &str) -> bool {
    words(line).nth(1).is_some() && words(line).next().is_some_and(is_address)
}

/// Those of one line of a hosts file, an ad blocker's or dnsmasq's list, or a plain one.
fn entries(line: &str) -> impl Iterator<Item = &str> {
    let is_hosts_line = is_hosts_line(line);
    words(line).filter(move |word| !(is_hosts_line && is_address(word))).filter_map(|word| {
        match word.split_once("=/") {
            Some(("address" | "local" | "server", rest)) => rest.split('/').next(),
            _ if let Some(rule) = word.strip_prefix("||") => {
                let (place, options) = rule.split_once('$').unwrap_or((rule, "all"));
                options
                    .split(',')
                    .all(|option| matches!(option, "all" | "doc" | "document" | "important" | "popup"))
                    .then(|| place.trim_end_matches(['^', '|']))
            }
            // An ad blocker's rule that hides part of a page says nothing against its host.
            _ => (!word.contains('#') || word.contains('/')).then_some(word),
        }
    })
}

/// For messages. An address without a host is named by its scheme.
pub(crate) fn host_of(url: &str) -> Cow<'_, str> {
    split(url).map_or_else(|| url.split_inclusive(':').next().unwrap_or_default().into(), |(host, _)| host)
}

/// The host in its one spelling, and all that follows it.
fn split(url: &str) -> Option<(Cow<'_, str>, &str)> {
    let (scheme, rest) = url.split_once("://").filter(|(scheme, _)| !scheme.contains(['?', '@']))?;
    let (authority, rest) = rest.split_at(rest.find(['/', '\\', '?', '#']).unwrap_or(rest.len()));
    let host = authority.rsplit('@').next()?;
    let host = if host.starts_with('[') {
        host.split_inclusive(']').next()?
    } else {
        host.split(':').next()?.trim_end_matches('.')
    };
    // The parser has spelled a web address's name already, but leaves an app's as it was typed.
    if matches!(scheme, "https" | "http") && !host.starts_with('[') {
        return Some((host.into(), rest));
    }
    Some((
        match Host::parse(host).ok()? {
            Host::Ipv6(address) => address.to_canonical().to_string(),
            other => other.to_string(),
        }
        .trim_end_matches('.')
        .to_owned()
        .into(),
        rest,
    ))
}

/// Without escapes, doubled slashes, or a slash at the end of the path.
fn plain_path(rest: &str) -> Vec<u8> {
    let (path, query) = rest.split_at(rest.find(['?', '#']).unwrap_or(rest.len()));
    let mut plain = Vec::from_iter(percent_decode_str(path));
    plain.dedup_by(|a, b| (*a, *b) == (b'/', b'/'));
    plain.pop_if(|last| *last == b'/');
    plain.extend(percent_decode_str(query.trim_end_matches(['?', '#'])));
    plain
}

/// Stored, so it must never change.
fn hash(host: &str, path: &[u8]) -> u64 {
    let mut hasher = SipHasher13::new();
    hasher.write(host.as_bytes());
    hasher.write(path);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn published(text: &str) -> Option<List> {
        List::published(text).map(|(list, _)| List::from_bytes(&list.to_bytes()))
    }

    fn holds(list: &List, url: &str) -> bool {
        list.holds(Url::parse(url).unwrap().as_str())
    }

    #[test]
    fn every_common_form_lists_a_host_with_its_subdomains_and_spellings() {
        for text in [
            "bad.example",
            "# note\n\n BAD.example. # why",
            "127.0.0.1 localhost\n0.0.0.0 0.0.0.0\n0.0.0.0\tother.example bad.example",
            "*.bad.example",
            "[Adblock]\n! note\n||bad.example^\nnotbad.example##.ad\n@@||notbad.example^",
            "address=/bad.example/0.0.0.0",
            "https://bad.example/",
            "||bad.example^$doc,important\n||notbad.example^$script",
            "bad.example/*",
            "http://bad.example,2026-01-01,phish",
            r#""2026-01-01 10:00:00", "1.5", "bad.example", "https://notbad.example""#,
            "id,url\n\"7\",\"http://bad.example\",\"https://notbad.example/7\"",
        ] {
            let list = published(text).unwrap();
            for url in [
                "https://bad.example",
                "http://a.b.Bad.Example.:8080/x?y",
                "https://ｂad。example/",
                "https://%62ad.example",
                "app://BAD.example/x",
                "microsoft-edge:https://bad.example",
                "ftp://bad.example",
                "edge:https:bad.example",
                "intent://a#Intent;S.url=https%3A%2F%2Fbad.example;end",
            ] {
                assert!(holds(&list, url), "{text}: {url}");
            }
            for url in [
                "https://notbad.example",
                "https://bad.example.org",
                "https://good.example/bad.example?https://bad.example",
                "http://localhost",
                "mailto:a@good.example?body=https://bad.example",
            ] {
                assert!(!holds(&list, url), "{text}: {url}");
            }
        }
        let list = published("bücher.example\n192.0.2.1\n198.51.100.0/24").unwrap();
        assert!(
            [
                "https://xn--bcher-kva.example",
                "http://0xc0000201",
                "http://198.51.100.7/x",
                "http://[::ffff:192.0.2.1]:81/"
            ]
            .iter()
            .all(|url| holds(&list, url))
        );
    }

    #[test]
    fn an_address_lists_only_what_lies_below_it() {
        let list = published(
            "http://www.docs.example/forms/a%20b/\nhttps://docs.example/view?id=1\nhttps://app.example/#/login",
        )
        .unwrap();
        for url in [
            "https://docs.example/forms/a b",
            "https://m.docs.example//forms/%61%20b/c?x#y",
            "https://docs.example/view?id=1&utm=2",
            "https://app.example/#/login",
        ] {
            assert!(holds(&list, url), "{url}");
        }
        for url in [
            "https://docs.example",
            "https://docs.example/forms/a bc",
            "https://docs.example/view?id=12",
            "https://app.example/",
        ] {
            assert!(!holds(&list, url), "{url}");
        }
    }

    #[test]
    fn an_error_page_is_no_list() {
        for text in [
            "",
            r#"{"message":"limit","url":"https://docs.example/"}"#,
            "# nothing",
            "com\n.org",
            "<html>\n<h1>Too many requests</h1>\nPlease write to us at help.example or try again later",
        ] {
            assert!(published(text).is_none(), "{text}");
        }
        assert!(
            List::typed("list", "a.example, wiki\nmailto:")
                .is_ok_and(|list| holds(&list, "mailto:a@b.example") && holds(&list, "http://wiki/x"))
        );
        assert!(List::typed("list", "ok.example").is_ok_and(|list| !list.admits("intent://ok.example#Intent;end")));
        assert!(
            List::typed("list", "a.example # a note, too\nscam.example fake shop")
                .is_err_and(|problem| problem.detail.starts_with("Line 2"))
        );
    }
}
