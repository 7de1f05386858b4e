//! The link list. Without JavaScript it is two plain forms; hydrated, it searches as you type.

use std::time::Duration;

use hopline_domain::{
    format::counted,
    links::{DEFAULT_PAGE_SIZE, LinkQuery, MAX_PAGE_SIZE, Sort, code::as_segment},
};
use leptos::{ev::MouseEvent, html::Input, prelude::*, server_fn::codec::Json, task::spawn_local};
use serde::{Deserialize, Serialize};
use wasm_bindgen::JsValue;

use super::{LinkRow, Rows, row::refresh_figures};
use crate::{
    failure::{Failure, why_stale},
    stats::analytics_path,
    ui::{
        Confirm,
        browser::{poll, use_hydrated},
        choices, hidden, icons, options,
    },
};

const TYPING_PAUSE: Duration = Duration::from_millis(120);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Found {
    rows: Vec<LinkRow>,
    next_cursor: Option<String>,
}

#[cfg(feature = "ssr")]
impl Found {
    pub(super) fn has_any(&self, codes: &[String]) -> bool {
        self.rows.iter().any(|row| codes.contains(&row.code))
    }
}

/// An action on selected links that was refused, if there was one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Refused {
    pub codes: Vec<String>,
    pub tags: Option<String>,
    pub problem: Option<String>,
}

#[server(prefix = "/app/do", endpoint = "find-links", input = Json)]
pub async fn find_links(workspace_id: i64, query: LinkQuery) -> Result<Found, Failure> {
    let caller = crate::web::caller();
    caller.check_workspace(workspace_id)?;
    find(&caller, &query).await
}

#[cfg(feature = "ssr")]
pub(super) async fn find(caller: &crate::web::Caller, query: &LinkQuery) -> Result<Found, Failure> {
    let page = caller.hopline.list_links(&caller.actor, query).await?;
    Ok(Found { rows: LinkRow::with_sparklines(caller, page.items).await?, next_cursor: page.next_cursor })
}

pub(super) fn list_path(query: &LinkQuery) -> String {
    let query = serde_html_form::to_string(query).unwrap_or_default();
    format!("/app/links{}{query}", if query.is_empty() { "" } else { "?" })
}

#[derive(Clone, Copy)]
struct State {
    workspace_id: i64,
    query: RwSignal<LinkQuery>,
    /// What `rows` are the answer to. It lags behind `query` while a search is under way, or after one has failed.
    loaded: RwSignal<LinkQuery>,
    rows: RwSignal<Vec<LinkRow>>,
    next_cursor: RwSignal<Option<String>>,
    selected: RwSignal<Vec<String>>,
    /// Of the last request.
    failure: RwSignal<Option<Failure>>,
}

impl State {
    fn filter(self, change: impl FnOnce(&mut LinkQuery)) {
        self.query.update(|query| {
            change(query);
            (query.cursor, query.limit) = (None, None);
        });
        let asked = self.query.get_untracked();
        set_timeout(move || spawn_local(async move { _ = self.search(asked).await }), TYPING_PAUSE);
    }

    async fn search(self, asked: LinkQuery) -> Option<()> {
        let found = self.load(&asked, asked.clone()).await?;
        self.loaded.set(asked);
        self.selected.set(Vec::new());
        self.rows.set(found);
        self.keep_in_address()
    }

    /// Freshens the figures, or tries again a search that has not been answered.
    async fn refresh(self) {
        let asked = self.query.get_untracked();
        if asked != self.loaded.get_untracked() {
            self.search(asked).await;
        } else if let Some(fresh) = self.fetch(&asked, LinkQuery { limit: None, ..asked.clone() }).await {
            self.rows.update(|rows| refresh_figures(rows, fresh.rows));
        }
    }

    /// So that Back and Reload bring the same list.
    fn keep_in_address(self) -> Option<()> {
        let path = list_path(&untrack(|| self.as_shown()));
        window().history().ok()?.replace_state_with_url(&JsValue::NULL, "", Some(&path)).ok()
    }

    fn show_more(self, event: MouseEvent) {
        event.prevent_default();
        let (asked, more) = (self.query.get_untracked(), self.next_page());
        spawn_local(async move {
            if let Some(mut found) = self.load(&asked, more).await {
                // Sorted by clicks, a link may have moved since the page before.
                self.rows.update(|rows| {
                    found.retain(|new| rows.iter().all(|row| row.code != new.code));
                    rows.append(&mut found);
                });
                self.keep_in_address();
            }
        });
    }

    async fn load(self, asked: &LinkQuery, page: LinkQuery) -> Option<Vec<LinkRow>> {
        let Found { rows, next_cursor } = self.fetch(asked, page).await?;
        self.next_cursor.set(next_cursor);
        Some(rows)
    }

    /// `None` if it failed, or if the filters have moved on from `asked`.
    async fn fetch(self, asked: &LinkQuery, page: LinkQuery) -> Option<Found> {
        let is_wanted = || self.query.with_untracked(|query| query == asked).then_some(());
        is_wanted()?;
        let found = find_links(self.workspace_id, page).await;
        is_wanted()?;
        self.failure.set(found.as_ref().err().cloned());
        found.ok()
    }

    fn next_page(self) -> LinkQuery {
        LinkQuery { cursor: self.next_cursor.get(), limit: None, ..self.query.get() }
    }

    /// The query that brings back as many rows as are on show.
    fn as_shown(self) -> LinkQuery {
        let shown = self.rows.with(Vec::len).min(MAX_PAGE_SIZE.into()) as u16;
        LinkQuery { limit: Some(shown).filter(|shown| *shown > DEFAULT_PAGE_SIZE), ..self.loaded.get() }
    }
}

/// `actions` are the hidden fields of the form that acts on selected links, for those who may.
#[island]
pub fn LinkList(
    query: LinkQuery,
    found: Found,
    tags: Vec<String>,
    actions: Option<Vec<(String, String)>>,
    refused: Refused,
    workspace_id: i64,
) -> impl IntoView {
    let state = State {
        workspace_id,
        loaded: RwSignal::new(query.clone()),
        query: RwSignal::new(query),
        rows: RwSignal::new(found.rows),
        next_cursor: RwSignal::new(found.next_cursor),
        selected: RwSignal::new(refused.codes.clone()),
        failure: RwSignal::default(),
    };
    let is_stalled = poll(Duration::from_secs(2), move || state.refresh());
    let why_stale = Memo::new(move |_| why_stale(state.failure.get(), is_stalled.get()));
    let is_barred = move || state.failure.read().as_ref().is_some_and(Failure::ends_access);
    let may_edit = actions.is_some();
    let more = move || {
        let link = || {
            view! {
                <a class="button more" href=list_path(&state.next_page()) on:click=move |event| state.show_more(event)>"Show more"</a>
            }
        };
        (state.next_cursor.with(Option::is_some) && state.loaded.get() == state.query.get()).then(link)
    };
    view! {
        <div class="link-list">
            <Filters state tags />
            {move || why_stale.get().map(|why| view! { <p class="banner bad" role="alert">"This list is not up to date. " {why}</p> })}
            <form
                method="post"
                // Or after Back the browser ticks whichever rows have moved into the places of those that were ticked.
                autocomplete="off"
                action=move || list_path(&state.as_shown())
                hidden=move || is_barred() || state.rows.with(Vec::is_empty)
            >
                <Rows rows=state.rows selected=may_edit.then_some(state.selected) />
                {actions.map(|fields| view! { <Actions state fields refused /> })}
            </form>
            {move || state.rows.with(Vec::is_empty).then(|| empty(&state.loaded.get(), may_edit))}
            {more}
        </div>
    }
}

#[component]
fn Filters(state: State, tags: Vec<String>) -> impl IntoView {
    let (query, is_hydrated) = (state.query.get_untracked(), use_hydrated());
    let chosen = |event| Some(event_target_value(&event)).filter(|value| !value.is_empty());
    let sorts = options(&[("newest", "Newest"), ("oldest", "Oldest"), ("clicks", "Most clicked")]);
    let shelves = options(&[("", "Active"), ("true", "Archived")]);
    let mut tag_options = options(&[("", "All tags")]);
    tag_options.extend(tags.into_iter().map(|tag| (tag.clone(), tag)));

    let search = NodeRef::<Input>::new();
    let search_for =
        move |words: String| state.filter(|query| query.search = Some(words).filter(|words| !words.is_empty()));
    // Words may have been typed before the page was hydrated.
    Effect::new(move || {
        let typed = search.get().map(|input| input.value()).unwrap_or_default();
        if typed != state.query.get_untracked().search.unwrap_or_default() {
            search_for(typed);
        }
    });
    view! {
        <form class="filters" role="search" action="/app/links" autocomplete="off" on:submit=|event| event.prevent_default()>
            <label class="control search">
                {icons::SEARCH.view()}
                <input
                    id="search"
                    type="search"
                    name="search"
                    value=query.search
                    placeholder="Search links"
                    aria-label="Search links"
                    autocomplete="off"
                    node_ref=search
                    on:input=move |event| search_for(event_target_value(&event))
                />
            </label>
            <select name="tag" aria-label="Tag" on:change=move |event| state.filter(|query| query.tag = chosen(event))>
                {choices(tag_options, query.tag.as_deref())}
            </select>
            <select
                name="archived"
                aria-label="Show"
                on:change=move |event| state.filter(|query| query.archived = chosen(event).map(|_| true))
            >
                {choices(shelves, query.archived.filter(|archived| *archived).map(|_| "true"))}
            </select>
            <select
                name="sort"
                aria-label="Sort"
                on:change=move |event| state.filter(|query| query.sort = chosen(event).and_then(|name| name.parse().ok()))
            >
                {choices(sorts, Some(query.sort.unwrap_or(Sort::Newest).into()))}
            </select>
            {move || state.query.get().tag.map(|tag| view! {
                <a class="button" href=analytics_path("tag", &tag)>{icons::CLICKS.view()} "Figures"</a>
            })}
            {[("campaign", query.campaign), ("domain", query.domain)].map(|(kind, name)| name.map(|name| view! {
                <input type="hidden" name=kind value=name.clone() />
                <a class="button" href="/app/links">{format!("In the {kind} {name} ×")}</a>
            }))}
            <button class="icon-button apply" class:waiting=is_hydrated aria-label="Apply">{icons::CHECK.view()}</button>
        </form>
    }
}

/// The stylesheet shows this bar while any row is ticked.
#[component]
fn Actions(state: State, fields: Vec<(String, String)>, refused: Refused) -> impl IntoView {
    let is_hydrated = use_hydrated();
    let count = move || state.selected.with(Vec::len);
    let is_archive = move || state.loaded.with(|query| query.archived == Some(true));
    let select_all =
        move |_| state.selected.set(state.rows.with(|rows| rows.iter().map(|row| row.code.clone()).collect()));
    let delete_page = move || format!("/app/delete?back={}", as_segment(&list_path(&state.as_shown())));
    let choosing = move || {
        view! {
            <b>{format!("{} selected", counted(count() as i64, "link"))}</b>
            <button type="button" class="button small quiet" on:click=select_all>"All"</button>
            <button type="button" class="button small quiet" data-escape on:click=move |_| state.selected.set(Vec::new())>"None"</button>
        }
    };
    view! {
        <div class="actions card" role="group" aria-label="Selected links">
            {hidden(fields)}
            {refused.problem.map(|problem| view! { <p class="bad" role="alert" tabindex="-1" autofocus>{problem}</p> })}
            {move || is_hydrated.get().then(choosing)}
            <div class="control"><input name="tags" value=refused.tags placeholder="Tags" aria-label="Tags to add or remove" autocomplete="off" /></div>
            <button class="button small" name="action" value="tag">"Add"</button>
            <button class="button small" name="action" value="untag">"Remove"</button>
            <button
                class="button small apart"
                name="action"
                value=move || if is_archive() { "unarchive" } else { "archive" }
            >
                {move || if is_archive() { "Restore" } else { "Archive" }}
            </button>
            <Confirm
                label="Expire"
                warning="These links stop working now. Each can be given a new expiry on its own page."
            >
                <button class="button small danger" name="action" value="expire">"Expire them now"</button>
            </Confirm>
            <button class="button small danger" name="action" value="delete" formaction=delete_page>"Delete"</button>
        </div>
    }
}

fn empty(query: &LinkQuery, may_edit: bool) -> AnyView {
    let is_filtered = *query != LinkQuery { sort: query.sort, ..LinkQuery::default() };
    let archive = (is_filtered && query.archived != Some(true))
        .then(|| list_path(&LinkQuery { archived: Some(true), ..query.clone() }));
    let (title, text, step) = match (is_filtered, may_edit) {
        (true, _) => ("No links match", "Try fewer words, or other filters.", Some(("/app/links", "Show all links"))),
        (false, true) => (
            "No links yet",
            "Make one, paste a URL anywhere on this page, or import yours under Settings.",
            Some(("/app/new", "Make your first link")),
        ),
        (false, false) => ("No links yet", "They will show here once an editor makes some.", None),
    };
    view! {
        <section class="empty card">
            {icons::LINK.view()}
            <h2>{title}</h2>
            <p>{text}</p>
            {archive.map(|href| view! { <a href=href>"Look among archived links"</a> })}
            {step.map(|(href, label)| view! { <a class="button" href=href>{label}</a> })}
        </section>
    }
    .into_any()
}
