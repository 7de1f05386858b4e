use leptos::{prelude::*, server_fn::ServerFn};

use super::Section;
use crate::{
    failure::Failure,
    ui::{Act, Confirm, Entry, Field, Form, Shown},
    web::{Caller, Done, PageResult, caller},
};

pub async fn admin_page(caller: Caller) -> PageResult {
    let pending = caller.hopline.pending_domains(&caller.actor).await?;
    let for_address = |action: &'static str, button: &'static str| {
        view! {
            <Shown action caption="Hand this link over. It sets the password, once and within a day." />
            <Form action class="form-row">
                <Field name="email" label="E-mail address" kind="email" required=true />
                <button class="button primary">{button}</button>
            </Form>
        }
    };
    caller.settings_page("Admin", || {
        view! {
            <Section
                title="Add an account"
                lead="It gets a workspace of its own. To bring someone into yours, invite them under Members."
            >
                {for_address(AddAccount::PATH, "Add account")}
            </Section>
            {(!pending.is_empty()).then(|| view! {
                <Section title="Domains that wait for proof" lead="Granting one spares its DNS record.">
                    <ul class="entries">{pending.into_iter().map(pending_domain).collect_view()}</ul>
                </Section>
            })}
            <Section title="Reset a password" lead="For someone who is locked out.">
                {for_address(MakeResetLink::PATH, "Make a reset link")}
            </Section>
        }
    })
}

fn pending_domain((id, host, workspace, is_held): (i64, String, String, bool)) -> AnyView {
    let with = vec![("id", id.to_string()), ("may_take", is_held.to_string())];
    view! {
        <Entry name=host detail=format!("Asked for by {workspace}")>
            {match is_held {
                true => view! {
                    <Confirm label="Move" warning="Another workspace has it, and loses its links there for good.">
                        <Act action=GrantDomain::PATH with class="button small danger">"Move the domain"</Act>
                    </Confirm>
                }.into_any(),
                false => view! { <Act action=GrantDomain::PATH with>"Grant"</Act> }.into_any(),
            }}
        </Entry>
    }
    .into_any()
}

#[server(prefix = "/app/do", endpoint = "grant-domain")]
async fn grant_domain(id: i64, may_take: bool) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.grant_domain(&actor, id, may_take).await?;
    Ok(Done::stay().saying("The domain is granted."))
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
