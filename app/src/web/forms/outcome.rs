//! What came of a form.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
};

use hopline_domain::Problem;
use serde::{Deserialize, Serialize};

use super::Posted;

/// What a form's server function returns.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Done {
    /// Where to go next, if not back to the same page.
    pub to: Option<String>,
    pub notice: Option<Notice>,
    /// A secret to show once, on the same page. It passes through no cookie and no URL.
    pub shown: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Notice {
    pub text: String,
    /// Codes that were just archived, which the notice offers to restore.
    pub archived: Vec<String>,
}

impl Done {
    pub fn go(to: impl Into<String>) -> Self {
        Self { to: Some(to.into()), ..Self::default() }
    }

    pub fn stay() -> Self {
        Self::default()
    }

    pub fn show(secret: String) -> Self {
        Self { shown: Some(secret), ..Self::default() }
    }

    pub fn saying(self, text: impl Into<String>) -> Self {
        Self { notice: Some(Notice { text: text.into(), archived: Vec::new() }), ..self }
    }
}

/// A form whose page is being drawn again, with its refusal or its secret.
#[derive(Clone)]
pub struct Submission {
    pub action: &'static str,
    pub shown: Option<String>,
    pub posted: Arc<Posted>,
    /// One that was too long for a cookie.
    pub(in crate::web) notice: Option<Notice>,
    problem: Option<Problem>,
    is_problem_placed: Arc<AtomicBool>,
    notes: Arc<AtomicUsize>,
}

impl Submission {
    pub(super) fn new(action: &'static str, posted: &Arc<Posted>, outcome: Result<Done, Problem>) -> Self {
        let problem = outcome.as_ref().err().cloned();
        let Done { shown, notice, .. } = outcome.unwrap_or_default();
        let (posted, is_problem_placed, notes) = (posted.clone(), Arc::default(), Arc::default());
        Self { action, shown, posted, notice, problem, is_problem_placed, notes }
    }

    pub fn typed(&self, name: &str) -> Option<String> {
        self.posted.value(name).map(str::to_owned)
    }

    pub fn all_typed(&self, name: &str) -> Vec<String> {
        self.posted.values(name).to_vec()
    }

    /// The problem's message, for the first place on the page that asks and fits.
    pub fn place_problem(&self, fits: impl FnOnce(&Problem) -> bool) -> Option<String> {
        let problem = self.problem.as_ref().filter(|problem| fits(problem))?;
        (!self.is_problem_placed.swap(true, Relaxed)).then(|| problem.detail.clone())
    }

    pub fn is_refused(&self) -> bool {
        self.problem.is_some()
    }

    /// Says that the field being drawn must be in view.
    pub fn note(&self) {
        self.notes.fetch_add(1, Relaxed);
    }

    pub fn notes(&self) -> usize {
        self.notes.load(Relaxed)
    }
}
