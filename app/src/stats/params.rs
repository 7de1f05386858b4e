//! A dashboard's address, which holds all its state, and the question that it asks.

use hopline_domain::{
    Problem, ProblemCode,
    stats::{Bots, Interval, StatsQuery},
};
use hopline_service::stats::Question;
use jiff::{RoundMode, Span, TimestampRound, ToSpan, Unit, ZonedDateTime, civil::Date};
use serde::{Deserialize, Serialize};

/// More steps than a chart has pixels for.
pub const MAX_POINTS: i64 = 1500;
const DEFAULT_PERIOD: &str = "30d";

/// Each period's name in the address, its label, its unit, and how many of them it covers up to now.
pub const PERIODS: [(&str, &str, Interval, i64); 8] = [
    ("30m", "Last 30 minutes", Interval::Minute, 30),
    ("today", "Today", Interval::Day, 1),
    ("24h", "Last 24 hours", Interval::Hour, 24),
    ("7d", "Last 7 days", Interval::Day, 7),
    (DEFAULT_PERIOD, "Last 30 days", Interval::Day, 30),
    ("90d", "Last 90 days", Interval::Day, 90),
    ("month", "This month", Interval::Month, 1),
    ("12mo", "Last 12 months", Interval::Month, 12),
];
pub const ALL_TIME: &str = "all";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Params {
    pub link: Option<String>,
    pub tag: Option<String>,
    pub campaign: Option<String>,
    pub domain: Option<String>,
    pub period: Option<String>,
    /// A custom range's first and last day.
    pub from: Option<Date>,
    pub to: Option<Date>,
    pub interval: Option<Interval>,
    pub bots: Option<Bots>,
    pub referrer: Option<String>,
    pub country: Option<String>,
    pub device: Option<String>,
    pub browser: Option<String>,
    pub os: Option<String>,
}

/// A filter, by way of its place in the address.
pub type Filter = fn(&mut Params) -> &mut Option<String>;

impl Params {
    pub fn parse(query: &str) -> Result<Self, Problem> {
        serde_html_form::from_str(&hopline_domain::text::without_blanks(query))
            .map_err(|_| ProblemCode::InvalidRequest.because("This address does not describe a period and filters."))
    }

    /// The query of the same dashboard after a change, with its `?`.
    pub fn with(&self, change: impl FnOnce(&mut Self)) -> String {
        let mut changed = self.clone();
        change(&mut changed);
        format!("?{}", serde_html_form::to_string(changed).unwrap_or_default())
    }

    pub fn custom_range(&self) -> Option<(Date, Date)> {
        let (one, other) = self.from.or(self.to).zip(self.to.or(self.from))?;
        Some((one.min(other), one.max(other)))
    }

    /// `None` for a custom range.
    pub fn period(&self) -> Option<&str> {
        self.custom_range().is_none().then(|| self.period.as_deref().unwrap_or(DEFAULT_PERIOD))
    }

    pub fn question(&self, now: &ZonedDateTime) -> Result<Question, Problem> {
        let unknown = || Problem::invalid("period", "Hopline cannot show that period.");
        let range = match self.period() {
            Some(ALL_TIME) => None,
            _ => Some(self.range(now).ok_or_else(unknown)?),
        };
        let Self { link, tag, campaign, domain, bots, referrer, country, device, browser, os, .. } = self.clone();
        let timezone = now.time_zone().iana_name().map(str::to_owned);
        let mut query = StatsQuery {
            link,
            tag,
            campaign,
            domain,
            bots,
            referrer,
            country,
            device,
            browser,
            os,
            timezone,
            ..StatsQuery::default()
        };
        let Some((start, length)) = range else {
            query.interval = self.interval.filter(|interval| *interval >= Interval::Day);
            return Ok(Question { query, before: None });
        };
        let moved = |by: Span| {
            let moved = start.checked_add(by)?;
            // Where the clocks skip midnight, a day starts at one o'clock and its neighbours do not.
            if by.get_days() == 0 && by.get_months() == 0 { Ok(moved) } else { moved.start_of_day() }
        };
        let (earlier, end) = (moved(-length).map_err(|_| unknown())?, moved(length).map_err(|_| unknown())?);
        let is_over = end <= *now;
        // A period that is still running is compared with as much of the one before.
        let so_far = if is_over { Ok(start.clone()) } else { now.checked_sub(length) }.map_err(|_| unknown())?;
        // Rollups know quarter hours without reading clicks, which is near enough after a few days.
        let grain = if start.duration_until(now).as_hours() > 72 { 15 } else { 1 };
        let rounding = TimestampRound::new().smallest(Unit::Minute).increment(grain).mode(RoundMode::Ceil);
        let before_end = so_far.timestamp().round(rounding).map_err(|_| unknown())?.min(start.timestamp());
        let shown = start.duration_until((&end).min(now).max(&start)).as_millis() as i64;
        let usual = if self.period() == Some("30m") {
            Interval::Minute
        } else {
            Interval::suiting(start.duration_until(&end).as_millis() as i64)
        };
        let usual = if self.period() == Some("12mo") { Interval::Month } else { usual };
        query.interval =
            Some(self.interval.filter(|interval| interval.buckets_in(shown) <= MAX_POINTS).unwrap_or(usual));
        (query.from, query.to) = (Some(start.timestamp()), is_over.then(|| end.timestamp()));
        Ok(Question { query, before: (before_end > earlier.timestamp()).then(|| earlier.timestamp()..before_end) })
    }

    /// Where the period starts, and its length on the calendar.
    fn range(&self, now: &ZonedDateTime) -> Option<(ZonedDateTime, Span)> {
        if let Some((first, last)) = self.custom_range() {
            return Some((
                first.to_zoned_datetime(now.time_zone().clone()).ok()?,
                first.until(last.tomorrow().ok()?).ok()?,
            ));
        }
        let (.., unit, count) = PERIODS.into_iter().find(|(name, ..)| Some(*name) == self.period())?;
        let span = |count: i64| [count.minutes(), count.hours(), count.days(), count.months()][unit as usize];
        Some((unit.starts(&now.checked_sub(span(count - 1)).ok()?).next()?, span(count)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_seven_days_are_seven_and_compare_like_with_like() {
        let now: ZonedDateTime = "2026-10-27T10:05+01:00[Europe/Paris]".parse().unwrap();
        let asked = |query| {
            let Question { query, before } = Params::parse(query).unwrap().question(&now).unwrap();
            [query.from, query.to, before.clone().map(|range| range.start), before.map(|range| range.end)]
                .map(|time| time.map(|time| time.to_string()).unwrap_or_default())
        };
        assert_eq!(asked("period=7d"), ["2026-10-20T22:00:00Z", "", "2026-10-13T22:00:00Z", "2026-10-20T08:15:00Z"]);
        assert_eq!(
            asked("from=2026-10-25&to=2026-10-25"),
            ["2026-10-24T22:00:00Z", "2026-10-25T23:00:00Z", "2026-10-23T22:00:00Z", "2026-10-24T22:00:00Z"]
        );
        assert_eq!(asked("period=today")[3], "2026-10-26T09:05:00Z");
        assert_eq!(asked("period=all"), [""; 4]);
    }

    #[test]
    fn a_day_without_a_midnight_ends_at_the_next_one() {
        let now = "2026-10-27T10:05-03:00[America/Santiago]".parse().unwrap();
        let query = Params::parse("from=2026-09-06&to=2026-09-06").unwrap().question(&now).unwrap().query;
        assert_eq!(query.to.unwrap().duration_since(query.from.unwrap()).as_hours(), 23);
    }
}
