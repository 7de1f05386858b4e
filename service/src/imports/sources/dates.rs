//! Dates in the spellings that files really have.

use hopline_domain::Problem;
use jiff::{
    SignedDuration, Timestamp,
    civil::{Date, DateTime, Time, date},
    fmt::temporal::Pieces,
    tz::{Offset, TimeZone},
};
use serde::{Deserialize, Serialize};

use super::{
    Field, Options,
    fields::Cells,
    values::{is_blank, is_one_of, quoted},
};

const FIELDS: [Field; 3] = [Field::CreatedAt, Field::ExpiresAt, Field::StartsAt];
const MONTHS: &str = "january february march april may june july august september october november december";
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

#[derive(Debug, PartialEq)]
pub(super) enum DateFault {
    Unreadable,
    /// It is a date either way round.
    Ambiguous,
}

pub(super) struct Dates {
    zone: TimeZone,
    /// For each of [`FIELDS`].
    orders: [Option<DateOrder>; 3],
}

impl Dates {
    pub const UTC: Self = Self { zone: TimeZone::UTC, orders: [None; 3] };

    pub fn new(options: &Options) -> Result<Self, Problem> {
        Ok(Self { zone: hopline_domain::parse_zone(options.timezone.as_deref())?, orders: [options.date_order; 3] })
    }

    /// `None` for the many ways to write "never".
    pub fn read(&self, field: Field, text: &str) -> Result<Option<Timestamp>, DateFault> {
        if is_blank(text) || is_one_of(text, &["0", "0.0", "never", "no", "false"]) || text.starts_with("0000-00-00") {
            return Ok(None);
        }
        let written = Written::parse(text).ok_or(DateFault::Unreadable)?;
        let order = FIELDS.iter().position(|&dated| dated == field).and_then(|at| self.orders[at]);
        let day = match (order, written.days) {
            (Some(order), days) => days[order as usize],
            (None, [Some(one), Some(other)]) if one != other => return Err(DateFault::Ambiguous),
            (None, [one, other]) => one.or(other),
        };
        let local = day.ok_or(DateFault::Unreadable)?.to_datetime(written.time);
        let moment = written.offset.map_or_else(|| self.zone.to_timestamp(local), |offset| offset.to_timestamp(local));
        moment.map(Some).map_err(|_| DateFault::Unreadable)
    }

    /// A column that shows no order itself follows the others.
    pub fn settle(&mut self, Evidence(columns): &Evidence) -> Result<(), Problem> {
        let anywhere = [0, 1].map(|order| columns.iter().any(|column| column.shows[order]));
        for (order, column) in self.orders.iter_mut().zip(columns) {
            let Some(doubt) = &column.doubt else { continue };
            *order = Some(match if column.shows == [false; 2] { anywhere } else { column.shows } {
                [true, false] => DateOrder::DayFirst,
                [false, true] => DateOrder::MonthFirst,
                // Those who write dates with dots put the day first.
                [false, false] if !doubt.contains(['/', '-']) && doubt.contains('.') => DateOrder::DayFirst,
                _ => {
                    let doubt = quoted(doubt);
                    let ask = format!("The date {doubt} could have its day or its month first. Say which comes first.");
                    return Err(Problem::invalid("date_order", ask));
                }
            });
        }
        Ok(())
    }
}

/// What a whole file shows of the order of day and month.
#[derive(Default)]
pub(super) struct Evidence([Column; 3]);

#[derive(Default)]
struct Column {
    /// Whether a value can only be read in each [`DateOrder`].
    shows: [bool; 2],
    /// The first value that can be read in both.
    doubt: Option<String>,
}

impl Evidence {
    pub fn note(&mut self, cells: &Cells) {
        for (column, field) in self.0.iter_mut().zip(FIELDS) {
            match Written::parse(&cells[field]).map(|written| written.days) {
                Some([Some(_), None]) => column.shows[DateOrder::DayFirst as usize] = true,
                Some([None, Some(_)]) => column.shows[DateOrder::MonthFirst as usize] = true,
                Some([one, other]) if one != other => _ = column.doubt.get_or_insert_with(|| cells[field].to_owned()),
                _ => {}
            }
        }
    }
}

struct Written {
    /// The day that it names in each [`DateOrder`].
    days: [Option<Date>; 2],
    time: Time,
    offset: Option<Offset>,
}

impl Written {
    fn parse(text: &str) -> Option<Self> {
        Self::iso(text).or_else(|| text.parse().ok().and_then(Self::number)).or_else(|| Self::free(text))
    }

    fn at(local: DateTime, offset: Option<Offset>) -> Self {
        Self { days: [Some(local.date()); 2], time: local.time(), offset }
    }

    fn iso(text: &str) -> Option<Self> {
        let pieces = Pieces::parse(text).ok()?;
        Some(Self::at(pieces.date().to_datetime(pieces.time().unwrap_or_default()), pieces.to_numeric_offset()))
    }

    /// Each kind has its own range. A number outside them, such as a lifetime in days, is no date.
    fn number(value: f64) -> Option<Self> {
        let milliseconds = match value {
            // A spreadsheet's count of days.
            30_000.0..80_000.0 => {
                let since = SignedDuration::from_secs((value * 86_400.0).round() as i64);
                return Some(Self::at(date(1899, 12, 30).at(0, 0, 0, 0).checked_add(since).ok()?, None));
            }
            1e8..1e11 => value * 1000.0,
            1e12..1e13 => value,
            _ => return None,
        };
        let moment = Timestamp::from_millisecond(milliseconds.round() as i64).ok()?;
        Some(Self::at(Offset::UTC.to_datetime(moment), Some(Offset::UTC)))
    }

    /// Such as `4/5/24 2:45 PM` or `Sat May 04 2024 14:45:00 GMT+0200 (CEST)`.
    fn free(text: &str) -> Option<Self> {
        let lower = text.to_ascii_lowercase();
        let text = lower.split_once(" (").map_or(&*lower, |(text, _)| text);
        let Some((before, _)) = text.split_once(':') else {
            return Some(Self { days: days(text, None)?, time: Time::MIN, offset: None });
        };
        let (day, rest) = text.split_at(before.trim_end_matches(is_digit).len());
        let after = rest.trim_start_matches(|sign| is_digit(sign) || sign == ':' || sign == '.');
        let (hour, minutes) = rest[..rest.len() - after.len()].split_once(':')?;
        let (mut hour, mut offset, mut year) = (hour.parse::<u8>().ok()?, None, None);
        for word in after.split_whitespace() {
            match word {
                "am" | "a.m." if hour <= 12 => hour %= 12,
                "pm" | "p.m." if hour <= 12 => hour = hour % 12 + 12,
                "z" | "utc" | "gmt" => offset = offset.or(Some(Offset::UTC)),
                _ if word.len() == 4 && word.chars().all(is_digit) => year = Some(word),
                _ => offset = Some(numeric_offset(word.trim_start_matches("utc").trim_start_matches("gmt"))?),
            }
        }
        let time = format!("{hour:02}:{minutes}").parse().ok()?;
        Some(Self { days: days(day.trim_end_matches('t'), year)?, time, offset })
    }
}

fn is_digit(sign: char) -> bool {
    sign.is_ascii_digit()
}

fn numeric_offset(text: &str) -> Option<Offset> {
    let (sign, digits) = text.split_at_checked(1).filter(|(sign, _)| matches!(*sign, "+" | "-"))?;
    let number = i32::from(digits.replace(':', "").parse::<u16>().ok()?);
    let minutes = if digits.len() <= 2 { number * 60 } else { number / 100 * 60 + number % 100 };
    Offset::from_seconds(minutes * if sign == "-" { -60 } else { 60 }).ok()
}

/// `late_year` is one that stood after the time.
fn days(text: &str, late_year: Option<&str>) -> Option<[Option<Date>; 2]> {
    let place = |names: &str, word: &str| {
        (word.len() >= 3 && !word.starts_with(is_digit))
            .then(|| names.split(' ').position(|name| name.starts_with(word)))?
    };
    let (mut month, mut numbers) = (None, Vec::with_capacity(3));
    for word in text.split(|sign: char| !sign.is_alphanumeric()).chain(late_year) {
        if word.starts_with(is_digit) {
            numbers.push(["st", "nd", "rd", "th"].iter().find_map(|end| word.strip_suffix(end)).unwrap_or(word));
        } else if !matches!(word, "" | "a" | "at" | "of") && place(WEEKDAYS, word).is_none() {
            month = Some(place(MONTHS, word).filter(|_| month.is_none())? as i8 + 1);
        }
    }
    let day = |year: &str, month: Option<i8>, day: &str| {
        let century = match year.len() {
            2 => 2000,
            4 => 0,
            _ => return None,
        };
        Date::new(century + year.parse::<i16>().ok()?, month?, day.parse().ok()?).ok()
    };
    match (month, &numbers[..]) {
        (Some(_), [year, number]) if year.len() == 4 => Some([day(year, month, number); 2]),
        (Some(_), [number, year]) => Some([day(year, month, number); 2]),
        (None, [year, month, number]) if year.len() == 4 => Some([day(year, month.parse().ok(), number); 2]),
        // 24-05-04 could start with its year as well.
        (None, [_, _, year]) if year.len() == 2 && text.contains('-') => None,
        (None, [one, other, year]) => Some([day(year, other.parse().ok(), one), day(year, one.parse().ok(), other)]),
        _ => None,
    }
}
