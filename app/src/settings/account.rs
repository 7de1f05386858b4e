use hopline_service::accounts::SessionSummary;
use leptos::{prelude::*, server_fn::ServerFn};

use super::{
    Entry, Section,
    security::{Confirmed, HasPassword, WaysIn},
};
use crate::{
    failure::Failure,
    ui::{Act, Field},
    web::{Caller, Done, PageResult, caller},
};

pub async fn account_page(caller: Caller) -> PageResult {
    let email = caller.actor.user()?.email.clone();
    let sessions = caller.hopline.sessions(&caller.actor).await?;
    let security = caller.hopline.security(&caller.actor).await?;
    caller.settings_page("Account", || {
provide_context(HasPassword(security.has_password));
        view! {
            <Section title="E-mail address" lead="You sign in with it.">
                <Confirmed action=ChangeEmail::PATH button="Change address">
                    <Field
                        name="email"
                        label="E-mail address"
                        kind="email"
                        autocomplete="username"
                        value=Some(email)
                        required=true
                    />
                </Confirmed>
            </Section>
            <Section title="Password" lead="A new one signs you out everywhere else.">
                <Confirmed action=ChangePassword::PATH button="Change password">
                    <Field
                        name="password"
                        label="New password"
                        kind="password"
                        autocomplete="new-password"
                        required=true
                    />
                </Confirmed>
            </Section>
            <WaysIn security />
            <Section title="Sessions" lead="The browsers where you are signed in.">
                <ul class="entries">{sessions.into_iter().map(session).collect_view()}</ul>
            </Section>
            <Section
                title="Delete your account"
                lead="Workspaces where you are alone are deleted too, for good: their links stop working and their clicks are lost."
            >
                <Confirmed action=DeleteAccount::PATH button="Delete account" class="button danger">""</Confirmed>
            </Section>
        }
    })
}

fn session(session: SessionSummary) -> AnyView {
    let caller = caller();
    let detail =
        format!("Signed in {} · last active {}", caller.when(session.created_at), caller.when(session.last_seen_at));
    view! {
        <Entry name=session.label detail>
            {match session.is_current {
                true => view! { <span class="chip">"This browser"</span> }.into_any(),
                false => view! {
                    <Act action=EndSession::PATH with=vec![("id", session.id.to_string())]>"End"</Act>
                }.into_any(),
            }}
        </Entry>
    }
    .into_any()
}

#[server(prefix = "/app/do", endpoint = "change-email")]
async fn change_email(email: String, #[server(default)] current_password: String) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.change_email(&actor, &current_password, &email).await?;
    Ok(Done::stay().saying("Your address is changed."))
}

#[server(prefix = "/app/do", endpoint = "change-password")]
async fn change_password(password: String, #[server(default)] current_password: String) -> Result<Done, Failure> {
    let Caller { hopline, actor, browser, .. } = caller();
    hopline.change_password(&actor, &browser, &current_password, &password).await?;
    Ok(Done::stay().saying("Your password is changed, and your other sessions have ended."))
}

#[server(prefix = "/app/do", endpoint = "end-session")]
async fn end_session(id: i64) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.end_session(&actor, id).await?;
    Ok(Done::stay().saying("That session has ended."))
}

#[server(prefix = "/app/do", endpoint = "delete-account")]
async fn delete_account(#[server(default)] current_password: String) -> Result<Done, Failure> {
    let Caller { hopline, actor, browser, .. } = caller();
    hopline.delete_account(&actor, &current_password).await?;
    hopline.sign_out(&browser).await?;
    Ok(Done::go("/").saying("Your account is deleted."))
}
