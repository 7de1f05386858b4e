//! An account's second factor, and its identity at a provider.

use hopline_domain::format::counted;
use hopline_service::accounts::{Enrolment, Security};
use leptos::{prelude::*, server_fn::ServerFn};

use crate::{
    failure::Failure,
    ui::{Field, Form, Kept, Section, Shown},
    web::{Caller, Done, PageResult, caller},
};

const TWO_FACTOR: &str = "/app/settings/account/two-factor";

/// An account that single sign-on made has none.
#[derive(Clone)]
pub(super) struct HasPassword(pub bool);

/// A form that also asks for the current password.
#[component]
pub(super) fn Confirmed(
    action: &'static str,
    button: &'static str,
    #[prop(default = "button")] class: &'static str,
    children: Children,
) -> impl IntoView {
    let HasPassword(has_password) = expect_context();
    view! {
        <Form action>
            <div class="fields">
                {children()}
                {has_password.then(|| view! {
                    <Field name="current_password" label="Current password" kind="password" autocomplete="current-password" required=true />
                })}
            </div>
            <div class="buttons"><button class=class>{button}</button></div>
        </Form>
    }
}

#[component]
pub(super) fn WaysIn(security: Security) -> impl IntoView {
    let Security { recovery_codes, has_identity, .. } = security;
    let lead = recovery_codes
        .map_or("It is off. With it, signing in also takes a code from an app on your phone.".to_owned(), |left| {
            format!("It is on, with {} left.", counted(left, "recovery code"))
        });
    view! {
        <Section title="Two-factor sign-in" lead>
            <div class="buttons"><a class="button" href=TWO_FACTOR>{if recovery_codes.is_some() { "Set up anew" } else { "Set up" }}</a></div>
            {recovery_codes.map(|_| view! { <Confirmed action=RemoveTwoFactor::PATH button="Turn off" class="button danger">""</Confirmed> })}
        </Section>
        {caller().hopline.has_single_sign_on().then(|| view! {
            <Section title="Single sign-on" lead=if has_identity { "It is connected." } else { "Connect it to sign in at your provider." }>
                {match has_identity {
                    true => view! { <Confirmed action=Disconnect::PATH button="Disconnect">""</Confirmed> }.into_any(),
                    false => view! { <div class="buttons"><a class="button" href="/app/sso?next=/app/settings/account">"Connect"</a></div> }.into_any(),
                }}
            </Section>
        })}
    }
}

pub async fn two_factor_page(caller: Caller) -> PageResult {
    let has_password = caller.hopline.security(&caller.actor).await?.has_password;
    let (tried, is_done) = caller
        .submission
        .as_ref()
        .map(|submission| (submission.typed("secret"), submission.shown.is_some()))
        .unwrap_or_default();
    let Enrolment { secret, qr_data_url } = caller.hopline.enrolment(&caller.actor, tried.as_deref())?;
    caller.settings_page("Two-factor sign-in", || {
        provide_context(HasPassword(has_password));
        if is_done {
            return view! {
                <Section title="It is on" lead="Each recovery code signs you in once, if you lose your phone.">
                    <Shown action=AddTwoFactor::PATH caption="Keep these somewhere safe. They are not shown again." />
                    <div class="buttons"><a class="button" href="/app/settings/account">"Back to your account"</a></div>
                </Section>
            }
            .into_any();
        }
        view! {
            <Section title="Scan this with an authenticator app" lead="Then enter the code that it shows.">
                <img class="enrolment" src=qr_data_url width="200" height="200" alt="QR code of the key below" />
                <p class="note">"Or type in this key: " <code>{secret.clone()}</code></p>
                <Confirmed action=AddTwoFactor::PATH button="Turn on" class="button primary">
                    <Kept name="secret" value=secret />
                    <Field name="code" label="Code" autocomplete="one-time-code" required=true />
                </Confirmed>
            </Section>
        }
        .into_any()
    })
}

#[server(prefix = "/app/do", endpoint = "add-two-factor")]
async fn add_two_factor(
    secret: String,
    code: String,
    #[server(default)] current_password: String,
) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    Ok(Done::show(hopline.add_second_factor(&actor, &current_password, &secret, &code).await?.join("\n")))
}

#[server(prefix = "/app/do", endpoint = "remove-two-factor")]
async fn remove_two_factor(#[server(default)] current_password: String) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.remove_second_factor(&actor, &current_password).await?;
    Ok(Done::stay().saying("Two-factor sign-in is off."))
}

#[server(prefix = "/app/do", endpoint = "disconnect")]
async fn disconnect(#[server(default)] current_password: String) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.disconnect_identity(&actor, &current_password).await?;
    Ok(Done::stay().saying("Single sign-on is disconnected."))
}
