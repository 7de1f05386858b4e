//! Links to files, which stay tied to the workspace whose page showed them.
//!
//! A file that is found by an id or a short link needs none of this, since no other workspace has that one.

use axum::{
    extract::{Query, Request},
    middleware::Next,
};
use hopline_domain::ProblemCode;
use serde::Deserialize;

use super::{Caller, PageResult};

impl Caller {
    /// `address` has a query already, and its route is checked by [`check_workspace`].
    pub fn download_link(&self, address: &str) -> String {
        let separator = if address.ends_with('?') { "" } else { "&" };
        format!("{address}{separator}workspace={}", self.actor.member().map_or(0, |member| member.workspace_id))
    }
}

#[derive(Deserialize)]
pub(super) struct Shown {
    workspace: Option<i64>,
}

pub(super) async fn check_workspace(
    caller: Caller,
    Query(shown): Query<Shown>,
    request: Request,
    next: Next,
) -> PageResult {
    let current = caller.actor.member()?.workspace_id;
    let Some(other) = shown.workspace.filter(|shown| *shown != current) else { return Ok(next.run(request).await) };
    let problem = match caller.workspaces.iter().find(|(id, _)| *id == other) {
        Some((_, name)) => ProblemCode::Conflict.because(format!(
            "This file is from the workspace “{name}”, and you have since switched to another. Switch back to download it."
        )),
        None => ProblemCode::Forbidden.because("This file is from a workspace that you are not a member of."),
    };
    Err(problem.into())
}
