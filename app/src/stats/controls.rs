//! The bar above the figures: period, step, bots, filters and downloads, all as plain links.

use hopline_domain::{
    accounts::Permission,
    stats::{Bots, Interval, country_name},
};
use hopline_service::stats::Question;
use jiff::ZonedDateTime;

use super::{
    board::{Choice, Controls, Menu},
    build::Viewing,
    params::{ALL_TIME, Filter, MAX_POINTS, PERIODS, Params},
};
use crate::links::link_path;

const LISTED_TAGS: usize = 40;
const FILTERS: [(&str, Filter); 9] = [
    ("Link", |params| &mut params.link),
    ("Tag", |params| &mut params.tag),
    ("Campaign", |params| &mut params.campaign),
    ("Domain", |params| &mut params.domain),
    ("Referrer", |params| &mut params.referrer),
    ("Country", |params| &mut params.country),
    ("Device", |params| &mut params.device),
    ("Browser", |params| &mut params.browser),
    ("System", |params| &mut params.os),
];

pub(super) fn whose(bots: Bots) -> &'static str {
    match bots {
        Bots::Exclude => "People",
        Bots::Include => "People and bots",
        Bots::Only => "Bots",
    }
}

fn choice(label: impl Into<String>, href: String, is_current: bool) -> Choice {
    Choice { label: label.into(), href, is_current, note: None }
}

/// Labelled by its current choice.
fn menu(otherwise: impl Into<String>, choices: Vec<Choice>) -> Menu {
    let label = choices.iter().find(|choice| choice.is_current).map_or(otherwise.into(), |choice| choice.label.clone());
    Menu { label, choices, has_custom_range: false }
}

impl Viewing {
    /// `shortfall` says which clicks are missing from the download of each click.
    pub(super) fn controls(
        &self,
        question: &Question,
        interval: Option<Interval>,
        tags: Vec<String>,
        shortfall: Option<String>,
    ) -> Controls {
        let params = &self.params;
        let pill = |(name, filter): (&str, Filter)| {
            let value = filter(&mut params.clone()).take().filter(|_| name != "Campaign" || !self.is_campaigns_page)?;
            let value = country_name(&value).filter(|_| name == "Country").unwrap_or(&value);
            Some(choice(format!("{name}: {value}"), params.with(|params| *filter(params) = None), true))
        };
        let bots = [Bots::Exclude, Bots::Include, Bots::Only].map(|bots| {
            let href = params.with(|params| params.bots = (bots != Bots::Exclude).then_some(bots));
            choice(whose(bots), href, params.bots.unwrap_or_default() == bots)
        });
        let tag = |name: String| choice(name.clone(), params.with(|params| params.tag = Some(name)), false);
        let all_tags = (tags.len() > LISTED_TAGS).then(|| choice("All tags…", "/app/settings/tags".to_owned(), false));
        let tags = menu("Tag", tags.into_iter().take(LISTED_TAGS).map(tag).chain(all_tags).collect());
        let menus = [
            tags,
            menu("", bots.into()),
            self.steps(question, interval),
            self.periods(),
            menu("More", self.extras(shortfall)),
        ];

        let first_day = question.query.from.map(|from| from.to_zoned_datetime(self.now.time_zone().clone()).date());
        let (first, last) = params.custom_range().unwrap_or((first_day.unwrap_or(self.now.date()), self.now.date()));
        let rest = params
            .with(|params| *params = Params { period: None, from: None, to: None, interval: None, ..params.clone() });
        Controls {
            title: self.title(),
            zone: self.now.time_zone().iana_name().unwrap_or("UTC").replace('_', " "),
            pills: FILTERS.into_iter().filter_map(pill).collect(),
            menus: menus.into_iter().filter(|menu| !menu.choices.is_empty()).collect(),
            range: [first.to_string(), last.to_string()],
            kept_fields: url::form_urlencoded::parse(&rest.as_bytes()[1..]).into_owned().collect(),
        }
    }

    fn periods(&self) -> Menu {
        let period = |(name, label): (&str, &str)| {
            let period = Some(name.to_owned());
            let href = self
                .params
                .with(|params| *params = Params { period, from: None, to: None, interval: None, ..params.clone() });
            choice(label, href, self.params.period() == Some(name))
        };
        let named = PERIODS.map(|(name, label, ..)| (name, label)).into_iter().chain([(ALL_TIME, "All time")]);
        let custom = self
            .params
            .custom_range()
            .map(|(first, last)| format!("{} – {}", first.strftime("%-d %b %Y"), last.strftime("%-d %b %Y")));
        Menu { has_custom_range: true, ..menu(custom.unwrap_or_default(), named.map(period).collect()) }
    }

    fn steps(&self, question: &Question, current: Option<Interval>) -> Menu {
        let end = question.query.to.unwrap_or(ZonedDateTime::timestamp(&self.now));
        let length = question.query.from.map(|from| end.duration_since(from).as_millis() as i64);
        let suits = |interval: &Interval| match length {
            Some(length) => (1..=MAX_POINTS).contains(&interval.buckets_in(length)),
            None => *interval >= Interval::Day,
        };
        let step = |interval: Interval| {
            choice(
                format!("By {}", <&str>::from(interval)),
                self.params.with(|params| params.interval = Some(interval)),
                current == Some(interval),
            )
        };
        menu(
            "Step",
            Interval::ALL
                .into_iter()
                .filter(|interval| suits(interval) || current == Some(*interval))
                .map(step)
                .collect(),
        )
    }

    fn extras(&self, shortfall: Option<String>) -> Vec<Choice> {
        if self.share().is_some() {
            return Vec::new();
        }
        let Params { link, tag, campaign, domain, .. } = self.params.clone();
        let domain = domain.filter(|_| link.is_some());
        let subjects = Params { link: link.clone(), tag, campaign, domain, ..Params::default() }.with(|_| {});
        let file = |label, name| {
            let address = format!("/app/analytics/{name}.csv{}", self.params.with(|_| {}));
            choice(label, self.caller.download_link(&address), false)
        };
        let extras = [
            link.map(|code| choice("Open the link's settings", link_path(&code), false)),
            Some(file("Download these figures (CSV)", "figures")),
            Some(Choice { note: shortfall, ..file("Download each click (CSV)", "clicks") }),
            self.caller
                .actor
                .may(Permission::EditLinks)
                .then(|| choice("Share a read-only page", format!("/app/settings/shared{subjects}"), false)),
        ];
        extras.into_iter().flatten().collect()
    }
}
