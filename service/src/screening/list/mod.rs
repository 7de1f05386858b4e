//! A list of hosts and addresses, and whether a destination is on it.

mod filter;
mod read;
mod rule;
#[cfg(test)]
mod tests;

use std::{borrow::Cow, cell::LazyCell, collections::BTreeMap, hash::Hasher};

use hopline_domain::{links::is_web, network::MAX_HOST_BYTES};
use ipnet::IpNet;
use percent_encoding::percent_decode_str;
use siphasher::sip::SipHasher13;
use url::{Host, Url};

use self::rule::{Effect, Path, Rule};

const MAX_PATH_DEPTH: usize = 24;
/// In place of a path: some addresses on this host are listed.
const SOME_PATHS: &[u8] = b"*";
/// In stored bytes, between the hashes and the rules.
const END_OF_HASHES: [u8; 8] = [0xff; 8];

#[derive(Default)]
pub(crate) struct List {
    /// Of plain entries, so that a million take a few megabytes and a look-up touches one.
    hashes: foldhash::HashSet<u64>,
    /// By host, an ad blocker's rules that say more than a hash can.
    rules: BTreeMap<String, Vec<Rule>>,
}

impl List {
    /// Says whether it was understood.
    pub fn add(&mut self, entry: &str) -> bool {
        let whole = match entry.parse::<IpNet>() {
            Ok(range) => Some(range.trunc().to_string()),
            Err(_) => {
                entry.strip_suffix(':').is_some_and(|scheme| !scheme.contains('.')).then(|| entry.to_ascii_lowercase())
            }
        };
        if let Some(whole) = whole {
            self.hashes.insert(hash(&whole, b""));
            return true;
        }
        let bare = entry.trim_start_matches(['*', '.']).trim_end_matches("/*");
        let url = Url::parse(&if bare.contains("://") { Cow::from(bare) } else { format!("http://{bare}").into() });
        let Some((host, rest)) =
            url.as_ref().ok().and_then(|url| split(url.as_str())).filter(|(host, _)| is_name(host))
        else {
            return false;
        };
        let path = plain_path(rest);
        // An address on `www.` is the same page without it.
        let host = host.strip_prefix("www.").filter(|rest| !path.is_empty() && rest.contains('.')).unwrap_or(&host);
        self.hashes.extend([hash(host, &path)].into_iter().chain((!path.is_empty()).then(|| hash(host, SOME_PATHS))));
        true
    }

    /// Returns its effect, if the host was understood.
    fn add_rule(&mut self, host: &str, rule: Rule) -> Option<Effect> {
        let (host, effect) = (plain_host(host).filter(|host| is_name(host))?, rule.effect);
        if rule.is_plain() {
            self.hashes.insert(hash(&host, b""));
        } else {
            self.rules.entry(host).or_default().push(rule);
        }
        Some(effect)
    }

    pub fn is_empty(&self) -> bool {
        self.hashes.is_empty() && !self.rules.values().flatten().any(|rule| rule.effect.blocks())
    }

    /// As a blocklist. An app's address is also held if a web address inside it is. `url` is serialised.
    pub fn holds(&self, url: &str) -> bool {
        let has_place = |url: &str| self.effect(url, |_| true).is_some_and(Effect::blocks);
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
                .any(|inner| has_place(inner.as_str()))
        };
        // A message's text is no place that the link leads to.
        let is_app = || !is_web(url) && !url.starts_with("mailto:") && !url.starts_with("sms:");
        !self.is_empty() && (has_place(url) || self.has_scheme(url) || is_app() && has_inner())
    }

    /// As an allowlist. Where an app's address leads is that app's affair, so only its scheme can be allowed.
    pub fn admits(&self, url: &str) -> bool {
        self.has_scheme(url) || is_web(url) && self.effect(url, Effect::blocks).is_some()
    }

    fn has(&self, host: &str, path: &[u8]) -> bool {
        self.hashes.contains(&hash(host, path))
    }

    fn has_scheme(&self, url: &str) -> bool {
        url.find(':').is_some_and(|end| self.has(&url[..=end], b""))
    }

    /// The strongest among the entries that fit. A host stands for its subdomains, and an address for everything below it.
    fn effect(&self, url: &str, is_heeded: fn(Effect) -> bool) -> Option<Effect> {
        let (host, rest) = split(url)?;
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
        let mut names = parents.chain([&*host]);
        let path = LazyCell::new(|| Path::new(rest));
        let rules = names.clone().filter_map(|name| self.rules.get_key_value(name)).flat_map(|(name, rules)| {
            rules.iter().filter(|rule| rule.fits(&host, *name == host, &path)).map(|rule| rule.effect)
        });
        let by_rules = rules.filter(|effect| is_heeded(*effect)).max();
        let is_listed = names.any(|name| self.has(name, b"") || self.has(name, SOME_PATHS) && has_path(name))
            || host.parse().is_ok_and(is_in_range);
        by_rules.or(is_listed.then_some(Effect::Block))
    }

    /// Eight bytes for each hash and then, if there are any, the rules as JSON.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut hashes = Vec::from_iter(&self.hashes);
        hashes.sort_unstable();
        let mut bytes = Vec::from_iter(hashes.into_iter().flat_map(|hash| hash.to_le_bytes()));
        if !self.rules.is_empty() {
            bytes.extend(END_OF_HASHES.into_iter().chain(serde_json::to_vec(&self.rules).unwrap_or_default()));
        }
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let chunks = bytes.as_chunks().0;
        let count = chunks.iter().position(|chunk| *chunk == END_OF_HASHES).unwrap_or(chunks.len());
        let rules = bytes.get(8 * (count + 1)..).and_then(|json| serde_json::from_slice(json).ok());
        Self {
            hashes: chunks[..count].iter().copied().map(u64::from_le_bytes).collect(),
            rules: rules.unwrap_or_default(),
        }
    }
}

/// Whether a host is `parent` or one of its subdomains.
fn is_within(host: &str, parent: &str) -> bool {
    host.strip_suffix(parent).is_some_and(|start| start.is_empty() || start.ends_with('.'))
}

fn is_name(host: &str) -> bool {
    !host.is_empty() && host.bytes().all(|c| c.is_ascii_alphanumeric() || b".-_:".contains(&c))
}

/// A host as someone wrote it, in its one spelling.
fn plain_host(host: &str) -> Option<String> {
    let host = match Host::parse(host).ok()? {
        Host::Ipv6(address) => address.to_canonical().to_string(),
        other => other.to_string(),
    };
    Some(host.trim_end_matches('.').to_owned())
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
    Some((plain_host(host)?.into(), rest))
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
