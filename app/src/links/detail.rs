//! One link's page: its settings, its QR code and its history.

use axum::{
    extract::{Path, Query},
    http::header,
    response::IntoResponse,
};
use hopline_domain::{
    accounts::Permission,
    format::counted,
    links::{FieldChange, Link, Revision, code::as_segment},
};
use hopline_service::links::QrFormat;
use leptos::{prelude::*, server_fn::ServerFn};
use serde::Deserialize;

use super::{ActOnLinks, editor::Editor};
use crate::{
    stats::analytics_path,
    ui::{Act, Copy, icons},
    web::{Caller, PageResult, caller},
};

pub async fn link_page(caller: Caller, Path(code): Path<String>) -> PageResult {
    let link = caller.hopline.link(&caller.actor, code.as_str().into()).await?;
    let history = caller.hopline.link_history(&caller.actor, code.as_str().into()).await?;
    let made = (caller.uri.query() == Some("made") && caller.submission.is_none()).then(|| link.clone());
    caller.page(&link.label(), || {
        view! {
            <Heading link=link.clone() />
            {made.map(|link| view! { <Made link /> })}
            <div class="columns">
                <Editor link=Some(link.clone()) />
                <aside>
                    <QrCard link />
                    <section class="card padded">
                        <h2>"History"</h2>
                        <ol class="history">{history.into_iter().map(revision).collect_view()}</ol>
                    </section>
                </aside>
            </div>
        }
    })
}

#[component]
fn Heading(link: Link) -> impl IntoView {
    let caller = caller();
    let is_expired = link.expires_at.is_some_and(|expiry| expiry <= caller.hopline.clock.timestamp());
    let (action, label) = if link.archived { ("unarchive", "Restore") } else { ("archive", "Archive") };
    let changes = caller.actor.may(Permission::EditLinks).then(|| {
        let with = vec![("action", action.to_owned()), ("codes[]", link.name())];
        view! {
            <Act action=ActOnLinks::PATH with class="button">{label}</Act>
            <a class="button danger" href=format!("/app/delete?code={}&back={}", as_segment(&link.name()), as_segment(caller.uri.path()))>"Delete"</a>
        }
    });
    view! {
        <div class="page-head">
            <h1>
                {link.label()}
                <a class="icon-button" href=link.short_url.clone() target="_blank" rel="noreferrer" aria-label="Open the short link">{icons::OPEN.view()}</a>
                {is_expired.then(|| view! { <b class="chip bad">"Expired"</b> })}
                {link.paused.then(|| view! { <b class="chip bad">"Paused"</b> })}
                {link.starts_at.filter(|start| *start > caller.hopline.clock.timestamp()).map(|_| view! { <b class="chip">"Not started"</b> })}
                {super::row::chips(&link).into_iter().map(|chip| view! { <b class="chip">{chip}</b> }).collect_view()}
                {link.archived.then(|| view! { <b class="chip">"Archived"</b> })}
            </h1>
            <div class="buttons">
                <a class="button" href=analytics_path("link", &link.name())>{icons::CLICKS.view()} {counted(link.click_count, "click")}</a>
                <a class="button" href=super::rules::rules_path(&link)>"Rules"</a>
                {changes}
                <Copy text=link.short_url />
            </div>
        </div>
        {link.blocked.map(|reason| view! { <p class="banner bad notice" role="alert">"Visitors get a warning instead. " {reason}</p> })}
        {link.purge_at.filter(|_| is_expired).map(|at| view! {
            <p class="banner notice">{format!(
                "This link will be purged on {}: its destination and settings go, and its clicks stay in the workspace's figures. To keep it, change or clear its expiry.",
                caller.zone().to_datetime(at).strftime("%-d %B %Y")
            )}</p>
        })}
    }
}

fn qr_path(link: &Link) -> String {
    format!("/app/qr/{}", as_segment(&link.name()))
}

/// A link that was just made, ready to be taken away.
#[component]
pub fn Made(link: Link) -> impl IntoView {
    view! {
        <div class="made card" role="status">
            <img src=qr_path(&link) width="112" height="112" alt="QR code of the short link" />
            <div>
                <p class="note">"Your short link is ready"</p>
                <a class="made-link" href=link.short_url.clone() target="_blank" rel="noreferrer">{link.label()}</a>
                <div class="buttons">
                    {download(&link, "png", "QR code")}
                    <Copy text=link.short_url />
                </div>
            </div>
        </div>
    }
}

#[component]
fn QrCard(link: Link) -> impl IntoView {
    view! {
        <section class="card padded qr">
            <img src=qr_path(&link) width="112" height="112" alt=format!("QR code of {}", link.label()) />
            <div>
                <h2>"QR code"</h2>
                <p class="note">"Scans are counted apart."</p>
                <div class="buttons">{download(&link, "svg", "SVG")} {download(&link, "png", "PNG")}</div>
            </div>
        </section>
    }
}

fn download(link: &Link, format: &str, label: &'static str) -> AnyView {
    let (href, name) = (format!("{}?format={format}", qr_path(link)), format!("{}.{format}", link.short_code));
    view! { <a class="button" href=href download=name>{icons::DOWNLOAD.view()} {label}</a> }.into_any()
}

fn revision(Revision { at, by, by_key, changes }: Revision) -> AnyView {
    let author = format!("{}{}", by.as_deref().unwrap_or("A former member"), if by_key { ", by API key" } else { "" });
    let change = |FieldChange { field, from, to }| {
        let name = match field.as_str() {
            "short_code" => "Short link",
            "long_url" => "Destination",
            "expires_at" => "Expiry",
            "forward_query" => "Query passing",
            "forward_path" => "Path passing",
            "starts_at" => "Start",
            "max_clicks" => "Click limit",
            "fallback_url" => "Fallback",
            "redirect_status" => "Redirect status",
            other => other,
        };
        view! { <p><b>{name.to_owned()}</b> {from.map(|from| view! { <del>{from}</del> })} {to.map(|to| view! { <ins>{to}</ins> })}</p> }
    };
    view! {
        <li>
            {changes.is_empty().then(|| view! { <p><b>"Created"</b></p> })}
            {changes.into_iter().map(change).collect_view()}
            <p class="note">{author} " · " <time datetime=at.to_string() title=at.to_string()>{caller().when(at.as_millisecond())}</time></p>
        </li>
    }
    .into_any()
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
