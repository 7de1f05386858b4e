use hopline_domain::accounts::{Permission, Scope};
use hopline_service::accounts::{KeySummary, NewKey};
use leptos::{prelude::*, server_fn::ServerFn};

use super::{Entry, Section, options};
use crate::{
    failure::Failure,
    ui::{Act, Confirm, Field, Form, Select, Shown, icons},
    web::{Caller, Done, PageResult, caller},
};

const SCOPES: [(&str, &str); 3] = [("full", "Full access"), ("read", "Read only"), ("create", "Create links only")];
const LIFETIMES: [(&str, &str); 5] =
    [("", "Never"), ("7", "In 7 days"), ("30", "In 30 days"), ("90", "In 90 days"), ("365", "In a year")];

pub async fn keys_page(caller: Caller) -> PageResult {
    let keys = caller.hopline.keys(&caller.actor).await?;
    let scopes = options(if caller.actor.may(Permission::CreateLinks) { &SCOPES } else { &SCOPES[1..2] });
    let origin = caller.hopline.site.origin();
    let example = format!(
        "curl {origin}/api/v1/urls \\\n  -H \"Authorization: Bearer $KEY\" \\\n  -d '{{\"long_url\": \"https://example.com/\"}}'"
    );
    let bookmarklet = format!(
        "javascript:void(location.href='{origin}/app/new?'+new URLSearchParams({{url:location.href,title:document.title.slice(0,200)}}))"
    );
    caller.settings_page("API keys", || {
        view! {
            <Section title="Keys" lead="A key acts as you in this workspace, and can never do more than your role.">
                <Shown action=CreateKey::PATH caption="Copy the key now. It is not shown again." />
                <Form action=CreateKey::PATH class="form-row">
                    <Field name="name" label="Name" placeholder="What it is for" required=true />
                    <Select name="scope" label="Scope" options=scopes />
                    <Select name="days" label="Expires" options=options(&LIFETIMES) />
                    <button class="button primary">"Create key"</button>
                </Form>
                <ul class="entries">{keys.into_iter().map(key).collect_view()}</ul>
            </Section>
            <Section title="From a script" lead="Everything that the link pages do, the API does too.">
                <pre tabindex="0">{example}</pre>
                <p><a href="/api/docs">"Read the API reference"</a></p>
            </Section>
            <Section
                title="From any page"
                lead="Drag this button to your bookmarks bar. It starts a link for the page you are on."
            >
                <p><a class="button" href=bookmarklet>{icons::HOP.view()} "Shorten with Hopline"</a></p>
            </Section>
        }
    })
}

fn key(key: KeySummary) -> AnyView {
    let caller = caller();
    let used = key.last_used_at.map_or("never used".to_owned(), |at| format!("last used {}", caller.when(at)));
    let expiry = key.expires_at.map(|at| {
        format!("{} {}", if at > caller.hopline.clock.now() { "expires" } else { "expired" }, caller.when(at))
    });
    let facts =
        [format!("…{}", key.hint), <&str>::from(key.scope).to_owned(), key.maker, used].into_iter().chain(expiry);
    let detail = facts.collect::<Vec<_>>().join(" · ");
    let warning = format!("Every script that uses “{}” stops working. A key cannot be brought back.", key.name);
    view! {
        <Entry name=key.name detail>
            <Confirm label="Revoke" warning>
                <Act action=RevokeKey::PATH with=vec![("id", key.id.to_string())] class="button small danger">"Revoke the key"</Act>
            </Confirm>
        </Entry>
    }
    .into_any()
}

#[server(prefix = "/app/do", endpoint = "create-key")]
async fn create_key(name: String, scope: Scope, days: Option<u16>) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    let expires_at = days.map(|days| hopline.clock.now() + i64::from(days) * hopline_service::DAY);
    Ok(Done::show(hopline.create_key(&actor, NewKey { name: &name, scope, expires_at }).await?))
}

#[server(prefix = "/app/do", endpoint = "revoke-key")]
async fn revoke_key(id: i64) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.revoke_key(&actor, id).await?;
    Ok(Done::stay().saying("The key no longer works."))
}
