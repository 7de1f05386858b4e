//! The cards below the chart.

use hopline_domain::{
    format::{counted as count_of, grouped},
    links::WEEKDAYS,
};
use leptos::prelude::*;

use super::board::{Card, Event, Row, SCANNERS};

const FOLDED_ROWS: usize = 7;
const SHADES: i64 = 5;

/// Each place in the list keeps its element, whichever row is in it, so that no update takes the focus away.
#[component]
pub fn Ranking(card: Memo<Card>, counted: Memo<String>) -> impl IntoView {
    let length = Memo::new(move |_| card.with(|card| card.rows.len()));
    let most = Memo::new(move |_| card.with(|card| card.rows.iter().fold(1, |most, row| row.clicks.max(most))));
    let place = move |at: usize| {
        let row = Memo::new(move |_| card.with(|card| card.rows.get(at).cloned().unwrap_or_default()));
        let content = move || match row.get() {
            Row { label, .. } if label.is_empty() => {
                view! { <span class="value note">"No longer listed"</span> }.into_any()
            }
            Row { label, flag, clicks, .. } => view! {
                {flag.map(|flag| view! { <span aria-hidden="true">{flag}</span> })}
                <span class="value">{label}</span>
                <b>{grouped(clicks)}</b>
            }
            .into_any(),
        };
        view! {
            <li>
                <a href=move || row.get().href tabindex=move || if row.read().href.is_some() { "0" } else { "-1" }>
                    <svg aria-hidden="true"><rect height="100%" rx="5" width=move || format!("{:.1}%", row.read().clicks as f64 * 100.0 / most.get() as f64) /></svg>
                    {content}
                </a>
            </li>
        }
    };
    let is_of_scanners = card.read_untracked().title == SCANNERS;
    let counted = move || if is_of_scanners { "Counted among bots".to_owned() } else { counted.get() };
    let hidden_rows = move || length.get().saturating_sub(FOLDED_ROWS);
    view! {
        <section class="card ranking">
            <header><h2>{card.get_untracked().title}</h2> <span class="note">{counted}</span></header>
            <ol><For each=move || 0..length.get().min(FOLDED_ROWS) key=Clone::clone children=place /></ol>
            <p class="note nothing" hidden=move || length.get() != 0>"Nothing yet"</p>
            <details hidden=move || hidden_rows() == 0>
                <summary class="note">{move || format!("{} more", hidden_rows())}</summary>
                <ol><For each=move || FOLDED_ROWS..length.get() key=Clone::clone children=place /></ol>
            </details>
            // The licence of the network data asks for this link.
            {is_of_scanners.then(|| view! {
                <p class="note credit">"Networks by " <a href="https://db-ip.com" rel="noreferrer">"DB-IP"</a> ", Route Views and the NRO"</p>
            })}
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
pub fn Latest(events: Memo<Vec<Event>>, is_live: Signal<bool>) -> impl IntoView {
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
            <header>
                <h2>"Latest clicks"</h2>
                <span class="note" class:live=is_live>{move || if is_live.get() { "Live" } else { "Not updating" }}</span>
            </header>
            <ol>{move || events.get().into_iter().map(event).collect_view()}</ol>
            <p class="note nothing" hidden=move || !events.with(Vec::is_empty)>"Nothing yet"</p>
        </section>
    }
}
