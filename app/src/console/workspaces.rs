use axum::extract::Path;
use hopline_domain::format::counted;
use hopline_service::console::{AnyMember, Terms, WorkspaceSummary};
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
    let (lead, WorkspaceSummary { name, is_suspended, is_suspended_with_owner, terms, .. }) =
        (described(&workspace), workspace);
    let members = caller.hopline.members_of(&caller.actor, id).await?;
    let [per_minute, most] =
        [terms.links_per_minute, terms.max_links].map(|limit| limit.map(|limit| limit.to_string()));
    let with = move |is_on: bool| vec![("id", id.to_string()), ("is_on", is_on.to_string())];
    caller.console_page(&name, || {
        view! {
            <Section title=if is_suspended { "Suspended" } else { "Active" } lead>
                <p>"While it is suspended, its links show a warning and its members can only read."</p>
                {is_suspended_with_owner.then(|| view! { <p>"It was suspended with its owner's account, and is restored with that account unless you keep it suspended."</p> })}
                <div class="buttons">
                    <a class="button" href=format!("/app/admin/links?workspace={id}")>"See its links"</a>
                    <Act action=SuspendWorkspace::PATH with=with(!is_suspended) class="button danger">{if is_suspended { "Restore" } else { "Suspend" }}</Act>
                    {is_suspended_with_owner.then(|| view! { <Act action=SuspendWorkspace::PATH with=with(true) class="button">"Keep it suspended"</Act> })}
                </div>
            </Section>
            <Members id members />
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

#[component]
fn Members(id: i64, members: Vec<AnyMember>) -> impl IntoView {
    let has_owner = members.iter().any(AnyMember::is_active_owner);
    let lead = match has_owner {
        true => "Its owners manage them. If they are all suspended, you can hand the workspace over here.",
        false => "Every owner is suspended, so nobody can manage it. Hand it over to a member or any other account.",
    };
    let entry = |AnyMember { email, role, is_suspended }| {
        view! {
            <Entry name=email detail=format!("As {}", <&str>::from(role))>
                {is_suspended.then(|| view! { <b class="chip bad">"Suspended"</b> })}
            </Entry>
        }
    };
    view! {
        <Section title="Members" lead>
            <ul class="entries">{members.into_iter().map(entry).collect_view()}</ul>
            {(!has_owner).then(|| view! {
                <Form action=HandOverWorkspace::PATH class="form-row">
                    <Kept name="id" value=id.to_string() />
                    <Field name="email" label="New owner's address" kind="email" required=true />
                    <button class="button primary">"Hand over"</button>
                </Form>
            })}
        </Section>
    }
}

#[server(prefix = "/app/do", endpoint = "hand-over-workspace")]
async fn hand_over_workspace(id: i64, email: String) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.hand_over_workspace(&actor, id, &email).await?;
    Ok(Done::stay().saying(match hopline.workspace_summary(&actor, id).await?.is_suspended {
        true => "They are now an owner. The workspace is still suspended, until you restore it.",
        false => "They are now an owner.",
    }))
}

#[server(prefix = "/app/do", endpoint = "suspend-workspace")]
async fn suspend_workspace(id: i64, is_on: bool) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.suspend_workspace(&actor, id, is_on).await?;
    let has_owner = hopline.members_of(&actor, id).await?.iter().any(AnyMember::is_active_owner);
    Ok(Done::stay().saying(match (is_on, has_owner) {
        (true, _) => "The workspace is suspended.",
        (false, true) => "The workspace is restored.",
        (false, false) => "The workspace is restored. Its owner's account is still suspended.",
    }))
}

#[server(prefix = "/app/do", endpoint = "set-terms")]
async fn set_terms(
    id: i64,
    #[server(default)] links_per_minute: String,
    #[server(default)] max_links: String,
    allowlist: Option<String>,
) -> Result<Done, Failure> {
    let caller = caller();
    let terms = Terms {
        links_per_minute: parse_number("links_per_minute", &links_per_minute)?,
        max_links: parse_number("max_links", &max_links)?,
        allowlist,
    };
    caller.ask_about_allowlist(Some(id), terms.allowlist.as_deref().unwrap_or_default()).await?;
    caller.hopline.set_terms(&caller.actor, id, terms).await?;
    Ok(Done::stay().saying("The limits are in force."))
}
