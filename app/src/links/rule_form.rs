//! One rule as the fields of a form, and as a sentence.

use hopline_domain::{
    Problem, agent,
    links::{Rule, WEEKDAYS},
    network::parse_range,
};
use jiff::{civil::Time, tz::TimeZone};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{
    ui::{Checks, Field, Fold, local_time, parse_local_time},
    web::caller,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RuleForm {
    long_url: String,
    devices: Vec<String>,
    systems: Vec<String>,
    browsers: Vec<String>,
    countries: String,
    languages: String,
    addresses: String,
    query: String,
    from: String,
    until: String,
    weekdays: Vec<String>,
    opens: String,
    closes: String,
    timezone: String,
}

impl RuleForm {
    /// `zone` is the viewer's, which `from` and `until` are in.
    pub fn into_rule(self, zone: &TimeZone) -> Result<Rule, Problem> {
        let Self { long_url, devices, systems, browsers, weekdays, .. } = self;
        let list = |text: &str, separator| {
            Vec::from_iter(text.split(separator).map(str::trim).filter(|value| !value.is_empty()).map(str::to_owned))
        };
        let range = |text: &String| {
            parse_range(text).map_err(|why| Problem::invalid("addresses", format!("For “{text}”, {why}.")))
        };
        let time = |field, text: &str| {
            text.parse::<Time>()
                .map_err(|_| Problem::invalid(field, "Enter both times of day, such as 09:00 and 17:00."))
        };
        let hours = if self.opens.is_empty() && self.closes.is_empty() {
            None
        } else {
            Some([time("opens", &self.opens)?, time("closes", &self.closes)?])
        };
        Ok(Rule {
            timezone: Some(self.timezone.trim().to_owned())
                .filter(|name| !name.is_empty() && (hours.is_some() || !weekdays.is_empty())),
            countries: list(&self.countries, ','),
            languages: list(&self.languages, ','),
            query: list(&self.query, '&'),
            addresses: list(&self.addresses, ',').iter().map(range).collect::<Result<_, _>>()?,
            from: parse_local_time("from", &self.from, zone)?,
            until: parse_local_time("until", &self.until, zone)?,
            long_url,
            devices,
            systems,
            browsers,
            weekdays,
            hours,
        })
    }
}

#[component]
pub fn RuleFields(rule: Rule) -> impl IntoView {
    let (caller, [devices, systems, browsers]) = (caller(), agent::names());
    let (zone, [opens, closes]) =
        (caller.zone_name(), rule.hours.map(|hours| hours.map(|time| Some(clock(time)))).unwrap_or_default());
    let (from, until, has_calendar) =
        (caller.local_time(rule.from), caller.local_time(rule.until), opens.is_some() || !rule.weekdays.is_empty());
    let timezone = rule.timezone.unwrap_or_else(|| if has_calendar { "UTC".to_owned() } else { zone.clone() });
    let (has_time, has_browser) = (
        has_calendar || from.is_some() || until.is_some(),
        !rule.browsers.is_empty() || !rule.addresses.is_empty() || !rule.query.is_empty(),
    );
    let (in_zone, addresses) =
        (format!("In {zone}."), Vec::from_iter(rule.addresses.iter().map(ToString::to_string)).join(", "));
    view! {
        <Field name="rule[long_url]" label="Send them to" kind="url" value=Some(rule.long_url) required=true
            hint="A visitor must meet every condition that you set." />
        <Checks name="rule[devices][]" label="Devices" values=devices chosen=rule.devices />
        <Checks name="rule[systems][]" label="Systems" values=systems chosen=rule.systems
            hint="Safari on an iPad says that it is on a Mac, so it fits macOS and Desktop, not iOS and Tablet." />
        <div class="fields">
            <Field name="rule[countries]" label="Countries" value=Some(rule.countries.join(", ")) placeholder="DE, AT, CH" />
            <Field name="rule[languages]" label="Languages" value=Some(rule.languages.join(", ")) placeholder="de, pt-BR" />
        </div>
        <Fold summary="Browser, address and query" open=has_browser>
            <Checks name="rule[browsers][]" label="Browsers" values=browsers chosen=rule.browsers />
            <Field name="rule[addresses]" label="Addresses" value=Some(addresses) placeholder="203.0.113.0/24, 2001:db8::/32" />
            <Field name="rule[query]" label="Query parameters" value=Some(rule.query.join("&")) placeholder="ref=print&beta"
                hint="Any one of them is enough." />
        </Fold>
        <Fold summary="Time" open=has_time>
            <Field name="rule[from]" label="From" kind="datetime-local" value=from hint=in_zone />
            <Field name="rule[until]" label="Until" kind="datetime-local" value=until />
            <Checks name="rule[weekdays][]" label="Days" values=WEEKDAYS.into() chosen=rule.weekdays />
            <Field name="rule[opens]" label="Each day from" kind="time" value=opens />
            <Field name="rule[closes]" label="Each day until" kind="time" value=closes hint="It may be past midnight, on the day after." />
            <Field name="rule[timezone]" label="Time zone of days and hours" value=Some(timezone) />
        </Fold>
    }
}

fn clock(time: Time) -> String {
    time.strftime("%H:%M").to_string()
}

pub fn described(rule: &Rule, zone: &TimeZone) -> String {
    let addresses = Vec::from_iter(rule.addresses.iter().map(ToString::to_string));
    let lists = [
        ("", &rule.devices),
        ("on ", &rule.systems),
        ("with ", &rule.browsers),
        ("in ", &rule.countries),
        ("speaking ", &rule.languages),
        ("at ", &addresses),
        ("with ?", &rule.query),
        ("on ", &rule.weekdays),
    ];
    let lists = lists
        .into_iter()
        .filter(|(_, values)| !values.is_empty())
        .map(|(word, values)| format!("{word}{}", values.join(" or ")));
    let times = [("from", rule.from), ("until", rule.until)]
        .into_iter()
        .filter_map(|(word, time)| Some(format!("{word} {}", local_time(time?, zone).replace('T', " "))));
    let hours = rule.hours.map(|[start, end]| format!("{}–{}", clock(start), clock(end)));
    format!("Visitors: {}", Vec::from_iter(lists.chain(hours).chain(rule.timezone.clone()).chain(times)).join(", "))
}
