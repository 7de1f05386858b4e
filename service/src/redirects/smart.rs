//! Choosing a visitor's destination, from the link and the clock alone.

use std::{
    cell::Cell,
    hash::{BuildHasher, Hasher},
    net::IpAddr,
    sync::{LazyLock, atomic::AtomicBool},
};

use hopline_domain::{
    agent::Platform,
    links::{Behaviour, Choice, Traits},
};
use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use siphasher::sip::SipHasher13;

use super::{Code, Followed, Page, PageKind, Target, Visit};
use crate::{Hopline, clock::timestamp};

const REMEMBERED_AGENTS: usize = 512;

/// A link's behaviour, as it is cached.
#[derive(Debug)]
pub(crate) struct Smart {
    pub behaviour: Behaviour,
    /// What a click records, for each of [`Behaviour::other_destinations`].
    numbers: Vec<u8>,
    pub bytes: usize,
    /// Uses never come back, and a new limit makes a new entry.
    pub(super) is_spent: AtomicBool,
}

impl From<Behaviour> for Smart {
    fn from(behaviour: Behaviour) -> Self {
        let numbers = behaviour.other_destinations().map(|url| behaviour.number(url)).collect();
        let bytes = size_of::<Self>()
            + 2 * serde_json::to_vec(&behaviour).map_or(0, |json| json.len())
            + size_of_val(&behaviour.rules[..]);
        Self { behaviour, numbers, bytes, is_spent: AtomicBool::new(false) }
    }
}

/// As JSON within a Redis entry, whose own format cannot leave fields out.
impl Serialize for Smart {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        serde_json::to_string(&self.behaviour).map_err(serde::ser::Error::custom)?.serialize(output)
    }
}

impl<'de> Deserialize<'de> for Smart {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        serde_json::from_str::<Behaviour>(&String::deserialize(input)?)
            .map(Self::from)
            .map_err(serde::de::Error::custom)
    }
}

pub(super) struct Way<'a> {
    pub destination: &'a str,
    pub number: u8,
    pub status: u16,
    /// Set if a password, a limit or a preview may still stand in the way.
    pub gated: Option<&'a Smart>,
}

impl Smart {
    fn way<'a>(&'a self, choice: Choice, own: &'a str) -> Way<'a> {
        let behaviour = &self.behaviour;
        let number = match choice {
            Choice::Own => 0,
            Choice::Rule(at) => self.numbers[at],
            Choice::Side(at) => self.numbers[behaviour.rules.len() + at],
            Choice::Fallback => self.numbers[self.numbers.len() - 1],
        };
        let gated =
            (choice != Choice::Fallback && (behaviour.is_guarded() || behaviour.preview.is_some())).then_some(self);
        Way {
            destination: behaviour.destination(choice).unwrap_or(own),
            number,
            status: behaviour.redirect_status.unwrap_or(302),
            gated,
        }
    }

    /// Whether a POST is for the destination, as 307 and 308 are meant. A password never is.
    pub(super) fn passes_on(&self, visit: &Visit) -> bool {
        visit.submitted == Some("")
            && !self.behaviour.is_guarded()
            && matches!(self.behaviour.redirect_status, Some(307 | 308))
    }

    pub(super) fn fallback(&self) -> Option<Way<'_>> {
        self.behaviour.fallback_url.as_ref().map(|url| self.way(Choice::Fallback, url))
    }
}

/// Why nobody can follow a link at this time.
pub(super) fn closure(target: &Target, now: i64) -> Option<Followed> {
    let start = target.smart.as_ref().and_then(|smart| smart.behaviour.starts_at);
    match target.expires_at {
        _ if let Some(kind) = target.block => Some(Followed::Blocked(kind)),
        Some(expiry) if expiry <= now => Some(Followed::Expired),
        _ if target.is_paused => Some(Followed::Paused),
        _ => start.is_some_and(|start| now < start.as_millisecond()).then_some(Followed::NotStarted),
    }
}

impl Hopline {
    pub(super) fn way<'a>(&self, visit: &Visit, target: &'a Target, now: i64) -> Result<Way<'a>, Followed> {
        let smart = target.smart.as_deref();
        match (closure(target, now), smart) {
            (Some(Followed::Expired), _) => smart.and_then(Smart::fallback).ok_or(Followed::Expired),
            (Some(closed), _) => Err(closed),
            _ if visit.submitted.is_some()
                && !smart.is_some_and(|smart| smart.behaviour.is_guarded() || smart.passes_on(visit)) =>
            {
                Err(Followed::TakesNoForm)
            }
            (None, None) => Ok(Way { destination: &target.destination, number: 0, status: 302, gated: None }),
            (None, Some(smart)) => {
                let visitor = Arrived { hopline: self, visit, now, platform: Cell::new(None) };
                Ok(smart.way(
                    smart.behaviour.choose(&visitor, || self.lot(target.link_id, visit.address, visit.user_agent)),
                    &target.destination,
                ))
            }
        }
    }

    /// The same on every node and every day, with no cookie. It is not stored.
    pub(super) fn lot(&self, link_id: i64, address: IpAddr, user_agent: &str) -> u32 {
        let mut hasher = SipHasher13::new_with_key(&self.scramble_key);
        hasher.write(&link_id.to_le_bytes());
        hasher.write(&hopline_domain::network::customer(address));
        hasher.write(user_agent.as_bytes());
        (hasher.finish() % 100) as u32
    }

    /// The page at `code+`.
    pub(super) fn describe(&self, visit: &Visit, found: &Code, now: i64) -> Followed {
        let Some(target) = &found.target else { return Followed::Deleted };
        let behaviour = target.smart.as_ref().map(|smart| &smart.behaviour);
        let destination = match closure(target, now) {
            Some(Followed::Expired)
                if let Some(fallback) = behaviour.and_then(|behaviour| behaviour.fallback_url.clone()) =>
            {
                Some(fallback)
            }
            Some(closed) => return closed,
            None => (!behaviour.is_some_and(Behaviour::is_guarded)).then(|| target.destination.to_string()),
        };
        let varies = behaviour.is_some_and(|behaviour| !behaviour.rules.is_empty() || !behaviour.split.is_empty());
        let kind = PageKind::About {
            short_url: visit.host.map_or(&self.site, |host| &host.site).short_url(&found.text),
            destination,
            varies,
        };
        Followed::Page(Box::new(Page { kind, preview: behaviour.and_then(|behaviour| behaviour.preview.clone()) }))
    }
}

struct Arrived<'a> {
    hopline: &'a Hopline,
    visit: &'a Visit<'a>,
    now: i64,
    platform: Cell<Option<Platform>>,
}

impl Traits for Arrived<'_> {
    fn platform(&self) -> Platform {
        let platform = self.platform.get().unwrap_or_else(|| remembered_platform(self.visit.user_agent));
        self.platform.set(Some(platform));
        platform
    }

    fn country(&self) -> Option<[u8; 2]> {
        self.hopline.recorder.get()?.country_of(self.visit.address)
    }

    fn accept_language(&self) -> &str {
        self.visit.accept_language
    }

    fn address(&self) -> IpAddr {
        self.visit.address
    }

    fn query(&self) -> &str {
        self.visit.query
    }

    fn time(&self) -> Timestamp {
        timestamp(self.now)
    }
}

/// Reading a user agent costs a fifth of a redirect, and the same few come again and again.
fn remembered_platform(user_agent: &str) -> Platform {
    static HASHER: LazyLock<foldhash::quality::RandomState> = LazyLock::new(Default::default);
    thread_local!(static KNOWN: [Cell<Option<(u64, Platform)>>; REMEMBERED_AGENTS] = const { [const { Cell::new(None) }; REMEMBERED_AGENTS] });
    let hash = HASHER.hash_one(user_agent);
    KNOWN.with(|known| {
        let slot = &known[hash as usize % REMEMBERED_AGENTS];
        let platform =
            slot.get().filter(|(of, _)| *of == hash).map_or_else(|| Platform::of(user_agent), |(_, platform)| platform);
        slot.set(Some((hash, platform)));
        platform
    })
}
