use jiff::{Timestamp, tz::Offset};
use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

fn date(text: &str, date_order: Option<DateOrder>) -> Option<Timestamp> {
    Dates::new(&Options { date_order, ..Options::default() }).unwrap().read(Field::ExpiresAt, text).ok()?
}

fn created(dates: &[&str], options: &Options) -> Result<Vec<String>, Problem> {
    let rows = String::from_iter(dates.iter().map(|date| format!("https://example.com,{date}\n")));
    let found = read_with(format!("url,created\n{rows}"), options)?;
    Ok(found.links.iter().map(|link| link.created_at.unwrap().strftime("%m-%d %H").to_string()).collect())
}

#[test]
fn dates_are_read_as_people_write_them() {
    for text in [
        "2024-05-14 16:45+02",
        "2024-05-14 14:45:00 +0000 UTC",
        "2024/5/14 9:45 GMT-5",
        "14-May-24 14:45",
        "May 14th, 2024 at 2:45 p.m.",
        "Tue May 14 2024 20:15:00 GMT+0530 (India Standard Time)",
        "Tue May 14 14:45:00 UTC 2024",
        "5/14/24, 2:45PM",
        "45426.614583333",
    ] {
        assert_eq!(date(text, None), "2024-05-14T14:45:00Z".parse().ok(), "{text}");
    }
    for text in ["", "0", "0.0", "Never", "NULL", "0000-00-00 00:00:00"] {
        assert_eq!(Dates::UTC.read(Field::ExpiresAt, text), Ok(None), "{text}");
    }
    for text in
        ["2024-02-30", "24-05-14", "May 2024", "14 May 2024 14:45 CST", "2024-05-14 25:00", "86400", "é:é", "NaN"]
    {
        assert_eq!(Dates::UTC.read(Field::ExpiresAt, text), Err(dates::DateFault::Unreadable), "{text}");
    }
}

#[test]
fn the_whole_column_decides_whether_day_or_month_comes_first() {
    let plain = Options::default();
    assert_eq!(created(&["2/2/2024", "3/4/2024", "13/4/2024"], &plain).unwrap(), ["02-02 00", "04-03 00", "04-13 00"]);
    assert_eq!(created(&["4/13/2024", "3/4/2024"], &plain).unwrap(), ["04-13 00", "03-04 00"]);
    assert_eq!(created(&["03.04.2024"], &plain).unwrap(), ["04-03 00"]);
    for column in [&["3/4/2024"][..], &["13/4/2024", "4/13/2024", "3/4/2024"]] {
        let problem = created(column, &plain).unwrap_err();
        assert!(problem.field.as_deref() == Some("date_order") && problem.detail.contains("“3/4/2024”"));
    }
    let told = Options { date_order: Some(DateOrder::MonthFirst), timezone: Some("Europe/Paris".into()), ..plain };
    assert_eq!(created(&["7/4/2024 12:00", "2024-07-04T12:00Z"], &told).unwrap(), ["07-04 10", "07-04 12"]);
}

#[test]
fn what_is_no_whole_number_is_no_count() {
    assert_eq!(values::count("12,34,567"), Some(1_234_567));
    for text in ["", "1.5", "1,23", "0.125", "1234,567", "-1", "1.2K", "1,,000", "9".repeat(30).as_str()] {
        assert_eq!(values::count(text), None, "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_moment_survives_every_spelling(second in 1_000_000_000..4_000_000_000_i64, quarters in -48..56) {
        let moment = Timestamp::from_second(second).unwrap();
        let zoned = moment.to_zoned_datetime(Offset::from_seconds(quarters * 900).unwrap().to_time_zone());
        for pattern in ["%FT%T%z", "%F %T %:z", "%s", "%s000", "%a, %d %b %Y %T %z", "%B %-d, %Y %-I:%M:%S %p %z"] {
            prop_assert_eq!(date(&zoned.strftime(pattern).to_string(), None), Some(moment), "{}", pattern);
        }
        for (pattern, order) in [("%d.%m.%Y %T", DateOrder::DayFirst), ("%-m/%-d/%Y %I:%M:%S%P", DateOrder::MonthFirst)] {
            prop_assert_eq!(date(&moment.strftime(pattern).to_string(), Some(order)), Some(moment), "{}", pattern);
        }
    }

    #[test]
    fn a_count_survives_every_separator(count in 0..4_000_000_000_i64, separator in "[,. '\u{a0}]?", zeros in "(\\.0|,00)?") {
        let text = hopline_domain::format::grouped(count).replace(',', &separator) + &zeros;
        prop_assert_eq!(values::count(&text), Some(count));
    }

    #[test]
    fn no_text_makes_a_reader_panic(text in "([0-9]{1,5}|[-+/.:, té(]|may|pm|gmt){0,12}") {
        let _ = (date(&text, None), values::count(&text), values::Address::parse(&text).code());
    }
}
