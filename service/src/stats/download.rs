//! Clicks and figures as CSV.

use std::sync::Arc;

use hopline_domain::stats::{BotReason, SingleClick, StatsQuery};
use jiff::tz::TimeZone;

use super::{Reader, report::zone};
use crate::{Actor, Download, Hopline, Result, tables::CsvWriter};

const CLICKS_A_READ: usize = 20_000;
const CLICK_COLUMNS: &str =
    "at,short_code,reference,country,referrer,device,browser,os,user_agent,is_bot,is_qr,is_unique,domain,bot_reason";

impl Hopline {
    /// Newest first, timed in the query's zone. If older clicks are no longer kept, the file's name says so.
    /// The first rows are read before this returns, so a bad query fails here.
    pub async fn clicks_csv(self: &Arc<Self>, actor: &Actor, query: &StatsQuery) -> Result<Download> {
        let (hopline, reader, query) = (self.clone(), Reader::Actor(actor.clone()), query.clone());
        let mut page = self.click_page(reader.clone(), query.clone(), None, CLICKS_A_READ).await?;
        let zone = zone(&query)?;
        let since = page.kept_since.map(|at| format!("-since-{}", zone.to_datetime(at).strftime("%F-%H%M")));
        Download::start(format!("hopline-clicks{}.csv", since.unwrap_or_default()), move |runtime, output| {
            let mut csv = CsvWriter::new(output)?;
            csv.row(CLICK_COLUMNS.split(','))?;
            loop {
                page.items.into_iter().try_for_each(|click| csv.row(click_row(click, &zone)))?;
                let Some(after) = page.next_cursor else { return Ok(csv.finish().map(drop)?) };
                page =
                    runtime.block_on(hopline.click_page(reader.clone(), query.clone(), Some(after), CLICKS_A_READ))?;
            }
        })
    }

    /// The totals, the series and every breakdown, as rows of `figure,value,clicks`.
    pub async fn stats_csv(self: &Arc<Self>, reader: &Reader, query: &StatsQuery) -> Result<Download> {
        let stats = self.stats(reader, query).await?;
        let row = |figure: &str, value: &str, clicks: i64| [figure.to_owned(), value.to_owned(), clicks.to_string()];
        let totals = stats.totals;
        let totals = [
            ("people", totals.human_clicks),
            ("unique", totals.unique_clicks),
            ("qr_scans", totals.qr_scans),
            ("bots", totals.bot_clicks),
            ("scanners", totals.scanner_clicks),
            ("imported", totals.imported_clicks),
        ];
        let mut rows = vec![["figure", "value", "clicks"].map(str::to_owned)];
        rows.extend(totals.map(|(name, clicks)| row("total", name, clicks)));
        rows.extend(
            stats.series.iter().map(|bucket| {
                row(stats.interval.into(), &bucket.start.strftime("%FT%T%:z").to_string(), bucket.clicks)
            }),
        );
        for (figure, ranked) in [
            ("link", stats.top_links),
            ("referrer", stats.referrers),
            ("country", stats.countries),
            ("device", stats.devices),
            ("browser", stats.browsers),
            ("os", stats.systems),
            ("scanner", stats.scanners),
            ("destination", stats.destinations),
        ] {
            rows.extend(ranked.iter().map(|ranked| row(figure, &ranked.value, ranked.clicks)));
        }
        Download::start("hopline-figures.csv", move |_, output| {
            let mut csv = CsvWriter::new(output)?;
            rows.into_iter().try_for_each(|row| csv.row(row))?;
            Ok(csv.finish().map(drop)?)
        })
    }
}

fn click_row(click: SingleClick, zone: &TimeZone) -> [String; 14] {
    let [reference, country, referrer] =
        [click.reference, click.country, click.referrer].map(Option::unwrap_or_default);
    let [is_bot, is_qr, is_unique] = [click.is_bot, click.is_qr, click.is_unique].map(|flag| flag.to_string());
    let SingleClick { at, short_code: code, device, browser, os, user_agent, .. } = click;
    let offset = zone.to_offset(at);
    [
        if offset.is_zero() { at.to_string() } else { at.display_with_offset(offset).to_string() },
        code,
        reference,
        country,
        referrer,
        device,
        browser,
        os,
        user_agent,
        is_bot,
        is_qr,
        is_unique,
        click.domain.unwrap_or_default(),
        click.bot_reason.map_or("", BotReason::name).to_owned(),
    ]
}
