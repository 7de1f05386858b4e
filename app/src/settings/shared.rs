use axum::extract::Query;
use hopline_domain::stats::StatsQuery;
use hopline_service::stats::Share;
use leptos::{prelude::*, server_fn::ServerFn};
use serde::Deserialize;

use super::{Entry, Section};
use crate::{
    failure::Failure,
    ui::{Act, Confirm, Copy},
    web::{Caller, Done, PageResult, caller},
};

/// The filters of the dashboard that led here. Each can be shared, on its own.
#[derive(Deserialize)]
pub struct Subjects {
    link: Option<String>,
    /// The link's host.
    domain: Option<String>,
    tag: Option<String>,
    campaign: Option<String>,
}

pub async fn shared_page(caller: Caller, Query(subjects): Query<Subjects>) -> PageResult {
    let shares = caller.hopline.shares(&caller.actor).await?;
    let workspace_id = caller.actor.member()?.workspace_id;
    let workspace = caller.workspaces.iter().find(|(id, _)| *id == workspace_id).map(|(_, name)| name.clone());
    let lead = "Anyone with a page's address can read its figures and short links, but no destination, title or reference. \
        To share one link or tag, open its analytics and look under More.";
    caller.settings_page("Shared pages", || {
        view! {
            <Section title="Read-only figures" lead>
                <div class="buttons">{offers(subjects, workspace.unwrap_or_default())}</div>
                <ul class="entries">{shares.into_iter().map(share).collect_view()}</ul>
            </Section>
        }
    })
}

fn offers(Subjects { link, domain, tag, campaign }: Subjects, workspace: String) -> AnyView {
    let named = [("link", link, domain), ("tag", tag, None), ("campaign", campaign, None)];
    let named = Vec::from_iter(named.into_iter().filter_map(|(kind, name, domain)| Some((kind, name?, domain))));
    if named.is_empty() {
        let warning = format!(
            "Anyone with the address will read the figures and short links of all of “{workspace}”, also of links made later."
        );
        return view! {
            <Confirm label="Share the whole workspace" warning>
                <Act action=ShareStats::PATH class="button small danger">"Share it all"</Act>
            </Confirm>
        }
        .into_any();
    }
    let offer = |(at, (kind, name, domain)): (usize, (&'static str, String, Option<String>))| {
        let (label, class) = (format!("Share the {kind} “{name}”"), if at == 0 { "button primary" } else { "button" });
        let with = Vec::from_iter([(kind, name)].into_iter().chain(domain.map(|host| ("domain", host))));
        view! { <Act action=ShareStats::PATH with class>{label}</Act> }
    };
    named.into_iter().enumerate().map(offer).collect_view().into_any()
}

fn share(Share { id, url, title, description, created_at, .. }: Share) -> AnyView {
    let warning = format!(
        "Everyone who has this address loses the figures of {description}. Sharing them again gives a new address."
    );
    view! {
        <Entry name=title detail=format!("Counts {description} · shared {}", caller().when(created_at))>
            <a class="button small" href=url.clone()>"Open"</a>
            <Confirm label="Revoke" warning>
                <Act action=RevokeShare::PATH with=vec![("id", id.to_string())] class="button small danger">"Revoke this page"</Act>
            </Confirm>
            <Copy text=url />
        </Entry>
    }
    .into_any()
}

#[server(prefix = "/app/do", endpoint = "share-stats")]
async fn share_stats(
    link: Option<String>,
    domain: Option<String>,
    tag: Option<String>,
    campaign: Option<String>,
) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    let share =
        hopline.share_stats(&actor, &StatsQuery { link, domain, tag, campaign, ..StatsQuery::default() }).await?;
    // The same button comes back, so pressing it again shares nothing more.
    Ok(Done::stay().saying(format!("You have shared {}. Copy its address from the list.", share.description)))
}

#[server(prefix = "/app/do", endpoint = "revoke-share")]
async fn revoke_share(id: i64) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.revoke_share(&actor, id).await?;
    Ok(Done::stay().saying("That address no longer works."))
}
