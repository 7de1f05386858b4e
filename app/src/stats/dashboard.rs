//! The dashboard island. Without JavaScript every control is a link; hydrated, it follows them in place and stays live.

use std::time::Duration;

use hopline_domain::format::grouped;
use leptos::{ev, prelude::*, server_fn::codec::Json, task::spawn_local};
use serde::{Deserialize, Serialize};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Element, HtmlElement};

use super::{
    board::{Board, Choice, Controls, Headline, Menu},
    cards::{HeatMap, Latest, Ranking},
    chart::Chart,
    row_order::keep_in_place,
};
use crate::{
    failure::{Failure, why_stale},
    ui::{browser::poll, hidden, icons},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Source {
    Workspace(i64),
    Campaign(i64, String),
    /// The token of a shared page.
    Shared(String),
}

#[server(prefix = "/app/do", endpoint = "load-board", input = Json)]
pub async fn load_board(source: Source, query: String, seen: Option<String>) -> Result<Option<Board>, Failure> {
    Ok(source.viewing(crate::web::caller(), &query).await?.board(seen.as_deref()).await?)
}

#[derive(Clone, Copy)]
struct State {
    source: StoredValue<Source>,
    query: StoredValue<String>,
    /// The newest from the server.
    latest: StoredValue<Board>,
    /// That one as it is on show.
    board: RwSignal<Board>,
    /// Why the last refresh failed.
    failure: RwSignal<Option<Failure>>,
    /// The address has changed, and its board has yet to arrive.
    is_behind: RwSignal<bool>,
}

impl State {
    async fn load(self) {
        let query = self.query.get_value();
        let seen = (!self.is_behind.get_untracked()).then(|| self.latest.read_value().version.clone());
        let loaded = load_board(self.source.get_value(), query.clone(), seen.clone()).await;
        if self.query.get_value() != query {
            return;
        }
        self.failure.set(loaded.as_ref().err().cloned());
        match loaded {
            Ok(Some(board)) => self.receive(board),
            Err(failure) if failure.ends_access() => return self.clear(failure),
            _ => {}
        }
        let latest = self.latest.get_value();
        self.show(if seen.is_some() { self.around_viewer(latest) } else { latest });
    }

    fn receive(self, board: Board) {
        self.latest.set_value(board);
        self.is_behind.set(false);
    }

    /// Only the filters stay. They come from the address, and one of them may be what was refused.
    fn clear(self, Failure(problem): Failure) {
        let pills = self.latest.read_value().controls.pills.clone();
        let controls = Controls { title: "Analytics".to_owned(), pills, ..Controls::default() };
        self.receive(Board { controls, problem: Some(problem.detail), ..Board::default() });
        self.show(self.latest.get_value());
    }

    fn show(self, board: Board) {
        if *self.board.read_untracked() != board {
            document().set_title(&format!("{} · Hopline", board.controls.title));
            self.board.set(board);
        }
    }

    /// Leaves in place what the viewer may be about to choose. A later refresh catches up once they have moved on.
    fn around_viewer(self, mut board: Board) -> Board {
        let shown = self.board.read_untracked();
        let exists = |selector: &str| matches!(document().query_selector(selector), Ok(Some(_)));
        let is_in_use = |at: &usize| {
            exists(&format!(".ranking:nth-of-type({}) :is(li:hover, summary:hover, :focus-visible)", at + 1))
        };
        if let Some(in_use) = (0..shown.cards.len()).rfind(is_in_use) {
            board.cards = keep_in_place(&shown.cards, board.cards, in_use);
        }
        if exists(".dashboard-bar :is(details[open], summary:focus-visible)") {
            board.controls.menus = shown.controls.menus.clone();
        }
        board
    }

    fn follow_address(self) {
        self.query.set_value(window().location().search().unwrap_or_default().trim_start_matches('?').to_owned());
        self.is_behind.set(true);
        spawn_local(self.load());
    }

    fn follow_link(self, event: &ev::MouseEvent) -> Option<()> {
        let link = event.target()?.dyn_into::<Element>().ok()?.closest("a[href^='?']").ok()??;
        if event.ctrl_key() || event.meta_key() || event.shift_key() {
            return None;
        }
        event.prevent_default();
        if let Ok(Some(menu)) = link.closest("details.menu") {
            menu.remove_attribute("open").ok()?;
        }
        // The link may be gone from the next board, and the keyboard should go on from here.
        link.closest(".dashboard").ok()??.unchecked_into::<HtmlElement>().focus().ok()?;
        window().history().ok()?.push_state_with_url(&JsValue::NULL, "", link.get_attribute("href").as_deref()).ok()?;
        self.follow_address();
        Some(())
    }

    /// A part of the board that is drawn again only when it changes.
    fn part<T: PartialEq + Send + Sync + 'static>(self, pick: impl Fn(&Board) -> T + Send + Sync + 'static) -> Memo<T> {
        Memo::new(move |_| self.board.with(&pick))
    }
}

#[island]
pub fn Dashboard(source: Source, query: String, board: Board) -> impl IntoView {
    let state = State {
        source: StoredValue::new(source),
        query: StoredValue::new(query),
        latest: StoredValue::new(board.clone()),
        board: RwSignal::new(board),
        failure: RwSignal::default(),
        is_behind: RwSignal::default(),
    };
    let is_stalled = poll(Duration::from_secs(1), move || state.load());
    let is_refused = Memo::new(move |_| state.failure.read().as_ref().is_some_and(Failure::ends_access));
    let why_stale = Memo::new(move |_| why_stale(state.failure.get(), is_stalled.get()).filter(|_| !is_refused.get()));
    Effect::new(move || {
        window_event_listener(ev::popstate, move |_| state.follow_address());
    });
    let (controls, headlines) =
        (state.part(|board| board.controls.clone()), state.part(|board| board.headlines.clone()));
    let (problem, hint) = (state.part(|board| board.problem.clone()), state.part(|board| board.hint.clone()));
    let titles = state.part(|board| Vec::from_iter(board.cards.iter().map(|card| card.title.clone())));
    let counted = state.part(|board| board.counted.clone());
    let response = state.part(|board| board.response.clone());
    let fact = |(label, value): (String, String)| view! { <div><dt>{label}</dt> <dd><b>{value}</b></dd></div> };
    let ranking = move |title: String| {
        let card =
            state.part(move |board| board.cards.iter().find(|card| card.title == title).cloned().unwrap_or_default());
        view! { <Ranking card counted /> }
    };
    view! {
        <div
            class="dashboard"
            tabindex="-1"
            class:behind=state.is_behind
            on:click=move |event| _ = state.follow_link(&event)
        >
            {move || bar(controls.get())}
            {move || problem.get().map(|problem| view! {
                <p class="banner bad" role="alert">
                    {problem} " " {move || is_refused.get().then(|| view! { <a href="">"Reload"</a> })}
                </p>
            })}
            {move || hint.get().map(|hint| view! { <p class="banner">{hint}</p> })}
            <div class="figures" hidden=move || problem.with(Option::is_some)>
                <section class="card overview" aria-label="Recipients" hidden=move || response.with(Vec::is_empty)>
                    <dl class="headlines">{move || response.get().into_iter().map(fact).collect_view()}</dl>
                </section>
                <section class="card overview" aria-label="Clicks over time">
                    <dl class="headlines">{move || headlines.get().into_iter().map(headline).collect_view()}</dl>
                    <Chart points=state.part(|board| board.points.clone()) counted />
                </section>
                <div><For each=move || titles.get() key=String::clone children=ranking /></div>
                <div>
                    <HeatMap
                        hours=state.part(|board| board.heat_map)
                        zone=state.part(|board| board.controls.zone.clone())
                    />
                    <Latest
                        events=state.part(|board| board.latest.clone())
                        is_live=Signal::derive(move || why_stale.read().is_none())
                    />
                </div>
            </div>
            {move || why_stale.get().map(|reason| view! {
                <p class="banner bad stale" role="alert">{format!("These figures are not up to date. {reason}")}</p>
            })}
        </div>
    }
}

fn bar(Controls { title, pills, menus, range, kept_fields, .. }: Controls) -> AnyView {
    let pill = |Choice { label, href, .. }| {
        let name = format!("Remove the filter {label}");
        view! { <a class="pill" href=href aria-label=name><span>{label}</span> {icons::CLOSE.view()}</a> }
    };
    let menu = |Menu { label, choices, has_custom_range }| {
        let choice = |Choice { label, href, is_current, note }| {
            view! {
                <a href=href>
                    <span>{label} {note.map(|note| view! { <small class="note">{note}</small> })}</span>
                    {is_current.then(|| icons::CHECK.view())}
                </a>
            }
        };
        let [from, to] = range.clone();
        let custom = has_custom_range.then(|| {
            view! {
                <form class="custom-range">
                    {hidden(kept_fields.clone())}
                    <label>"From" <span class="control"><input type="date" name="from" value=from required /></span></label>
                    <label>"To" <span class="control"><input type="date" name="to" value=to required /></span></label>
                    <button class="button small">"Show this range"</button>
                </form>
            }
        });
        view! {
            <details class="menu" name="dashboard">
                <summary class="button">{label} {icons::DOWN.view()}</summary>
                <div class="card">{choices.into_iter().map(choice).collect_view()} {custom}</div>
            </details>
        }
    };
    view! {
        <div class="dashboard-bar">
            <h1>{title}</h1>
            <div class="buttons menus">{menus.into_iter().map(menu).collect_view()}</div>
            {(!pills.is_empty()).then(|| view! {
                <div class="buttons pills">{pills.into_iter().map(pill).collect_view()}</div>
            })}
        </div>
    }
    .into_any()
}

fn headline(Headline { label, value, before }: Headline) -> AnyView {
    // Nothing is no base for a percentage.
    let change = before.filter(|before| *before > 0).map(|before| {
        let percent = ((value - before) as f64 * 100.0 / before as f64).round() as i64;
        let (class, sign) =
            [("change down", "↓ "), ("change", ""), ("change up", "↑ ")][(percent.signum() + 1) as usize];
        view! {
            <span class=class title=format!("{} in the period before", grouped(before))>
                {format!("{sign}{}%", grouped(percent.abs()))}
                <span class="visually-hidden">" from the period before"</span>
            </span>
        }
    });
    view! { <div><dt>{label}</dt> <dd><b>{grouped(value)}</b> {change}</dd></div> }.into_any()
}
