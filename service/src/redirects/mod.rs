//! Following a short link: process cache, then Redis, then the database.

mod directory;
mod family;
mod gates;
mod load;
mod misses;
mod networks;
mod scanners;
mod sieve;
mod smart;
mod tester;

use std::{net::IpAddr, sync::Arc};

use bytes::Bytes;
pub(crate) use directory::Directory;
pub(crate) use family::{Code, Family, FamilyKey, Group, Target};
pub(crate) use gates::UseQueue;
use hopline_domain::{
    links::{Preview, code, forwarding, pasted},
    stats::BotReason,
};
pub(crate) use load::SHARED_ENTRY_LIFETIME;
pub(crate) use misses::Misses;
pub(crate) use scanners::Scanners;
pub(crate) use sieve::Sieve;
pub(crate) use smart::Smart;

use crate::{
    Hopline, Result,
    domains::{BASE_DOMAIN, Host},
};

/// A request for a short link.
pub struct Visit<'a> {
    /// `None` for the base URL's host.
    pub host: Option<&'a Host>,
    /// As sent, without the leading slash.
    pub path: &'a str,
    pub query: &'a str,
    pub address: IpAddr,
    pub user_agent: &'a str,
    pub referrer: &'a str,
    pub accept_language: &'a str,
    /// Whether it has the headers that every browser sends, over plain HTTP too.
    pub has_browser_headers: bool,
    /// Whether `address` passed the request on for someone else, and is not trusted to say for whom.
    pub is_from_proxy: bool,
    /// False for HEAD, preflight and prefetch requests, which nobody has clicked yet.
    pub is_click: bool,
    /// Set for a POST, such as the password or Continue form, to the password in it.
    pub submitted: Option<&'a str>,
}

#[derive(Debug, PartialEq)]
pub enum Followed {
    Redirect {
        location: Bytes,
        status: u16,
        /// The link has a password or a limit, so scripts on other sites may not follow it.
        is_guarded: bool,
    },
    /// A page that stands before the destination, or in its place.
    Page(Box<Page>),
    Unknown,
    NotStarted,
    Expired,
    Spent,
    Deleted,
    Paused,
    Blocked(crate::screening::BlockKind),
    /// A form was sent to a link that asks for none.
    TakesNoForm,
}

#[derive(Debug, PartialEq)]
pub struct Page {
    pub kind: PageKind,
    pub preview: Option<Preview>,
}

#[derive(Debug, PartialEq)]
pub enum PageKind {
    /// With the refusal of the last try.
    Password(Option<hopline_domain::Problem>),
    /// For a previewer or a scanner, which must neither spend a use nor learn the destination.
    Continue,
    /// For a previewer of a link that has a preview of its own, with the destination.
    Social(String),
    /// What `code+` shows. A guarded link has no destination here.
    About { short_url: String, destination: Option<String>, varies: bool },
}

impl Hopline {
    /// Says where a visit leads. Its click is in the journal when this returns.
    pub async fn follow(self: &Arc<Self>, visit: &Visit<'_>) -> Result<Followed> {
        let mut now = self.clock.now();
        let budget = self.settings.rate_limits.then(|| self.misses.budget(visit.address, now)).flatten();
        // Known codes wait too, or the guesser would learn which they are without waiting.
        if budget.as_ref().is_some_and(|budget| budget.used() >= self.settings.misses_per_minute) {
            self.metrics.visits_delayed.inc();
            Box::pin(tokio::time::sleep(misses::DELAY)).await;
            now = self.clock.now();
        }
        let followed = self.find_and_lead(visit, now).await;
        if let (Ok(Followed::Unknown), Some(budget)) = (&followed, budget)
            && !misses::is_asked_of_every_site(visit.path)
        {
            budget.spend();
        }
        self.metrics.count_visit(&followed);
        followed
    }

    async fn find_and_lead(self: &Arc<Self>, visit: &Visit<'_>, now: i64) -> Result<Followed> {
        // No code starts with a slash.
        let path = visit.path.trim_start_matches('/');
        let mut is_near_a_code = false;
        if let Some(asked) = code::from_path(path)
            && let Some(family) = self.family(visit.host, &asked, now).await?
        {
            match self.lead_by_code(visit, &asked, &family, now).await? {
                Some(followed) => return Ok(followed),
                None => is_near_a_code = true,
            }
        }
        for (parent, rest) in code::parents(path) {
            if let Some(asked) = code::from_path(parent)
                && let Some(family) = self.family(visit.host, &asked, now).await?
                && let Some(target) = code::resolve(&asked, &family.codes)
                    .or_else(|| code::resolve(&format!("{asked}/"), &family.codes))
                    .and_then(|found| found.target.as_ref())
                && target.smart.as_ref().is_some_and(|smart| smart.behaviour.forward_path)
            {
                // A link below the parent may be what was meant.
                if let Some(followed) = Box::pin(self.lead_by_repair(visit, path, &asked, now)).await? {
                    return Ok(followed);
                }
                return Box::pin(self.lead(visit, target, rest, now)).await;
            }
        }
        if is_near_a_code || !pasted::may_need_repair(path) {
            return Ok(Followed::Unknown);
        }
        Ok(Box::pin(self.lead_by_repair(visit, path, "", now)).await?.unwrap_or(Followed::Unknown))
    }

    /// Tries the repairs of `path` that are longer than the code `parent`.
    async fn lead_by_repair(
        self: &Arc<Self>,
        visit: &Visit<'_>,
        path: &str,
        parent: &str,
        now: i64,
    ) -> Result<Option<Followed>> {
        // The first family decides, even if none of its codes fits: a shorter code may be a stranger's.
        for repair in pasted::repairs(path) {
            if code::fold(&repair.code).len() > code::fold(parent).len()
                && let Some(family) = self.family(visit.host, &repair.code, now).await?
            {
                let query = format!("&{}&{}", repair.query, visit.query).replace("&amp;", "&");
                let visit = Visit { query: query.trim_matches('&'), ..*visit };
                return self.lead_by_code(&visit, &repair.code, &family, now).await;
            }
        }
        Ok(None)
    }

    /// `None` if `asked` means none of the family's codes.
    async fn lead_by_code(
        self: &Arc<Self>,
        visit: &Visit<'_>,
        asked: &str,
        family: &Family,
        now: i64,
    ) -> Result<Option<Followed>> {
        Ok(match code::resolve(asked, &family.codes).map(|found| &found.target) {
            Some(Some(target)) => Some(self.lead(visit, target, "", now).await?),
            Some(None) => Some(Followed::Deleted),
            None => asked
                .strip_suffix('+')
                .and_then(|code| code::resolve(code, &family.codes))
                .map(|found| self.describe(visit, found, now)),
        })
    }

    /// The link that a pasted short link would reach, whoever owns it, with the code that it would reach it by.
    pub(crate) async fn link_at(self: &Arc<Self>, pasted: &str) -> Result<Option<(i64, FamilyKey, String)>> {
        let bare = pasted.trim().split(['?', '#']).next().unwrap_or_default();
        let (authority, path) =
            bare.split_once("://").map_or(bare, |(_, rest)| rest).split_once('/').unwrap_or(("", bare));
        let host = self.host(authority.as_bytes());
        let (path, is_here) = (
            path.trim_start_matches('/').trim_end_matches('+'),
            host.is_some() || self.domain_id(0, Some(authority)).is_ok(),
        );
        for asked in [path]
            .into_iter()
            .chain(code::parents(path).map(|(parent, _)| parent))
            .filter_map(code::from_path)
            .chain(pasted::repairs(path).into_iter().map(|repair| repair.code.into()))
            .filter(|_| is_here)
            .collect::<Vec<_>>()
        {
            let family = self.family(host.as_deref(), &asked, self.clock.now()).await?;
            if let Some(Code { text, target: Some(target), .. }) =
                family.as_ref().and_then(|family| code::resolve(&asked, &family.codes))
            {
                return Ok(Some((
                    target.link_id,
                    FamilyKey::of(host.map_or(BASE_DOMAIN, |host| host.id), text),
                    text.to_string(),
                )));
            }
        }
        Ok(None)
    }

    async fn family(self: &Arc<Self>, host: Option<&Host>, code: &str, now: i64) -> Result<Option<Arc<Family>>> {
        let key = FamilyKey::of(host.map_or(BASE_DOMAIN, |host| host.id), code);
        match self.directory.get(&key, now) {
            Some(family) => Ok(family),
            None if self.sieve.as_ref().is_some_and(|sieve| sieve.is_surely_unknown(&key)) => Ok(None),
            // Boxed, so that every hit does not carry the room that a miss needs.
            None => Box::pin(self.load_family(key)).await,
        }
    }

    /// `rest` is the path beyond the code.
    async fn lead(self: &Arc<Self>, visit: &Visit<'_>, target: &Target, rest: &str, now: i64) -> Result<Followed> {
        let mut way = match self.way(visit, target, now) {
            Ok(way) => way,
            Err(stop) => return Ok(stop),
        };
        let location = |destination: &str| {
            let extended = if rest.is_empty() { None } else { Some(forwarding::forward_path(destination, rest)?) };
            let forwarded = target
                .forward_query
                .then(|| forwarding::forward_query(extended.as_deref().unwrap_or(destination), visit.query));
            Some(forwarded.flatten().or(extended).unwrap_or_else(|| destination.to_owned()))
        };
        let Some(mut to) = location(way.destination) else { return Ok(Followed::Unknown) };
        // What a visitor adds could make a listed address of one that is not.
        if to.len() != way.destination.len() && {
            let policy = self.policy.read();
            policy.is_blocked(&to) && !policy.is_blocked(way.destination)
        } {
            return Ok(Followed::Blocked(crate::screening::BlockKind::List));
        }
        if let Some(smart) = way.gated {
            match Box::pin(self.pass_gates(visit, target.link_id, smart, &to)).await? {
                None => {}
                Some(Followed::Spent) if let Some(fallback) = smart.fallback() => {
                    (to, way) =
                        (location(fallback.destination).unwrap_or_else(|| fallback.destination.to_owned()), fallback)
                }
                Some(stop) => return Ok(stop),
            }
        }
        let is_guarded = target.smart.as_ref().is_some_and(|smart| smart.behaviour.is_guarded());
        if let Some(recorder) = self.recorder.get().filter(|_| visit.is_click) {
            let bot_reason = match visit.submitted {
                _ if self.own_addresses.contains(target.workspace_id, visit.address) => Some(BotReason::OwnAddress),
                // Whoever pressed Continue or knew the password is a person.
                Some(_) if is_guarded => None,
                _ => self.scanners.judge(visit, target, now),
            };
            recorder.record(visit, target.link_id, way.number, bot_reason, now).await;
        }
        // A 307 would post the password on to the destination.
        let is_form = visit.submitted.is_some() && !target.smart.as_ref().is_some_and(|smart| smart.passes_on(visit));
        Ok(Followed::Redirect { location: to.into(), status: if is_form { 303 } else { way.status }, is_guarded })
    }
}
