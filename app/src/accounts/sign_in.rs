use axum::{
    extract::Query,
    response::{IntoResponse, Redirect},
};
use leptos::{prelude::*, server_fn::ServerFn};
use serde::Deserialize;
use url::{Position, Url};

use super::OwnEmail;
use crate::{
    failure::Failure,
    ui::{Field, Form, Panel},
    web::{Caller, Done, PageResult, caller},
};

#[derive(Deserialize)]
pub struct Params {
    next: Option<String>,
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
fn landing(next: Option<&str>) -> String {
    let resolved =
        next.filter(|next| next.starts_with("/app/")).and_then(|next| Url::parse(&format!("http://app{next}")).ok());
    let inside = resolved.filter(|url| url.path().starts_with("/app/"));
    inside.map_or("/app/links".to_owned(), |url| url[Position::BeforePath..].to_owned())
}

#[server(prefix = "/app/do", endpoint = "sign-in")]
async fn sign_in(email: String, password: String, next: Option<String>) -> Result<Done, Failure> {
    let caller = caller();
    caller.hopline.sign_in(&caller.browser, &email, &password).await?;
    Ok(Done::go(landing(next.as_deref())))
}

#[server(prefix = "/app/do", endpoint = "sign-out")]
pub async fn sign_out() -> Result<Done, Failure> {
    let caller = caller();
    caller.hopline.sign_out(&caller.browser).await?;
    Ok(Done::go("/app/sign-in").saying("You are signed out."))
}
