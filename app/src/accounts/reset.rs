use axum::extract::Query;
use hopline_domain::format::counted;
use hopline_service::accounts::ResetEffects;
use leptos::{prelude::*, server_fn::ServerFn};

use super::{NEW_PASSWORD_HINT, OwnEmail, Ticket};
use crate::{
    failure::Failure,
    ui::{Checkbox, Field, Form, Panel},
    web::{Caller, Done, PageResult, caller},
};

pub async fn forgot_page(caller: Caller) -> PageResult {
    let way = match caller.hopline.sends_mail() {
        true => || {
            view! {
                <Form action=MailResetLink::PATH>
                    <OwnEmail />
                    <button class="button primary">"Send a reset link"</button>
                </Form>
            }
            .into_any()
        },
        false => || {
            view! {
                <p>"This instance sends no mail, so ask an admin for a reset link. If you run it yourself:"</p>
                <pre>"hopline user reset-link EMAIL"</pre>
            }
            .into_any()
        },
    };
    caller.page("Reset your password", || {
        view! {
            <Panel title="Reset your password">
                {way()}
                <p class="asides"><a href="/app/sign-in">"Back to signing in"</a></p>
            </Panel>
        }
    })
}

pub async fn reset_page(caller: Caller, Query(Ticket { token }): Query<Ticket>) -> PageResult {
    let ResetEffects { disconnects_identity, keys } = caller.hopline.check_reset_link(&token).await?;
    let lead = match disconnects_identity {
        true => {
            "This signs you out everywhere else, and disconnects single sign-on. You can connect it again under Account."
        }
        false => "This signs you out everywhere else.",
    };
    caller.page("Choose a password", || {
        view! {
            <Panel title="Choose a password" lead>
                <Form action=ResetPassword::PATH>
                    <input type="hidden" name="token" value=token />
                    <Field
                        name="password"
                        label="New password"
                        kind="password"
                        autocomplete="new-password"
                        hint=NEW_PASSWORD_HINT
                        required=true
                        autofocus=true
                    />
                    {(keys > 0).then(|| view! {
                        <Checkbox name="revoke_keys" label=format!("Also revoke my {}", counted(keys, "API key")) checked=false />
                        <p class="note">"Do so if someone else may have been in your account. Programs that use a revoked key stop working."</p>
                    })}
                    <button class="button primary">"Save and sign in"</button>
                </Form>
            </Panel>
        }
    })
}

#[server(prefix = "/app/do", endpoint = "mail-reset-link")]
async fn mail_reset_link(email: String) -> Result<Done, Failure> {
    let caller = caller();
    caller.hopline.mail_reset_link(&caller.browser.visitor, &email).await?;
    Ok(Done::go("/app/sign-in").saying("If that address has an account, a reset link is on its way."))
}

#[server(prefix = "/app/do", endpoint = "reset-password")]
async fn reset_password(
    token: String,
    password: String,
    #[server(default)] revoke_keys: bool,
) -> Result<Done, Failure> {
    let caller = caller();
    let (second_step, ResetEffects { disconnects_identity, keys }) =
        caller.hopline.reset_password(&caller.browser, &token, &password, revoke_keys).await?;
    let mut notice = String::from("Your password is saved.");
    if keys > 0 {
        notice += &format!(" You have revoked {}.", counted(keys, "API key"));
    }
    if disconnects_identity {
        notice += " Single sign-on is disconnected; connect it again under Account.";
    }
    Ok(Done::go(super::sign_in::onward(second_step, None)).saying(notice))
}
