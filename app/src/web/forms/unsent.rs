//! The pages for a form that is neither run nor shown again: one that holds it, as when its session has ended, and one
//! for a repeat.

use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use hopline_domain::{Problem, ProblemCode};
use leptos::prelude::*;

use super::{Posted, field, retry_after, status_of};
use crate::{
    ui::{Panel, hidden},
    web::Caller,
};

/// More text fields than any form has.
const MAX_LISTED: usize = 40;
const TITLE: &str = "That was not saved";

impl Caller {
    pub(in crate::web) fn repeat_page(&self) -> Response {
        let (title, page) = ("That was done already", self.uri.to_string());
        let content = move || {
            view! {
                <Panel title lead="This form was sent before, so it was not done again.">
                    <a class="button primary" href=page>"Back to the page"</a>
                </Panel>
            }
            .into_any()
        };
        (StatusCode::CONFLICT, self.render(title, Box::new(content))).into_response()
    }

    pub(in crate::web) fn unsent_page(&self, problem: Problem) -> Response {
        let is_elsewhere = |id: &i64| self.actor.member().is_ok_and(|member| member.workspace_id != *id);
        let shown = self.posted.workspace().filter(is_elsewhere);
        let other = self.workspaces.iter().find(|(id, _)| Some(*id) == shown).map(|(_, name)| name);
        let is_signed_out = problem.code == ProblemCode::Unauthorized;
        let (lead, button) = match other {
            Some(name) => (
                format!("The page showed “{name}”, and you have since switched to another workspace."),
                format!("Switch to {name} and send it"),
            ),
            None if is_signed_out => (
                "You are signed out. Sign in in a new tab, then come back and send it again.".into(),
                "Send it again".into(),
            ),
            None => (problem.detail.clone(), "Send it again".into()),
        };
        let mut fields = to_send_again(&self.posted);
        fields.extend(other.map(|_| (field::SWITCH.to_owned(), String::new())));
        let (entered, action) = (entered(&self.posted), self.uri.to_string());
        let content = move || {
            view! {
                <Panel title=TITLE>
                    <p class="banner bad" role="alert" tabindex="-1" autofocus>{lead}</p>
                    <form method="post" action=action class="buttons">
                        {hidden(fields)}
                        {is_signed_out.then(|| view! { <a class="button" href="/app/sign-in" target="_blank">"Sign in"</a> })}
                        <button class="button primary">{button}</button>
                    </form>
                    {entered}
                </Panel>
            }
            .into_any()
        };
        (status_of(&problem), retry_after(&problem), self.render(TITLE, Box::new(content))).into_response()
    }
}

/// Without its secrets, which the form then asks for again.
fn to_send_again(posted: &Posted) -> Vec<(String, String)> {
    let secrets = posted.values(field::SECRET);
    let kept = posted.pairs().filter(|(name, _)| ![field::AGAIN, field::SWITCH].contains(&name.as_str()));
    let kept =
        kept.map(|(name, value)| (name.clone(), if secrets.contains(name) { String::new() } else { value.clone() }));
    let typed = secrets.iter().filter(|name| posted.had_secret(name));
    kept.chain(typed.map(|name| (field::AGAIN.to_owned(), name.clone()))).collect()
}

/// So that it can be copied, if sending it again does not help.
fn entered(posted: &Posted) -> Option<AnyView> {
    let row = |entry: &String| {
        let (name, label) = entry.split_once(' ')?;
        let typed = posted.value(name).filter(|typed| !typed.is_empty() && posted.is_changed(name))?;
        Some(view! { <dt>{label.to_owned()}</dt> <dd>{typed.to_owned()}</dd> })
    };
    let rows: Vec<_> = posted.values(field::LABEL).iter().take(MAX_LISTED).filter_map(row).collect();
    let list = |rows| view! { <details class="fold" open><summary>"What you typed"</summary><dl class="entered">{rows}</dl></details> };
    (!rows.is_empty()).then(|| list(rows).into_any())
}
