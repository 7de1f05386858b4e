use axum::{
    extract::{Path, Query},
    http::header,
    response::IntoResponse,
};
use hopline_domain::{
    format::span,
    links::{Link, NewLink, code::as_segment},
};
use hopline_service::{
    Actor,
    links::{QrFormat, new_guest_token},
};
use jiff::SignedDuration;
use leptos::{prelude::*, server_fn::ServerFn};
use serde::Deserialize;

use super::recent::{Copy, LinkRow, RecentLinks};
use crate::{
    failure::Failure,
    ui::{Field, Fold, Form, Select, icons},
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
    let made = links.iter().find(|link| Some(&link.short_code) == params.made.as_ref()).cloned();
    let rows: Vec<_> = links.iter().map(LinkRow::from).collect();
    let may_create = caller.hopline.may_create_links(&caller.actor);
    caller.page("Shorten a link", || {
        view! {
            <section class="hero">
                <h1>"Short links, every click counted"</h1>
                <p>"Paste a long address and get one that fits anywhere."</p>
                {if may_create {
                    view! { <ShortenForm /> }.into_any()
                } else {
                    view! { <p class="banner">"Shortening here needs an account."</p> }.into_any()
                }}
                {made.map(|link| view! { <Made link /> })}
            </section>
            {(!rows.is_empty()).then(|| view! {
                <section class="recent">
                    <h2>"Your recent links"</h2>
                    <RecentLinks rows />
                </section>
            })}
        }
    })
}

#[component]
fn ShortenForm() -> impl IntoView {
    let host = format!("{}/", caller().hopline.site.authority());
    let mut lifetimes = vec![(String::new(), "In 5 years".to_owned())];
    lifetimes.extend(LIFETIMES.map(|seconds| (seconds.to_string(), format!("In {}", span(seconds)))));
    view! {
        <Form action=Shorten::PATH class="shorten card">
            <div class="shorten-main">
                <Field name="long_url" label="Long URL" kind="url" placeholder="https://example.com/a/long/address" required=true autofocus=true />
                <button class="button primary">"Shorten"</button>
            </div>
            <Fold summary="Options">
                <Field name="custom_alias" label="Custom alias" prefix=host placeholder="random" />
                <Select name="lifetime" label="Expires" options=lifetimes />
            </Fold>
        </Form>
    }
}

#[component]
fn Made(link: Link) -> impl IntoView {
    let qr = format!("/app/qr/{}", as_segment(&link.short_code));
    view! {
        <div class="made card" role="status">
            <img src=qr.clone() width="112" height="112" alt="QR code of the short link" />
            <div>
                <p class="note">"Your short link is ready"</p>
                <a class="made-link" href=link.short_url.clone() target="_blank" rel="noreferrer">{link.label()}</a>
                <div class="buttons">
                    <a class="button" href=format!("{qr}?format=png") download>{icons::DOWNLOAD.view()} "QR code"</a>
                    <Copy text=link.short_url />
                </div>
            </div>
        </div>
    }
}

#[server(prefix = "/app/do", endpoint = "shorten")]
async fn shorten(long_url: String, custom_alias: Option<String>, lifetime: Option<u32>) -> Result<Done, Failure> {
    let mut caller = caller();
    if let Actor::Visitor(visitor) = &mut caller.actor {
        let token = visitor.guest_token.get_or_insert_with(new_guest_token).clone();
        caller.set_cookie(GUEST_COOKIE, &token, GUEST_COOKIE_SECONDS);
    }
    let now = caller.hopline.clock.timestamp();
    let expires_at = lifetime.map(|seconds| now + SignedDuration::from_secs(seconds.into()));
    let custom_alias = custom_alias.map(|alias| alias.trim().to_owned());
    let new = NewLink { long_url, custom_alias, expires_at, ..NewLink::default() };
    let link = caller.hopline.create_link(&caller.actor, new, None).await?.outcome.link;
    Ok(Done::go(format!("/?made={}", as_segment(&link.short_code))))
}

#[derive(Deserialize)]
pub struct QrParams {
    #[serde(default)]
    format: QrFormat,
}

pub async fn qr_code(caller: Caller, Path(code): Path<String>, Query(params): Query<QrParams>) -> PageResult {
    let image = caller.hopline.qr_code(&caller.actor, code.as_str().into(), params.format, Some(1024)).await?;
    Ok(([(header::CONTENT_TYPE, image.media_type)], image.bytes).into_response())
}
