//! What the fields of the form that is being drawn need to know about it.

use leptos::prelude::*;

use crate::web::{Submission, caller, field, fingerprint};

/// Forms do not nest, so each replaces the last.
#[derive(Clone)]
pub(super) struct CurrentForm {
    pub action: &'static str,
    pub refused: Option<Submission>,
    /// Whether its fields are each merged with what others have saved meanwhile.
    pub merges: bool,
}

/// One field as it is to be drawn.
pub(super) struct FieldState {
    pub id: String,
    pub values: Vec<String>,
    pub problem: Option<String>,
    /// Its hidden input, or the box that answers its question.
    pub extras: AnyView,
}

impl FieldState {
    /// So that what was typed can be named on a page that does not have the field.
    pub fn tell_label(&mut self, name: &str, label: &str) {
        if CurrentForm::get().is_posted() {
            let input = view! { <input type="hidden" name=field::LABEL value=format!("{name} {label}") /> };
            self.extras = (std::mem::replace(&mut self.extras, ().into_any()), input).into_any();
        }
    }
}

impl CurrentForm {
    pub fn get() -> Self {
        expect_context()
    }

    /// One that only asks a question has an id in place of an action.
    fn is_posted(&self) -> bool {
        self.action.starts_with('/')
    }

    /// `is_this` tells it from other forms with the same action.
    pub fn begin(action: &'static str, merges: bool, is_this: impl FnOnce(&Submission) -> bool) -> Self {
        let refused = caller().submission.filter(|sent| sent.action == action && sent.is_refused() && is_this(sent));
        let form = Self { action, refused, merges };
        provide_context(form.clone());
        form
    }

    /// `stored` is what the field holds before any typing, and `is_stored` whether others can change that.
    pub fn field(
        &self,
        name: &str,
        stored: Vec<String>,
        is_stored: bool,
        in_words: impl Fn(&str) -> String,
    ) -> FieldState {
        let id = format!("{}-{name}", self.action.rsplit('/').next().unwrap_or_default());
        let now = format!("{} {name}", fingerprint(&stored));
        // A conflict stands until its box is ticked, so that a second Enter cannot settle it unread.
        let conflict = self.refused.as_ref().and_then(|sent| sent.posted.conflict(name));
        let shown = (self.merges && is_stored).then(|| {
            caller().note_stored(self.action, name, &stored);
            view! { <input type="hidden" name=field::SHOWN value=conflict.map_or(now.clone(), |was| format!("{was} {name}")) /> }
        });
        let Some(refused) = &self.refused else {
            return FieldState { id, values: stored, problem: None, extras: shown.into_any() };
        };
        // A field of a struct is named `struct[field]`.
        let short = name.trim_end_matches(['[', ']']).rsplit('[').next();
        let mut problem = refused.place_problem(|problem| [Some(name), short].contains(&problem.field.as_deref()));
        let mut yes = problem.as_ref().and_then(|_| self.yes());
        if conflict.is_some() {
            let theirs = stored.iter().map(|value| in_words(value)).collect::<Vec<_>>().join(", ");
            let change =
                if theirs.is_empty() { "cleared this".to_owned() } else { format!("changed this to “{theirs}”") };
            problem = Some(format!("Someone else {change} meanwhile, so nothing is saved yet."));
            yes = Some(choice(field::SHOWN, now, "Replace theirs with mine"));
        }
        let values = refused.all_typed(name);
        if problem.is_some() || fingerprint(&values) != fingerprint(&stored) {
            refused.note();
        }
        FieldState { id, values, problem, extras: (shown, yes).into_any() }
    }

    /// The box that answers the refusal, if that was a question.
    pub fn yes(&self) -> Option<AnyView> {
        let value = self.refused.as_ref()?.posted.question()?.to_owned();
        Some(choice(field::SURE, value, "Yes, I mean it"))
    }
}

/// To go on, or to start again from what is saved.
fn choice(name: &'static str, value: String, label: &'static str) -> AnyView {
    view! { <div class="buttons">{tick(name, value, label)} <a href=caller().uri.to_string()>"Discard my changes"</a></div> }.into_any()
}

pub(super) fn tick(name: &'static str, value: String, label: &'static str) -> AnyView {
    view! { <label class="checkbox"><input type="checkbox" name=name value=value /> {label}</label> }.into_any()
}

/// Draws fields, and tells whether any of them must be in view: one at fault, or one that holds what was typed.
pub(super) fn noting(children: Children) -> (AnyView, bool) {
    let notes = || use_context::<crate::web::Caller>()?.submission.map(|submission| submission.notes());
    let before = notes();
    (children(), notes() != before)
}
