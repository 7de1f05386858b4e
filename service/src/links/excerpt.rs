//! Listing links by position, with their total. Unlike the list by cursor, it costs more as the matches grow.

use hopline_domain::{
    accounts::Permission,
    links::{Link, parse_tags},
};
use jiff::Timestamp;

use super::{
    counts,
    search::Search,
    stored::{StoredLink, shelf},
};
use crate::{
    Actor, Excerpt, Hopline, Result, Window,
    db::{Query, Sql, Transaction, sql},
    domains::BASE_DOMAIN,
    stats::BOT_CLICKS,
};

const SHELVES: [i64; 3] = [shelf::MAIN, shelf::ARCHIVE, shelf::CAMPAIGN];
/// No index holds creation times. More links than this go by their ids, even if some were imported with their dates.
const MAX_SORTED_BY_TIME: i64 = 100_000;

/// Which of a workspace's links to list, archived ones and those of campaigns among them.
#[derive(Debug, Default)]
pub struct LinkFilter {
    pub search: Option<String>,
    /// Blank is the base URL's host.
    pub domain: Option<String>,
    pub with: Tags,
    pub without: Tags,
    pub created_from: Option<Timestamp>,
    pub created_before: Option<Timestamp>,
    pub hides_expired: bool,
    /// Those that have used up their click limit.
    pub hides_spent: bool,
}

/// A link has these if it has one of the names or, with `needs_all`, every one.
#[derive(Debug, Default)]
pub struct Tags {
    pub names: Vec<String>,
    pub needs_all: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LinkOrder {
    Created,
    Code,
    Destination,
    Title,
    Clicks,
    /// All but those of bots.
    OtherClicks,
    Random,
}

/// The links that pass a filter, as SQL.
struct Matches {
    /// Its text is the tests, on `links`.
    tests: Query,
    lead: Option<Lead>,
    workspace_id: i64,
    /// What gives their number without counting them, if anything does.
    known_total: Option<Query>,
}

/// A table that leads to the matches by an index.
struct Lead {
    /// With its join to `links`.
    source: String,
    /// Its column of link ids.
    id: &'static str,
}

impl Hopline {
    pub async fn excerpt_of_links(
        &self,
        actor: &Actor,
        filter: &LinkFilter,
        (order, is_descending): (LinkOrder, bool),
        window: Window,
    ) -> Result<Excerpt<Link>> {
        let workspace_id = actor.require(Permission::Read)?.workspace_id;
        let _place = self.admit_report()?;
        let matches = self.matches(workspace_id, filter).await?;
        // Not the replica: a client expects the link that it has just made.
        let db = self.db.snapshot().await?;
        let count = || matches.query(format!("SELECT count(*) {}", matches.source(&SHELVES)));
        let total = db.optional(matches.known_total.clone().unwrap_or_else(count)).await?.unwrap_or(0);
        let ids = match window.within(total)? {
            (_, 0) => Vec::new(),
            stretch => matches.ids(&db, order, is_descending, stretch, total).await?,
        };
        let links = StoredLink::load(&db, &self.site, &ids).await?;
        Ok(Excerpt { items: links.into_iter().map(|link| link.into_link(self)).collect(), total })
    }

    async fn matches(&self, workspace_id: i64, filter: &LinkFilter) -> Result<Matches> {
        let (mut query, mut lead, is_sqlite) = (Query::default(), None, self.db.is_sqlite());
        let mut tests = vec![format!("links.workspace_id = {}", query.bind(workspace_id))];
        if let Some(name) = &filter.domain {
            tests.push(match self.domain_id(workspace_id, Some(name))? {
                BASE_DOMAIN => format!("links.domain_id = {BASE_DOMAIN}"),
                id => format!("links.domain_id = {id} AND links.domain_id > 0"),
            });
        }
        let mut total = Some(counts::query(workspace_id));
        let search = Search::parse(filter.search.as_deref(), &self.link_hosts(workspace_id))?;
        for (tags, is_wanted) in [(&filter.with, true), (&filter.without, false)] {
            let names = parse_tags(&tags.names)?;
            if names.is_empty() {
                continue;
            }
            let ids = self.tag_ids(workspace_id, &names).await?;
            let tagged = format!("SELECT link_id FROM link_tags WHERE tag_id IN ({ids})");
            let having = if tags.needs_all { format!("HAVING count(*) = {}", names.len()) } else { String::new() };
            if is_wanted && search.is_none() && names.len() == 1 {
                let source =
                    format!("link_tags CROSS JOIN links WHERE links.id = link_tags.link_id AND tag_id IN ({ids})");
                lead = Some(Lead { source, id: "link_tags.link_id" });
                total = Some(sql!(format!("SELECT links FROM tags WHERE id IN ({ids})")));
            } else if is_wanted && search.is_none() {
                let source = format!(
                    "({tagged} GROUP BY link_id {having}) AS tagged CROSS JOIN links WHERE links.id = tagged.link_id"
                );
                (lead, total) = (Some(Lead { source, id: "tagged.link_id" }), None);
            } else {
                let not = if is_wanted { "" } else { "NOT" };
                tests.push(format!("{not} EXISTS ({tagged} AND link_id = links.id GROUP BY link_id {having})"));
            }
        }
        if let Some(mut search) = search {
            self.prepare_search(&mut search).await?;
            tests.push(search.narrowing(&mut query, is_sqlite, Some(workspace_id)));
            tests.push(search.condition(&mut query, is_sqlite));
            let source = "link_search CROSS JOIN links WHERE links.id = link_search.rowid".to_owned();
            lead = Some(Lead { source, id: "link_search.rowid" });
        }
        for (time, comparison) in [(filter.created_from, ">="), (filter.created_before, "<")] {
            tests.extend(
                time.map(|time| format!("links.created_at {comparison} {}", query.bind(time.as_millisecond()))),
            );
        }
        if filter.hides_expired {
            let now = query.bind(self.clock.now());
            tests.push(format!(
                "(links.expires_at IS NULL OR links.expires_at > {now}) AND NOT EXISTS (SELECT 1 FROM campaigns
                WHERE campaigns.id = links.campaign_id AND campaigns.expires_at <= {now})"
            ));
        }
        if filter.hides_spent {
            let behaviour = if is_sqlite { "links.behaviour" } else { "CAST(links.behaviour AS JSON)" };
            tests.push(format!(
                "NOT EXISTS (SELECT 1 FROM link_uses WHERE link_uses.link_id = links.id
                AND used >= CAST({behaviour} ->> 'max_clicks' AS BIGINT))"
            ));
        }
        Ok(Matches {
            known_total: total.filter(|_| tests.len() == 1),
            workspace_id,
            tests: Query { text: tests.join(" AND "), ..query },
            lead,
        })
    }

    /// As a list for SQL. Only given the ids can PostgreSQL tell a rare tag from a common one.
    async fn tag_ids(&self, workspace_id: i64, names: &[String]) -> Result<String> {
        let mut query = sql!("", workspace_id);
        let names = Vec::from_iter(names.iter().map(|name| query.bind(name))).join(", ");
        query.text = format!("SELECT id FROM tags WHERE workspace_id = $1 AND name IN ({names})");
        let ids = self.db.read().all::<i64>(query).await?;
        Ok(if ids.is_empty() { "NULL".to_owned() } else { listed(&ids) })
    }
}

impl Matches {
    fn query(&self, text: String) -> Query {
        Query { text, values: self.tests.values.clone() }
    }

    fn source(&self, shelves: &[i64]) -> String {
        self.source_from(self.lead.as_ref().map_or("links WHERE true", |lead| &lead.source), shelves)
    }

    fn source_from(&self, lead: &str, shelves: &[i64]) -> String {
        format!("FROM {lead} AND links.shelf IN ({}) AND {}", listed(shelves), self.tests.text)
    }

    async fn ids(
        &self,
        db: &Transaction,
        order: LinkOrder,
        is_descending: bool,
        (skip, take): (i64, i64),
        total: i64,
    ) -> Result<Vec<i64>> {
        let (direction, stretch) = (if is_descending { "DESC" } else { "ASC" }, format!("LIMIT {take} OFFSET {skip}"));
        if order == LinkOrder::Created
            && (total > MAX_SORTED_BY_TIME || !counts::has_backdated(db, self.workspace_id).await?)
        {
            if let Some(Lead { id, .. }) = self.lead {
                let select = format!("SELECT {id} {} ORDER BY {id} {direction} {stretch}", self.source(&SHELVES));
                return db.all(self.query(select)).await;
            }
            // The index is in order within each shelf.
            let firsts = SHELVES.map(|shelf| {
                let (source, enough) = (self.source(&[shelf]), skip + take);
                format!(
                    "SELECT id FROM (SELECT links.id {source} ORDER BY links.id {direction} LIMIT {enough}) AS firsts"
                )
            });
            return db
                .all(self.query(format!("{} ORDER BY id {direction} {stretch}", firsts.join(" UNION ALL "))))
                .await;
        }
        if order == LinkOrder::Clicks && is_descending && self.lead.is_none() {
            // An index has the links that were clicked, which serves unless the stretch reaches past them.
            let clicked = "link_totals CROSS JOIN links
                WHERE links.id = link_totals.link_id AND link_totals.workspace_id = $1 AND clicks > 0";
            let source = self.source_from(clicked, &SHELVES);
            let select = format!("SELECT links.id {source} ORDER BY clicks DESC, link_totals.link_id DESC {stretch}");
            let ids = db.all(self.query(select)).await?;
            if ids.len() as i64 == take {
                return Ok(ids);
            }
        }
        let counted = |clicks: &str| {
            format!("coalesce((SELECT {clicks} FROM link_totals WHERE link_totals.link_id = links.id), 0)")
        };
        let key = match order {
            LinkOrder::Created => "links.created_at",
            LinkOrder::Code => "lower(links.code)",
            LinkOrder::Destination => "lower(links.destination)",
            LinkOrder::Title => "lower(coalesce(links.title, ''))",
            LinkOrder::Clicks => &counted("clicks"),
            LinkOrder::OtherClicks => &counted(&format!("clicks - ({BOT_CLICKS})")),
            LinkOrder::Random => "random()",
        };
        let source = self.source(&SHELVES);
        db.all(
            self.query(format!("SELECT links.id {source} ORDER BY {key} {direction}, links.id {direction} {stretch}")),
        )
        .await
    }
}

fn listed(numbers: &[i64]) -> String {
    Vec::from_iter(numbers.iter().map(i64::to_string)).join(", ")
}
