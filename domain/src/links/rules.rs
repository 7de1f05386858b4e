//! Rules that send some visitors elsewhere. The first that fits wins.

use std::net::IpAddr;

use ipnet::IpNet;
use isolang::Language;
use jiff::{Timestamp, civil::Time, tz::TimeZone};
use serde::{Deserialize, Serialize};

use super::forwarding::pairs;
use crate::{
    Problem,
    agent::{self, Platform},
    network,
    stats::country_name,
    text,
};

pub const MAX_RULES: usize = 50;
pub const MAX_SIDES: usize = 10;
const MAX_VALUES: usize = 250;
pub const WEEKDAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

/// Every condition that is given must hold, and a list holds if any of its values does.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    pub long_url: String,
    /// `Mobile`, `Tablet`, `Desktop`, `TV` or `Other`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub devices: Vec<String>,
    /// As the figures name them, such as `iOS` or `Android`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub systems: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub browsers: Vec<String>,
    /// Two-letter codes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub countries: Vec<String>,
    /// Compared with the browser's first choice. `pt` also fits `pt-BR`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub languages: Vec<String>,
    /// Addresses or CIDR ranges.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "ranges")]
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub addresses: Vec<IpNet>,
    /// `key` for any value, or `key=value`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub query: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub from: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub until: Option<Timestamp>,
    /// `Mon` to `Sun`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub weekdays: Vec<String>,
    /// When it starts and stops each day, such as `["09:00", "17:00"]`. Hours past midnight belong to the day they start on.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Vec<String>>))]
    pub hours: Option<[Time; 2]>,
    /// Of `weekdays` and `hours`. Defaults to UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timezone: Option<String>,
}

/// A share of the visitors whom no rule fits. Those left over go to the link's own destination.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Side {
    pub long_url: String,
    #[cfg_attr(feature = "openapi", schema(minimum = 1, maximum = 100))]
    pub percent: u8,
}

/// What rules can ask of a visitor. Each is worked out only if a rule gets as far as asking.
pub trait Traits {
    fn platform(&self) -> Platform;
    fn country(&self) -> Option<[u8; 2]>;
    fn accept_language(&self) -> &str;
    fn address(&self) -> IpAddr;
    /// As sent, without its `?`.
    fn query(&self) -> &str;
    fn time(&self) -> Timestamp;
}

impl Rule {
    pub fn fits(&self, visitor: &impl Traits) -> bool {
        fn any<T>(values: &[T], fits: impl Fn(&T) -> bool) -> bool {
            values.is_empty() || values.iter().any(fits)
        }
        any(&self.query, |wanted| has_pair(visitor.query(), wanted))
            && any(&self.addresses, |range| range.contains(&visitor.address()))
            && any(&self.languages, |wanted| speaks(visitor.accept_language(), wanted))
            && any(&self.devices, |name| name == visitor.platform().device)
            && any(&self.systems, |name| visitor.platform().fits_system(name))
            && any(&self.browsers, |name| name == visitor.platform().browser)
            && any(&self.countries, |code| visitor.country().is_some_and(|country| country == code.as_bytes()))
            && self.from.is_none_or(|from| from <= visitor.time())
            && self.until.is_none_or(|until| visitor.time() < until)
            && ((self.weekdays.is_empty() && self.hours.is_none()) || self.fits_calendar(visitor.time()))
    }

    fn fits_calendar(&self, time: Timestamp) -> bool {
        let local = crate::parse_zone(self.timezone.as_deref()).unwrap_or(TimeZone::UTC).to_datetime(time);
        let (today, now) = (local.weekday(), local.time());
        let day = match self.hours {
            Some([start, end]) if start < end && !(start..end).contains(&now) => return false,
            Some([start, end]) if end < start && now < end => today.previous(),
            Some([start, _]) if now < start => return false,
            _ => today,
        };
        self.weekdays.is_empty()
            || self.weekdays.iter().any(|name| name == WEEKDAYS[day.to_monday_zero_offset() as usize])
    }

    /// Refuses a language that no browser asks for. An imported rule is not held to this, so that it still arrives.
    pub fn check_languages(&self) -> Result<(), Problem> {
        for tag in &self.languages {
            let code = tag.split('-').next().unwrap_or_default().to_ascii_lowercase();
            if let Some(region) = tag.split('-').skip(1).find(|part| part.len() == 2)
                && country_name(&region.to_ascii_uppercase()).is_none()
            {
                return Err(Problem::invalid(
                    "languages",
                    format!("“{region}” in “{tag}” is no country's code, such as GB."),
                ));
            }
            // Browsers send the shortest code that a language has. Android long kept three withdrawn ones.
            let advice = match Language::from_639_3(&code).map(|language| language.to_639_1()) {
                Some(None) => continue,
                None if Language::from_639_1(&code).is_some() || ["in", "iw", "ji"].contains(&code.as_str()) => {
                    continue;
                }
                Some(Some(short)) => format!("Use {short}."),
                None => "Use codes such as de, ja or pt-BR.".to_owned(),
            };
            return Err(Problem::invalid("languages", format!("No browser asks for the language “{tag}”. {advice}")));
        }
        Ok(())
    }

    /// Gives each value its one spelling, and refuses a condition that could never hold. Leaves the destination alone.
    pub fn check_conditions(&mut self) -> Result<(), Problem> {
        let [devices, systems, browsers] = agent::names();
        for (field, values, known) in [
            ("devices", &mut self.devices, devices),
            ("systems", &mut self.systems, systems),
            ("browsers", &mut self.browsers, browsers),
            ("weekdays", &mut self.weekdays, WEEKDAYS.into()),
        ] {
            let spelled =
                |value: &str| known.iter().find(|name| name.eq_ignore_ascii_case(value)).map(|name| (*name).to_owned());
            respell(field, values, spelled, &format!("Use {}.", known.join(", ")))?;
        }
        let country = |code: &str| Some(code.to_ascii_uppercase()).filter(|code| country_name(code).is_some());
        respell("countries", &mut self.countries, country, "Use two-letter codes, such as GB or FR.")?;
        let is_tag = |tag: &String| {
            tag.split('-').enumerate().all(|(at, part)| {
                (2..if at == 0 { 4 } else { 9 }).contains(&part.len())
                    && part.bytes().all(|byte| byte.is_ascii_alphanumeric())
            })
        };
        respell(
            "languages",
            &mut self.languages,
            |tag| Some(tag.replace('_', "-")).filter(is_tag),
            "Use codes such as de or pt-BR.",
        )?;
        respell(
            "query",
            &mut self.query,
            |pair| (!pair.starts_with('=')).then(|| pair.to_owned()),
            "Write key, or key=value.",
        )?;
        crate::parse_zone(self.timezone.as_deref())?;
        let refuse = |field, why: &str| Err(Problem::invalid(field, why));
        match &*self {
            _ if self.addresses.len() > MAX_VALUES => refuse("addresses", &format!("Use at most {MAX_VALUES} values.")),

            Self { from: Some(from), until: Some(until), .. } if until <= from => {
                refuse("until", "The end lies before the start.")
            }
            Self { hours: Some([start, end]), .. } if start == end => {
                refuse("hours", "The hours must not start and stop at the same time.")
            }
            _ if *self
                == Self { long_url: self.long_url.clone(), timezone: self.timezone.clone(), ..Self::default() } =>
            {
                refuse("rules", "A rule needs at least one condition.")
            }
            _ => Ok(()),
        }
    }
}

fn respell(
    field: &str,
    values: &mut [String],
    spelled: impl Fn(&str) -> Option<String>,
    advice: &str,
) -> Result<(), Problem> {
    if values.len() > MAX_VALUES {
        return Err(Problem::invalid(field, format!("Use at most {MAX_VALUES} values.")));
    }
    for value in values {
        let typed = text::line(field, value, 200)?;
        *value = spelled(&typed).ok_or_else(|| Problem::invalid(field, format!("“{typed}” is not known. {advice}")))?;
    }
    Ok(())
}

fn ranges<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Vec<IpNet>, D::Error> {
    Vec::<String>::deserialize(input)?
        .iter()
        .map(|range| network::parse_range(range).map_err(serde::de::Error::custom))
        .collect()
}

fn has_pair(query: &str, wanted: &str) -> bool {
    let (wanted_key, wanted_value) = wanted.split_once('=').map_or((wanted, None), |(key, value)| (key, Some(value)));
    let mut decoded = pairs(query).flat_map(|pair| url::form_urlencoded::parse(pair.as_bytes()));
    decoded.any(|(key, value)| key == wanted_key && wanted_value.is_none_or(|wanted| value == wanted))
}

/// Browsers list their first choice first.
fn speaks(accept_language: &str, wanted: &str) -> bool {
    let sent = accept_language.trim_ascii_start().as_bytes().split_at_checked(wanted.len());
    sent.is_some_and(|(tag, rest)| {
        tag.eq_ignore_ascii_case(wanted.as_bytes()) && !rest.first().is_some_and(u8::is_ascii_alphanumeric)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_languages_that_browsers_send_are_taken() {
        let check = |tag: &str| Rule { languages: vec![tag.to_owned()], ..Rule::default() }.check_languages();
        for tag in ["de", "PT-br", "fil", "zh-Hant-TW", "nb", "no", "iw"] {
            assert_eq!(check(tag), Ok(()), "{tag}");
        }
        for tag in ["ger", "jp", "gb", "eng-US", "en-UK"] {
            assert!(check(tag).is_err(), "{tag}");
        }
        assert!(check("deu").unwrap_err().detail.ends_with("Use de."));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_days_hours_are_one_unbroken_stretch(start in 0..24_i64, length in 1..24_i64, hour in 0..168_i64) {
            let hours = [start, (start + length) % 24].map(|hour| Time::constant(hour as i8, 0, 0, 0));
            let rule = Rule { weekdays: vec!["Fri".to_owned()], hours: Some(hours), ..Rule::default() };
            let monday: Timestamp = "2030-01-07T00:00:00Z".parse().unwrap();
            let opens = 4 * 24 + start;
            let fits = rule.fits_calendar(monday + jiff::SignedDuration::from_hours(hour));
            prop_assert_eq!(fits, (opens..opens + length).contains(&hour));
        }
    }
}
