use leptos::{prelude::*, server_fn::ServerFn};

use super::Section;
use crate::{
    failure::Failure,
    ui::{Field, Form, Shown},
    web::{Caller, Done, PageResult, caller},
};

pub async fn admin_page(caller: Caller) -> PageResult {
    caller.actor.admin()?;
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
            <Section title="Reset a password" lead="For someone who is locked out.">
                {for_address(MakeResetLink::PATH, "Make a reset link")}
            </Section>
        }
    })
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
