//! The kinds of form. Each takes effect once, and is shown again with its problem if it is refused.

use leptos::prelude::*;

use super::{
    Copy,
    current_form::{CurrentForm, FieldState},
    fields::labelled,
    hidden,
};
use crate::web::{Submission, caller, field, hidden_fields};

/// `action` is a server function's path.
#[component]
pub fn Form(
    action: &'static str,
    #[prop(default = "form")] class: &'static str,
    /// For fields that make sense only together. The server function must then notice others' changes itself.
    #[prop(optional)]
    whole: bool,
    children: Children,
) -> impl IntoView {
    let (caller, form) = (caller(), CurrentForm::begin(action, !whole, |_| true));
    let children = children();
    let mut fields = hidden_fields(&caller, action);
    fields.push((field::ZONE.to_owned(), caller.zone_name()));
    let answered = form.refused.iter().flat_map(|sent| sent.all_typed(field::SURE));
    fields.extend(answered.map(|answer| (field::SURE.to_owned(), answer)));
    let banner =
        |problem| view! { <p class="banner bad" role="alert" tabindex="-1" autofocus>{problem}</p> {form.yes()} };
    view! {
        <form method="post" action=caller.uri.to_string() class=class>
            {hidden(fields)}
            {form.refused.as_ref().and_then(|sent| sent.place_problem(|_| true)).map(banner)}
            {children}
        </form>
    }
}

/// A form that changes nothing, and puts its fields in the address. The page comes back scrolled to `id`.
#[component]
pub fn QueryForm(id: &'static str, #[prop(default = "form")] class: &'static str, children: Children) -> impl IntoView {
    CurrentForm::begin(id, false, |_| false);
    let caller = caller();
    view! {
        <form id=id action=format!("{}#{id}", caller.uri.path()) class=class>
            // Sent to the address that it is at already, a browser would only scroll, and keep the old answer.
            <input type="hidden" name="asked" value=caller.hopline.clock.now() />
            {children()}
        </form>
    }
}

/// A form that is only a button and what it acts on. Its problems show as a toast.
#[component]
pub fn Act(
    action: &'static str,
    #[prop(optional)] with: Vec<(&'static str, String)>,
    #[prop(default = "button small")] class: &'static str,
    children: Children,
) -> impl IntoView {
    view! {
        <Inline action with>
            <button class=class>{children()}</button>
        </Inline>
    }
}

/// One of many like forms, such as one in each row. Its problems show at its `InlineField`, or as a toast.
#[component]
pub fn Inline(action: &'static str, with: Vec<(&'static str, String)>, children: Children) -> impl IntoView {
    let is_this = |sent: &Submission| with.iter().all(|(name, value)| sent.posted.lists(name, value));
    CurrentForm::begin(action, false, is_this);
    let caller = caller();
    let mut fields = hidden_fields(&caller, action);
    fields.extend(with.into_iter().map(|(name, value)| (name.to_owned(), value)));
    view! { <form method="post" action=caller.uri.to_string() class="inline" autocomplete="off">{hidden(fields)} {children()}</form> }
}

/// Its page reads the file with `Caller::upload`.
#[component]
pub fn FileForm(label: &'static str, accept: &'static str, hint: String, problem: Option<String>) -> impl IntoView {
    let caller = caller();
    let workspace = caller.actor.member().map(|member| member.workspace_id).unwrap_or_default();
    let (name, action) = (format!("{workspace} {}", caller.hopline.form_token()), caller.uri.to_string());
    let input = view! {
        <input id="file" type="file" name=name accept=accept required autofocus=problem.is_some() aria-describedby="file-note" />
    };
    let state = FieldState { id: "file".to_owned(), values: Vec::new(), problem, extras: ().into_any() };
    view! {
        <form method="post" action=action enctype="multipart/form-data" class="form">
            {labelled(state, label, input.into_any(), Some(hint))}
            <div class="buttons"><button class="button primary">"Upload and preview"</button></div>
        </form>
    }
}

/// The secret that `action` has just returned, if it has.
#[component]
pub fn Shown(action: &'static str, caption: &'static str) -> impl IntoView {
    let secret =
        caller().submission.filter(|submission| submission.action == action).and_then(|submission| submission.shown);
    secret.map(|text| {
        view! {
            <div class="banner shown" role="status" tabindex="-1" autofocus>
                <p>{caption}</p>
                <code>{text.clone()}</code>
                <Copy text />
            </div>
        }
    })
}
