use hopline_domain::format::counted;
use hopline_service::{
    console::{AnyLink, LinkChoice},
    screening::BlockKind,
};
use leptos::{prelude::*, server_fn::ServerFn};

use super::Searchable;
use crate::{
    failure::Failure,
    ui::{Act, Confirm, Inline, InlineField},
    web::{Caller, Done, PageResult, caller},
};

pub async fn links_page(caller: Caller) -> PageResult {
    let choice: LinkChoice = caller.params()?;
    let links = caller.hopline.all_links(&caller.actor, &caller.params()?, &choice).await?;
    let title = match choice {
        LinkChoice { blocked: true, .. } => "Blocked and overruled links",
        LinkChoice { workspace: Some(_), .. } => "A workspace's links",
        LinkChoice { source: Some(_), .. } => "A source's links",
        _ => "All links",
    };
    caller.console_page(title, || {
        view! {
            <div class="buttons"><a class="button small" href="/app/admin/links">"All"</a> <a class="button small" href="?blocked=true">"Blocked"</a></div>
            <Searchable label="Search, or paste a short link" rows=links.into_iter().map(|any| (any.link.id, row(any, ().into_any(), ().into_any()))).collect() />
        }
    })
}

/// Destinations are text and not links, since they may be harmful. `notes` and `action` are the review queue's.
pub(super) fn row(
    AnyLink { link, destinations, workspace, block }: AnyLink,
    notes: AnyView,
    action: AnyView,
) -> AnyView {
    let (with, is_blocked) =
        (vec![("id", link.id.to_string())], block.is_some_and(|kind| kind != BlockKind::Overruled));
    let owner = workspace.map_or("No account".into_any(), |(id, name)| {
        view! { <a href=format!("/app/admin/workspaces/{id}")>{name}</a> }.into_any()
    });
    let facts =
        format!(" · {} · {}", caller().when(link.created_at.as_millisecond()), counted(link.click_count, "click"));
    let change = match is_blocked {
        true => view! { <Act action=RestoreLink::PATH with>"Restore"</Act> }.into_any(),
        false => view! {
            <Confirm label="Block" warning="Visitors get a warning, and its owner sees your reason.">
                <Inline action=BlockLink::PATH with>
                    <InlineField name="reason" label="Reason" placeholder="Reason" />
                    <button class="button small danger">"Block it"</button>
                </Inline>
            </Confirm>
        }
        .into_any(),
    };
    view! {
        <li>
            <div>
                <b>{link.label()}</b> " " {(block == Some(BlockKind::Overruled)).then(|| view! { <b class="chip">"Overruled"</b> })}
                {destinations.into_iter().map(|url| view! { <p>{format!("{url:.300}")}</p> }).collect_view()}
                <p class="note">{owner} {facts}</p>
                {link.blocked.map(|reason| view! { <p class="bad">{reason}</p> })}
                {notes}
            </div>
            {action}
            {change}
        </li>
    }.into_any()
}

#[server(prefix = "/app/do", endpoint = "block-link")]
async fn block_link(id: i64, #[server(default)] reason: String) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.block_link(&actor, id, &reason).await?;
    Ok(Done::stay().saying("The link is blocked."))
}

#[server(prefix = "/app/do", endpoint = "restore-link")]
async fn restore_link(id: i64) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    Ok(Done::stay().saying(match hopline.restore_link(&actor, id).await? {
        true => "Its own block is lifted, but it still shows a warning, since its workspace is suspended.",
        false => "The link is restored.",
    }))
}
