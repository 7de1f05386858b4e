use axum::{
    extract::Request,
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use hopline_domain::{Problem, ProblemCode, accounts::Permission};
use hopline_service::{Actor, Error};
use leptos::{prelude::*, server_fn::ServerFn};

use super::{Section, own_addresses::OwnAddresses};
use crate::{
    failure::Failure,
    ui::{Confirmation, Field, Form, Panel, parse_number},
    web::{Caller, Done, PageResult, caller},
};

pub async fn workspace_page(caller: Caller) -> PageResult {
    let member = caller.actor.member()?.clone();
    let is_owner = caller.actor.may(Permission::ManageWorkspace);
    let lead = match (is_owner, member.is_suspended) {
        (true, _) => "Links, tags and keys belong to the workspace.",
        (false, true) => "These cannot be changed while the workspace is suspended.",
        (false, false) => "Only an owner can change these.",
    };
    let days = member.default_expiry_days.map(|days| days.to_string());
    let list = caller.hopline.own_addresses(&caller.actor).await?;
    caller.settings_page("Workspace", || {
        view! {
            <Section title="General" lead>
                <Form action=UpdateWorkspace::PATH>
                    <fieldset class="fields" disabled=!is_owner>
                        <Field name="name" label="Name" value=Some(member.workspace_name) required=true />
                        <Field
                            name="default_expiry_days"
                            label="New links expire after"
                            kind="number"
                            value=days
                            hint="In days. Left blank, they last for ever."
                        />
                    </fieldset>
                    {is_owner.then(|| view! {
                        <div class="buttons"><button class="button primary">"Save"</button></div>
                    })}
                </Form>
            </Section>
            <OwnAddresses list is_owner />
            {is_owner.then(|| view! {
                <Section
                    title="Delete this workspace"
                    lead="Every link in it stops working, and its clicks, tags and keys are deleted for good."
                >
                    <Form action=DeleteWorkspace::PATH>
                        <Confirmation />
                        <div class="buttons"><button class="button danger">"Delete workspace"</button></div>
                    </Form>
                </Section>
            })}
        }
    })
}

/// Sends someone who is in no workspace from each page that needs one to the page that says how to get one.
pub async fn lead_to_a_workspace(caller: Caller, request: Request, next: Next) -> Response {
    let is_page = request.method().is_safe();
    let response = next.run(request).await;
    match (&caller.actor, response.extensions().get::<Problem>()) {
        (Actor::User(_), Some(problem)) if is_page && caller.actor.member().is_err_and(|lack| lack == *problem) => {
            Redirect::to("/app/workspaces/new").into_response()
        }
        _ => response,
    }
}

pub async fn new_workspace_page(caller: Caller) -> PageResult {
    match caller.hopline.check_may_create_workspace(caller.hopline.db.read(), &caller.actor).await {
        Err(Error::Refused(problem)) if problem.code == ProblemCode::Forbidden && caller.workspaces.is_empty() => {
            return awaiting_invitation_page(&caller);
        }
        allowed => allowed?,
    }
    let lead = match caller.workspaces.is_empty() {
        true => "You are in no workspace. Ask someone for an invitation, or make your own.",
        false => "It has its own links, members and keys.",
    };
    caller.page("New workspace", || {
        view! {
            <Panel title="New workspace" lead>
                <Form action=CreateWorkspace::PATH>
                    <Field name="name" label="Name" required=true autofocus=true />
                    <button class="button primary">"Create workspace"</button>
                </Form>
            </Panel>
        }
    })
}

fn awaiting_invitation_page(caller: &Caller) -> PageResult {
    let lead = format!("You are signed in as {}. Links and figures belong to workspaces.", caller.actor.user()?.email);
    caller.page("No workspace", || {
        view! {
            <Panel title="You are in no workspace" lead>
                <p>"Ask an owner of a workspace, or an admin, for an invitation. They make one under Settings → Members. Open its link in this browser to join."</p>
                <a class="button" href="/app/settings/account">"Manage or delete your account"</a>
            </Panel>
        }
    })
}

#[server(prefix = "/app/do", endpoint = "create-workspace")]
async fn create_workspace(name: String) -> Result<Done, Failure> {
    let Caller { hopline, actor, browser, .. } = caller();
    hopline.switch_workspace(&actor, &browser, hopline.create_workspace(&actor, &name).await?).await?;
    Ok(Done::go("/app/links").saying("Your workspace is ready."))
}

#[server(prefix = "/app/do", endpoint = "switch-workspace")]
pub async fn switch_workspace(id: i64) -> Result<Done, Failure> {
    let Caller { hopline, actor, browser, .. } = caller();
    hopline.switch_workspace(&actor, &browser, id).await?;
    Ok(Done::go("/app/links"))
}

#[server(prefix = "/app/do", endpoint = "update-workspace")]
async fn update_workspace(name: String, #[server(default)] default_expiry_days: String) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    let days = parse_number("default_expiry_days", &default_expiry_days)?;
    hopline.update_workspace(&actor, Some(&name), Some(days)).await?;
    Ok(Done::stay().saying("The workspace is saved."))
}

#[server(prefix = "/app/do", endpoint = "delete-workspace")]
async fn delete_workspace(confirmation: String) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.delete_workspace(&actor, &confirmation).await?;
    Ok(Done::go("/app/links").saying("The workspace is deleted."))
}
