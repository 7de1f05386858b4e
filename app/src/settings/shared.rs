use axum::extract::Query;
use hopline_domain::stats::StatsQuery;
use hopline_service::stats::Share;
use leptos::{prelude::*, server_fn::ServerFn};
use serde::Deserialize;

use super::{Entry, Section};
use crate::{
    failure::Failure,
    ui::{Act, Copy},
    web::{Caller, Done, PageResult, caller},
};

#[derive(Deserialize)]
pub struct Subject {
    link: Option<String>,
    tag: Option<String>,
    campaign: Option<String>,
}

pub async fn shared_page(caller: Caller, Query(subject): Query<Subject>) -> PageResult {
    let shares = caller.hopline.shares(&caller.actor).await?;
    let named = [("link", subject.link), ("tag", subject.tag), ("campaign", subject.campaign)];
    let with: Vec<_> = named.into_iter().filter_map(|(kind, name)| Some((kind, name?))).collect();
    let label = with
        .first()
        .map_or("Share the whole workspace".to_owned(), |(kind, name)| format!("Share the {kind} “{name}”"));
    let lead = "Anyone with a page's address can read its figures and short links, but no destination, title or reference. \
        To share one link or tag, open its analytics and look under More.";
    caller.settings_page("Shared pages", || {
        view! {
            <Section title="Read-only figures" lead>
                <Act action=ShareStats::PATH with class="button primary">{label}</Act>
                <ul class="entries">{shares.into_iter().map(share).collect_view()}</ul>
            </Section>
        }
    })
}

fn share(Share { id, url, title, created_at, .. }: Share) -> AnyView {
    view! {
        <Entry name=title detail=format!("Shared {}", caller().when(created_at))>
            <a class="button small" href=url.clone()>"Open"</a>
            <Act action=RevokeShare::PATH with=vec![("id", id.to_string())] class="button small danger">"Revoke"</Act>
            <Copy text=url />
        </Entry>
    }
    .into_any()
}

#[server(prefix = "/app/do", endpoint = "share-stats")]
async fn share_stats(link: Option<String>, tag: Option<String>, campaign: Option<String>) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    let share = hopline.share_stats(&actor, &StatsQuery { link, tag, campaign, ..StatsQuery::default() }).await?;
    Ok(Done::go("/app/settings/shared").saying(format!("{} is shared. Copy its address from the list.", share.title)))
}

#[server(prefix = "/app/do", endpoint = "revoke-share")]
async fn revoke_share(id: i64) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.revoke_share(&actor, id).await?;
    Ok(Done::stay().saying("That address no longer works."))
}
