//! Which clicks a question is about, and whether its reader may ask.

use std::ops::Range;

use foldhash::HashSet;
use hopline_domain::{
    Problem, ProblemCode,
    accounts::Permission,
    stats::{self, Bots, StatsQuery},
    text,
};
use jiff::Timestamp;

use super::{names, shares::Share};
use crate::{
    Actor, Hopline, Result,
    clicks::stored_host,
    clock::{DAY, utc_day},
    db::{Sql, Transaction, sql},
    groups::{Kind, LinkGroup},
    links::{LinkRef, named_id},
    rollups::{Dimension, Packed, Piece, Rollup, country_key},
};

/// Far enough from the ends of time that no arithmetic on it overflows.
pub(super) const END_OF_TIME: i64 = 2_500_000 * DAY;
/// The key of a value that no click has.
const NO_MATCH: i64 = i64::MAX;

#[derive(Clone, Debug)]
pub enum Reader {
    Actor(Actor),
    /// The holder of a shared page's address.
    Public(Share),
}

impl Reader {
    pub(super) fn workspace_id(&self) -> Result<i64> {
        Ok(match self {
            Self::Actor(actor) => actor.require(Permission::Read)?.workspace_id,
            Self::Public(share) => share.workspace_id,
        })
    }
}

#[derive(Clone)]
pub(super) struct Selection {
    /// Whose rollups are read: the workspace's, or a group's own.
    pub group: LinkGroup,
    pub scope: i64,
    pub campaign_id: Option<i64>,
    /// Sorted. `None` is every link.
    pub link_ids: Option<Vec<i64>>,
    pub times: Range<i64>,
    pub bots: Bots,
    pub country: Option<i64>,
    pub referrer: Option<i64>,
    pub platforms: Option<HashSet<i64>>,
}

impl Hopline {
    pub(super) async fn select(&self, db: &Transaction, reader: &Reader, query: &StatsQuery) -> Result<Selection> {
        let mut selection = Selection::all(reader.workspace_id()?);

        self.select_links(db, reader, query, &mut selection).await?;
        selection.bots = query.bots.unwrap_or_default();
        selection.times = bound(query.from, 0)..bound(query.to, END_OF_TIME);
        if selection.times.end < selection.times.start {
            return Err(Problem::invalid("to", "The end of the range lies before its start.").into());
        }

        let value = |field, value: &Option<String>| text::optional_line(field, value.as_deref(), 300);
        selection.country = match value("country", &query.country)?.as_deref() {
            None => None,
            Some(stats::UNKNOWN) => Some(0),
            Some(code) => Some(
                country_key(code.as_bytes())
                    .ok_or_else(|| Problem::invalid("country", "Use a two-letter code, such as FR."))?,
            ),
        };
        selection.referrer = match value("referrer", &query.referrer)?.as_deref() {
            None => None,
            Some(stats::DIRECT) => Some(0),
            Some(host) => Some(
                db.optional(sql!("SELECT id FROM referrers WHERE host = $1", stored_host(host)))
                    .await?
                    .unwrap_or(NO_MATCH),
            ),
        };
        let mut platforms = sql!("SELECT id FROM platforms WHERE true");
        for (column, wanted) in [("device", &query.device), ("browser", &query.browser), ("os", &query.os)] {
            if let Some(wanted) = value(column, wanted)? {
                // In any case, unless a value is spelled just so.
                let wanted = platforms.bind(wanted);
                platforms.text += &format!(
                    " AND ({column} = {wanted} OR lower({column}) = lower({wanted})
                    AND NOT EXISTS (SELECT 1 FROM platforms WHERE {column} = {wanted}))"
                );
            }
        }
        if !platforms.values.is_empty() {
            selection.platforms = Some(db.all::<i64>(platforms).await?.into_iter().collect());
        }
        Ok(selection)
    }

    /// What a shared page is about always applies, and its reader can narrow it only to one of its links.
    async fn select_links(
        &self,
        db: &Transaction,
        reader: &Reader,
        query: &StatsQuery,
        selection: &mut Selection,
    ) -> Result<()> {
        let workspace_id = reader.workspace_id()?;
        let is_member = matches!(reader, Reader::Actor(_));
        let mut asked = self.subject_ids(db, workspace_id, query, is_member).await?;
        let asked_link = asked.link_id;
        if let Reader::Public(share) = reader {
            asked = share.subject;
        }
        let mut sets = Vec::from_iter([asked_link, asked.link_id].into_iter().flatten().map(|id| vec![id]));
        let link_id = asked_link.or(asked.link_id);
        let domain = query.domain.as_deref().filter(|_| asked_link.is_none() && is_member);
        let domain_id = domain.map(|name| self.domain_id(workspace_id, Some(name))).transpose()?;
        for (kind, key) in [(Kind::Campaign, asked.campaign_id), (Kind::Tag, asked.tag_id), (Kind::Domain, domain_id)] {
            let Some(group) = key.map(|key| LinkGroup { workspace_id, kind, key }) else { continue };
            match group.scope(db).await? {
                Some(scope) if scope == workspace_id => {}
                Some(scope) if link_id.is_none() && selection.scope == workspace_id => {
                    (selection.group, selection.scope) = (group, scope)
                }
                _ => sets.push(group.link_ids(db, link_id).await?),
            }
        }
        selection.campaign_id = asked.campaign_id;
        let common = sets.into_iter().reduce(|mut common, other| {
            common.retain(|id| other.binary_search(id).is_ok());
            common
        });
        // Or the page would tell which codes the workspace has, and what one recipient did.
        if let (Reader::Public(_), Some(id)) = (reader, asked_link) {
            let is_hidden =
                names::codes(db, vec![id], true).await?.values().any(|(code, _)| code == stats::HIDDEN_LINK);
            if is_hidden || common.as_ref().is_some_and(Vec::is_empty) {
                return Err(crate::links::no_such_link().into());
            }
        }
        selection.link_ids = common;
        Ok(())
    }

    pub(super) async fn subject_ids(
        &self,
        db: &impl Sql,
        workspace_id: i64,
        query: &StatsQuery,
        with_groups: bool,
    ) -> Result<Subject> {
        let mut subject = Subject::default();
        if let Some(code) = &query.link {
            subject.link_id =
                Some(self.link_id(db, workspace_id, LinkRef { code, domain: query.domain.as_deref() }).await?);
        }
        for (kind, name, id) in
            [("tag", &query.tag, &mut subject.tag_id), ("campaign", &query.campaign, &mut subject.campaign_id)]
        {
            if let Some(name) = name.as_ref().filter(|_| with_groups) {
                *id = Some(named_id(db, kind, workspace_id, name).await?);
            }
        }
        Ok(subject)
    }
}

/// The links that are all of these. With none, the whole workspace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Subject {
    pub link_id: Option<i64>,
    pub tag_id: Option<i64>,
    pub campaign_id: Option<i64>,
}

/// Clicks are timed to the millisecond, so a finer bound rounds up.
pub(super) fn bound(time: Option<Timestamp>, default: i64) -> i64 {
    time.map_or(default, |time| ((time.as_nanosecond() + 999_999) / 1_000_000).clamp(0, END_OF_TIME.into()) as i64)
}

impl Selection {
    pub fn all(workspace_id: i64) -> Self {
        Self {
            group: LinkGroup::workspace(workspace_id),
            scope: workspace_id,
            campaign_id: None,
            link_ids: None,
            times: 0..END_OF_TIME,
            bots: Bots::Include,
            country: None,
            referrer: None,
            platforms: None,
        }
    }

    pub fn is_filtered(&self) -> bool {
        self.country.is_some() || self.referrer.is_some() || self.platforms.is_some()
    }

    /// Its filter and that filter's keys, if nothing else narrows it.
    pub fn only_filter(&self) -> Option<(Dimension, Vec<i64>)> {
        match (&self.link_ids, self.country, self.referrer, &self.platforms) {
            (None, Some(key), None, None) => Some((Dimension::Country, vec![key])),
            (None, None, Some(key), None) => Some((Dimension::Referrer, vec![key])),
            (None, None, None, Some(keys)) => Some((Dimension::Platform, keys.iter().copied().collect())),
            _ => None,
        }
    }

    /// Those whose days touch the range.
    pub async fn rollups(&self, db: &Transaction, with_summary: bool) -> Result<Vec<Rollup>> {
        let days = (utc_day(self.times.start), utc_day(self.times.end - 1));
        Rollup::find(db, with_summary, sql!("WHERE scope = $1 AND day BETWEEN $2 AND $3", self.scope, days.0, days.1))
            .await
    }

    /// When its single clicks begin, if those of an earlier day in its range have passed their retention.
    pub async fn kept_since(&self, db: &Transaction) -> Result<Option<i64>> {
        let last = "SELECT day FROM rollups WHERE scope = $1 AND day BETWEEN $2 AND $3 AND NOT has_detail
            ORDER BY day DESC LIMIT 1";
        let days = (utc_day(self.times.start), utc_day(self.times.end - 1));
        Ok(db.optional::<i64>(sql!(last, self.scope, days.0, days.1)).await?.map(|day| (day + 1) * DAY))
    }

    pub fn pieces<'a>(&'a self, rollup: &'a Rollup) -> impl Iterator<Item = Piece> + 'a {
        rollup.pieces_on(self.link_ids.as_deref())
    }

    /// The cells that are on its links and pass its filters, whatever their time.
    pub fn matching(&self, packed: &Packed) -> Vec<usize> {
        let mut found = self.on_links(packed);
        // The filter likeliest to be narrow goes first.
        for (dimension, key) in [(Dimension::Referrer, self.referrer), (Dimension::Country, self.country)] {
            if let Some(key) = key {
                packed.narrow(&mut found, dimension, |found| found == key);
            }
        }
        if let Some(platforms) = &self.platforms {
            packed.narrow(&mut found, Dimension::Platform, |found| platforms.contains(&found));
        }
        found
    }

    pub fn on_links(&self, packed: &Packed) -> Vec<usize> {
        packed.on_links(self.link_ids.as_deref())
    }
}

pub(super) fn no_longer_kept() -> Problem {
    ProblemCode::DetailNotKept.because(
        "Part of this period is older than single clicks are kept. Only its totals and charts by the hour remain, \
        so ask for those without filters, or choose a later period.",
    )
}
