//! Campaigns: their list, their results, their sheets of recipients and their settings.

mod list;
mod recipients;
mod settings;
mod sheet;

use axum::extract::Path;
use hopline_domain::{accounts::Permission, campaigns::Campaign, links::code::as_segment};
use leptos::prelude::*;
pub use {
    list::list_page,
    recipients::{recipients_csv, recipients_page},
    settings::settings_page,
    sheet::{sheet_file, sheet_page},
};

use crate::{
    stats::campaign_dashboard,
    web::{Caller, PageResult, caller},
};

fn campaign_path(name: &str) -> String {
    format!("/app/campaigns/{}", as_segment(name))
}

pub async fn results_page(caller: Caller, Path(name): Path<String>) -> PageResult {
    let campaign = caller.hopline.campaign(&caller.actor, &name).await?;
    let dashboard = campaign_dashboard(&caller, &name).await?;
    caller.page(&name, || view! { <Parts campaign /> {dashboard()} })
}

/// The way between a campaign's pages, and its state.
#[component]
fn Parts(campaign: Campaign) -> impl IntoView {
    let (caller, path) = (caller(), campaign_path(&campaign.name));
    let part = |label: &'static str, href: String| {
        let is_current = caller.uri.path() == href;
        view! { <a href=href aria-current=is_current.then_some("page")>{label}</a> }
    };
    view! {
        <nav class="parts" aria-label="Campaign">
            {part("Results", path.clone())}
            {part("Recipients", format!("{path}/recipients"))}
            {part("Links", format!("/app/links?campaign={}", as_segment(&campaign.name)))}
            {caller.actor.may(Permission::EditLinks).then(|| part("Settings", format!("{path}/settings")))}
            {state(&campaign)}
        </nav>
    }
}

fn state(campaign: &Campaign) -> Option<AnyView> {
    let is_expired = campaign.expires_at.is_some_and(|expiry| expiry <= caller().hopline.clock.timestamp());
    let label = if is_expired { "Expired" } else { campaign.paused.then_some("Paused")? };
    Some(view! { <b class="chip bad">{label}</b> }.into_any())
}

/// A campaign's page other than its results.
fn part_page<V: IntoView + 'static>(caller: &Caller, campaign: Campaign, content: impl FnOnce() -> V) -> PageResult {
    let name = campaign.name.clone();
    caller.page(&name.clone(), || view! { <Parts campaign /> <div class="stack"><h1>{name}</h1> {content()}</div> })
}
