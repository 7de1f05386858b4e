use jiff::{SignedDuration, ZonedDateTime};
use serde::{Deserialize, Serialize};

/// The step of a chart, by the clock on the viewer's wall.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::IntoStaticStr)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Interval {
    Minute,
    Hour,
    Day,
    Month,
}

impl Interval {
    pub const ALL: [Self; 4] = [Self::Minute, Self::Hour, Self::Day, Self::Month];

    /// The finest step that keeps a chart of this many milliseconds readable.
    pub fn suiting(length: i64) -> Self {
        Self::ALL
            .into_iter()
            .find(|interval| interval.buckets_in(length) <= if *interval == Self::Day { 400 } else { 120 })
            .unwrap_or(Self::Month)
    }

    /// Roughly, since days and months vary.
    pub fn buckets_in(self, length: i64) -> i64 {
        length / [1, 60, 60 * 24, 60 * 24 * 30][self as usize] / 60_000
    }

    /// The start of the bucket that holds `time`, then of each one after it.
    pub fn starts(self, time: &ZonedDateTime) -> impl Iterator<Item = ZonedDateTime> + use<> {
        std::iter::successors(self.floor(time), move |start| self.next(start))
    }

    // Minutes and hours move by elapsed time, so that an hour which the clocks repeat is two buckets.
    fn floor(self, time: &ZonedDateTime) -> Option<ZonedDateTime> {
        let into_minute = SignedDuration::new(time.second().into(), time.subsec_nanosecond());
        match self {
            Self::Minute => time.checked_sub(into_minute),
            Self::Hour => time.checked_sub(into_minute + SignedDuration::from_mins(time.minute().into())),
            Self::Day => time.start_of_day(),
            Self::Month => time.date().first_of_month().to_zoned_datetime(time.time_zone().clone()),
        }
        .ok()
    }

    fn next(self, start: &ZonedDateTime) -> Option<ZonedDateTime> {
        let day_after = |date: jiff::civil::Date| date.tomorrow()?.to_zoned_datetime(start.time_zone().clone());
        match self {
            Self::Minute => start.checked_add(SignedDuration::from_mins(1)),
            // Where clocks move by half an hour, the next whole hour is that near.
            Self::Hour => start.checked_add(SignedDuration::from_mins(60 - i64::from(start.minute()))),
            Self::Day => day_after(start.date()),
            Self::Month => day_after(start.date().last_of_month()),
        }
        .ok()
    }
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;

    use super::*;

    #[test]
    fn a_day_has_23_or_25_hours_when_the_clocks_change() {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        for (date, hours) in [("2026-03-29", 23), ("2026-06-01", 24), ("2026-10-25", 25)] {
            let noon =
                date.parse::<jiff::civil::Date>().unwrap().at(12, 34, 56, 7).to_zoned_datetime(zone.clone()).unwrap();
            let days: Vec<_> = Interval::Day.starts(&noon).take(2).collect();
            assert_eq!(Interval::Hour.starts(&days[0]).take_while(|start| *start < days[1]).count(), hours);
        }
    }
}
