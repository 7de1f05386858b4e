//! Forms that keep what was typed, and show a problem beside its field.

use leptos::prelude::*;

use super::{Copy, choices, hidden, named};
use crate::web::{Submission, caller, hidden_fields};

/// The form that is being built. Forms do not nest, so each replaces the last.
#[derive(Clone)]
struct Current {
    action: &'static str,
    refused: Option<Submission>,
}

impl Current {
    fn id(&self, name: &str) -> String {
        format!("{}-{name}", self.action.rsplit('/').next().unwrap_or_default())
    }

    fn value(&self, name: &str, initial: Option<String>) -> Option<String> {
        self.refused.as_ref().map_or(initial, |submission| submission.typed(name))
    }

    fn problem(&self, name: &str) -> Option<String> {
        // A field of a struct is named `struct[field]`.
        let field = name.trim_end_matches(']').rsplit('[').next();
        self.refused.as_ref()?.place_problem(|problem| problem.field.as_deref() == field)
    }

    fn is_problem_placed(&self) -> bool {
        self.refused.as_ref().is_some_and(Submission::is_problem_placed)
    }
}

/// `action` is a server function's path.
#[component]
pub fn Form(action: &'static str, #[prop(default = "form")] class: &'static str, children: Children) -> impl IntoView {
    let caller = caller();
    let fields = hidden_fields(&caller, action);
    let refused = caller.submission.filter(|submission| submission.action == action && submission.is_refused());
    provide_context(Current { action, refused: refused.clone() });
    let children = children();
    let problem = refused.and_then(|submission| submission.place_problem(|_| true));
    view! {
        <form method="post" action=caller.uri.to_string() class=class>
            {hidden(fields)}
            {problem.map(|problem| view! { <p class="banner bad" role="alert">{problem}</p> })}
            {children}
        </form>
    }
}

#[component]
pub fn Field(
    #[prop(into)] name: String,
    label: &'static str,
    #[prop(default = "text")] kind: &'static str,
    #[prop(optional_no_strip)] value: Option<String>,
    #[prop(optional, into)] placeholder: Option<String>,
    #[prop(optional, into)] hint: Option<String>,
    /// Fixed text before the input, such as the host of a short link.
    #[prop(optional, into)]
    prefix: Option<String>,
    #[prop(default = "off")] autocomplete: &'static str,
    #[prop(optional)] required: bool,
    #[prop(optional)] autofocus: bool,
) -> impl IntoView {
    let form = expect_context::<Current>();
    let (id, problem) = (form.id(&name), form.problem(&name));
    // The browser's own URL check would refuse a bare host.
    let is_url = kind == "url";
    let input = view! {
        <input
            id=id.clone()
            name=name.clone()
            type=if is_url { "text" } else { kind }
            inputmode=is_url.then_some("url")
            autocapitalize=(is_url || prefix.is_some()).then_some("none")
            spellcheck="false"
            value=form.value(&name, value).filter(|_| kind != "password")
            placeholder=placeholder
            autocomplete=autocomplete
            required=required
            autofocus=problem.is_some() || (autofocus && form.refused.is_none())
            aria-invalid=problem.is_some().then_some("true")
            aria-describedby=(problem.is_some() || hint.is_some()).then(|| format!("{id}-note"))
        />
    };
    let control = view! { <div class="control">{prefix.map(|prefix| view! { <span>{prefix}</span> })} {input}</div> };
    labelled(id, label, control.into_any(), problem, hint)
}

/// `options` are values with their labels.
#[component]
pub fn Select(
    #[prop(into)] name: String,
    #[prop(into)] label: String,
    options: Vec<(String, String)>,
    #[prop(optional_no_strip)] value: Option<String>,
    #[prop(optional, into)] hint: Option<String>,
) -> impl IntoView {
    let form = expect_context::<Current>();
    let (id, chosen) = (form.id(&name), form.value(&name, value));
    let control = view! { <select id=id.clone() name=name.clone()>{choices(options, chosen.as_deref())}</select> };
    labelled(id, label, control.into_any(), form.problem(&name), hint)
}

#[component]
pub fn TextArea(
    name: &'static str,
    label: &'static str,
    value: Option<String>,
    #[prop(into)] hint: String,
) -> impl IntoView {
    let form = expect_context::<Current>();
    // As a child it would not be escaped.
    let (id, text) =
        (form.id(name), html_escape::encode_text(&form.value(name, value).unwrap_or_default()).into_owned());
    let control = view! { <textarea id=id.clone() name=name rows="5" spellcheck="false" inner_html=text></textarea> };
    labelled(id, label, control.into_any(), form.problem(name), Some(hint))
}

/// Any number of `values`. `name` ends in `[]`.
#[component]
pub fn Checks(
    name: &'static str,
    label: &'static str,
    values: Vec<&'static str>,
    chosen: Vec<String>,
) -> impl IntoView {
    let chosen = expect_context::<Current>().refused.map_or(chosen, |submission| submission.all_typed(name));
    let check = |value: &'static str| {
        let checked = chosen.iter().any(|chosen| chosen == value);
        view! { <label class="checkbox"><input type="checkbox" name=name value=value checked=checked /> {value}</label> }
    };
    view! { <fieldset class="checks"><legend>{label}</legend> {values.into_iter().map(check).collect_view()}</fieldset> }
}

/// A form that changes nothing, and puts its fields in the address. The page comes back scrolled to `id`.
#[component]
pub fn QueryForm(id: &'static str, #[prop(default = "form")] class: &'static str, children: Children) -> impl IntoView {
    provide_context(Current { action: id, refused: None });
    view! { <form id=id action=format!("{}#{id}", caller().uri.path()) class=class>{children()}</form> }
}

/// Shown only to a workspace that has a choice.
#[component]
pub fn DomainSelect(name: &'static str, #[prop(optional_no_strip)] value: Option<String>) -> impl IntoView {
    let hosts = caller().link_hosts();
    (hosts.len() > 1).then(|| view! { <Select name label="Domain" options=named(&hosts) value /> })
}

/// A hidden value that stays as it was when a refused form is shown again.
#[component]
pub fn Kept(#[prop(into)] name: String, value: String) -> impl IntoView {
    let value = expect_context::<Current>().value(&name, Some(value));
    view! { <input type="hidden" name=name value=value /> }
}

#[component]
pub fn Checkbox(name: &'static str, label: &'static str, checked: bool) -> impl IntoView {
    let checked = expect_context::<Current>().value(name, checked.then(String::new)).is_some();
    view! { <label class="checkbox"><input type="checkbox" name=name value="true" checked=checked /> {label}</label> }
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

/// One of many like forms, such as one in each row. Its problems show as a toast.
#[component]
pub fn Inline(action: &'static str, with: Vec<(&'static str, String)>, children: Children) -> impl IntoView {
    let caller = caller();
    let mut fields = hidden_fields(&caller, action);
    fields.extend(with.into_iter().map(|(name, value)| (name.to_owned(), value)));
    view! { <form method="post" action=caller.uri.to_string() class="inline">{hidden(fields)} {children()}</form> }
}

/// The secret that `action` has just returned, if it has.
#[component]
pub fn Shown(action: &'static str, caption: &'static str) -> impl IntoView {
    let secret =
        caller().submission.filter(|submission| submission.action == action).and_then(|submission| submission.shown);
    secret.map(|text| {
        view! {
            <div class="banner shown" role="status">
                <p>{caption}</p>
                <code>{text.clone()}</code>
                <Copy text />
            </div>
        }
    })
}

fn labelled(
    id: String,
    label: impl Into<String>,
    control: AnyView,
    problem: Option<String>,
    hint: Option<String>,
) -> AnyView {
    let note_id = format!("{id}-note");
    let note = match problem {
        Some(problem) => view! { <p id=note_id class="note bad" role="alert">{problem}</p> }.into_any(),
        None => hint.map(|hint| view! { <p id=note_id class="note">{hint}</p> }).into_any(),
    };
    view! { <div class="field"><label for=id>{label.into()}</label> {control} {note}</div> }.into_any()
}

/// Fields that are out of the way until wanted, or until one of them is at fault.
#[component]
pub fn Fold(summary: &'static str, #[prop(optional)] open: bool, children: Children) -> impl IntoView {
    let form = expect_context::<Current>();
    let was_placed = form.is_problem_placed();
    let children = children();
    view! {
        <details class="fold" open=open || (form.is_problem_placed() && !was_placed)>
            <summary>{summary}</summary>
            <div class="fields">{children}</div>
        </details>
    }
}

/// Its page reads the file with `Caller::uploaded_file`.
#[component]
pub fn FileForm(label: &'static str, accept: &'static str, hint: String, problem: Option<String>) -> impl IntoView {
    let caller = caller();
    let name = caller.actor.member().map(|member| member.workspace_id).unwrap_or_default();
    let input = view! { <input id="file" type="file" name=name accept=accept required aria-describedby="file-note" /> };
    view! {
        <form method="post" action=caller.uri.to_string() enctype="multipart/form-data" class="form">
            {labelled("file".to_owned(), label, input.into_any(), problem, Some(hint))}
            <div class="buttons"><button class="button primary">"Upload and preview"</button></div>
        </form>
    }
}

/// For a deletion that cannot be undone.
#[component]
pub fn Confirmation() -> impl IntoView {
    view! { <div class="fields"><Field name="confirmation" label="Type its name to confirm" required=true /></div> }
}
