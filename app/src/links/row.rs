//! A link as one line of a list.

use hopline_domain::{
    format::counted,
    links::code::{as_segment, split_name},
};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use super::link_path;
use crate::{
    stats::analytics_path,
    ui::{CopyButton, icons},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LinkRow {
    /// With its host, on a custom domain.
    pub code: String,
    host: String,
    chips: Vec<String>,
    short_url: String,
    /// Cut to what a row can show.
    destination: String,
    title: Option<String>,
    tags: Vec<String>,
    is_expired: bool,
    is_blocked: bool,
    age: String,
    /// The viewer is a member, so the link has a page.
    has_page: bool,
    clicks: i64,
    /// Clicks on each of the last days. Empty where there is no chart.
    days: Vec<i64>,
}

#[cfg(feature = "ssr")]
impl LinkRow {
    pub fn all(caller: &crate::web::Caller, links: Vec<hopline_domain::links::Link>) -> Vec<Self> {
        let now = caller.hopline.clock.timestamp();
        let row = |link: hopline_domain::links::Link| Self {
            code: link.name(),
            chips: chips(&link),
            host: link.domain,
            days: Vec::new(),
            is_blocked: link.blocked.is_some(),
            destination: link.long_url.trim_start_matches("https://").chars().take(160).collect(),
            title: link.title.map(|title| title.chars().take(120).collect()),
            is_expired: link.expires_at.is_some_and(|expiry| expiry <= now),
            age: caller.when(link.created_at.as_millisecond()),
            has_page: caller.actor.member().is_ok(),

            short_url: link.short_url,
            tags: link.tags,
            clicks: link.click_count,
        };
        links.into_iter().map(row).collect()
    }

    pub async fn with_sparklines(
        caller: &crate::web::Caller,
        links: Vec<hopline_domain::links::Link>,
    ) -> hopline_service::Result<Vec<Self>> {
        let lines = caller.hopline.sparklines(&caller.actor, &links, &caller.zone()).await?;
        Ok(Self::all(caller, links)
            .into_iter()
            .zip(lines)
            .map(|(row, days)| Self { days: days.into(), ..row })
            .collect())
    }
}

/// What sets a link apart from a plain one.
#[cfg(feature = "ssr")]
pub(super) fn chips(link: &hopline_domain::links::Link) -> Vec<String> {
    let chips = [
        link.has_password.then(|| "Password".to_owned()),
        link.clicks_left.map(|left| format!("{} left", hopline_domain::format::grouped(left.into()))),
        (!link.rules.is_empty()).then(|| counted(link.rules.len() as i64, "rule")),
        (!link.split.is_empty()).then(|| "A/B".to_owned()),
    ];
    chips.into_iter().flatten().collect()
}

/// With `selected`, each row has a checkbox. A row is drawn once; only its figures follow `rows`.
#[component]
pub fn Rows(rows: RwSignal<Vec<LinkRow>>, selected: Option<RwSignal<Vec<String>>>) -> impl IntoView {
    let row = move |row: LinkRow| {
        let code = StoredValue::new(row.code.clone());
        let figures = |row: &LinkRow| (row.clicks, row.days.clone());
        let current =
            move || rows.with(|rows| code.with_value(|code| rows.iter().find(|row| row.code == *code).map(figures)));
        let figures = Memo::new(move |_| current().unwrap_or_default());
        let (page, analytics) = row.has_page.then(|| (link_path(&row.code), analytics_path("link", &row.code))).unzip();
        let path = format!("/{}", split_name(&row.code).1);
        let label = format!("{}{path}", row.host);
        // On a narrow screen the host gives way before the code does.
        let name = view! {
            <a
                href=page.unwrap_or(row.short_url.clone())
                target=(!row.has_page).then_some("_blank")
                rel="noreferrer"
                aria-label=label.clone()
            >
                <span class="host">{row.host}</span><span>{path}</span>
            </a>
        };
        let tag = |name: String| {
            view! {
                <a class="chip" href=format!("/app/links?tag={}", as_segment(&name))>{name.clone()}</a>
            }
        };
        view! {
            <li>
                {selected.map(|selected| checkbox(code, &label, selected))}
                <div class="link-main">
                    <div class="link-name">
                        {name}
                        <CopyButton text=row.short_url />
                        {row.is_blocked.then(|| view! { <b class="chip bad">"Blocked"</b> })}
                        {row.is_expired.then(|| view! { <b class="chip bad">"Expired"</b> })}
                        {row.chips.into_iter().map(|chip| view! { <b class="chip">{chip}</b> }).collect_view()}
                        {row.title.map(|title| view! { <span class="link-title">{title}</span> })}
                    </div>
                    <p class="link-destination">{icons::ARROW.view()} <span>{row.destination}</span></p>
                </div>
                <div class="link-tags">{row.tags.into_iter().take(4).map(tag).collect_view()}</div>
                <span class="link-age note">{row.age}</span>
                {move || figures.with(|(_, days)| sparkline(days))}
                <a class="clicks" href=analytics>{icons::CLICKS.view()} {move || counted(figures.get().0, "click")}</a>
            </li>
        }
    };
    view! { <ul class="link-rows"><For each=move || rows.get() key=|row| row.code.clone() children=row /></ul> }
}

fn sparkline(days: &[i64]) -> Option<AnyView> {
    let most = (*days.iter().max()?).max(1);
    let line = days
        .iter()
        .enumerate()
        .fold("M".to_owned(), |line, (day, clicks)| format!("{line}{day} {} ", 100 - clicks * 100 / most));
    let sparkline = view! {
        <svg
            class="sparkline"
            viewBox=format!("0 0 {} 100", days.len() - 1)
            preserveAspectRatio="none"
            aria-hidden="true"
        >
            <path class="area" d=format!("{line}V100H0z") />
            <path class="line" d=line.clone() />
        </svg>
    };
    Some(sparkline.into_any())
}

fn checkbox(code: StoredValue<String>, label: &str, selected: RwSignal<Vec<String>>) -> AnyView {
    let input = NodeRef::<leptos::html::Input>::new();
    let note = move |is_checked: bool| {
        selected.update(|codes| {
            codes.retain(|other| code.with_value(|code| code != other));
            codes.extend(is_checked.then(|| code.get_value()));
        });
    };
    // It may have been ticked before the page was hydrated.
    Effect::new(move |was_hydrated: Option<()>| {
        let is_selected = selected.with(|codes| code.with_value(|code| codes.contains(code)));
        match (input.get_untracked(), was_hydrated) {
            (Some(input), None) if input.checked() => note(true),
            (Some(input), _) => input.set_checked(is_selected),
            (None, _) => {}
        }
    });
    view! {
        <input
            type="checkbox"
            name="codes[]"
            value=code.get_value()
            aria-label=format!("Select {label}")
            checked=selected.with_untracked(|codes| codes.contains(&code.get_value()))
            node_ref=input
            on:change=move |event| note(event_target_checked(&event))
        />
    }
    .into_any()
}

/// Puts fresh figures into the rows that are on show, without moving any.
pub fn refresh_figures(rows: &mut [LinkRow], fresh: Vec<LinkRow>) {
    for fresh in fresh {
        if let Some(row) = rows.iter_mut().find(|row| row.code == fresh.code) {
            *row = fresh;
        }
    }
}
