//! What a source's link becomes here.

use hopline_domain::{
    Problem,
    links::{Behaviour, ShortCode},
};

use super::{
    domains::NO_HOST,
    run::Run,
    sources::{Lock, SourceLink},
};
use crate::{
    accounts::passwords,
    domains::BASE_DOMAIN,
    links::{Draft, Reuse, StoredLink, stable_hash},
    screening::{Block, BlockKind},
};

/// Beyond any real link's, and small enough that no sum overflows.
const MAX_TOTAL: i64 = 1 << 40;

/// What is known of a row besides its link.
pub(super) struct Arrival {
    pub row: u32,
    pub total: i64,
    pub notes: Vec<String>,
    pub host: Option<String>,
    pub code: String,
    pub aliases: usize,
    pub guards: Guards,
}

/// What keeps visitors from a link.
#[derive(Clone, Copy, Default)]
pub(super) struct Guards([bool; 5]);

impl Guards {
    pub fn of(link: &StoredLink) -> Self {
        let Behaviour { password_hash, max_clicks, .. } = link.behaviour();
        let is_spent = max_clicks.is_some_and(|limit| link.uses >= limit.into());
        Self([
            password_hash.is_some(),
            link.block.is_some(),
            link.effective_expiry().is_some(),
            max_clicks.is_some(),
            is_spent,
        ])
    }

    pub fn has_any_beyond(self, other: Self) -> bool {
        self.0.into_iter().zip(other.0).any(|(own, other)| own && !other)
    }
}

impl Run {
    pub fn arrive(&mut self, mut source: SourceLink) -> (Arrival, Result<Draft, Problem>) {
        source.code = source.code.or_else(|| source.aliases.pop());
        let mut arrival = Arrival {
            row: source.row,
            total: source.total.clamp(0, MAX_TOTAL),
            notes: std::mem::take(&mut source.dropped),
            code: source.code.clone().unwrap_or_default(),
            host: source.host.clone(),
            aliases: 0,
            guards: Guards::default(),
        };
        let draft = self.draft(source, &mut arrival.notes);
        if let Ok(Draft { link, .. }) = &draft {
            (arrival.aliases, arrival.guards) = (link.aliases.len(), Guards::of(link));
        }
        (arrival, draft)
    }

    /// Where several old domains become one, a link that they both had gets the clicks of both.
    pub fn merged_total(&mut self, arrival: &Arrival) -> i64 {
        let (domains, here) = (&self.report.options.domains, self.host_here(arrival.host.as_deref()).to_owned());
        let merging = || domains.iter().filter(|(_, new)| **new == here).map(|(old, _)| old.as_str());
        if arrival.code.is_empty() || merging().nth(1).is_none() {
            return arrival.total;
        }
        let key = |host: &str| stable_hash(&(host, &arrival.code));
        if arrival.total > 0 {
            self.merged_totals.insert(key(arrival.host.as_deref().unwrap_or(NO_HOST)), arrival.total);
        }
        merging().filter_map(|old| self.merged_totals.get(&key(old))).sum()
    }

    fn draft(&mut self, source: SourceLink, notes: &mut Vec<String>) -> Result<Draft, Problem> {
        let (hopline, now, mut new) = (&self.hopline, self.hopline.clock.now(), source.new);
        // An expiry that has passed is refused for a new link, and is a fact for an old one.
        let (expires_at, password) =
            (new.expires_at.take(), new.password.take().filter(|password| !password.is_empty()));
        new.domain = Some(self.host_here(source.host.as_deref()).to_owned());
        let mut draft = hopline.draft(&self.author, new, now)?;
        let link = &mut draft.link;
        link.default_expiry = None;
        link.set_expiry(expires_at.map(|time| time.as_millisecond()), now);
        link.created_at = source.created_at.map_or(now, |time| time.as_millisecond().clamp(0, now));
        link.settings.is_archived = source.archived;

        let parse = |code: &str| ShortCode::parse_imported(code, link.domain_id != BASE_DOMAIN).map(String::from);
        let (code, aliases) = (
            source.code.as_deref().map(parse).transpose()?,
            source.aliases.iter().map(|alias| parse(alias)).collect::<Result<Vec<_>, _>>()?,
        );
        (draft.has_code, link.is_custom) = (code.is_some(), code.is_some() && source.is_custom != Some(false));
        (link.code, link.aliases, link.is_made_in_bulk) = (code.unwrap_or_default(), aliases, true);
        link.settle_aliases()?;

        let is_protected = source.lock == Some(Lock::Protected) || password.is_some() || source.password_hash.is_some();
        if is_protected || !source.destinations.is_empty() {
            let known = source
                .password_hash
                .filter(|hash| passwords::is_usual(hash))
                .or_else(|| self.password_hashes.get(&password?).cloned());
            notes.extend((is_protected && known.is_none()).then(|| {
                "Its password did not carry over, so nobody gets through until you set a new one.".to_owned()
            }));
            let mut behaviour = link.behaviour().clone();
            behaviour.password_hash = is_protected.then(|| known.unwrap_or_default());
            behaviour.remember(source.destinations);
            link.set_behaviour(behaviour, now);
        }
        link.uses = source.uses.filter(|_| link.behaviour().max_clicks.is_some()).unwrap_or(0).clamp(0, MAX_TOTAL);
        if source.lock == Some(Lock::Banned) {
            link.block = Some(Box::new(Block {
                kind: BlockKind::Admin,
                reason: "It was banned or turned off where it came from.".to_owned(),
            }));
            notes.push("It was banned or turned off, so it is blocked until an admin restores it.".to_owned());
        }
        draft.fingerprint = if draft.has_code {
            link.fingerprint()
        } else {
            let settings = &link.settings;
            let row = (link.workspace_id, link.domain_id, &settings.destination, &settings.title, &settings.reference);
            Some(self.fingerprints.next(&row))
        };
        draft.reuse = Reuse::Imported(self.last_link_id);
        Ok(draft)
    }
}
