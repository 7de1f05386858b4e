//! The switches, and whatever waits for an admin.

use hopline_domain::format::counted;
use hopline_service::console::Source;
use leptos::{prelude::*, server_fn::ServerFn};

use super::services::Services;
use crate::{
    failure::Failure,
    ui::{Act, Confirm, Entry, Form, Section, Select},
    web::{Caller, Done, PageResult, caller},
};

pub async fn overview_page(caller: Caller) -> PageResult {
    let (hopline, actor) = (&caller.hopline, &caller.actor);
    let (choices, reported, proxy) =
        (hopline.choices(actor)?, hopline.reported_link_count(actor).await?, hopline.proxy_advice(actor).await?);
    let (sources, domains) = (hopline.flagged_sources(actor).await?, hopline.pending_domains(actor).await?);
    let lists = hopline.blocklists(actor).await?;
    let (is_failing, is_unnamed) =
        (lists.iter().any(|list| list.problem.is_some()), lists.iter().any(|list| !list.is_named));
    let switch = |name, label, chosen: Option<bool>, setting: bool| {
        let usual = format!("As its setting says: {}", if setting { "on" } else { "off" });
        let options =
            vec![(String::new(), usual), ("true".to_owned(), "On".to_owned()), ("false".to_owned(), "Off".to_owned())];
        view! { <Select name label options value=chosen.map(|is_on| is_on.to_string()) /> }
    };
    let (sign_up, anonymous_links) = (hopline.settings.sign_up, hopline.settings.anonymous_links);
    let services = Services::load(&caller).await?;
    caller.console_page("Admin", || {
        view! {
            {services.warnings()}
            {proxy.map(proxy_advice)}
            {(reported > 0).then(|| view! { <p class="banner"><a href="/app/admin/reports">{format!("Visitors have reported {}.", counted(reported, "link"))}</a></p> })}
            {is_unnamed.then(|| view! { <p class="banner"><a href="/app/admin/screening">"A blocklist is still in force, but HOPLINE_BLOCKLISTS does not name it."</a></p> })}
            {is_failing.then(|| view! { <p class="banner bad"><a href="/app/admin/screening">"A blocklist cannot be read."</a></p> })}
            <Section title="Strangers" lead="Before you let them in, set a blocklist under Screening.">
                <Form action=SetSwitches::PATH>
                    <div class="fields">
                        {switch("sign_up", "Sign-up", choices.sign_up, sign_up)}
                        {switch("anonymous_links", "Links without an account", choices.anonymous_links, anonymous_links)}
                    </div>
                    <div class="buttons"><button class="button primary">"Save"</button></div>
                </Form>
            </Section>
            <Section title="Busy sources" lead="Addresses that made many links to many hosts this week, without an account or after signing up.">
                {sources.is_empty().then(|| view! { <p>"There are none."</p> })}
                <ul class="entries">{sources.into_iter().map(source).collect_view()}</ul>
            </Section>
            {(!domains.is_empty()).then(|| view! {
                <Section title="Domains that wait for proof" lead="Granting one spares its DNS record. It then serves only that workspace's links, so reject a name by which people reach these pages.">
                    <ul class="entries">{domains.into_iter().map(pending_domain).collect_view()}</ul>
                </Section>
            })}
        }
    })
}

/// The advice has its settings between backticks.
fn proxy_advice(advice: String) -> AnyView {
    let part = |(at, text): (usize, &str)| match at % 2 {
        0 => text.to_owned().into_any(),
        _ => view! { <code>{text.to_owned()}</code> }.into_any(),
    };
    view! {
        <p class="banner bad" role="alert">
            {advice.split('`').enumerate().map(part).collect_view()}
            " Until you do and restart, all its visitors count as one."
        </p>
    }
    .into_any()
}

fn source(Source { hash, links, hosts, blocked, last_at }: Source) -> AnyView {
    let (name, detail) = (
        format!("{} to {}", counted(links, "link"), counted(hosts, "host")),
        format!("Source {hash:.8} · {blocked} blocked · last {}", caller().when(last_at)),
    );
    view! {
        <Entry name detail>
            <a class="button small" href=format!("/app/admin/links?source={hash}")>"See them"</a>
            <Confirm label="Block all" warning="Every link from this address in the last 30 days shows a warning.">
                <Act action=BlockSource::PATH with=vec![("source", hash)] class="button small danger">"Block them"</Act>
            </Confirm>
        </Entry>
    }
    .into_any()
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
            <Act action=RejectDomain::PATH with=vec![("id", id.to_string())]>"Reject"</Act>
        </Entry>
    }
    .into_any()
}

#[server(prefix = "/app/do", endpoint = "reject-domain")]
async fn reject_domain(id: i64) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.reject_domain(&actor, id).await?;
    Ok(Done::stay().saying("The claim is rejected."))
}

#[server(prefix = "/app/do", endpoint = "grant-domain")]
async fn grant_domain(id: i64, may_take: bool) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.grant_domain(&actor, id, may_take).await?;
    Ok(Done::stay().saying("The domain is granted."))
}

#[server(prefix = "/app/do", endpoint = "set-switches")]
async fn set_switches(
    #[server(default)] sign_up: String,
    #[server(default)] anonymous_links: String,
) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline
        .change_choices(&actor, |choices| {
            (choices.sign_up, choices.anonymous_links) = (sign_up.parse().ok(), anonymous_links.parse().ok())
        })
        .await?;
    Ok(Done::stay().saying("That is in force on every node."))
}

#[server(prefix = "/app/do", endpoint = "block-source")]
async fn block_source(source: String) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    Ok(Done::stay()
        .saying(format!("{} blocked.", counted(hopline.block_source(&actor, &source).await? as i64, "link"))))
}
