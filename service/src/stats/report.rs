//! The figures that the API and the dashboard show.

use std::{ops::Range, sync::Arc};

use futures_util::future::OptionFuture;
use hopline_domain::{
    Problem, ProblemCode,
    campaigns::Response,
    stats::{Bucket, Interval, SingleClick, Stats, StatsQuery, Totals},
};
use jiff::{Timestamp, tz::TimeZone};

use super::{
    Reader, names,
    selection::{END_OF_TIME, Selection, bound},
    single,
    tally::{Depth, Tally},
    top_links::top_links,
};
use crate::{
    Error, Hopline, Result, campaigns,
    clock::{DAY, HOUR, MINUTE, timestamp},
    db::{Sql, Transaction, sql},
    links::StoredLink,
    rollups::SLOT,
};

const MAX_BUCKETS: i64 = 50_000;
const REFERRERS_IN_API: usize = 1000;
const REFERRERS_ON_PAGE: usize = 50;
const LATEST_CLICKS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Api,
    Page { ranks_links: bool },
}

/// What a dashboard asks.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Question {
    pub query: StatsQuery,
    /// The range to compare the totals with.
    pub before: Option<Range<Timestamp>>,
}

pub struct Overview {
    pub stats: Stats,
    /// `None` if there is no such range, or it can no longer be answered.
    pub before: Option<Totals>,
    /// For a campaign.
    pub response: Option<Response>,
    pub latest: Vec<SingleClick>,
    /// Set if the figures count earlier clicks, which can no longer be listed one by one.
    pub kept_since: Option<Timestamp>,
}

impl Hopline {
    pub async fn stats(self: &Arc<Self>, reader: &Reader, query: &StatsQuery) -> Result<Stats> {
        self.report_in_turn((reader.clone(), query.clone()), |hopline, db, (reader, query)| async move {
            let selection = hopline.select(&db, &reader, &query).await?;
            hopline.figures(&db, &reader, &selection, &query, Purpose::Api).await
        })
        .await
    }

    /// Everything on a dashboard, from one moment of the database.
    pub async fn overview(self: &Arc<Self>, reader: &Reader, question: &Question) -> Result<Overview> {
        self.report_in_turn(
            (reader.clone(), question.clone()),
            |hopline, db, (reader, Question { query, before })| async move {
                let mut selection = hopline.select(&db, &reader, &query).await?;
                let response = OptionFuture::from(selection.campaign_id.map(|id| campaigns::response(&db, id)))
                    .await
                    .transpose()?;
                let is_blast = response.as_ref().is_some_and(Response::is_blast);
                let stats =
                    hopline.figures(&db, &reader, &selection, &query, Purpose::Page { ranks_links: !is_blast }).await?;
                let wanted = LATEST_CLICKS.min(stats.series.iter().map(|bucket| bucket.clicks as usize).sum());
                let latest = single::newest(&db, &reader, &selection, None, wanted).await?.0;
                let kept_since = selection.kept_since(&db).await?.map(timestamp);
                let overview = Overview { stats, before: None, response, latest, kept_since };
                let Some(before) = before else { return Ok(overview) };
                selection.times = bound(Some(before.start), 0)..bound(Some(before.end), 0);
                let before = match Tally::of(&db, &selection, SLOT, Depth::Totals).await {
                    Err(Error::Refused(Problem { code: ProblemCode::DetailNotKept, .. })) => None,
                    tally => Some(tally?.totals()),
                };
                Ok(Overview { before, ..overview })
            },
        )
        .await
    }

    async fn figures(
        &self,
        db: &Transaction,
        reader: &Reader,
        selection: &Selection,
        query: &StatsQuery,
        purpose: Purpose,
    ) -> Result<Stats> {
        let (zone, times, now) = (zone(query)?, &selection.times, self.clock.now());
        let end = if times.end == END_OF_TIME { now.max(times.start) + 1 } else { times.end };
        let start = if query.from.is_some() {
            times.start
        } else {
            beginning(db, selection).await?.unwrap_or(now).min(end - 1)
        };
        let finest = match purpose {
            _ if query.from.is_some() => Interval::Minute,
            // A blast is over within days.
            Purpose::Page { .. } if selection.campaign_id.is_some() => Interval::Hour,
            _ => Interval::Day,
        };
        let interval = query.interval.unwrap_or(Interval::suiting(end - start).max(finest));
        check_buckets(interval, end - start)?;

        let step = if interval == Interval::Minute { MINUTE } else { SLOT };
        let tally = Tally::of(db, selection, step, Depth::Breakdowns).await?;
        let steps: Vec<_> = tally.steps().map(|(start, counts)| (start, tally.chosen(counts))).collect();
        // A click may precede its link, if it was imported, or lie ahead of this node's clock.
        let covered = steps.iter().fold(start..end, |range, (at, _)| {
            range.start.min(times.start.max(*at + step - 1))..range.end.max(*at + 1)
        });
        check_buckets(interval, covered.end - covered.start)?;
        let [countries, referrer_keys, platforms, elsewhere] = &tally.keys;
        let destinations = match (reader, selection.link_ids.as_deref()) {
            (Reader::Actor(_), Some(id @ [_])) if query.link.is_some() => StoredLink::load(db, &self.site, id)
                .await?
                .pop()
                .map(|link| names::destinations(&link, elsewhere, tally.chosen(tally.sum()))),
            _ => None,
        };
        let [devices, browsers, systems] = names::platforms(db, platforms).await?;
        let (links, links_clicked) = match selection.campaign_id.filter(|_| purpose == Purpose::Api) {
            Some(id) => Some(campaign_links(db, id, selection).await?),
            None => None,
        }
        .unzip();
        let ranked = if purpose == (Purpose::Page { ranks_links: false }) {
            Vec::new()
        } else {
            top_links(db, selection, &tally).await?
        };
        let referrers = if purpose == Purpose::Api { REFERRERS_IN_API } else { REFERRERS_ON_PAGE };
        Ok(Stats {
            totals: with_imported(db, selection, tally.totals()).await?,
            interval,
            series: series(&steps, covered, interval, &zone),
            heat_map: heat_map(&steps, &zone),
            top_links: names::links(db, ranked, tally.chosen(tally.sum()), matches!(reader, Reader::Public(_))).await?,
            referrers: names::referrers(db, referrer_keys, referrers).await?,
            countries: names::countries(countries),
            devices,
            browsers,
            systems,
            scanners: names::scanners(tally.sum()),
            destinations: destinations.unwrap_or_default(),
            links,
            links_clicked,
        })
    }
}

/// Bare totals have no time and no visitor, so they count only where none is asked for.
async fn with_imported(db: &Transaction, selection: &Selection, totals: Totals) -> Result<Totals> {
    if selection.times != (0..END_OF_TIME) || selection.is_filtered() {
        return Ok(totals);
    }
    let imported_clicks = selection.group.imported_clicks(db, selection.link_ids.as_deref()).await?;
    Ok(Totals { click_count: totals.click_count + imported_clicks, imported_clicks, ..totals })
}

/// How many links a campaign has, and how many of them the selection has a person's click on.
async fn campaign_links(db: &Transaction, id: i64, selection: &Selection) -> Result<(i64, i64)> {
    let Response { links, links_clicked, .. } = campaigns::response(db, id).await?;
    if selection.times == (0..END_OF_TIME) && !selection.is_filtered() && selection.link_ids.is_none() {
        return Ok((links, links_clicked));
    }
    let clicked = Tally::of(db, selection, SLOT, Depth::EveryLink).await?.links;
    Ok((links, clicked.values().filter(|link| link.is_clicked_by_person).count() as i64))
}

pub(super) fn zone(query: &StatsQuery) -> Result<TimeZone, Problem> {
    hopline_domain::parse_zone(query.timezone.as_deref())
}

fn check_buckets(interval: Interval, length: i64) -> Result<(), Problem> {
    if interval.buckets_in(length) > MAX_BUCKETS {
        return Err(Problem::invalid(
            "interval",
            "A series has at most 50,000 steps. Choose a longer step or a shorter range.",
        ));
    }
    Ok(())
}

/// Where a chart of all time starts: at its first link, or at the first click of the rollups that are read.
async fn beginning(db: &Transaction, selection: &Selection) -> Result<Option<i64>> {
    match &selection.link_ids {
        Some(ids) => db.optional(sql!("SELECT created_at FROM links WHERE id = $1", ids.first().copied())).await,
        None => {
            let first = "SELECT first_at FROM rollups WHERE scope = $1 ORDER BY day, first_at LIMIT 1";
            db.optional(sql!(first, selection.scope)).await
        }
    }
}

fn series(steps: &[(i64, i64)], range: Range<i64>, interval: Interval, zone: &TimeZone) -> Vec<Bucket> {
    let starts = interval.starts(&timestamp(range.start).to_zoned_datetime(zone.clone()));
    let starts = starts.take_while(|start| start.timestamp().as_millisecond() < range.end);
    let mut series: Vec<_> = starts.map(|start| Bucket { start, clicks: 0 }).collect();
    let starts: Vec<_> = series.iter().map(|bucket| bucket.start.timestamp().as_millisecond()).collect();
    for (at, clicks) in steps {
        series[starts.partition_point(|start| start <= at).saturating_sub(1)].clicks += clicks;
    }
    series
}

fn heat_map(steps: &[(i64, i64)], zone: &TimeZone) -> [[i64; 24]; 7] {
    let mut heat = [[0; 24]; 7];
    for (at, clicks) in steps {
        let local = at + i64::from(zone.to_offset(timestamp(*at)).seconds()) * 1000;
        // Time began on a Thursday.
        heat[(local.div_euclid(DAY) + 3).rem_euclid(7) as usize][(local.rem_euclid(DAY) / HOUR) as usize] += clicks;
    }
    heat
}
