//! Three doors to one form: sign-up, the first admin's link, and an invitation.

use axum::extract::Query;
use hopline_domain::links::code::as_segment;
use hopline_service::accounts::Admission;
use leptos::{prelude::*, server_fn::ServerFn};

use super::{NEW_PASSWORD_HINT, OwnEmail, Ticket, sso::SsoButton};
use crate::{
    failure::Failure,
    ui::{Field, Form, Panel},
    web::{Caller, Done, PageResult, caller},
};

pub async fn sign_up_page(caller: Caller) -> PageResult {
    caller.hopline.check_admission(&caller.browser.visitor, Admission::SignUp).await?;
    caller.page("Sign up", || {
        view! {
            <Panel title="Make an account" lead="Links you made in this browser come with you.">
                <SsoButton next="/app/links".to_owned() />
                <RegisterForm ticket=None button="Sign up" />
                <p class="asides"><a href="/app/sign-in">"I have an account"</a></p>
            </Panel>
        }
    })
}

pub async fn setup_page(caller: Caller, Query(Ticket { token }): Query<Ticket>) -> PageResult {
    caller.hopline.check_admission(&caller.browser.visitor, Admission::Setup(&token)).await?;
    caller.page("Set up", || {
        view! {
            <Panel title="Welcome to Hopline" lead="Make the first admin account. This link works once.">
                <RegisterForm ticket=Some(("setup", token)) button="Make the admin account" />
            </Panel>
        }
    })
}

pub async fn join_page(caller: Caller, Query(Ticket { token }): Query<Ticket>) -> PageResult {
    let invitation = caller.hopline.invitation(&token).await?;
    let title = format!("Join {}", invitation.workspace_name);
    let lead = format!("{} invited you, with the {} role.", invitation.inviter, <&str>::from(invitation.role));
    let (email, here) = (caller.actor.user().ok().map(|user| user.email.clone()), caller.uri.to_string());
    let form = move || match email {
        Some(email) => view! {
            <Form action=Join::PATH>
                <input type="hidden" name="token" value=token />
                <button class="button primary">{format!("Join as {email}")}</button>
            </Form>
        }
        .into_any(),
        None => view! {
            <SsoButton next=here.clone() />
            <RegisterForm ticket=Some(("invitation", token)) button="Make an account and join" />
            <p class="asides"><a href=format!("/app/sign-in?next={}", as_segment(&here))>"I have an account"</a></p>
        }
        .into_any(),
    };
    caller.page(&title.clone(), || view! { <Panel title lead>{form()}</Panel> })
}

#[component]
fn RegisterForm(ticket: Option<(&'static str, String)>, button: &'static str) -> impl IntoView {
    view! {
        <Form action=Register::PATH>
            {ticket.map(|(name, token)| view! { <input type="hidden" name=name value=token /> })}
            <OwnEmail />
            <Field
                name="password"
                label="Password"
                kind="password"
                autocomplete="new-password"
                hint=NEW_PASSWORD_HINT
                required=true
            />
            <button class="button primary">{button}</button>
        </Form>
    }
}

#[server(prefix = "/app/do", endpoint = "register")]
async fn register(
    email: String,
    password: String,
    setup: Option<String>,
    invitation: Option<String>,
) -> Result<Done, Failure> {
    let caller = caller();
    let admission = setup.as_deref().map(Admission::Setup).or(invitation.as_deref().map(Admission::Invitation));
    let second_step =
        caller.hopline.register(&caller.browser, admission.unwrap_or(Admission::SignUp), &email, &password).await?;
    Ok(Done::go(super::sign_in::onward(second_step, Some("/app/links"))).saying("Your account is ready."))
}

#[server(prefix = "/app/do", endpoint = "join")]
async fn join(token: String) -> Result<Done, Failure> {
    let Caller { hopline, actor, browser, .. } = caller();
    hopline.switch_workspace(&actor, &browser, hopline.accept_invitation(&actor, &token).await?).await?;
    Ok(Done::go("/app/links").saying("You have joined the workspace."))
}
