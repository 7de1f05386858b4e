//! Shlink's redirect rules as Hopline's.
//!
//! A rule is carried whole or not at all: with one condition less, it would catch more visitors.

use hopline_domain::{
    links::{MAX_RULES, Rule},
    network,
};
use ipnet::IpNet;
use jiff::Timestamp;
use serde::Deserialize;

use super::{
    Field, SourceLink,
    dates::Dates,
    link::{DESKTOP_SYSTEMS, owned},
    values::quoted,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Rules {
    redirect_rules: Vec<ShlinkRule>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ShlinkRule {
    long_url: String,
    #[serde(default)]
    priority: i64,
    conditions: Vec<Condition>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Condition {
    r#type: String,
    match_key: Option<String>,
    match_value: Option<String>,
}

impl Rules {
    pub fn add_to(mut self, link: &mut SourceLink) {
        self.redirect_rules.sort_by_key(|rule| rule.priority);
        let mut rules = Vec::new();
        for (theirs, number) in self.redirect_rules.into_iter().zip(1..) {
            match theirs.convert() {
                Ok(rule) if rules.len() < MAX_RULES => rules.push(rule),
                Ok(_) => link.dropped.push(format!("Rule {number} is left out. A link has at most {MAX_RULES}.")),
                Err(why) => link.dropped.push(format!("Rule {number} is left out. {why}")),
            }
        }
        if rules.iter().any(|rule| !rule.languages.is_empty()) {
            link.dropped.push("Its language rules now look only at a browser's first choice.".into());
        }
        if !rules.is_empty() {
            link.new.rules = Some(rules);
        }
    }
}

impl ShlinkRule {
    fn convert(self) -> Result<Rule, String> {
        let mut rule = Rule { long_url: self.long_url, ..Rule::default() };
        for condition in &self.conditions {
            condition.narrow(&mut rule).ok_or_else(|| {
                let parts =
                    [Some(&*condition.r#type), condition.match_key.as_deref(), condition.match_value.as_deref()];
                format!(
                    "Hopline cannot add its condition {}.",
                    quoted(&Vec::from_iter(parts.into_iter().flatten()).join(" "))
                )
            })?;
        }
        rule.check_conditions().map_err(|problem| problem.detail)?;
        Ok(rule)
    }
}

impl Condition {
    fn narrow(&self, rule: &mut Rule) -> Option<()> {
        let value = self.match_value.as_deref().unwrap_or_default();
        let key = self.match_key.as_deref().filter(|key| !key.contains('='));
        let time = || Dates::UTC.read(Field::StartsAt, value).ok().flatten();
        match &*self.r#type {
            "device" => only(&mut rule.systems, owned(systems(value)?)),
            "browser" => only(&mut rule.browsers, vec![value.to_owned()]),
            "language" => only(&mut rule.languages, vec![value.to_owned()]),
            "geolocation-country-code" => only(&mut rule.countries, vec![value.to_owned()]),
            "ip-address" => only(&mut rule.addresses, vec![range(value)?]),
            "query-param" => only(&mut rule.query, vec![format!("{}={value}", key?)]),
            "valueless-query-param" => only(&mut rule.query, vec![format!("{}=", key?)]),
            "any-value-query-param" => only(&mut rule.query, vec![key?.to_owned()]),
            "after-date" => time().map(|from| rule.from = rule.from.max(Some(from))),
            "before-date" => time().map(|until| rule.until = Some(until.min(rule.until.unwrap_or(Timestamp::MAX)))),
            _ => None,
        }
    }
}

/// Shlink wants both of two conditions of a kind to hold, and Hopline would be content with either.
fn only<T: PartialEq>(values: &mut Vec<T>, wanted: Vec<T>) -> Option<()> {
    (values.is_empty() || *values == wanted).then(|| *values = wanted)
}

/// Shlink tells devices apart by their systems alone.
fn systems(device: &str) -> Option<&'static [&'static str]> {
    Some(match device {
        "android" => &["Android"],
        "ios" => &["iOS"],
        "mobile" => &["Android", "iOS"],
        "windows" => &["Windows"],
        "macos" => &["macOS"],
        "linux" => &["Linux"],
        "chromeos" => &["ChromeOS"],
        "desktop" => DESKTOP_SYSTEMS,
        _ => return None,
    })
}

/// Wildcards make a range only at the end, as in `203.0.*.*`.
fn range(pattern: &str) -> Option<IpNet> {
    let fixed = pattern.trim_end_matches(".*");
    let wildcards = (pattern.len() - fixed.len()) / 2;
    if wildcards == 0 {
        return network::parse_range(pattern).ok();
    }
    format!("{fixed}{}/{}", ".0".repeat(wildcards), 32_usize.checked_sub(8 * wildcards)?).parse().ok()
}
