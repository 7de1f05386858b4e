//! What a source's link becomes here.

use hopline_domain::{
    Problem,
    links::{MAX_ALIASES, ShortCode},
};
use siphasher::sip::SipHasher13;

use super::{
    run::Run,
    sources::{Lock, SourceLink},
};
use crate::{
    accounts::passwords,
    domains::BASE_DOMAIN,
    links::{Draft, Reuse},
    screening::{Block, BlockKind},
};

/// Beyond any real link's, and small enough that no sum overflows.
const MAX_TOTAL: i64 = 1 << 40;

/// What is known of a row besides its link.
pub(super) struct Arrival {
    pub row: u32,
    pub total: i64,
    pub notes: Vec<String>,
    pub code: String,
    pub aliases: usize,
}

impl Run {
    pub fn arrive(&self, mut source: SourceLink) -> (Arrival, Result<Draft, Problem>) {
        source.code = source.code.or_else(|| source.aliases.pop());
        let mut arrival = Arrival {
            row: source.row,
            total: source.total.clamp(0, MAX_TOTAL),
            notes: std::mem::take(&mut source.dropped),
            code: source.code.clone().unwrap_or_default(),
            aliases: 0,
        };
        let draft = self.draft(source, &mut arrival.notes);
        arrival.aliases = draft.as_ref().map_or(0, |draft| draft.link.aliases.len());
        (arrival, draft)
    }

    /// `None` is the instance's own.
    pub fn host_here(&self, host: Option<&String>) -> Option<&String> {
        self.report.options.domains.get(host?)
    }

    fn draft(&self, source: SourceLink, notes: &mut Vec<String>) -> Result<Draft, Problem> {
        let (hopline, now, mut new) = (&self.hopline, self.hopline.clock.now(), source.new);
        // An expiry that has passed is refused for a new link, and is a fact for an old one.
        let (expires_at, password) =
            (new.expires_at.take(), new.password.take().filter(|password| !password.is_empty()));
        new.domain = self.host_here(source.host.as_ref()).cloned();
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
        (link.code, link.aliases, link.is_of_blast) = (code.unwrap_or_default(), aliases, true);
        link.aliases.retain(|alias| *alias != link.code);
        link.aliases.sort_unstable();
        link.aliases.dedup();
        if link.aliases.len() > MAX_ALIASES {
            return Err(Problem::invalid("aliases", format!("A link can have at most {MAX_ALIASES} further codes.")));
        }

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
        // A row without a code is known again by what it says.
        let settings = &link.settings;
        let said = || {
            postcard::to_stdvec(&(
                link.workspace_id,
                link.domain_id,
                &settings.destination,
                &settings.title,
                &settings.reference,
            ))
            .ok()
        };
        draft.fingerprint =
            if draft.has_code { link.fingerprint() } else { said().map(|said| SipHasher13::new().hash(&said) as i64) };
        draft.reuse = Reuse::Imported(self.last_link_id);
        Ok(draft)
    }
}
