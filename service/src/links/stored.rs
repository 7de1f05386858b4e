//! A link as the database holds it.

use std::sync::LazyLock;

use hopline_domain::{
    Problem,
    links::{Behaviour, Link, MAX_ALIASES, Site},
};
use sea_orm::{ConnectionTrait, Value};
use serde::Serialize;

use super::{
    course::{COURSE, CampaignTerms, Course, CourseRow, earlier_expiry},
    stable_hash,
};
use crate::{
    Hopline, Result,
    clock::timestamp,
    db::{Batch, Flag},
    domains::BASE_DOMAIN,
    redirects::{Code, FamilyKey},
    screening::Block,
};

pub(super) const COLUMNS: &str = "id, workspace_id, domain_id, code, is_custom, destination, title, reference,
    campaign_id, fields, written_at, forward_query, behaviour, shelf, expires_at, has_default_expiry, grace_from,
    fingerprint, created_by, created_at";

/// Which list a link is on.
pub(crate) mod shelf {
    pub const MAIN: i64 = 0;
    pub const ARCHIVE: i64 = 1;
    /// One of a blast, which would swamp the main list.
    pub const CAMPAIGN: i64 = 2;
    pub const NONE: i64 = 3;
}

/// Everything an owner sets on a link, apart from its codes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct LinkSettings {
    pub destination: String,
    pub title: Option<String>,
    pub reference: Option<String>,
    /// Sorted.
    pub tags: Vec<String>,
    pub campaign: Option<String>,
    pub forward_query: bool,
    pub is_archived: bool,
    /// An expiry that was asked for.
    pub expires_at: Option<i64>,
    /// `None` for a plain link.
    pub behaviour: Option<Box<Behaviour>>,
}

static PLAIN: LazyLock<Behaviour> = LazyLock::new(Behaviour::default);

#[derive(Clone, Debug)]
pub(crate) struct StoredLink {
    pub id: i64,
    pub workspace_id: i64,
    pub domain_id: i64,
    pub code: String,
    pub is_custom: bool,
    pub aliases: Vec<String>,
    pub settings: LinkSettings,
    /// The expiry that a default gave it. Never set beside one that was asked for.
    pub default_expiry: Option<i64>,
    /// When Hopline was told of an expiry that had already passed.
    pub lapse_noticed_at: Option<i64>,
    /// Only its code and campaign are left, for its clicks' sake.
    pub is_purged: bool,
    pub is_made_in_bulk: bool,
    /// Those of the campaign in its settings, once that has been looked up.
    pub terms: Option<CampaignTerms>,
    /// What filled its campaign's template.
    pub fields: Option<String>,
    /// `None` for a link made without an account.
    pub created_by: Option<i64>,
    pub created_at: i64,
    pub clicks: i64,
    /// Of its click limit.
    pub uses: i64,
    pub block: Option<Box<Block>>,
}

impl StoredLink {
    /// The code that is shown, then the others.
    pub fn codes(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.code).filter(|_| !self.is_purged).chain(&self.aliases).map(String::as_str)
    }

    pub fn settle_aliases(&mut self) -> Result<(), Problem> {
        self.aliases.retain(|alias| *alias != self.code);
        self.aliases.sort_unstable();
        self.aliases.dedup();
        if self.aliases.len() > MAX_ALIASES {
            return Err(Problem::invalid("aliases", format!("A link can have at most {MAX_ALIASES} further codes.")));
        }
        Ok(())
    }

    pub fn key(&self, code: &str) -> FamilyKey {
        FamilyKey::of(self.domain_id, code)
    }

    pub fn behaviour(&self) -> &Behaviour {
        self.settings.behaviour.as_deref().unwrap_or(&PLAIN)
    }

    pub fn destinations(&self) -> impl Iterator<Item = &str> {
        [&*self.settings.destination].into_iter().chain(self.behaviour().other_destinations())
    }

    pub fn is_blocked_by_an_admin(&self) -> bool {
        self.block.as_ref().is_some_and(|block| block.kind == crate::screening::BlockKind::Admin)
    }

    pub fn set_behaviour(&mut self, behaviour: Behaviour, now: i64) {
        if self.behaviour().fallback_url.is_some() && behaviour.fallback_url.is_none() {
            self.lapse_noticed_at = Some(now);
        }
        self.settings.behaviour = (behaviour != *PLAIN).then(|| behaviour.into());
    }

    pub fn expires_at(&self) -> Option<i64> {
        self.settings.expires_at.or(self.default_expiry)
    }

    /// Its own or its campaign's, whichever is earlier.
    pub fn effective_expiry(&self) -> Option<i64> {
        earlier_expiry(self.expires_at(), self.terms)
    }

    pub fn set_expiry(&mut self, expires_at: Option<i64>, now: i64) {
        if expires_at != self.expires_at() {
            (self.settings.expires_at, self.default_expiry, self.lapse_noticed_at) = (expires_at, None, Some(now));
        }
    }

    fn grace_from(&self) -> Option<i64> {
        let expiry = self.expires_at().filter(|_| self.behaviour().fallback_url.is_none())?;
        Some(expiry.max(self.lapse_noticed_at.unwrap_or(expiry)))
    }

    /// What `reuse` finds a link by. `None` for one that is never handed out twice.
    pub fn fingerprint(&self) -> Option<i64> {
        let is_reusable = self.created_by.is_some()
            && self.settings.campaign.is_none()
            && !self.settings.is_archived
            && !self.behaviour().is_guarded();
        is_reusable.then(|| (stable_hash(&(self.workspace_id, self.domain_id, &self.settings)) >> 1) as i64)
    }

    /// Whether a request for `wanted` may be answered with this link.
    pub fn can_stand_in_for(&self, wanted: &Self) -> bool {
        (self.workspace_id, self.domain_id, &self.settings) == (wanted.workspace_id, wanted.domain_id, &wanted.settings)
            && self.block.is_none()
            && self.created_by.is_some()
            && self.default_expiry.is_some() == wanted.default_expiry.is_some()
            && self.expires_at().is_none_or(|expiry| expiry > wanted.created_at)
    }

    pub fn cached(&self) -> Code {
        let course = Course {
            link_id: self.id,
            workspace_id: self.workspace_id,
            block: self.block.clone(),
            destination: self.settings.destination.clone(),
            expires_at: self.expires_at(),
            forward_query: self.settings.forward_query,
            behaviour: self.settings.behaviour.clone(),
            campaign: self.terms,
        };
        let target = course.into_target();
        Code { text: self.code.as_str().into(), is_custom: self.is_custom, target: Some(target) }
    }

    pub fn into_link(self, hopline: &Hopline) -> Link {
        let (short_url, domain) =
            hopline.with_site(self.domain_id, |site| (site.short_url(&self.code), site.authority().to_owned()));
        let Behaviour {
            rules,
            split,
            starts_at,
            max_clicks,
            password_hash,
            fallback_url,
            forward_path,
            redirect_status,
            preview,
            ..
        } = self.behaviour().clone();
        Link {
            clicks_left: max_clicks.map(|limit| limit.saturating_sub(self.uses.try_into().unwrap_or(u32::MAX))),
            has_password: password_hash.is_some(),
            blocked: self.block.as_ref().map(|block| block.reason.clone()),
            is_on_custom_domain: self.domain_id != BASE_DOMAIN,
            preview: preview.map(Box::new),
            paused: self.terms.is_some_and(|terms| terms.is_paused),
            purge_at: earlier_expiry(self.grace_from(), self.terms)
                .filter(|_| fallback_url.is_none())
                .map(|start| timestamp(start + hopline.purge_grace())),
            id: self.id,

            custom_alias: self.is_custom.then(|| self.code.clone()),

            created_at: timestamp(self.created_at),
            expires_at: self.effective_expiry().map(timestamp),
            short_code: self.code,
            long_url: self.settings.destination,
            aliases: self.aliases,
            title: self.settings.title,
            tags: self.settings.tags,
            campaign: self.settings.campaign,
            reference: self.settings.reference,
            forward_query: self.settings.forward_query,
            archived: self.settings.is_archived,
            click_count: self.clicks,
            short_url,
            domain,
            rules,
            split,
            starts_at,
            max_clicks,
            fallback_url,
            forward_path,
            redirect_status,
        }
    }

    pub fn campaign_id(&self) -> Option<i64> {
        self.terms.map(|terms| terms.id)
    }

    fn shelf(&self) -> i64 {
        match self.terms.is_some() && !self.is_custom && (self.is_made_in_bulk || self.settings.reference.is_some()) {
            _ if self.settings.is_archived => shelf::ARCHIVE,
            true => shelf::CAMPAIGN,
            false => shelf::MAIN,
        }
    }

    /// The values of [`COLUMNS`].
    pub fn row(&self, position: i64, fingerprint: Option<i64>) -> [Value; 20] {
        let settings = &self.settings;
        [
            self.id.into(),
            self.workspace_id.into(),
            self.domain_id.into(),
            self.code.as_str().into(),
            self.is_custom.into(),
            settings.destination.as_str().into(),
            settings.title.clone().into(),
            settings.reference.clone().into(),
            self.campaign_id().into(),
            self.fields.clone().into(),
            position.into(),
            settings.forward_query.into(),
            settings.behaviour.as_ref().and_then(|behaviour| serde_json::to_string(behaviour).ok()).into(),
            self.shelf().into(),
            self.expires_at().into(),
            self.default_expiry.is_some().into(),
            self.grace_from().into(),
            fingerprint.into(),
            self.created_by.into(),
            self.created_at.into(),
        ]
    }

    /// The links that exist among `ids`, in that order.
    pub async fn load(db: &impl ConnectionTrait, site: &Site, ids: &[i64]) -> Result<Vec<Self>> {
        // No name holds a line break, so one separates them.
        let columns = format!("{COURSE}, json_array(links.domain_id, code, is_custom, title, shelf, has_default_expiry,
                links.grace_from, created_by, created_at, campaigns.name,
                (SELECT string_agg(tags.name, '\n') FROM link_tags JOIN tags ON tags.id = link_tags.tag_id WHERE link_tags.link_id = links.id),
                (SELECT string_agg(aliases.code, '\n') FROM aliases WHERE aliases.link_id = links.id),
                (SELECT used FROM link_uses WHERE link_uses.link_id = links.id),
                (SELECT clicks FROM link_totals WHERE link_totals.link_id = links.id))");
        let source = "FROM batch CROSS JOIN links LEFT JOIN campaigns ON campaigns.id = links.campaign_id WHERE links.id = batch.id";
        let mut by_id = foldhash::HashMap::with_capacity_and_hasher(ids.len(), Default::default());
        for (mut terms, row) in Batch::of_ids(ids).packed::<(CourseRow, Row)>(db, &columns, source).await? {
            by_id.extend(Course::read(&mut terms, site)?.map(|course| (course.link_id, Self::of(course, terms, row))));
        }
        Ok(ids.iter().filter_map(|id| by_id.remove(id)).collect())
    }
}

#[derive(serde::Deserialize)]
struct Row {
    domain_id: i64,
    code: String,
    is_custom: Flag,
    title: Option<String>,
    shelf: i64,
    has_default_expiry: Flag,
    grace_from: Option<i64>,
    created_by: Option<i64>,
    created_at: i64,
    campaign: Option<String>,
    tags: Option<String>,
    aliases: Option<String>,
    uses: Option<i64>,
    clicks: Option<i64>,
}

impl StoredLink {
    fn of(course: Course, CourseRow { fields, reference, .. }: CourseRow, row: Row) -> Self {
        let sorted_lines = |text: Option<String>| {
            let mut lines: Vec<_> = text.unwrap_or_default().lines().map(str::to_owned).collect();
            lines.sort_unstable();
            lines
        };
        Self {
            id: course.link_id,
            block: course.block,
            workspace_id: course.workspace_id,
            domain_id: row.domain_id,
            uses: row.uses.unwrap_or(0),
            code: row.code,
            is_custom: row.is_custom.0,
            aliases: sorted_lines(row.aliases),
            settings: LinkSettings {
                destination: course.destination,
                title: row.title,
                reference,
                tags: sorted_lines(row.tags),
                campaign: row.campaign,
                forward_query: course.forward_query,
                behaviour: course.behaviour,
                is_archived: row.shelf == shelf::ARCHIVE,
                expires_at: course.expires_at.filter(|_| !row.has_default_expiry.0),
            },
            default_expiry: course.expires_at.filter(|_| row.has_default_expiry.0),
            lapse_noticed_at: row.grace_from,
            is_purged: row.shelf == shelf::NONE,
            is_made_in_bulk: row.shelf == shelf::CAMPAIGN,
            terms: course.campaign,
            fields,
            created_by: row.created_by,
            created_at: row.created_at,
            clicks: row.clicks.unwrap_or(0),
        }
    }
}
