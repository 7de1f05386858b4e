//! Acting on selected links. Archiving offers undo; deleting first says what will be lost.

use axum::extract::Query;
use hopline_domain::{accounts::Permission, format::counted, links::BulkAction};
use leptos::{prelude::*, server_fn::ServerFn};

use crate::{
    failure::Failure,
    ui::{Form, Panel, hidden},
    web::{Caller, Done, Notice, PageResult, caller},
};

const LISTED: usize = 8;

#[server(prefix = "/app/do", endpoint = "act-on-links")]
pub async fn act_on_links(
    action: BulkAction,
    #[server(default)] codes: Vec<String>,
    #[server(default)] tags: String,
) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    let done = match action {
        BulkAction::Tag => "tagged",
        BulkAction::Untag => "untagged",
        BulkAction::Archive => "archived, and still redirecting",
        BulkAction::Unarchive => "restored",
        BulkAction::Expire => "expired",
        BulkAction::Delete => {
            actor.require(Permission::EditLinks)?;
            // The button posts to the page that asks first, which is then shown with the same fields.
            return Ok(Done::show(String::new()));
        }
    };
    let count = hopline.act_on_links(&actor, &codes, action, &split_tags(&tags)).await?;
    let archived = if action == BulkAction::Archive { codes } else { Vec::new() };
    Ok(Done {
        notice: Some(Notice { text: format!("{} {done}.", counted(count as i64, "link")), archived }),
        ..Done::stay()
    })
}

pub(super) fn split_tags(text: &str) -> Vec<String> {
    text.split(',').map(str::to_owned).collect()
}

#[derive(serde::Deserialize)]
pub struct One {
    code: Option<String>,
}

pub async fn delete_page(caller: Caller, Query(One { code }): Query<One>) -> PageResult {
    caller.actor.require(Permission::EditLinks)?;
    let codes = caller.submission.as_ref().map_or(Vec::from_iter(code), |submission| submission.all_typed("codes[]"));
    let links = caller.hopline.links_named(&caller.actor, &codes).await?;
    let title = format!("Delete {}?", counted(links.len() as i64, "link"));
    let lead = format!(
        "{} and the history go too, for good. Visitors are told that a link was removed, and nobody outside this workspace can take its code.",
        counted(links.iter().map(|link| link.click_count).sum(), "click")
    );
    let mut names: Vec<_> = links.iter().take(LISTED).map(|link| link.label()).collect();
    names.extend((links.len() > LISTED).then(|| format!("and {} more", links.len() - LISTED)));
    let codes = links.into_iter().map(|link| ("codes[]".to_owned(), link.name())).collect();
    caller.page(&title.clone(), || {
        view! {
            <Panel title lead>
                <ul class="doomed">{names.into_iter().map(|name| view! { <li>{name}</li> }).collect_view()}</ul>
                <Form action=DeleteLinks::PATH class="buttons">
                    {hidden(codes)}
                    <button class="button danger">"Delete for good"</button>
                    <a class="button quiet" href="/app/links">"Cancel"</a>
                </Form>
            </Panel>
        }
    })
}

#[server(prefix = "/app/do", endpoint = "delete-links")]
async fn delete_links(#[server(default)] codes: Vec<String>) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    let count = hopline.act_on_links(&actor, &codes, BulkAction::Delete, &[]).await?;
    Ok(Done::go("/app/links").saying(format!("{} deleted.", counted(count as i64, "link"))))
}
