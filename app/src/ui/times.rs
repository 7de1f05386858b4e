//! Times as a `datetime-local` input holds them.

use hopline_domain::Problem;
use jiff::{Timestamp, civil::DateTime, tz::TimeZone};

pub fn local_time(time: Timestamp, zone: &TimeZone) -> String {
    zone.to_datetime(time).strftime("%Y-%m-%dT%H:%M").to_string()
}

/// Blank is `None`.
pub fn parse_local_time(field: &str, text: &str, zone: &TimeZone) -> Result<Option<Timestamp>, Problem> {
    let parse = || zone.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    let invalid = || Problem::invalid(field, "Enter a date and a time, such as 2030-01-31T18:00.");
    (!text.is_empty()).then(|| parse().ok_or_else(invalid)).transpose()
}
