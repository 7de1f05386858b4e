use hopline_domain::format::grouped;
use hopline_service::screening::Blocklist;
use leptos::{prelude::*, server_fn::ServerFn};

use super::services::Services;
use crate::{
    failure::Failure,
    ui::{Entry, Form, Section, TextArea},
    web::{Caller, Done, PageResult, caller},
};

pub async fn screening_page(caller: Caller) -> PageResult {
    let (choices, feeds) = (caller.hopline.choices(&caller.actor)?, caller.hopline.blocklists(&caller.actor).await?);
    let services = Services::load(&caller).await?;
    let feeds_lead = if feeds.is_empty() {
        "There are none. HOPLINE_BLOCKLISTS names files and URLs."
    } else {
        "From HOPLINE_BLOCKLISTS, read every hour."
    };
    caller.console_page("Screening", || {
        view! {
            <Section title="Your lists" lead="One host or address on each line. A host stands for its subdomains too. They also apply to links that exist.">
                <Form action=SaveLists::PATH>
                    <TextArea name="blocklist" label="Blocklist" value=Some(choices.blocklist) hint="No link may lead to these." />
                    <TextArea name="allowlist" label="Allowlist" value=Some(choices.allowlist)
                        hint="Unless it is empty, links may lead only to these. A line such as mailto: allows a scheme." />
                    <div class="buttons"><button class="button primary">"Save"</button> <a class="button quiet" href="/app/admin/links?blocked=true">"See blocked links"</a></div>
                </Form>
            </Section>
            <Section title="Published lists" lead=feeds_lead><ul class="entries">{feeds.into_iter().map(feed).collect_view()}</ul></Section>
            {services.safe_browsing()}
        }
    })
}

fn feed(Blocklist { label, entries, read_at, problem }: Blocklist) -> AnyView {
    let detail = read_at
        .map_or("Never read".to_owned(), |at| format!("Entries: {} · read {}", grouped(entries), caller().when(at)));
    view! { <Entry name=format!("The list {label}") detail>{problem.map(|why| view! { <p class="bad">"The last try failed: " {why}</p> })}</Entry> }.into_any()
}

#[server(prefix = "/app/do", endpoint = "save-lists")]
async fn save_lists(
    #[server(default)] blocklist: String,
    #[server(default)] allowlist: String,
) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.change_choices(&actor, |choices| (choices.blocklist, choices.allowlist) = (blocklist, allowlist)).await?;
    Ok(Done::stay().saying("The lists are in force."))
}
