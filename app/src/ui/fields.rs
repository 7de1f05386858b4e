//! Fields that keep what was typed, and show their problem beside them.
//!
//! A field that is given a `value` shows something stored, and is merged with what others save meanwhile.

use leptos::prelude::*;

use super::{
    choices,
    current_form::{CurrentForm, FieldState, noting, tick},
    hidden, named,
};
use crate::web::{caller, field};

#[component]
pub fn Field(
    #[prop(into)] name: String,
    label: &'static str,
    #[prop(default = "text")] kind: &'static str,
    #[prop(optional)] value: Option<Option<String>>,
    #[prop(optional, into)] placeholder: Option<String>,
    #[prop(optional, into)] hint: Option<String>,
    /// Fixed text before the input, such as the host of a short link.
    #[prop(optional, into)]
    prefix: Option<String>,
    #[prop(default = "off")] autocomplete: &'static str,
    #[prop(optional)] required: bool,
    #[prop(optional)] autofocus: bool,
) -> impl IntoView {
    let (form, is_stored) = (CurrentForm::get(), value.is_some());
    // An input drops line breaks.
    let stored = value.flatten().unwrap_or_default().replace(['\r', '\n'], "");
    let mut state = form.field(&name, vec![stored], is_stored, |value| match kind {
        "datetime-local" => value.replace('T', " "),
        _ => value.to_owned(),
    });
    let mut hint = hint;
    if kind == "password" {
        let is_owed =
            form.refused.as_ref().filter(|sent| sent.posted.had_secret(&name)).inspect(|sent| sent.note()).is_some();
        let own = [field::SECRET].into_iter().chain(is_owed.then_some(field::AGAIN));
        let without = (is_owed && !required).then(|| tick(field::WITHOUT, name.clone(), "Leave it blank after all"));
        state.extras =
            (state.extras, hidden(own.map(|own| (own.to_owned(), name.clone())).collect()), without).into_any();
        state.values.clear();
        hint = is_owed.then(|| "Type this again: the page could not keep it.".to_owned()).or(hint);
    } else {
        state.tell_label(&name, label);
    }
    // The browser's own URL check would refuse a bare host.
    let (is_url, is_invalid) = (kind == "url", state.problem.is_some());
    let input = view! {
        <input
            id=state.id.clone()
            name=name
            type=if is_url { "text" } else { kind }
            inputmode=is_url.then_some("url")
            autocapitalize=(is_url || prefix.is_some()).then_some("none")
            spellcheck="false"
            value=state.values.pop().filter(|value| !value.is_empty())
            placeholder=placeholder
            autocomplete=autocomplete
            required=required
            autofocus=is_invalid || (autofocus && caller().submission.is_none())
            aria-invalid=is_invalid.then_some("true")
            aria-describedby=(is_invalid || hint.is_some()).then(|| note_id(&state.id))
        />
    };
    let control = view! { <div class="control">{prefix.map(|prefix| view! { <span>{prefix}</span> })} {input}</div> };
    labelled(state, label, control.into_any(), hint)
}

/// The one field of an `Inline` form. Only screen readers are given its label.
#[component]
pub fn InlineField(
    name: &'static str,
    #[prop(into)] label: String,
    #[prop(optional, into)] value: Option<String>,
    #[prop(optional)] placeholder: Option<&'static str>,
    #[prop(optional)] required: bool,
) -> impl IntoView {
    let refused = CurrentForm::get().refused.inspect(|sent| sent.note());
    let problem = refused.as_ref().and_then(|sent| sent.place_problem(|_| true));
    view! {
        <div class="control">
            <input
                name=name
                value=refused.map_or(value, |sent| sent.typed(name))
                aria-label=label
                placeholder=placeholder
                autocomplete="off"
                required=required
                autofocus=problem.is_some()
                aria-invalid=problem.is_some().then_some("true")
            />
        </div>
        {problem.map(|problem| view! { <p class="note bad" role="alert">{problem}</p> })}
    }
}

/// `options` are values with their labels.
#[component]
pub fn Select(
    #[prop(into)] name: String,
    #[prop(into)] label: String,
    options: Vec<(String, String)>,
    #[prop(optional)] value: Option<Option<String>>,
    #[prop(optional, into)] hint: Option<String>,
) -> impl IntoView {
    let option =
        |wanted: Option<&str>| options.iter().find(|(value, _)| Some(value.as_str()) == wanted).or(options.first());
    let stored = option(value.clone().flatten().as_deref()).map(|(value, _)| value.clone());
    let in_words = |value: &str| option(Some(value)).map(|(_, label)| label.clone()).unwrap_or_default();
    let state = CurrentForm::get().field(&name, Vec::from_iter(stored), value.is_some(), in_words);
    let control = view! {
        <select
            id=state.id.clone()
            name=name
            autocomplete="off"
            autofocus=state.problem.is_some()
            aria-describedby=(state.problem.is_some() || hint.is_some()).then(|| note_id(&state.id))
        >
            {choices(options, state.values.last().map(String::as_str))}
        </select>
    };
    labelled(state, label, control.into_any(), hint)
}

/// Shown only to a workspace that has a choice.
#[component]
pub fn DomainSelect(name: &'static str, #[prop(optional_no_strip)] value: Option<String>) -> impl IntoView {
    let hosts = caller().link_hosts();
    (hosts.len() > 1).then(|| view! { <Select name label="Domain" options=named(&hosts) value /> })
}

#[component]
pub fn TextArea(
    name: &'static str,
    label: &'static str,
    value: Option<String>,
    #[prop(into)] hint: String,
) -> impl IntoView {
    let mut state = CurrentForm::get().field(name, vec![value.unwrap_or_default()], true, str::to_owned);
    state.tell_label(name, label);
    // As a child it would not be escaped.
    let text = html_escape::encode_text(&state.values.concat()).into_owned();
    let control = view! {
        <textarea
            id=state.id.clone()
            name=name
            rows="5"
            spellcheck="false"
            autocomplete="off"
            autofocus=state.problem.is_some()
            aria-describedby=note_id(&state.id)
            inner_html=text
        ></textarea>
    };
    labelled(state, label, control.into_any(), Some(hint))
}

/// Any number of `values`. `name` ends in `[]`.
#[component]
pub fn Checks(
    name: &'static str,
    label: &'static str,
    values: Vec<&'static str>,
    chosen: Vec<String>,
    #[prop(optional)] hint: Option<&'static str>,
) -> impl IntoView {
    let stored = values.iter().map(|value| (*value).to_owned()).filter(|value| chosen.contains(value)).collect();
    let FieldState { values: chosen, problem, extras, .. } =
        CurrentForm::get().field(name, stored, true, str::to_owned);
    let check = |value: &'static str| {
        let checked = chosen.iter().any(|chosen| chosen == value);
        view! { <label class="checkbox"><input type="checkbox" name=name value=value checked=checked autocomplete="off" /> {value}</label> }
    };
    view! {
        <fieldset class="checks">
            <legend>{label}</legend>
            {values.into_iter().map(check).collect_view()}
            {hint.map(|hint| view! { <p class="note">{hint}</p> })}
            {problem.map(alert)}
            {extras}
        </fieldset>
    }
}

#[component]
pub fn Checkbox(name: &'static str, #[prop(into)] label: String, checked: bool) -> impl IntoView {
    let stored = Vec::from_iter(checked.then(|| "true".to_owned()));
    let FieldState { values, problem, extras, .. } = CurrentForm::get().field(name, stored, true, str::to_owned);
    view! {
        <label class="checkbox"><input type="checkbox" name=name value="true" checked={!values.is_empty()} autocomplete="off" /> {label}</label>
        {problem.map(alert)}
        {extras}
    }
}

/// A hidden value that stays as it was when a refused form is shown again.
#[component]
pub fn Kept(#[prop(into)] name: String, value: String) -> impl IntoView {
    let value = CurrentForm::get().refused.map_or(Some(value), |sent| sent.typed(&name));
    view! { <input type="hidden" name=name value=value /> }
}

/// For a deletion that cannot be undone.
#[component]
pub fn Confirmation() -> impl IntoView {
    view! { <div class="fields"><Field name="confirmation" label="Type its name to confirm" required=true /></div> }
}

/// Fields that are out of the way until wanted, or until a refusal concerns them.
#[component]
pub fn Fold(summary: &'static str, #[prop(optional)] open: bool, children: Children) -> impl IntoView {
    let (children, is_concerned) = noting(children);
    view! {
        <details class="fold" open=open || is_concerned>
            <summary>{summary}</summary>
            <div class="fields">{children}</div>
        </details>
    }
}

fn note_id(id: &str) -> String {
    format!("{id}-note")
}

/// For a problem that has no one input to put the focus on.
fn alert(problem: String) -> AnyView {
    view! { <p class="note bad" role="alert" tabindex="-1" autofocus>{problem}</p> }.into_any()
}

pub(super) fn labelled(state: FieldState, label: impl Into<String>, control: AnyView, hint: Option<String>) -> AnyView {
    let FieldState { id, problem, extras, .. } = state;
    let note = match problem {
        Some(problem) => view! { <p id=note_id(&id) class="note bad" role="alert">{problem}</p> }.into_any(),
        None => hint.map(|hint| view! { <p id=note_id(&id) class="note">{hint}</p> }).into_any(),
    };
    view! { <div class="field"><label for=id>{label.into()}</label> {control} {note} {extras}</div> }.into_any()
}
