//! Shlink's conditions as a Hopline rule, and back, for its API and for imports from it.

use ipnet::IpNet;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Rule;
use crate::network::parse_range;

/// Shlink's word for each, and Hopline's values.
type Words = &'static [(&'static str, &'static [&'static str])];

const DEVICES: Words = &[("mobile", &["Mobile", "Tablet"]), ("desktop", &["Desktop"])];
const SYSTEMS: Words = &[
    ("android", &["Android"]),
    ("ios", &["iOS"]),
    ("windows", &["Windows"]),
    ("macos", &["macOS"]),
    ("linux", &["Linux"]),
    ("chromeos", &["ChromeOS"]),
];
const BROWSERS: Words = &[
    ("chrome", &["Chrome"]),
    ("firefox", &["Firefox"]),
    ("edge", &["Edge"]),
    ("safari", &["Safari"]),
    ("opera", &["Opera"]),
];

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    #[serde(rename = "type")]
    kind: String,
    match_key: Option<String>,
    match_value: Option<String>,
}

/// The rule that holds exactly where all the conditions do, or why there is none.
pub fn rule(long_url: &str, conditions: &[Condition]) -> Result<Rule, String> {
    let mut rule = Rule { long_url: long_url.to_owned(), ..Rule::default() };
    for condition in conditions {
        let Condition { kind, match_key, match_value } = condition;
        match add(&mut rule, condition) {
            Some(true) => {}
            Some(false) => return Err(format!("A rule can have only one such “{kind}” condition.")),
            None => {
                let given = Vec::from_iter([match_key, match_value].into_iter().flatten().map(String::as_str));
                return Err(format!("Hopline cannot test “{kind}” for “{}”.", given.join("=")));
            }
        }
    }
    Ok(rule)
}

/// False if the rule had such a condition already: Shlink would need both to hold, and a list here needs one.
fn add(rule: &mut Rule, condition: &Condition) -> Option<bool> {
    fn set<T>(list: &mut Vec<T>, values: impl IntoIterator<Item = impl Into<T>>) -> bool {
        std::mem::replace(list, values.into_iter().map(Into::into).collect()).is_empty()
    }
    let key = condition.match_key.as_deref().filter(|key| !key.is_empty() && !key.contains('='));
    let value = condition.match_value.as_deref();
    let named = |words: Words| words.iter().find(|(word, _)| Some(*word) == value).map(|(_, values)| values.to_vec());
    Some(match &*condition.kind {
        "device" if let Some(devices) = named(DEVICES) => set(&mut rule.devices, devices),
        "device" => set(&mut rule.systems, named(SYSTEMS)?),
        "browser" => set(&mut rule.browsers, named(BROWSERS)?),
        "language" => set(&mut rule.languages, [value?]),
        "geolocation-country-code" => set(&mut rule.countries, [value?]),
        "ip-address" => set(&mut rule.addresses, [range(value?)?]),
        "query-param" => set(&mut rule.query, [format!("{}={}", key?, value?)]),
        "valueless-query-param" => set(&mut rule.query, [format!("{}=", key?)]),
        "any-value-query-param" => set(&mut rule.query, [key?]),
        "after-date" => rule.from.replace(value?.parse().ok()?).is_none(),
        "before-date" => rule.until.replace(value?.parse().ok()?).is_none(),
        _ => return None,
    })
}

/// Also reads a pattern that ends in wildcards, such as `10.1.*.*`.
fn range(text: &str) -> Option<IpNet> {
    let fixed = text.trim_end_matches(".*");
    match (text.len() - fixed.len()) / 2 {
        0 => parse_range(text).ok(),
        wild @ 1..=3 => parse_range(&format!("{fixed}{}/{}", ".0".repeat(wild), 32 - 8 * wild)).ok(),
        _ => None,
    }
}

/// `None` for a rule that Shlink has no words for, which is any that would not come back the same.
pub fn of(own: &Rule) -> Option<Vec<Condition>> {
    let word = |words: Words, values: &[String]| {
        words.iter().find(|(_, own)| *own == values).map(|(word, _)| word.to_string())
    };
    let address = |range: &IpNet| {
        if range.prefix_len() == range.max_prefix_len() { range.addr().to_string() } else { range.to_string() }
    };
    let valued = [
        ("device", word(DEVICES, &own.devices)),
        ("device", word(SYSTEMS, &own.systems)),
        ("browser", word(BROWSERS, &own.browsers)),
        ("language", own.languages.first().cloned()),
        ("geolocation-country-code", own.countries.first().cloned()),
        ("ip-address", own.addresses.first().map(address)),
        ("after-date", own.from.map(atom)),
        ("before-date", own.until.map(atom)),
    ];
    let valued = valued.iter().filter_map(|(kind, value)| Some((*kind, None, Some(value.as_deref()?))));
    let keyed = own.query.first().map(|pair| match pair.split_once('=') {
        None => ("any-value-query-param", Some(&**pair), None),
        Some((key, "")) => ("valueless-query-param", Some(key), None),
        Some((key, value)) => ("query-param", Some(key), Some(value)),
    });
    let conditions = Vec::from_iter(valued.chain(keyed).map(|(kind, key, value)| Condition {
        kind: kind.to_owned(),
        match_key: key.map(str::to_owned),
        match_value: value.map(str::to_owned),
    }));
    // A time zone means nothing without weekdays or hours, and those never come back.
    let back = Rule { timezone: own.timezone.clone(), ..rule(&own.long_url, &conditions).ok()? };
    (back == *own).then_some(conditions)
}

/// The one spelling of a time that every client reads.
pub fn atom(time: Timestamp) -> String {
    time.strftime("%FT%T+00:00").to_string()
}
