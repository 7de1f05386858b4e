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

impl CurrentForm {
    pub fn get() -> Self {
        expect_context()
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
        let shown = (self.merges && is_stored).then(|| {
            caller().note_stored(self.action, name, &stored);
            view! { <input type="hidden" name=field::SHOWN value=format!("{} {name}", fingerprint(&stored)) /> }
        });
        let Some(refused) = &self.refused else {
            return FieldState { id, values: stored, problem: None, extras: shown.into_any() };
        };
        // A field of a struct is named `struct[field]`.
        let short = name.trim_end_matches(['[', ']']).rsplit('[').next();
        let mut problem = refused.place_problem(|problem| [Some(name), short].contains(&problem.field.as_deref()));
        let yes = problem.as_ref().and_then(|_| self.yes());
        if refused.posted.is_in_conflict(name) {
            let theirs = stored.iter().map(|value| in_words(value)).collect::<Vec<_>>().join(", ");
            let change =
                if theirs.is_empty() { "cleared this".to_owned() } else { format!("changed this to “{theirs}”") };
            problem = Some(format!(
                "Someone else {change} meanwhile, so nothing is saved yet. Save again to replace it with yours."
            ));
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
        Some(tick(field::SURE, value, "Yes, I mean it"))
    }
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
