//! The way to an identity provider, and back.

use axum::{
    extract::Query,
    http::header,
    response::{IntoResponse, Redirect},
};
use hopline_domain::{ProblemCode, links::code::as_segment};
use hopline_service::{Error, accounts::Departure};
use leptos::prelude::*;
use serde::Deserialize;

use super::sign_in::{Params, landing, onward};
use crate::web::{Caller, PageResult, caller};

const COOKIE: &str = "hopline_sso";

/// A link, since the policy of every page keeps a form from leading to another host.
#[component]
pub fn SsoButton(next: String) -> impl IntoView {
    caller().hopline.has_single_sign_on().then(
        || view! { <a class="button" href=format!("/app/sso?next={}", as_segment(&next))>"Use single sign-on"</a> },
    )
}

pub async fn leave_for_provider(caller: Caller, Query(Params { next }): Query<Params>) -> PageResult {
    // Coming back would join an identity to the account, which no other site may start.
    if caller.actor.user().is_ok() && caller.is_cross_site() {
        return Ok(Redirect::to(&landing(next.as_deref())).into_response());
    }
    let (url, departure) = caller.hopline.leave_for_provider(&caller.browser).await?;
    let kept =
        serde_json::to_string(&(departure, caller.actor.user().ok().map(|user| user.id), landing(next.as_deref())))
            .map_err(Error::internal)?;
    Ok(([(header::SET_COOKIE, caller.cookie_header(COOKIE, &kept, 600))], Redirect::to(&url)).into_response())
}

#[derive(Deserialize)]
pub struct Answer {
    #[serde(default)]
    state: String,
    code: Option<String>,
}

pub async fn back_from_provider(caller: Caller, Query(Answer { state, code }): Query<Answer>) -> PageResult {
    let kept =
        caller.cookie(COOKIE).and_then(|json| serde_json::from_str::<(Departure, Option<i64>, String)>(&json).ok());
    let kept = kept.filter(|(_, user_id, _)| *user_id == caller.actor.user().ok().map(|user| user.id));
    let (departure, _, next) = kept.ok_or_else(|| {
        ProblemCode::Conflict.because("This sign-in took too long, or was started elsewhere. Start it again.")
    })?;
    let code = code.ok_or_else(|| ProblemCode::Forbidden.because("Your provider did not sign you in."))?;
    let second_step = caller
        .hopline
        .return_from_provider(
            &caller.actor,
            &caller.browser,
            departure,
            [state, code],
            next.strip_prefix("/app/join?token="),
        )
        .await?;
    Ok(([(header::SET_COOKIE, caller.cookie_header(COOKIE, "", 0))], Redirect::to(&onward(second_step, Some(&next))))
        .into_response())
}
