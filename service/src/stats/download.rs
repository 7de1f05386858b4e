//! Clicks and figures as CSV.

use std::{borrow::Cow, sync::Arc};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use hopline_domain::stats::{ClickPage, SingleClick, StatsQuery};

use super::Reader;
use crate::{Actor, Error, Hopline, Result};

const CLICKS_A_READ: usize = 20_000;
/// Without it, Excel reads UTF-8 as its local code page.
const BYTE_ORDER_MARK: &str = "\u{feff}";
const CLICK_COLUMNS: &str =
    "at,short_code,reference,country,referrer,device,browser,os,user_agent,is_bot,is_qr,is_unique\n";

impl Hopline {
    /// Newest first, in bounded memory. The first rows are read before this returns, so a bad query fails here.
    pub async fn clicks_csv(
        self: &Arc<Self>,
        actor: &Actor,
        query: &StatsQuery,
    ) -> Result<impl Stream<Item = Result<Bytes>> + use<>> {
        let (hopline, reader, query) = (self.clone(), Reader::Actor(actor.clone()), query.clone());
        let next_rows = move |after| {
            let (hopline, reader, query) = (hopline.clone(), reader.clone(), query.clone());
            async move {
                let ClickPage { items: clicks, next_cursor: last, .. } =
                    hopline.click_page(reader, query, after, CLICKS_A_READ).await?;
                let rows = tokio::task::spawn_blocking(move || csv(clicks.into_iter().map(click_row)))
                    .await
                    .map_err(Error::internal)??;
                Result::<_>::Ok((rows, last))
            }
        };
        let (first, last) = next_rows(None).await?;
        let rest = stream::try_unfold(last, move |after| {
            let rows = after.map(|after| next_rows(Some(after)));
            async move { futures_util::future::OptionFuture::from(rows).await.transpose() }
        });
        Ok(stream::iter([BYTE_ORDER_MARK.into(), CLICK_COLUMNS.into(), first].map(Ok)).chain(rest))
    }

    /// The totals, the series and every breakdown, as rows of `figure,value,clicks`.
    pub async fn stats_csv(self: &Arc<Self>, reader: &Reader, query: &StatsQuery) -> Result<Bytes> {
        let stats = self.stats(reader, query).await?;
        let row = |figure: &str, value: &str, clicks: i64| [figure.to_owned(), value.to_owned(), clicks.to_string()];
        let totals = stats.totals;
        let totals = [
            ("people", totals.human_clicks),
            ("unique", totals.unique_clicks),
            ("qr_scans", totals.qr_scans),
            ("bots", totals.bot_clicks),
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
        ] {
            rows.extend(ranked.iter().map(|ranked| row(figure, &ranked.value, ranked.clicks)));
        }
        Ok([BYTE_ORDER_MARK.as_bytes(), &csv(rows.into_iter())?].concat().into())
    }
}

fn click_row(click: SingleClick) -> [String; 12] {
    let [reference, country, referrer] =
        [click.reference, click.country, click.referrer].map(Option::unwrap_or_default);
    let [is_bot, is_qr, is_unique] = [click.is_bot, click.is_qr, click.is_unique].map(|flag| flag.to_string());
    let SingleClick { at, short_code: code, device, browser, os, user_agent, .. } = click;
    [at.to_string(), code, reference, country, referrer, device, browser, os, user_agent, is_bot, is_qr, is_unique]
}

fn csv<const N: usize>(rows: impl Iterator<Item = [String; N]>) -> Result<Bytes> {
    // Always quoted, so that a spreadsheet which splits on semicolons cannot find a formula inside a cell.
    let mut writer = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    for row in rows {
        writer.write_record(row.iter().map(|cell| as_text(cell))).map_err(Error::internal)?;
    }
    Ok(writer.into_inner().map_err(Error::internal)?.into())
}

/// An apostrophe keeps a spreadsheet from running a cell as a formula.
fn as_text(cell: &str) -> Cow<'_, [u8]> {
    if cell.trim_start().starts_with(['=', '+', '-', '@']) || cell.starts_with(['\t', '\r']) {
        return format!("'{cell}").into_bytes().into();
    }
    cell.as_bytes().into()
}
