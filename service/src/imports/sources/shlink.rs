//! A live Shlink: its links, their rules and every visit.

use futures_util::future::try_join_all;
use hopline_domain::{Problem, links::code::as_path};
use jiff::Timestamp;
use reqwest::StatusCode;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    Item, Remote, SourceClick, SourceLink,
    api::Api,
    listing::Listing,
    objects::{Object, Objects},
    shlink_rules::Rules,
    values,
};

/// Every Shlink since 2.0 answers version 2, also on routes that came later.
const LINKS_PATH: &str = "rest/v2/short-urls";
const LINKS_A_PAGE: &str = "500";
const VISITS_A_PAGE: usize = 2000;
/// Enough to hide the round trips, and few enough for a small server that is still redirecting.
const LINKS_AT_ONCE: usize = 4;

#[derive(Deserialize)]
struct Page<T> {
    data: Vec<T>,
    pagination: Pagination,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pagination {
    pages_count: u32,
    total_items: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Links {
    short_urls: Page<Object>,
}

#[derive(Deserialize)]
struct Visits {
    visits: Page<Visit>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Visit {
    date: Option<String>,
    referer: Option<String>,
    user_agent: Option<String>,
    visit_location: Option<Location>,
    potential_bot: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Location {
    country_code: Option<String>,
}

pub(super) async fn read(
    api: &Api<'_>,
    mut sink: impl AsyncFnMut(Vec<Item>) -> Result<(), Problem>,
) -> Result<(), Problem> {
    let (mut listing, mut objects) = (Listing::default(), Objects::default());
    for number in 1..u32::MAX {
        // Dates tie when links were made in bulk, and a database may order ties differently on each page.
        let query = [("page", &*number.to_string()), ("itemsPerPage", LINKS_A_PAGE), ("orderBy", "shortCode-ASC")];
        let page = api.get::<Links>(LINKS_PATH, &query).await?.map_err(|status| api.refusal(status))?.short_urls;
        let fresh = listing.fresh(page.data, page.pagination.total_items, ["domain", "shortCode"]);
        let is_last = fresh.is_empty() || number >= page.pagination.pages_count;
        let (mut items, mut listed) = (Vec::new(), Vec::new());
        for (row, mut object) in fresh {
            // Early releases of version 4 have rules but no flag. Those before, which have `visitsCount`, have neither.
            let flag = object.remove("hasRedirectRules").as_ref().and_then(Value::as_bool);
            let may_have_rules = flag.unwrap_or(!object.contains_key("visitsCount"));
            let domain = object.get("domain").and_then(Value::as_str).map(str::to_owned);
            match objects.item(row, object)? {
                Item::Link(link) => listed.push(Listed { link, domain, may_have_rules, has_rules: flag == Some(true) }),
                rejected => items.push(rejected),
            }
        }
        for group in listed.chunks_mut(LINKS_AT_ONCE) {
            let first_pages = try_join_all(group.iter_mut().map(|listed| listed.begin(api))).await?;
            for (listed, page) in group.iter_mut().zip(first_pages) {
                listed.read_visits(api, page, &mut items, &mut sink).await?;
            }
        }
        items.extend(listed.into_iter().map(|listed| Item::Link(listed.link)));
        sink(items).await?;
        if is_last {
            break;
        }
    }
    listing.finish(Remote::Shlink)
}

struct Listed {
    link: Box<SourceLink>,
    /// `None` on Shlink's default domain.
    domain: Option<String>,
    may_have_rules: bool,
    has_rules: bool,
}

impl Listed {
    /// Reads its rules, and gives the first page of its visits.
    async fn begin(&mut self, api: &Api<'_>) -> Result<Option<Page<Visit>>, Problem> {
        if self.may_have_rules {
            match self.get::<Rules>(api, "redirect-rules", &[]).await? {
                Some(rules) => rules.add_to(&mut self.link),
                None if self.has_rules => self.link.dropped.push("Shlink did not give its rules.".into()),
                None => {}
            }
        }
        if self.link.total == 0 { Ok(None) } else { self.visits(api, 1).await }
    }

    async fn read_visits(
        &mut self,
        api: &Api<'_>,
        mut next: Option<Page<Visit>>,
        items: &mut Vec<Item>,
        sink: &mut impl AsyncFnMut(Vec<Item>) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        let Some(total) = next.as_ref().map(|page| page.pagination.total_items) else { return Ok(()) };
        let (mut number, mut passed, mut taken) = (1, 0, 0);
        while let Some(Page { data, pagination }) = next.take().filter(|page| !page.data.is_empty()) {
            // The newest come first, so each visit made since the first page pushes a known one onto this.
            let known = (taken + pagination.total_items.saturating_sub(total) as usize).saturating_sub(passed);
            passed += data.len();
            taken += data.len().saturating_sub(known);
            items.extend(data.into_iter().skip(known).filter_map(|visit| self.click(visit)).map(Item::Click));
            if items.len() >= VISITS_A_PAGE {
                sink(std::mem::take(items)).await?;
            }
            if number < pagination.pages_count && taken < total as usize {
                number += 1;
                next = self.visits(api, number).await?;
            }
        }
        // It may have been visited since it was listed.
        self.link.total = self.link.total.max(taken as i64);
        self.link.uses = self.link.new.max_clicks.map(|limit| self.link.total.min(limit.into()));
        Ok(())
    }

    async fn visits(&mut self, api: &Api<'_>, page: u32) -> Result<Option<Page<Visit>>, Problem> {
        let (page, size) = (page.to_string(), VISITS_A_PAGE.to_string());
        let found: Option<Visits> = self.get(api, "visits", &[("page", &page), ("itemsPerPage", &size)]).await?;
        if found.is_none() {
            self.link.dropped.push("Shlink did not give its visits. They are kept as a total.".into());
        }
        Ok(found.map(|found| found.visits))
    }

    /// `None` if Shlink does not know the link or the route.
    async fn get<T: DeserializeOwned>(
        &self,
        api: &Api<'_>,
        part: &str,
        query: &[(&str, &str)],
    ) -> Result<Option<T>, Problem> {
        let path = format!("{LINKS_PATH}/{}/{part}", as_path(self.link.code.as_deref().unwrap_or_default()));
        let query =
            Vec::from_iter(query.iter().copied().chain(self.domain.as_deref().map(|domain| ("domain", domain))));
        match api.get(&path, &query).await? {
            Err(StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED) => Ok(None),
            found => found.map(Some).map_err(|status| api.refusal(status)),
        }
    }

    fn click(&self, visit: Visit) -> Option<SourceClick> {
        let click = SourceClick {
            host: self.link.host.clone(),
            code: self.link.code.clone()?,
            at: visit.date?.parse::<Timestamp>().ok()?.as_millisecond(),
            country: visit.visit_location.and_then(|location| values::country(&location.country_code?)),
            is_bot: visit.potential_bot,
            ..SourceClick::default()
        };
        Some(click.with_headers(&visit.referer.unwrap_or_default(), &visit.user_agent.unwrap_or_default()))
    }
}
