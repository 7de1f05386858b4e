use hopline_domain::format::counted;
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
    let (has_password, losses) =
        (security.has_password, losses(caller.hopline.lost_with_account(&caller.actor).await?));
    caller.settings_page("Account", || {
        provide_context(HasPassword(has_password));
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
                <Confirmed action=ChangePassword::PATH button=if has_password { "Change password" } else { "Set a password" }>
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
            <Section title="Delete your account" lead=losses>
                <Confirmed action=DeleteAccount::PATH button="Delete account" class="button danger">
                    {(!has_password).then(|| view! { <Field name="confirmation" label="Type your address to confirm" required=true /> })}
                </Confirmed>
            </Section>
        }
    })
}

fn losses(workspaces: Vec<(String, i64)>) -> String {
    let named =
        Vec::from_iter(workspaces.iter().map(|(name, links)| format!("“{name}” with {}", counted(*links, "link"))));
    if named.is_empty() {
        return "This cannot be undone. Your API keys end, and your links stay with their workspaces.".to_owned();
    }
    format!(
        "This also deletes, for good, each workspace where you are alone: {}. Those links stop working, and their clicks are lost.",
        named.join(", ")
    )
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
    let is_same = actor.user()?.email == email.trim().to_lowercase();
    Ok(Done::stay().saying(if is_same { "That is your address already." } else { "Your address is changed." }))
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
async fn delete_account(
    #[server(default)] current_password: String,
    #[server(default)] confirmation: String,
) -> Result<Done, Failure> {
    let Caller { hopline, actor, browser, .. } = caller();
    hopline.delete_account(&actor, &current_password, &confirmation).await?;
    hopline.sign_out(&browser).await?;
    Ok(Done::go("/").saying("Your account is deleted."))
}
