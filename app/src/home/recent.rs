use std::time::Duration;

use leptos::prelude::*;

use crate::{
    failure::Failure,
    links::{LinkRow, Rows},
    ui::browser::poll,
};

#[server(prefix = "/app/do", endpoint = "recent-links")]
pub async fn load_recent_links() -> Result<Vec<LinkRow>, Failure> {
    let caller = crate::web::caller();
    let links = caller.hopline.recent_links(&caller.actor, super::page::RECENT_LINKS).await?;
    Ok(LinkRow::all(&caller, links))
}

#[island]
pub fn RecentLinks(rows: Vec<LinkRow>) -> impl IntoView {
    let rows = RwSignal::new(rows);
    poll(Duration::from_secs(1), move || async move {
        if let Ok(fresh) = load_recent_links().await {
            rows.set(fresh);
        }
    });
    view! { <Rows rows selected=None /> }
}
