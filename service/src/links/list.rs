//! Listing links. Every page walks an index from its cursor, so a late page costs what the first does.

use hopline_domain::{
    Problem,
    accounts::Permission,
    links::{LinkPage, LinkQuery, MAX_NAME_CHARS, Sort, page_size},
    text,
};

use super::{
    search::Search,
    stored::{StoredLink, shelf},
};
use crate::{
    Actor, Hopline, Result,
    db::{Batch, Database, Query, Sql, sql},
};

/// Up to this many matches are fetched and then sorted by clicks. More are found among the most clicked.
const FEW_MATCHES: usize = 2000;

/// A link's clicks and id, which is its place in any order and so also a cursor.
type Place = (i64, i64);

struct Filter {
    workspace_id: i64,
    is_archived: bool,
    search: Option<Search>,
    tag: Option<String>,
    campaign: Option<String>,
    domain_id: Option<i64>,
}

/// The table whose index a query walks.
#[derive(Clone, Copy, PartialEq)]
enum Walk {
    Links,
    Tagged,
    Searched,
    Totals,
}

impl Hopline {
    /// Whether there are links that the unfiltered list leaves to their campaigns.
    pub async fn has_campaign_links(&self, actor: &Actor) -> Result<bool> {
        let any = "SELECT EXISTS (SELECT 1 FROM links WHERE workspace_id = $1 AND shelf = $2)";
        self.db.read().one(sql!(any, actor.require(Permission::Read)?.workspace_id, shelf::CAMPAIGN)).await
    }

    pub async fn list_links(&self, actor: &Actor, query: &LinkQuery) -> Result<LinkPage> {
        let mut filter = Filter {
            workspace_id: actor.require(Permission::Read)?.workspace_id,
            domain_id: query
                .domain
                .as_deref()
                .filter(|name| !name.is_empty())
                .map(|name| self.domain_id(actor.member()?.workspace_id, Some(name)))
                .transpose()?,
            is_archived: query.archived == Some(true),
            search: Search::parse(query.search.as_deref(), &self.link_hosts(actor.member()?.workspace_id))?,
            tag: text::optional_line("tag", query.tag.as_deref(), MAX_NAME_CHARS)?,
            campaign: text::optional_line("campaign", query.campaign.as_deref(), MAX_NAME_CHARS)?,
        };
        let (size, after) = (page_size(query.limit)?, query.cursor.as_deref().map(parse_cursor).transpose()?);
        if let Some(search) = &mut filter.search {
            self.prepare_search(search).await?;
        }
        let mut places = match query.sort.unwrap_or_default() {
            Sort::Clicks => filter.by_clicks(&self.db, after, size + 1).await?,
            sort => filter.by_age(&self.db, sort, after, size + 1, "true").await?,
        };
        let next_cursor = (places.len() > size).then(|| format!("{}_{}", places[size - 1].0, places[size - 1].1));
        places.truncate(size);
        let links =
            StoredLink::load(self.db.read(), &self.site, &places.iter().map(|(_, id)| *id).collect::<Vec<_>>()).await?;
        Ok(LinkPage { items: links.into_iter().map(|link| link.into_link(self)).collect(), next_cursor })
    }
}

pub(crate) fn parse_cursor(cursor: &str) -> Result<(i64, i64), Problem> {
    let parts = cursor.split_once('_').and_then(|(first, second)| first.parse().ok().zip(second.parse().ok()));
    parts.ok_or_else(|| Problem::invalid("cursor", "Pass the next_cursor of the page before, unchanged."))
}

impl Filter {
    async fn by_age(
        &self,
        db: &Database,
        sort: Sort,
        after: Option<Place>,
        limit: usize,
        also: &str,
    ) -> Result<Vec<Place>> {
        let (walk, id) = match self {
            Self { search: Some(_), .. } => (Walk::Searched, "link_search.rowid"),
            Self { tag: Some(_), .. } => (Walk::Tagged, "link_tags.link_id"),
            _ => (Walk::Links, "links.id"),
        };
        let (beyond, direction, start) = if sort == Sort::Oldest { (">", "ASC", 0) } else { ("<", "DESC", i64::MAX) };
        let mut query = Query::default();
        let (source, after) =
            (self.source(&mut query, walk, db.is_sqlite()), query.bind(after.map_or(start, |(_, id)| id)));
        query.text = format!(
            "SELECT {id} {source} AND {also} AND {id} {beyond} {after} ORDER BY {id} {direction} LIMIT {limit}"
        );
        Ok(db.read().all(query).await?.into_iter().map(|id| (0, id)).collect())
    }

    async fn by_clicks(&self, db: &Database, after: Option<Place>, limit: usize) -> Result<Vec<Place>> {
        let after = after.unwrap_or((i64::MAX, i64::MAX));
        if self.is_archived || self.search.is_some() || self.tag.is_some() || self.campaign.is_some() {
            let matches = self.by_age(db, Sort::Newest, None, FEW_MATCHES, "true").await?;
            if matches.len() < FEW_MATCHES {
                let clicks = "SELECT coalesce((SELECT clicks FROM link_totals
                    WHERE link_id = batch.id), 0), batch.id FROM batch";
                let ids: Vec<_> = matches.into_iter().map(|(_, id)| id).collect();
                let mut places: Vec<Place> = Batch::of_ids(&ids).all(db.read(), clicks).await?;
                places.sort_unstable();
                return Ok(places.into_iter().rev().filter(|place| *place < after).take(limit).collect());
            }
        }
        let mut query = Query::default();
        let source = self.source(&mut query, Walk::Totals, db.is_sqlite());
        let (clicks, id) = (query.bind(after.0), query.bind(after.1));
        query.text = format!(
            "SELECT clicks, link_totals.link_id {source} AND (clicks, link_totals.link_id) < ({clicks}, {id})
            ORDER BY clicks DESC, link_totals.link_id DESC LIMIT {limit}"
        );
        let mut places: Vec<Place> = db.read().all(query).await?;
        if places.len() < limit {
            let unclicked = "NOT EXISTS (SELECT 1 FROM link_totals WHERE link_totals.link_id = links.id)";
            let after = Some(after).filter(|(clicks, _)| *clicks == 0);
            places.extend(self.by_age(db, Sort::Newest, after, limit - places.len(), unclicked).await?);
        }
        Ok(places)
    }

    /// `FROM … WHERE …` for the links that pass, with the walked table first.
    fn source(&self, query: &mut Query, walk: Walk, is_sqlite: bool) -> String {
        let workspace = query.bind(self.workspace_id);
        let mut tables = vec!["links"];
        let mut tests = vec![match self.search.is_some() || self.tag.is_some() || self.campaign.is_some() {
            _ if self.is_archived => format!("links.shelf = {}", shelf::ARCHIVE),
            true => format!("links.shelf IN ({}, {})", shelf::MAIN, shelf::CAMPAIGN),
            false => format!("links.shelf = {}", shelf::MAIN),
        }];
        tests.extend(
            self.domain_id
                .map(|id| format!("links.domain_id = {id}{}", if id > 0 { " AND links.domain_id > 0" } else { "" })),
        );
        let mut join = |table, is_walked| tables.insert(if is_walked { 0 } else { tables.len() }, table);
        let mut id_of = |table, name: &String| {
            format!("(SELECT id FROM {table} WHERE workspace_id = {workspace} AND name = {})", query.bind(name))
        };
        // A campaign implies its workspace, and naming both would hide the campaign's index.
        tests.push(match &self.campaign {
            Some(name) => format!("links.campaign_id = {}", id_of("campaigns", name)),
            None => format!("links.workspace_id = {workspace}"),
        });
        if let Some(name) = &self.tag {
            join("link_tags", walk == Walk::Tagged);
            tests.push(format!("link_tags.link_id = links.id AND link_tags.tag_id = {}", id_of("tags", name)));
        }
        if let Some(search) = &self.search {
            join("link_search", walk == Walk::Searched);
            tests.push(format!("link_search.rowid = links.id AND {}", search.condition(query, is_sqlite)));
            if walk == Walk::Searched {
                tests.push(search.narrowing(query, is_sqlite, Some(self.workspace_id)));
            }
        }
        if walk == Walk::Totals {
            join("link_totals", true);
            tests.push(format!("link_totals.link_id = links.id AND link_totals.workspace_id = {workspace}"));
        }
        format!("FROM {} WHERE {}", tables.join(" CROSS JOIN "), tests.join(" AND "))
    }
}
