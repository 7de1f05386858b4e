//! The cards below the chart.

use hopline_domain::{
    format::{counted as count_of, grouped},
    links::WEEKDAYS,
};
use leptos::prelude::*;

use super::board::{Card, Event, Row};

const FOLDED_ROWS: usize = 7;
const SHADES: i64 = 5;

/// Rows stay in place as their counts change, so that focus does too.
#[component]
pub fn Ranking(card: Memo<Card>, counted: Memo<String>) -> impl IntoView {
    // Only links that a reader may not see share a name, and then their number tells them apart.
    let keyed = Memo::new(move |_| {
        let key = |(at, row): (usize, &Row)| (row.label.clone(), row.href.clone().ok_or(at));
        card.with(|card| Vec::from_iter(card.rows.iter().enumerate().map(key)))
    });
    let row = move |key: (String, Result<String, usize>)| {
        let current = Memo::new(move |_| {
            let at = keyed.with(|keys| keys.iter().position(|other| *other == key))?;
            card.with(|card| Some((card.rows.get(at)?.clone(), card.rows.first()?.clicks)))
        });
        let (Row { label, flag, href, .. }, _) = current.get_untracked().unwrap_or_default();
        let clicks = move || {
            current.with(|current| current.as_ref().map_or((0, 1), |(row, most)| (row.clicks, row.clicks.max(*most))))
        };
        view! {
            <li>
                <a href=href>
                    <svg aria-hidden="true"><rect height="100%" rx="5" width=move || format!("{:.1}%", clicks().0 as f64 * 100.0 / clicks().1.max(1) as f64) /></svg>
                    {flag.map(|flag| view! { <span aria-hidden="true">{flag}</span> })}
                    <span class="value">{label}</span>
                    <b>{move || grouped(clicks().0)}</b>
                </a>
            </li>
        }
    };
    let part =
        move |skipped: usize, most: usize| move || Vec::from_iter(keyed.get().into_iter().skip(skipped).take(most));
    let hidden_rows = move || keyed.with(Vec::len).saturating_sub(FOLDED_ROWS);
    view! {
        <section class="card ranking">
            <header><h2>{card.get_untracked().title}</h2> <span class="note">{counted}</span></header>
            <ol><For each=part(0, FOLDED_ROWS) key=Clone::clone children=row /></ol>
            <p class="note nothing" hidden=move || !keyed.with(Vec::is_empty)>"Nothing yet"</p>
            <details hidden=move || hidden_rows() == 0>
                <summary class="note">{move || format!("{} more", hidden_rows())}</summary>
                <ol><For each=part(FOLDED_ROWS, usize::MAX) key=Clone::clone children=row /></ol>
            </details>
        </section>
    }
}

#[component]
pub fn HeatMap(hours: Memo<[[i64; 24]; 7]>, zone: Memo<String>) -> impl IntoView {
    let rows = move || {
        let hours = hours.get();
        let most = hours.iter().flatten().copied().max().unwrap_or(0).max(1);
        let row = |(day, hours): (&'static str, [i64; 24])| {
            let cell = |(hour, clicks): (usize, i64)| {
                let (shade, title) =
                    ((clicks * SHADES + most - 1) / most, format!("{day} {hour:02}:00, {}", count_of(clicks, "click")));
                view! { <td data-shade=shade title=title><span class="visually-hidden">{clicks}</span></td> }
            };
            view! { <tr><th scope="row">{day}</th> {hours.into_iter().enumerate().map(cell).collect_view()}</tr> }
        };
        WEEKDAYS.into_iter().zip(hours).map(row).collect_view()
    };
    let heading = |hour: u8| view! { <th scope="col"><span>{hour}</span></th> };
    view! {
        <section class="card heat-map">
            <header><h2>"Busiest hours"</h2> <span class="note">{zone}</span></header>
            <table>
                <thead><tr><td></td> {(0..24).map(heading).collect_view()}</tr></thead>
                <tbody>{rows}</tbody>
            </table>
        </section>
    }
}

#[component]
pub fn Latest(events: Memo<Vec<Event>>) -> impl IntoView {
    let event = |Event { time, link, flag, detail }| {
        view! {
            <li>
                <time class="note">{time}</time>
                <b>{link}</b>
                <span class="note"><span aria-hidden="true">{flag}</span> " " {detail}</span>
            </li>
        }
    };
    view! {
        <section class="card latest">
            <header><h2>"Latest clicks"</h2> <span class="note live">"Live"</span></header>
            <ol>{move || events.get().into_iter().map(event).collect_view()}</ol>
            <p class="note nothing" hidden=move || !events.with(Vec::is_empty)>"Nothing yet"</p>
        </section>
    }
}
