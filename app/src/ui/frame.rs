//! What surrounds every page's content.

use hopline_service::User;
use leptos::{prelude::*, server_fn::ServerFn};

use super::{Act, icons};
use crate::{
    accounts::SignOut,
    links::ActOnLinks,
    settings::SwitchWorkspace,
    web::{Notice, caller},
};

#[component]
pub fn Frame(children: Children) -> impl IntoView {
    let caller = caller();
    let may_sign_up = caller.hopline.may_sign_up(&caller.browser.visitor);
    let is_suspended = caller.actor.member().is_ok_and(|member| member.is_suspended);
    let navigation = match caller.actor.user() {
        Ok(user) => view! { <WorkspaceMenu /> <Tabs /> <UserMenu user=user.clone() /> }.into_any(),
        Err(_) => view! {
            <nav class="buttons end" aria-label="Account">
                <a class="button quiet" href="/app/sign-in">"Sign in"</a>
                {may_sign_up.then(|| view! { <a class="button" href="/app/sign-up">"Sign up"</a> })}
            </nav>
        }
        .into_any(),
    };
    view! {
        <header class="top">
            <a class="brand" href="/">{icons::HOP.view()} <span>"Hopline"</span></a>
            {navigation}
        </header>
        <main id="content">
            {is_suspended.then(|| view! { <p class="banner bad notice">"An admin has suspended this workspace. Its links show a warning, and nothing in it can be changed."</p> })}
            {children()}
        </main>
    }
}

/// A link that knows whether it leads to the part of the app on show. `parts` are path prefixes.
fn tab(label: &'static str, href: &'static str, parts: &[&str]) -> AnyView {
    let is_current = parts.iter().any(|part| caller().uri.path().starts_with(part));
    view! { <a href=href aria-current=is_current.then_some("page")>{label}</a> }.into_any()
}

#[component]
fn Tabs() -> impl IntoView {
    caller().actor.member().is_ok().then(|| {
        view! {
            <nav class="tabs" aria-label="Main">
                {tab("Links", "/app/links", &["/app/links", "/app/new", "/app/delete"])}
                {tab("Campaigns", "/app/campaigns", &["/app/campaigns", "/app/sheets"])}
                {tab("Analytics", "/app/analytics", &["/app/analytics"])}
                {tab("Settings", "/app/settings/workspace", &["/app/settings", "/app/admin"])}
            </nav>
        }
    })
}

#[component]
fn WorkspaceMenu() -> impl IntoView {
    let caller = caller();
    let member = caller.actor.member().ok()?;
    let choice = |(id, name): (i64, String)| {
        let mark = (id == member.workspace_id).then(|| icons::CHECK.view());
        view! {
            <Act action=SwitchWorkspace::PATH with=vec![("id", id.to_string())] class=""><span>{name}</span> {mark}</Act>
        }
    };
    Some(view! {
        <details class="menu switcher">
            <summary aria-label=format!("Workspace: {}", member.workspace_name)>
                <span>{member.workspace_name.clone()}</span> {icons::DOWN.view()}
            </summary>
            <div class="card">
                {caller.workspaces.iter().cloned().map(choice).collect_view()}
                <a href="/app/workspaces/new" class="apart">"New workspace" {icons::PLUS.view()}</a>
            </div>
        </details>
    })
}

#[component]
fn UserMenu(user: User) -> impl IntoView {
    let initial: String = user.email.chars().take(1).flat_map(char::to_uppercase).collect();
    view! {
        <details class="menu end">
            <summary class="avatar" aria-label="Your account">{initial}</summary>
            <div class="card">
                <p class="note">{user.email}</p>
                <a href="/app/settings/account">"Account"</a>
                {user.is_admin.then(|| view! { <a href="/app/admin">"Admin"</a> })}
                <a href="/api/docs">"API reference"</a>
                <Act action=SignOut::PATH class="apart">"Sign out"</Act>
            </div>
        </details>
    }
}

#[component]
pub fn Toast(notice: Option<Notice>, problem: Option<String>) -> impl IntoView {
    if let Some(problem) = problem {
        return view! { <p class="toast bad" role="alert" tabindex="-1" autofocus>{problem}</p> }.into_any();
    }
    let toast = |Notice { text, archived }| {
        let undo = (!archived.is_empty()).then(|| {
            let with =
                archived.into_iter().map(|code| ("codes[]", code)).chain([("action", "unarchive".into())]).collect();
            view! { <Act action=ActOnLinks::PATH with>"Undo"</Act> }
        });
        view! { <div class="toast" role="status">{text} {undo}</div> }
    };
    notice.filter(|notice| !notice.text.is_empty()).map(toast).into_any()
}

/// A page that is one small form.
#[component]
pub fn Panel(
    #[prop(into)] title: String,
    #[prop(optional, into)] lead: Option<String>,
    children: Children,
) -> impl IntoView {
    view! {
        <section class="panel card">
            <h1>{title}</h1>
            {lead.map(|lead| view! { <p class="note">{lead}</p> })}
            {children()}
        </section>
    }
}

/// A page among others of its kind. `tabs` are their labels and paths.
#[component]
pub fn SideTabs(
    name: &'static str,
    tabs: Vec<(&'static str, &'static str)>,
    title: String,
    children: Children,
) -> impl IntoView {
    let here = tabs
        .iter()
        .map(|(_, path)| *path)
        .filter(|path| caller().uri.path().starts_with(path))
        .max_by_key(|path| path.len());
    let link = |(label, path)| view! { <a href=path aria-current=(here == Some(path)).then_some("page")>{label}</a> };
    view! {
        <div class="settings">
            <nav class="parts" aria-label=name>{tabs.into_iter().map(link).collect_view()}</nav>
            <div><h1>{title}</h1> {children()}</div>
        </div>
    }
}
