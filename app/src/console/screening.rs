use hopline_domain::format::{counted, grouped};
use hopline_service::screening::{Blocklist, WouldBlock};
use leptos::{prelude::*, server_fn::ServerFn};

use super::services::Services;
use crate::{
    failure::Failure,
    ui::{Act, Confirm, Form, Section, TextArea},
    web::{Caller, Done, PageResult, caller},
};

pub async fn screening_page(caller: Caller) -> PageResult {
    let (choices, feeds) = (caller.hopline.choices(&caller.actor)?, caller.hopline.blocklists(&caller.actor).await?);
    let services = Services::load(&caller).await?;
    let feeds_lead = if feeds.is_empty() {
        "There are none. HOPLINE_BLOCKLISTS names files and URLs."
    } else {
        "From HOPLINE_BLOCKLISTS, read every hour. To end one, take it out of that setting, then remove it here."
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

fn feed(Blocklist { id, is_named, label, entries, read_at, problem }: Blocklist) -> AnyView {
    let detail = read_at
        .map_or("Never read".to_owned(), |at| format!("Entries: {} · read {}", grouped(entries), caller().when(at)));
    let warning = format!("Links that only the list {label} blocks will work again.");
    view! {
        <li>
            <div>
                <b>{format!("The list {label}")}</b>
                <p class="note">{detail}</p>
                {problem.map(|why| view! { <p class="bad">"The last try failed: " {why}</p> })}
                {(!is_named).then(|| view! { <p>"This node's HOPLINE_BLOCKLISTS does not name it. It stays in force as it was last read."</p> })}
            </div>
            {(!is_named).then(|| view! {
                <Confirm label="Remove" warning>
                    <Act action=RemoveBlocklist::PATH with=vec![("id", id.to_string())] class="button small danger">"Remove the list"</Act>
                </Confirm>
            })}
        </li>
    }
    .into_any()
}

impl Caller {
    /// A typo in an allowlist would stop working links at once, so the admin is first told how many.
    pub(super) async fn ask_about_allowlist(&self, workspace_id: Option<i64>, allowlist: &str) -> Result<(), Failure> {
        if !self.posted.is_changed("allowlist") {
            return Ok(());
        }
        let WouldBlock { links, hosts } = self.hopline.preview_allowlist(&self.actor, workspace_id, allowlist).await?;
        let how_many = match links {
            0 => return Ok(()),
            ..1000 => counted(links, "existing link"),
            // An exact figure would move with each new link, and the question would never be the one that was answered.
            _ => format!("at least {}", counted(links - links % 10_i64.pow(links.ilog10() - 1), "existing link")),
        };
        let question = format!("This allowlist would block {how_many}. Should it leave out {}?", hosts.join(", "));
        Ok(self.ask("allowlist", question)?)
    }
}

#[server(prefix = "/app/do", endpoint = "remove-blocklist")]
async fn remove_blocklist(id: i64) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.remove_blocklist(&actor, id).await?;
    Ok(Done::stay().saying("The list is removed."))
}

#[server(prefix = "/app/do", endpoint = "save-lists")]
async fn save_lists(
    #[server(default)] blocklist: String,
    #[server(default)] allowlist: String,
) -> Result<Done, Failure> {
    let caller = caller();
    caller.ask_about_allowlist(None, &allowlist).await?;
    let Caller { hopline, actor, .. } = caller;
    hopline.change_choices(&actor, |choices| (choices.blocklist, choices.allowlist) = (blocklist, allowlist)).await?;
    Ok(Done::stay().saying("The lists are in force."))
}
