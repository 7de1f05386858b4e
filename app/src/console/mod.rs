//! The admin's console, and the public form that feeds its review queue.

mod accounts;
mod jobs;
mod links;
mod log;
mod overview;
mod reports;
mod screening;
mod services;
mod workspaces;

use hopline_domain::{Problem, ProblemCode};
use hopline_service::console::PAGE_SIZE;
use leptos::prelude::*;
pub use {
    accounts::accounts_page,
    jobs::jobs_page,
    links::links_page,
    log::log_page,
    overview::overview_page,
    reports::reports_page,
    screening::screening_page,
    workspaces::{workspace_page, workspaces_page},
};

use crate::{
    ui::{SideTabs, hidden, icons},
    web::{Caller, PageResult, caller},
};

const TABS: [(&str, &str); 8] = [
    ("Overview", "/app/admin"),
    ("Reports", "/app/admin/reports"),
    ("All links", "/app/admin/links"),
    ("Accounts", "/app/admin/accounts"),
    ("Workspaces", "/app/admin/workspaces"),
    ("Screening", "/app/admin/screening"),
    ("Audit log", "/app/admin/log"),
    ("Jobs", "/app/admin/jobs"),
];

impl Caller {
    fn console_page<V: IntoView + 'static>(&self, title: &str, content: impl FnOnce() -> V) -> PageResult {
        self.page(title, || {
            let (title, content) = (title.to_owned(), content().into_any());
            view! { <SideTabs name="Admin" tabs=TABS.into() title>{content}</SideTabs> }
        })
    }

    fn params<T: serde::de::DeserializeOwned>(&self) -> Result<T, Problem> {
        serde_html_form::from_str(&hopline_domain::text::without_blanks(self.uri.query().unwrap_or_default()))
            .map_err(|_| ProblemCode::InvalidRequest.because("This address does not describe a list."))
    }
}

/// A page of a list with its search box. Each row comes with its id.
#[component]
fn Searchable(label: &'static str, rows: Vec<(i64, AnyView)>) -> impl IntoView {
    let pairs = Vec::from_iter(
        url::form_urlencoded::parse(caller().uri.query().unwrap_or_default().as_bytes())
            .into_owned()
            .filter(|(name, _)| name != "before"),
    );
    let older = rows.get(PAGE_SIZE - 1).map(|(id, _)| {
        url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(&pairs)
            .append_pair("before", &id.to_string())
            .finish()
    });
    let (mut search, kept): (Vec<_>, Vec<_>) = pairs.into_iter().partition(|(name, _)| name == "search");
    view! {
        <section class="card section">
            <form class="filters" role="search">
                {hidden(kept)}
                <label class="control search">
                    {icons::SEARCH.view()}
                    <input id="search" type="search" name="search" value=search.pop().map(|(_, words)| words) placeholder=label aria-label=label />
                </label>
                <button class="button">"Search"</button>
            </form>
            {rows.is_empty().then(|| view! { <p class="note">"Nothing matches."</p> })}
            <ul class="entries">{rows.into_iter().map(|(_, row)| row).collect_view()}</ul>
            {older.map(|query| view! { <div class="buttons"><a class="button" href=format!("?{query}")>"Older"</a></div> })}
        </section>
    }
}
