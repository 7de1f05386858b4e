//! The one form that makes a link or changes it.

use axum::extract::Query;
use hopline_domain::{
    Problem,
    accounts::Permission,
    format::counted,
    links::{Link, LinkPatch, NewLink, utm},
};
use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use leptos::{prelude::*, server_fn::ServerFn};
use serde::{Deserialize, Serialize};

use super::{actions::split_tags, link_path};
use crate::{
    failure::Failure,
    ui::{Checkbox, Field, Fold, Form},
    web::{Caller, Done, PageResult, caller},
};

/// Each field's name in the form, its key in the destination, its label and an example.
const UTM: [[&str; 4]; 5] = [
    ["link[utm][0]", "utm_source", "Source", "newsletter"],
    ["link[utm][1]", "utm_medium", "Medium", "email"],
    ["link[utm][2]", "utm_campaign", "Campaign name", "spring-sale"],
    ["link[utm][3]", "utm_term", "Term", "running shoes"],
    ["link[utm][4]", "utm_content", "Content", "header-button"],
];

/// What the bookmarklet, or a paste, starts a link with.
#[derive(Default, Deserialize)]
pub struct Start {
    url: Option<String>,
    title: Option<String>,
}

pub async fn new_page(caller: Caller, Query(start): Query<Start>) -> PageResult {
    caller.actor.require(Permission::CreateLinks)?;
    caller.page("New link", || {
        view! {
            <div class="narrow">
                <div class="page-head"><h1>"New link"</h1></div>
                <Editor link=None start />
            </div>
        }
    })
}

#[component]
pub fn Editor(link: Option<Link>, #[prop(optional)] start: Start) -> impl IntoView {
    let caller = caller();
    let (zone, is_new, may_edit) = (caller.zone(), link.is_none(), caller.actor.may(Permission::EditLinks));
    let of = |field: fn(&Link) -> Option<String>| link.as_ref().and_then(field);
    let long_url = of(|link| Some(link.long_url.clone())).or(start.url);
    let utm = UTM.map(|[_, key, ..]| utm::read(long_url.as_deref().unwrap_or_default(), key));
    let (code, title) = (of(|link| Some(link.short_code.clone())), of(|link| link.title.clone()).or(start.title));
    let (tags, aliases) = (of(|link| Some(link.tags.join(", "))), of(|link| Some(link.aliases.join(" "))));
    let (campaign, reference) = (of(|link| link.campaign.clone()), of(|link| link.reference.clone()));
    let expires_at = link.as_ref().and_then(|link| link.expires_at).map(|time| local_text(time, &zone));
    let forwards_query = link.as_ref().is_none_or(|link| link.forward_query);

    let zone_name = zone.iana_name().unwrap_or("UTC").to_owned();
    let expiry_hint = match caller.actor.member().ok().and_then(|member| member.default_expiry_days).filter(|_| is_new)
    {
        Some(days) => format!("In {zone_name}. Left blank, it expires in {}.", counted(days, "day")),
        None => format!("In {zone_name}. Left blank, it never expires."),
    };
    let alias_hint =
        if is_new { "Leave it blank for a random one." } else { "If you rename it, the old code keeps working." };
    let host = format!("{}/", caller.hopline.site.authority());
    let (has_title, has_utm) = (title.is_some(), utm.iter().any(Option::is_some));
    // What the page showed, so that only what the editor touched is changed.
    let shown = [("link[code]", code.clone()), ("link[zone]", Some(zone_name)), ("link[shown_url]", long_url.clone())];
    view! {
        <Form action=SaveLink::PATH class="card editor">
            <fieldset class="form" disabled=!may_edit>
                {shown.map(|(name, value)| view! { <input type="hidden" name=name value=value /> })}
                <Field name="link[long_url]" label="Destination URL" kind="url" value=long_url placeholder="https://example.com/a/long/address" required=true autofocus=is_new />
                <Fold summary="Short link, title and tags" open=!is_new || has_title>
                    <Field name="link[custom_alias]" label="Short link" prefix=host value=code hint=alias_hint />
                    {(!is_new).then(|| view! { <Field name="link[aliases]" label="More aliases" value=aliases hint="Separated by spaces. One you remove stops working." /> })}
                    <Field name="link[title]" label="Title" value=title hint="Only your workspace sees it." />
                    <Field name="link[tags]" label="Tags" value=tags hint="Separated by commas." />
                </Fold>
                <Fold summary="UTM values" open=has_utm>
                    {UTM.into_iter().zip(utm).map(|([name, _, label, example], value)| view! { <Field name label value placeholder=example /> }).collect_view()}
                </Fold>
                <Fold summary="Expiry and more" open=expires_at.is_some() || campaign.is_some() || reference.is_some() || !forwards_query>
                    <Field name="link[expires_at]" label="Expires" kind="datetime-local" value=expires_at hint=expiry_hint />
                    <Field name="link[campaign]" label="Campaign" value=campaign hint="Groups links for their figures." />
                    <Field name="link[reference]" label="Reference" value=reference hint="Your own identifier." />
                    <div class="checkboxes">
                        <Checkbox name="link[forward_query]" label="Pass a visitor's query on to the destination" checked=forwards_query />
                        {is_new.then(|| view! { <Checkbox name="link[reuse]" label="Reuse a link with the same settings" checked=false /> })}
                    </div>
                </Fold>
                {may_edit.then(|| view! { <div class="buttons"><button class="button primary">{if is_new { "Create link" } else { "Save changes" }}</button></div> })}
            </fieldset>
        </Form>
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LinkForm {
    /// Blank for a new link.
    code: String,
    zone: String,
    shown_url: String,
    long_url: String,
    custom_alias: String,
    aliases: String,
    title: String,
    tags: String,
    utm: Vec<String>,
    expires_at: String,
    campaign: String,
    reference: String,
    forward_query: bool,
    reuse: bool,
}

#[server(prefix = "/app/do", endpoint = "save-link")]
async fn save_link(link: LinkForm) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    actor.member()?;
    let zone = TimeZone::get(&link.zone).unwrap_or(TimeZone::UTC);
    let (long_url, expires_at) = (link.destination(), link.expiry(&zone)?);
    let custom_alias = Some(link.custom_alias.trim().to_owned()).filter(|alias| !alias.is_empty());
    let (title, tags) = (Some(link.title), Some(split_tags(&link.tags)));
    let (campaign, reference, forward_query) = (Some(link.campaign), Some(link.reference), Some(link.forward_query));
    if link.code.is_empty() {
        let reuse = Some(link.reuse);
        let new = NewLink {
            long_url,
            custom_alias,
            domain: None,
            title,
            tags,
            campaign,
            reference,
            expires_at,
            forward_query,
            reuse,
        };
        let made = hopline.create_link(&actor, new, None).await?.outcome.link;
        return Ok(Done::go(format!("{}?made", link_path(&made.short_code))));
    }
    // The field has no seconds, so an untouched one must not round the expiry.
    let current = hopline.link(&actor, link.code.as_str().into()).await?;
    let is_expiry_touched =
        current.expires_at.map(|time| local_text(time, &zone)).unwrap_or_default() != link.expires_at;
    let patch = LinkPatch {
        long_url: Some(long_url),
        custom_alias,
        aliases: Some(Some(link.aliases.split_whitespace().map(str::to_owned).collect())),
        title: Some(title),
        tags: Some(tags),
        campaign: Some(campaign),
        reference: Some(reference),
        expires_at: is_expiry_touched.then_some(expires_at),
        forward_query: Some(forward_query),
        archived: None,
    };
    let saved = hopline.edit_link(&actor, link.code.as_str().into(), patch).await?;
    Ok(Done::go(link_path(&saved.short_code)).saying("Your changes are saved, and in force."))
}

impl LinkForm {
    fn destination(&self) -> String {
        let typed = UTM.iter().zip(&self.utm).map(|([_, key, ..], value)| (key, value.trim()));
        let touched = typed.filter(|(key, value)| utm::read(&self.shown_url, key).unwrap_or_default().trim() != *value);
        touched.fold(self.long_url.trim().to_owned(), |url, (key, value)| utm::set(&url, key, value))
    }

    fn expiry(&self, zone: &TimeZone) -> Result<Option<Timestamp>, Problem> {
        let parse = || zone.to_timestamp(self.expires_at.parse::<DateTime>().ok()?).ok();
        let invalid = || Problem::invalid("expires_at", "Enter a date and a time, such as 2030-01-31T18:00.");
        (!self.expires_at.is_empty()).then(|| parse().ok_or_else(invalid)).transpose()
    }
}

fn local_text(time: Timestamp, zone: &TimeZone) -> String {
    zone.to_datetime(time).strftime("%Y-%m-%dT%H:%M").to_string()
}
