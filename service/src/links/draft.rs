//! Checking a request for a link, before anything is spent or stored.

use std::sync::Arc;

use hopline_domain::{
    Problem, ProblemCode,
    accounts::Permission,
    campaigns,
    links::{Behaviour, MAX_REFERENCE_CHARS, MAX_TITLE_CHARS, NewLink, Reach, ShortCode, parse_tags},
    text,
};

use super::{
    NO_WORKSPACE, guards,
    stored::{LinkSettings, StoredLink},
};
use crate::{
    Actor, Hopline,
    accounts::Via,
    clock::{DAY, HOUR, MINUTE},
    domains::BASE_DOMAIN,
    limits::Rule,
};

/// Five years.
const ANONYMOUS_LIFETIME_DAYS: i64 = 1826;

/// What an actor's links get, and what making them costs.
pub(crate) struct Author {
    /// Who is counted, and whose idempotency keys these are.
    pub subject: String,
    pub rules: Vec<Rule>,
    workspace_id: i64,
    user_id: Option<i64>,
    reach: Reach,
    max_links: Option<i64>,
    /// Stands in for the address of someone whom no admin has vouched for.
    source: Option<Arc<str>>,
    default_expiry_days: Option<i64>,
}

/// A valid link that has no id yet, and no code unless one was chosen.
pub(crate) struct Draft {
    pub link: StoredLink,
    pub fingerprint: Option<i64>,
    pub reuse: Reuse,
    /// False where its code is to be drawn.
    pub has_code: bool,
    pub names_domain: bool,
    /// The quota of its workspace.
    pub max_links: Option<i64>,
    pub source: Option<Arc<str>>,
    /// Hashed only once the call is admitted.
    pub password: Option<String>,
}

/// Which link with the same fingerprint may stand in for a new one.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reuse {
    None,
    Newest,
    /// For a row of a sheet: one that an earlier sheet made, which is any up to this id.
    UpTo(i64),
    /// The same for an import, to which a link with the same code and destination is the same link.
    Imported(i64),
}

impl Hopline {
    pub fn may_create_links(&self, actor: &Actor) -> bool {
        self.author(actor).is_ok()
    }

    pub(crate) fn author(&self, actor: &Actor) -> Result<Author, Problem> {
        let settings = &self.settings;
        let rule = |subject: &str, limit, length| Rule { subject: format!("links:{subject}"), limit, length };
        if let Actor::Visitor(visitor) = actor
            && (self.takes_anonymous_links() || visitor.is_local)
        {
            let subject = format!("address:{}", self.limiter.address(visitor.address));
            return Ok(Author {
                rules: vec![
                    rule(&subject, settings.anonymous_links_per_minute, MINUTE),
                    rule(&subject, settings.anonymous_links_per_hour, HOUR),
                ],
                subject,
                workspace_id: NO_WORKSPACE,
                user_id: None,
                max_links: None,
                source: Some(self.limiter.address(visitor.address).into()),
                reach: if visitor.is_local { Reach::PublicWebAndLoopback } else { Reach::PublicWeb },
                default_expiry_days: Some(ANONYMOUS_LIFETIME_DAYS),
            });
        }
        let member = actor.require(Permission::CreateLinks)?;
        let subject = format!("workspace:{}", member.workspace_id);
        let usual = if member.is_self_registered {
            settings.self_registered_links_per_minute
        } else {
            settings.links_per_minute
        };
        let limit = member.links_per_minute.map_or(usual, |limit| limit as u32);
        Ok(Author {
            rules: if member.user.via == Via::CommandLine { Vec::new() } else { vec![rule(&subject, limit, MINUTE)] },
            subject,
            workspace_id: member.workspace_id,
            user_id: Some(member.user.id),
            max_links: member.max_links,
            source: member
                .user
                .address
                .filter(|_| member.is_self_registered)
                .map(|address| self.limiter.address(address).into()),
            reach: Reach::Anywhere,
            default_expiry_days: member.default_expiry_days,
        })
    }

    pub(crate) fn draft(&self, author: &Author, new: NewLink, now: i64) -> Result<Draft, Problem> {
        let domain_id = self.domain_id(author.workspace_id, new.domain.as_deref())?;
        let password = new.password.filter(|password| !password.is_empty());
        let mut behaviour = Behaviour {
            rules: new.rules.unwrap_or_default(),
            split: new.split.unwrap_or_default(),
            starts_at: new.starts_at,
            max_clicks: new.max_clicks,
            password_hash: password.as_deref().map(guards::pending_hash).transpose()?,
            fallback_url: new.fallback_url,
            forward_path: new.forward_path == Some(true),
            redirect_status: new.redirect_status,
            preview: new.preview,
            destinations: Vec::new(),
        };
        behaviour.check(|url| self.destination(url, author.reach, author.workspace_id))?;
        let settings = LinkSettings {
            destination: self.destination(&new.long_url, author.reach, author.workspace_id)?,
            behaviour: (behaviour != Behaviour::default()).then(|| behaviour.into()),
            title: text::optional_line("title", new.title.as_deref(), MAX_TITLE_CHARS)?,
            reference: text::optional_line("reference", new.reference.as_deref(), MAX_REFERENCE_CHARS)?,
            tags: parse_tags(&new.tags.unwrap_or_default())?,
            campaign: campaigns::parse_name("campaign", new.campaign.as_deref())?,
            forward_query: new.forward_query.unwrap_or(true),
            is_archived: false,
            expires_at: new.expires_at.map(|time| time.as_millisecond()),
        };
        let alias = new
            .custom_alias
            .filter(|alias| !alias.is_empty())
            .map(|alias| ShortCode::parse_alias(&alias, domain_id != BASE_DOMAIN))
            .transpose()?;
        let default_expiry = author.default_expiry_days.map(|days| now + days * DAY);
        if settings.expires_at.is_some_and(|expiry| expiry <= now) {
            return Err(Problem::invalid("expires_at", "Choose an expiry in the future."));
        }
        if author.user_id.is_none() {
            check_anonymous(&settings, default_expiry)?;
        }
        let link = StoredLink {
            id: 0,
            workspace_id: author.workspace_id,
            domain_id,
            uses: 0,
            block: None,
            is_custom: alias.is_some(),
            code: alias.map(String::from).unwrap_or_default(),
            aliases: Vec::new(),
            default_expiry: default_expiry.filter(|_| settings.expires_at.is_none()),
            settings,
            lapse_noticed_at: None,
            is_purged: false,
            is_made_in_bulk: false,
            terms: None,
            fields: None,
            created_by: author.user_id,
            created_at: now,
            clicks: 0,
        };
        guards::check_times(&link)?;
        let fingerprint = link.fingerprint();
        Ok(Draft {
            has_code: link.is_custom,
            names_domain: new.domain.is_some(),
            link,
            fingerprint,
            password,
            max_links: author.max_links,
            source: author.source.clone(),
            reuse: if new.reuse == Some(true) && fingerprint.is_some() { Reuse::Newest } else { Reuse::None },
        })
    }
}

fn check_anonymous(settings: &LinkSettings, latest_expiry: Option<i64>) -> Result<(), Problem> {
    if !settings.tags.is_empty() || settings.campaign.is_some() {
        return Err(
            ProblemCode::Unauthorized.because("Tags and campaigns belong to a workspace. Sign in, or send an API key.")
        );
    }
    // Each could show one thing to whoever checks the link, and another to its visitors.
    if settings.behaviour.as_ref().is_some_and(|behaviour| {
        behaviour.other_destinations().next().is_some() || behaviour.preview.is_some() || behaviour.forward_path
    }) {
        return Err(ProblemCode::Unauthorized.because(
            "Rules, splits, fallbacks, previews and path forwarding need an account. Sign in, or send an API key.",
        ));
    }
    if settings.expires_at > latest_expiry {
        return Err(Problem::invalid("expires_at", "Without an account, a link lasts five years at most."));
    }
    Ok(())
}
