use axum::{
    extract::Query,
    response::{IntoResponse, Redirect},
};
use hopline_domain::links::code::as_segment;
use hopline_service::accounts::SecondStep;
use leptos::{prelude::*, server_fn::ServerFn};
use serde::Deserialize;
use url::{Position, Url};

use super::{OwnEmail, Ticket, sso::SsoButton};
use crate::{
    failure::Failure,
    ui::{Field, Form, Panel},
    web::{Caller, Done, PageResult, caller},
};

#[derive(Deserialize)]
pub struct Params {
    pub(super) next: Option<String>,
}

pub async fn sign_in_page(caller: Caller, Query(Params { next }): Query<Params>) -> PageResult {
    let next = landing(next.as_deref());
    if caller.actor.user().is_ok() && caller.submission.is_none() {
        return Ok(Redirect::to(&next).into_response());
    }
    let may_sign_up = caller.hopline.may_sign_up(&caller.browser.visitor);
    caller.page("Sign in", || {
        view! {
            <Panel title="Sign in">
                <SsoButton next=next.clone() />
                <Form action=SignIn::PATH>
                    <input type="hidden" name="next" value=next />
                    <OwnEmail />
                    <Field
                        name="password"
                        label="Password"
                        kind="password"
                        autocomplete="current-password"
                        required=true
                    />
                    <button class="button primary">"Sign in"</button>
                </Form>
                <p class="asides">
                    <a href="/app/forgot">"Forgot your password?"</a>
                    {may_sign_up.then(|| view! { <a href="/app/sign-up">"Make an account"</a> })}
                </p>
            </Panel>
        }
    })
}

/// Only a page of the app, as a browser would resolve it: any other path may be a short link that leads outside.
pub(super) fn landing(next: Option<&str>) -> String {
    let resolved =
        next.filter(|next| next.starts_with("/app/")).and_then(|next| Url::parse(&format!("http://app{next}")).ok());
    let inside = resolved.filter(|url| url.path().starts_with("/app/"));
    inside.map_or("/app/links".to_owned(), |url| url[Position::BeforePath..].to_owned())
}

pub(super) fn onward(second_step: SecondStep, next: Option<&str>) -> String {
    second_step.map_or_else(|| landing(next), |path| format!("{path}&next={}", as_segment(&landing(next))))
}

pub async fn code_page(
    caller: Caller,
    Query(Ticket { token }): Query<Ticket>,
    Query(Params { next }): Query<Params>,
) -> PageResult {
    caller.hopline.check_second_step(&token).await?;
    caller.page("Enter your code", || {
        view! {
            <Panel title="Enter your code" lead="From your authenticator app, or one of your recovery codes.">
                <Form action=EnterCode::PATH>
                    <input type="hidden" name="token" value=token />
                    <input type="hidden" name="next" value=next />
                    <Field name="code" label="Code" autocomplete="one-time-code" required=true autofocus=true />
                    <button class="button primary">"Sign in"</button>
                </Form>
            </Panel>
        }
    })
}

#[server(prefix = "/app/do", endpoint = "enter-code")]
async fn enter_code(token: String, code: String, next: Option<String>) -> Result<Done, Failure> {
    let caller = caller();
    caller.hopline.take_second_step(&caller.browser, &token, &code).await?;
    Ok(Done::go(landing(next.as_deref())))
}

#[server(prefix = "/app/do", endpoint = "sign-in")]
async fn sign_in(email: String, password: String, next: Option<String>) -> Result<Done, Failure> {
    let caller = caller();
    Ok(Done::go(onward(caller.hopline.sign_in(&caller.browser, &email, &password).await?, next.as_deref())))
}

#[server(prefix = "/app/do", endpoint = "sign-out")]
pub async fn sign_out() -> Result<Done, Failure> {
    let caller = caller();
    caller.hopline.sign_out(&caller.browser).await?;
    Ok(Done::go("/app/sign-in").saying("You are signed out."))
}
