use hopline_service::workspaces::AddressList;
use leptos::{prelude::*, server_fn::ServerFn};

use super::Section;
use crate::{
    failure::Failure,
    ui::{Form, TextArea},
    web::{Caller, Done, caller},
};

#[component]
pub fn OwnAddresses(list: AddressList, is_owner: bool) -> impl IntoView {
    let lines = list.entries().join("\n");
    view! {
        <Section
            title="Your own addresses"
            lead="Clicks from your offices and monitors count among bots, and not as people's. Earlier clicks stay as they are."
        >
            <Form action=SetOwnAddresses::PATH>
                <fieldset class="fields" disabled=!is_owner>
                    <TextArea
                        name="own_addresses"
                        label="IP addresses or ranges"
                        value=Some(lines)
                        hint="One a line, as the internet sees them: 203.0.113.7, 198.51.100.0/24 or 2001:db8::/48."
                    />
                </fieldset>
                {is_owner.then(|| view! {
                    <div class="buttons"><button class="button primary">"Save addresses"</button></div>
                })}
            </Form>
        </Section>
    }
}

#[server(prefix = "/app/do", endpoint = "set-own-addresses")]
async fn set_own_addresses(#[server(default)] own_addresses: String) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    let list = AddressList::parse(own_addresses.split(|c: char| c.is_whitespace() || matches!(c, ',' | ';')))?;
    hopline.set_own_addresses(&actor, &list).await?;
    Ok(Done::stay().saying("Your addresses are saved."))
}
