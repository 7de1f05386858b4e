use axum::extract::Query;
use hopline_domain::{
    format::{counted, span},
    links::{NewLink, code::as_segment},
};
use hopline_service::{Actor, links::new_guest_token};
use jiff::SignedDuration;
use leptos::{prelude::*, server_fn::ServerFn};
use serde::Deserialize;

use super::recent::RecentLinks;
use crate::{
    failure::Failure,
    links::{LinkRow, Made},
    ui::{DomainSelect, Field, Fold, Form, Select},
    web::{Caller, Done, GUEST_COOKIE, PageResult, caller},
};

pub(super) const RECENT_LINKS: u16 = 20;
const LIFETIMES: [i64; 5] = [3_600, 86_400, 7 * 86_400, 30 * 86_400, 365 * 86_400];
/// The longest that browsers keep a cookie.
const GUEST_COOKIE_SECONDS: i64 = 400 * 86_400;

#[derive(Deserialize)]
pub struct Params {
    made: Option<String>,
}

pub async fn page(caller: Caller, Query(params): Query<Params>) -> PageResult {
    let links = caller.hopline.recent_links(&caller.actor, RECENT_LINKS).await?;
    let made = links.iter().find(|link| Some(link.name()) == params.made).cloned();
    let rows = LinkRow::all(&caller, links);
    let form = || match &caller.actor {
        actor if caller.hopline.may_create_links(actor) => view! { <ShortenForm /> }.into_any(),
        Actor::Visitor(_) => {
            view! { <a class="button primary" href="/app/sign-in?next=/app/new">"Sign in to shorten a link"</a> }
                .into_any()
        }
        _ => view! { <a class="button primary" href="/app/links">"See your workspace's links"</a> }.into_any(),
    };
    caller.page("Shorten a link", || {
        view! {
            <section class="hero">
                <h1>"Short links, every click counted"</h1>
                <p>"Paste a long address and get one that fits anywhere."</p>
                {form()}
                {made.map(|link| view! { <Made link /> })}
                {caller.actor.user().is_err().then(|| view! { <p class="asides"><a href="/app/report">"Report a link"</a></p> })}
            </section>
            {(!rows.is_empty()).then(|| view! {
                <section class="recent">
                    <h2>"Recent links"</h2>
                    <RecentLinks rows />
                </section>
            })}
        }
    })
}

#[component]
fn ShortenForm() -> impl IntoView {
    let host = caller().code_prefix();
    let member = caller().actor.member().ok().cloned();
    let usual = match member.as_ref().map(|member| member.default_expiry_days) {
        None => "In 5 years".to_owned(),
        Some(None) => "Never".to_owned(),
        Some(Some(days)) => format!("In {}, as usual here", counted(days, "day")),
    };
    let mut lifetimes = vec![(String::new(), usual)];
    lifetimes.extend(LIFETIMES.map(|seconds| (seconds.to_string(), format!("In {}", span(seconds)))));
    view! {
        <Form action=Shorten::PATH class="shorten card">
            <div class="shorten-main">
                <Field
                    name="long_url"
                    label="Long URL"
                    kind="url"
                    placeholder="https://example.com/a/long/address"
                    required=true
                    autofocus=true
                />
                <button class="button primary">"Shorten"</button>
            </div>
            <Fold summary="Options">
                <DomainSelect name="domain" />
                <Field name="custom_alias" label="Custom alias" prefix=host placeholder="random" />
                <Select name="lifetime" label="Expires" options=lifetimes />
                {member.map(|_| view! { <a href="/app/new">"Tags, UTM values and more"</a> })}
            </Fold>
        </Form>
    }
}

#[server(prefix = "/app/do", endpoint = "shorten")]
async fn shorten(
    long_url: String,
    custom_alias: Option<String>,
    domain: Option<String>,
    lifetime: Option<u32>,
) -> Result<Done, Failure> {
    let mut caller = caller();
    caller.ask_about_address("long_url", &long_url)?;
    if let Actor::Visitor(visitor) = &mut caller.actor {
        let token = visitor.guest_token.get_or_insert_with(new_guest_token).clone();
        caller.set_cookie(GUEST_COOKIE, &token, GUEST_COOKIE_SECONDS);
    }
    let now = caller.hopline.clock.timestamp();
    let expires_at = lifetime.map(|seconds| now + SignedDuration::from_secs(seconds.into()));
    let custom_alias = custom_alias.map(|alias| alias.trim().to_owned());
    let new = NewLink { long_url, domain, custom_alias, expires_at, ..NewLink::default() };
    let link = caller.hopline.create_link(&caller.actor, new, None).await?.outcome.link;
    Ok(Done::go(format!("/?made={}", as_segment(&link.name()))))
}
