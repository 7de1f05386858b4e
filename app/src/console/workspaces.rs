use axum::extract::Path;
use hopline_domain::format::counted;
use hopline_service::console::{Terms, WorkspaceSummary};
use leptos::{prelude::*, server_fn::ServerFn};

use super::Searchable;
use crate::{
    failure::Failure,
    ui::{Act, Entry, Field, Form, Kept, Section, TextArea, parse_number},
    web::{Caller, Done, PageResult, caller},
};

pub async fn workspaces_page(caller: Caller) -> PageResult {
    let workspaces = caller.hopline.all_workspaces(&caller.actor, &caller.params()?).await?;
    let row = |workspace: WorkspaceSummary| {
        let (id, detail) = (workspace.id, described(&workspace));
        let entry = view! {
            <Entry name=workspace.name detail>
                {workspace.is_suspended.then(|| view! { <b class="chip bad">"Suspended"</b> })}
                <a class="button small" href=format!("/app/admin/workspaces/{id}")>"Manage"</a>
            </Entry>
        };
        (id, entry.into_any())
    };
    caller.console_page(
        "Workspaces",
        || view! { <Searchable label="Search names and members" rows=workspaces.into_iter().map(row).collect() /> },
    )
}

fn described(workspace: &WorkspaceSummary) -> String {
    format!("{} · {}", workspace.owner, counted(workspace.links, "link"))
}

pub async fn workspace_page(caller: Caller, Path(id): Path<i64>) -> PageResult {
    let workspace = caller.hopline.workspace_summary(&caller.actor, id).await?;
    let (lead, WorkspaceSummary { name, is_suspended, terms, .. }) = (described(&workspace), workspace);
    let [per_minute, most] =
        [terms.links_per_minute, terms.max_links].map(|limit| limit.map(|limit| limit.to_string()));
    let with = vec![("id", id.to_string()), ("is_on", (!is_suspended).to_string())];
    caller.console_page(&name, || {
        view! {
            <Section title=if is_suspended { "Suspended" } else { "Active" } lead>
                <p>"While it is suspended, its links show a warning and its members can only read."</p>
                <div class="buttons">
                    <a class="button" href=format!("/app/admin/links?workspace={id}")>"See its links"</a>
                    <Act action=SuspendWorkspace::PATH with class="button danger">{if is_suspended { "Restore" } else { "Suspend" }}</Act>
                </div>
            </Section>
            <Section title="Limits" lead="Leave one blank for the instance's usual.">
                <Form action=SetTerms::PATH>
                    <Kept name="id" value=id.to_string() />
                    <div class="fields">
                        <Field name="links_per_minute" label="New links a minute" kind="number" value=per_minute />
                        <Field name="max_links" label="Links in all" kind="number" value=most />
                    </div>
                    <TextArea name="allowlist" label="Allowlist" value=terms.allowlist
                        hint="One host on each line. Its links, old ones too, may then lead only there." />
                    <div class="buttons"><button class="button primary">"Save"</button></div>
                </Form>
            </Section>
        }
    })
}

#[server(prefix = "/app/do", endpoint = "suspend-workspace")]
async fn suspend_workspace(id: i64, is_on: bool) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.suspend_workspace(&actor, id, is_on).await?;
    Ok(Done::stay().saying(if is_on { "The workspace is suspended." } else { "The workspace is restored." }))
}

#[server(prefix = "/app/do", endpoint = "set-terms")]
async fn set_terms(
    id: i64,
    #[server(default)] links_per_minute: String,
    #[server(default)] max_links: String,
    allowlist: Option<String>,
) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    let terms = Terms {
        links_per_minute: parse_number("links_per_minute", &links_per_minute)?,
        max_links: parse_number("max_links", &max_links)?,
        allowlist,
    };
    hopline.set_terms(&actor, id, terms).await?;
    Ok(Done::stay().saying("The limits are in force."))
}
