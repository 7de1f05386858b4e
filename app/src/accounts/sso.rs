//! The way to an identity provider, and back.

use axum::{
    extract::Query,
    http::header,
    response::{IntoResponse, Redirect},
};
use hopline_domain::{ProblemCode, links::code::as_segment};
use hopline_service::{
    Error,
    accounts::{Callback, Departure, SignedOn},
};
use leptos::prelude::*;

use super::{
    Ticket,
    sign_in::{Params, landing, onward},
};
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

pub async fn back_from_provider(caller: Caller, Query(callback): Query<Callback>) -> PageResult {
    let kept =
        caller.cookie(COOKIE).and_then(|json| serde_json::from_str::<(Departure, Option<i64>, String)>(&json).ok());
    let kept = kept.filter(|(_, user_id, _)| *user_id == caller.actor.user().ok().map(|user| user.id));
    let (departure, _, next) = kept.ok_or_else(|| {
        ProblemCode::Conflict.because("This sign-in took too long, or was started elsewhere. Start it again.")
    })?;
    let invitation = invitation_in(&next);
    let SignedOn { second_step, has_joined } = caller
        .hopline
        .return_from_provider(&caller.actor, &caller.browser, departure, callback, invitation.as_deref())
        .await?;
    let to = onward(second_step, (!has_joined).then_some(&next));
    Ok(([(header::SET_COOKIE, caller.cookie_header(COOKIE, "", 0))], Redirect::to(&to)).into_response())
}

/// The token, if the sign-in began on an invitation's page.
fn invitation_in(next: &str) -> Option<String> {
    serde_html_form::from_str(next.strip_prefix("/app/join?")?).ok().map(|Ticket { token }| token)
}
