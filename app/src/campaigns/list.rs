use hopline_domain::{
    accounts::Permission,
    campaigns::Campaign,
    format::{counted, grouped},
};
use leptos::prelude::*;

use super::{campaign_path, settings::SettingsForm, state};
use crate::{
    ui::{Section, icons},
    web::{Caller, PageResult},
};

pub async fn list_page(caller: Caller) -> PageResult {
    let campaigns = caller.hopline.campaigns(&caller.actor).await?;
    let may_create = caller.actor.may(Permission::CreateLinks);
    let lead = "Upload a sheet of recipients, get it back with a short link on every row, and see who clicks.";
    caller.page("Campaigns", || {
        view! {
            <div class="page-head"><h1>"Campaigns"</h1></div>
            <div class="stack">
                <ul class="link-rows" hidden=campaigns.is_empty()>{campaigns.iter().map(row).collect_view()}</ul>
                {match may_create {
                    true => view! { <Section title="New campaign" lead><SettingsForm campaign=None /></Section> }.into_any(),
                    false => view! { <p class="note">"An editor can make a campaign."</p> }.into_any(),
                }}
            </div>
        }
    })
}

fn row(campaign: &Campaign) -> AnyView {
    let path = campaign_path(&campaign.name);
    view! {
        <li>
            <div class="link-main">
                <div class="link-name"><a href=path.clone()><span>{campaign.name.clone()}</span></a> {state(campaign)}</div>
                {campaign.destination.clone().map(|text| view! { <p class="link-destination">{icons::ARROW.view()} <span>{text}</span></p> })}
            </div>
            <span class="link-age note">{counted(campaign.links, "link")}</span>
            <a class="clicks" href=path>{icons::CLICKS.view()} {format!("{} clicked", grouped(campaign.links_clicked))}</a>
        </li>
    }
    .into_any()
}
