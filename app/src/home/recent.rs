use std::time::Duration;

use hopline_domain::{format::counted, links::Link};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{
    failure::Failure,
    ui::{CopyButton, browser::poll, icons},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LinkRow {
    pub code: String,
    pub label: String,
    pub short_url: String,
    /// Cut to what a row can show.
    pub destination: String,
    pub clicks: i64,
}

impl From<&Link> for LinkRow {
    fn from(link: &Link) -> Self {
        Self {
            code: link.short_code.clone(),
            label: link.label(),
            short_url: link.short_url.clone(),
            destination: link.long_url.trim_start_matches("https://").chars().take(200).collect(),
            clicks: link.click_count,
        }
    }
}

#[server(prefix = "/app/do", endpoint = "recent-links")]
pub async fn load_recent_links() -> Result<Vec<LinkRow>, Failure> {
    let caller = crate::web::caller();
    Ok(caller.hopline.recent_links(&caller.actor, super::page::RECENT_LINKS).await?.iter().map(LinkRow::from).collect())
}

#[island]
pub fn RecentLinks(rows: Vec<LinkRow>) -> impl IntoView {
    let rows = RwSignal::new(rows);
    poll(Duration::from_secs(1), move || async move {
        if let Ok(fresh) = load_recent_links().await {
            rows.set(fresh);
        }
    });
    view! {
        <ul class="link-rows">
            <For each=move || rows.get() key=|row| row.code.clone() let:row>
                <li>
                    <div class="link-main">
                        <div class="link-name">
                            <a href=row.short_url.clone() target="_blank" rel="noreferrer">{row.label}</a>
                            <CopyButton text=row.short_url />
                        </div>
                        <p class="link-destination">{icons::ARROW.view()} <span>{row.destination}</span></p>
                    </div>
                    <span class="clicks">
                        {icons::CLICKS.view()}
                        {move || rows.with(|rows| rows.iter().find(|r| r.code == row.code).map(|r| counted(r.clicks, "click")))}
                    </span>
                </li>
            </For>
        </ul>
    }
}

#[island]
pub fn Copy(text: String) -> impl IntoView {
    view! { <CopyButton text labelled=true /> }
}
