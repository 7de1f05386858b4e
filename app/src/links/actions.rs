//! Acting on selected links. Archiving offers undo; deleting first says what will be lost.

use axum::http::Uri;
use hopline_domain::{accounts::Permission, format::counted, links::BulkAction};
use leptos::{prelude::*, server_fn::ServerFn};

use crate::{
    failure::Failure,
    ui::{Form, Panel, hidden},
    web::{Caller, Done, Notice, PageResult, caller},
};

const LISTED: usize = 8;
const LIST: &str = "/app/links";
/// Proxies refuse an answer with much longer headers.
const MAX_ADDRESS_BYTES: usize = 2000;

#[server(prefix = "/app/do", endpoint = "act-on-links")]
pub async fn act_on_links(
    action: BulkAction,
    #[server(default)] codes: Vec<String>,
    #[server(default)] tags: String,
) -> Result<Done, Failure> {
    let Caller { hopline, actor, uri, .. } = caller();
    let done = match action {
        BulkAction::Tag => "tagged",
        BulkAction::Untag => "untagged",
        BulkAction::Archive => "archived, and still redirecting",
        BulkAction::Unarchive => "restored",
        BulkAction::Expire => "expired",
        BulkAction::Delete => {
            actor.require(Permission::EditLinks)?;
            // The button posts to the page that asks first. With too many codes for an address, that is shown at once.
            let codes = serde_html_form::to_string(Vec::from_iter(codes.iter().map(|code| ("code", code))));
            let page = format!("{}?{}&{}", uri.path(), uri.query().unwrap_or_default(), codes.unwrap_or_default());
            return Ok(if page.len() > MAX_ADDRESS_BYTES { Done::show(String::new()) } else { Done::go(page) });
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

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Doomed {
    code: Vec<String>,
    /// The page that the person came from.
    back: String,
}

pub async fn delete_page(caller: Caller) -> PageResult {
    caller.actor.require(Permission::EditLinks)?;
    let Doomed { code, back } = serde_html_form::from_str(caller.uri.query().unwrap_or_default()).unwrap_or_default();
    let codes = caller.submission.as_ref().map_or(code, |submission| submission.all_typed("codes[]"));
    let back = if back.starts_with(LIST) { back } else { LIST.to_owned() };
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
                    <input type="hidden" name="back" value=back.clone() />
                    <button class="button danger">"Delete for good"</button>
                    <a class="button quiet" href=back>"Cancel"</a>
                </Form>
            </Panel>
        }
    })
}

#[server(prefix = "/app/do", endpoint = "delete-links")]
async fn delete_links(#[server(default)] codes: Vec<String>, #[server(default)] back: String) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    let count = hopline.act_on_links(&actor, &codes, BulkAction::Delete, &[]).await?;
    // A link's own page is gone with it.
    let is_list = back.parse::<Uri>().is_ok_and(|back| back.host().is_none() && back.path() == LIST);
    Ok(Done::go(if is_list { &back } else { LIST }).saying(format!("{} deleted.", counted(count as i64, "link"))))
}
