use hopline_domain::{format::counted, links::code::as_segment};
use hopline_service::console::{Account, WorkspacesAffected};
use leptos::{prelude::*, server_fn::ServerFn};

use super::Searchable;
use crate::{
    failure::Failure,
    ui::{Act, Entry, Field, Form, Section, Shown},
    web::{Caller, Done, PageResult, caller},
};

pub async fn accounts_page(caller: Caller) -> PageResult {
    let accounts = caller.hopline.accounts(&caller.actor, &caller.params()?).await?;
    let caption = "Hand this link over. It sets the password, once and within a day.";
    caller.console_page("Accounts", || {
        view! {
            <Shown action=MakeResetLink::PATH caption />
            <Section title="Add an account" lead="It gets a workspace of its own. To bring someone into yours, invite them under Members.">
                <Shown action=AddAccount::PATH caption />
                <Form action=AddAccount::PATH class="form-row">
                    <Field name="email" label="E-mail address" kind="email" required=true />
                    <button class="button primary">"Add account"</button>
                </Form>
            </Section>
            <Searchable label="Search accounts" rows=accounts.into_iter().map(|account| (account.id, row(account))).collect() />
        }
    })
}

fn row(Account { id, email, is_admin, is_suspended, has_second_factor, created_at }: Account) -> AnyView {
    let is_other = caller().actor.user().is_ok_and(|user| user.id != id);
    let facts = [
        Some(format!("Joined {}", caller().when(created_at))),
        is_admin.then(|| "admin".to_owned()),
        has_second_factor.then(|| "two-factor".to_owned()),
    ];
    let (workspaces, by_email, label) = (
        format!("/app/admin/workspaces?search={}", as_segment(&email)),
        vec![("email", email.clone())],
        format!("Manage {email}"),
    );
    let turned = move |is_on: bool| vec![("id", id.to_string()), ("is_on", (!is_on).to_string())];
    let for_factor = by_email.clone();
    view! {
        <Entry name=email detail=Vec::from_iter(facts.into_iter().flatten()).join(" · ")>
            {is_suspended.then(|| view! { <b class="chip bad">"Suspended"</b> })}
            <details class="menu end" name="account">
                <summary class="button small" aria-label=label>"Manage"</summary>
                <div class="card">
                    <a href=workspaces>"See their workspaces"</a>
                    {(!is_suspended).then(|| view! { <Act action=MakeResetLink::PATH with=by_email class="">"Make a reset link"</Act> })}
                    {(has_second_factor && is_other).then(|| view! { <Act action=ResetTwoFactor::PATH with=for_factor class="">"Turn off two-factor"</Act> })}
                    {is_other.then(|| view! {
                        <Act action=SetAdmin::PATH with=turned(is_admin) class="">{if is_admin { "Take admin rights away" } else { "Make an admin" }}</Act>
                        <Act action=SuspendAccount::PATH with=turned(is_suspended) class="apart">{if is_suspended { "Restore" } else { "Suspend" }}</Act>
                    })}
                </div>
            </details>
        </Entry>
    }.into_any()
}

#[server(prefix = "/app/do", endpoint = "add-account")]
async fn add_account(email: String) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    Ok(Done { shown: hopline.create_user(&actor, &email, None, false).await?, ..Done::stay() })
}

#[server(prefix = "/app/do", endpoint = "make-reset-link")]
async fn make_reset_link(email: String) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    Ok(Done::show(hopline.reset_link(&actor, &email).await?))
}

#[server(prefix = "/app/do", endpoint = "reset-two-factor")]
async fn reset_two_factor(email: String) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.reset_second_factor(&actor, &email).await?;
    Ok(Done::stay().saying("They now sign in without a code."))
}

#[server(prefix = "/app/do", endpoint = "set-admin")]
async fn set_admin(id: i64, is_on: bool) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.set_admin(&actor, id, is_on).await?;
    Ok(Done::stay().saying("Their rights are changed."))
}

#[server(prefix = "/app/do", endpoint = "suspend-account")]
async fn suspend_account(id: i64, is_on: bool) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    let WorkspacesAffected { changed, suspended_separately } = hopline.suspend_account(&actor, id, is_on).await?;
    let mut notice = format!("The account is {}", if is_on { "suspended" } else { "restored" });
    if changed > 0 {
        notice += &format!(", with {}", counted(changed as i64, "workspace"));
    }
    notice += ".";
    if !is_on && !suspended_separately.is_empty() {
        notice +=
            &format!(" Still suspended, until restored under Workspaces: “{}”.", suspended_separately.join("”, “"));
    }
    Ok(Done::stay().saying(notice))
}
