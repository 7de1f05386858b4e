use jiff::tz::TimeZone;

use crate::Problem;

/// The zone that a `timezone` field names. Without a name, UTC.
pub fn parse_zone(name: Option<&str>) -> Result<TimeZone, Problem> {
    let zone = name.map(str::trim).filter(|name| !name.is_empty()).map_or(Ok(TimeZone::UTC), TimeZone::get);
    zone.map_err(|_| Problem::invalid("timezone", "Use the name of a time zone, such as Europe/Paris."))
}
