//! The syntax of uBlock Origin's and AdGuard's lists: which pages a line is about, if any.

use std::collections::BTreeSet;

use hopline_domain::links::is_web;

use super::rule::{Effect, Rule};

/// Request types that include opening a page.
const PAGE_TYPES: [&str; 4] = ["all", "document", "network", "popup"];
const OTHER_TYPES: [&str; 22] = [
    "beacon",
    "css",
    "font",
    "frame",
    "image",
    "inline-font",
    "inline-script",
    "media",
    "object",
    "object-subrequest",
    "other",
    "ping",
    "popunder",
    "script",
    "stylesheet",
    "subdocument",
    "webrtc",
    "websocket",
    "xhr",
    "xmlhttprequest",
    "cname",
    "extension",
];

/// A network filter: `@@` for an exception, a pattern, then `$` and options.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Filter<'a> {
    is_exception: bool,
    pattern: &'a str,
    /// Names and values, without those that are only notes.
    options: BTreeSet<(&'a str, &'a str)>,
}

/// Whether only an ad blocker's list would have this line.
pub(super) fn is_telltale(line: &str) -> bool {
    let is_name = |c: char| c.is_alphanumeric() || "~*.,-_".contains(c);
    let after_names = line.trim_start_matches(is_name);
    ["||", "|http", "@@"].iter().any(|start| line.starts_with(start))
        || line.get(..8).is_some_and(|start| start.eq_ignore_ascii_case("[adblock"))
        || after_names.len() < line.len() && (after_names.starts_with(['^', '$']) || starts_cosmetic(after_names))
        // A feed's addresses may hold anything, and are chosen by those whom it lists.
        || !is_web(line) && line.contains('$') && Filter::parse(line).is_some_and(|it| PAGE_TYPES.iter().any(|name| it.has(name)))
}

/// `##`, `#@#`, `#$#`, `#%#`, `#?#` and their kin, which change a page and say nothing against its host.
fn starts_cosmetic(text: &str) -> bool {
    text.strip_prefix('#').is_some_and(|rest| rest.trim_start_matches(['@', '$', '%', '?']).starts_with('#'))
}

fn starts_option(text: &str) -> bool {
    let name = text.strip_prefix('~').unwrap_or(text);
    let rest = name.trim_start_matches(|c: char| c.is_ascii_lowercase() || "13_-".contains(c));
    rest.len() < name.len() && (rest.is_empty() || rest.starts_with([',', '=']))
}

/// The first option, and the rest. A value may hold a comma: in quotes, or before what looks like no option.
fn split_option(text: &str) -> ((&str, &str), &str) {
    let (name, rest) = text.split_at(text.find([',', '=']).unwrap_or(text.len()));
    let Some(value) = rest.strip_prefix('=') else { return ((name, ""), rest.get(1..).unwrap_or_default()) };
    let unquoted = ['"', '\'', '`'].into_iter().find_map(|quote| {
        let inside = value.strip_prefix(quote)?;
        let (end, _) = inside.match_indices(quote).find(|(at, _)| !inside[..*at].ends_with('\\'))?;
        let rest = &inside[end + 1..];
        Some((&inside[..end], if rest.is_empty() { rest } else { rest.strip_prefix(',')? }))
    });
    let end = || value.match_indices(',').find(|(at, _)| starts_option(&value[at + 1..]));
    let (value, rest) =
        unquoted.or_else(|| end().map(|(at, _)| (&value[..at], &value[at + 1..]))).unwrap_or((value, ""));
    ((name, value), rest)
}

impl<'a> Filter<'a> {
    /// `None` for a cosmetic, script or HTML rule.
    pub fn parse(line: &'a str) -> Option<Self> {
        let comment = line.match_indices('#').find(|(at, _)| line[..*at].ends_with(char::is_whitespace));
        let line = comment.map_or(line, |(at, _)| line[..at].trim_end());
        let is_html_rule = line.split_once('$').is_some_and(|(_, rest)| rest.starts_with(['$', '@']));
        if is_html_rule || line.match_indices('#').any(|(at, _)| starts_cosmetic(&line[at..])) {
            return None;
        }
        let (is_exception, line) = line.strip_prefix("@@").map_or((false, line), |rest| (true, rest));
        let start = line.match_indices('$').find(|(at, _)| starts_option(&line[at + 1..]));
        let (pattern, mut rest) = start.map_or((line, ""), |(at, _)| (&line[..at], &line[at + 1..]));
        let mut options = BTreeSet::new();
        while !rest.is_empty() {
            let (name, value);
            ((name, value), rest) = split_option(rest);
            let name = match name {
                "reason" => continue,
                _ if name.trim_matches('_').is_empty() => continue,
                "doc" => "document",
                "~doc" => "~document",
                "from" => "domain",
                other => other,
            };
            options.insert((name, value));
        }
        Some(Self { is_exception, pattern, options })
    }

    /// If this is a `badfilter`, makes it the filter that it turns off, and says so.
    pub fn take_badfilter(&mut self) -> bool {
        self.options.remove(&("badfilter", ""))
    }

    fn has(&self, name: &str) -> bool {
        self.options.iter().any(|(other, _)| *other == name)
    }

    /// Whether it decides about opening a page, whoever opens it and from wherever. An unknown option may mean anything.
    pub fn is_about_pages(&self) -> bool {
        let is_type = |name| PAGE_TYPES.contains(&name) || OTHER_TYPES.contains(&name);
        let allows_pages = |&(name, value): &(&'a str, &'a str)| match name {
            "important" | "match-case" | "domain" | "to" | "ipaddress" | "denyallow" => true,
            // A page is its own first party.
            "1p" | "first-party" | "strict1p" | "strict-first-party" | "~3p" | "~third-party" => true,
            "method" => {
                value.split('|').all(|method| method.starts_with('~') && method != "~get")
                    || value.split('|').any(|method| method == "get")
            }
            "dnsrewrite" => matches!(value, "NXDOMAIN" | "REFUSED" | "0.0.0.0"),
            "~document" => false,
            _ => is_type(name.strip_prefix('~').unwrap_or(name)),
        };
        self.options.iter().all(allows_pages)
            && (PAGE_TYPES.iter().any(|name| self.has(name)) || !OTHER_TYPES.iter().any(|name| self.has(name)))
    }

    /// Each host that it names, with its rule there. There is none for a regular expression, or for every host at once.
    pub fn rules(&self) -> Vec<(&'a str, Rule)> {
        // For a page, the site that it is requested from is its own.
        let listed = |option| {
            let values = self.options.iter().filter(move |(name, _)| *name == option);
            values.flat_map(|(_, value)| value.split('|'))
        };
        let (spared, only): (Vec<_>, Vec<_>) =
            ["domain", "to", "ipaddress"].into_iter().flat_map(listed).partition(|host| host.starts_with('~'));
        let spared = Vec::from_iter(spared.into_iter().map(|host| &host[1..]).chain(listed("denyallow")));
        // Whom a regular expression spares cannot be told, and blocking them would be the worse mistake.
        if spared.iter().any(|host| host.trim_end_matches(".*").contains(['*', '/'])) {
            return Vec::new();
        }
        let effect = match (self.is_exception, self.has("important")) {
            (false, false) => Effect::Block,
            (true, false) => Effect::Allow,
            (false, true) => Effect::ImportantBlock,
            (true, true) => Effect::ImportantAllow,
        };
        let rule =
            |path: &str, has_subdomains| Rule::new(effect, path, self.has("match-case"), has_subdomains, &spared);
        let is_regex = self.pattern.len() > 2 && self.pattern.starts_with('/') && self.pattern.ends_with('/');
        match split_pattern(self.pattern) {
            Some((host, path, has_subdomains)) if only.is_empty() => vec![(host, rule(path, has_subdomains))],
            Some((host, path, has_subdomains)) => {
                let overlap = |other: &'a str| match () {
                    () if super::is_within(host, other) => Some(host),
                    () => (has_subdomains && super::is_within(other, host)).then_some(other),
                };
                only.into_iter().filter_map(overlap).map(|host| (host, rule(path, has_subdomains))).collect()
            }
            None if is_regex || self.pattern.starts_with('|') => Vec::new(),
            None => only.into_iter().map(|host| (host, rule(&format!("*{}", self.pattern), true))).collect(),
        }
    }
}

/// The host that a pattern starts with, what follows that, and whether it stands for subdomains too.
fn split_pattern(pattern: &str) -> Option<(&str, &str, bool)> {
    let schemes = ["|https://", "|http://", "|http*://", "https://", "http://", "://"];
    let (rest, is_anchored, has_subdomains) = match schemes.iter().find_map(|scheme| pattern.strip_prefix(scheme)) {
        Some(rest) => (rest, true, false),
        None if let Some(rest) = pattern.strip_prefix("||") => (rest, true, true),
        // In AdGuard's DNS lists, an address starts with its host.
        None if let Some(rest) = pattern.strip_prefix('|') => (rest, false, false),
        None => (pattern, false, true),
    };
    let has_subdomains = has_subdomains || rest.starts_with(['*', '.']);
    let rest = rest.trim_start_matches(['*', '.']);
    let end = match rest.starts_with('[') {
        true => rest.find(']')? + 1,
        false => rest.find(|c: char| !c.is_alphanumeric() && !".-_".contains(c)).unwrap_or(rest.len()),
    };
    let (host, rest) = rest.split_at(end);
    // A list makes no difference between ports.
    let path = rest.strip_prefix(':').map_or(rest, |port| port.trim_start_matches(|c: char| c.is_ascii_digit()));
    // `||ads.` and `||ads*.example^` name no host, but the start of many.
    let is_whole = host.starts_with(|c: char| c.is_alphanumeric() || c == '[' || is_anchored)
        && !host.ends_with(['.', '-', '_'])
        && (is_anchored || host.contains('.'))
        && (path.starts_with(['/', '^', '|']) || path.starts_with("*/") || path.trim_matches('*').is_empty());
    is_whole.then_some((host, path, has_subdomains))
}
