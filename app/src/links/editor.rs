//! The one form that makes a link or changes it.

use axum::extract::Query;
use hopline_domain::{
    accounts::Permission,
    format::counted,
    links::{Link, utm},
};
use leptos::{prelude::*, server_fn::ServerFn};

use super::{
    link_form::{LinkForm, Start, UTM},
    link_path, tracking,
};
use crate::{
    failure::Failure,
    ui::{Checkbox, DomainSelect, Field, Fold, Form, Kept, Select, options},
    web::{Caller, Done, PageResult, caller},
};

const STATUSES: [(&str, &str); 4] = [
    ("", "302 Found"),
    ("301", "301 Moved Permanently"),
    ("307", "307 Temporary Redirect"),
    ("308", "308 Permanent Redirect"),
];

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
    let shown = link.as_ref().map_or_else(|| LinkForm::starting(start), |link| LinkForm::of(link, &zone));
    let name = shown.name.clone();
    let has_password = link.as_ref().is_some_and(|link| link.has_password);
    let (guards, forwards_path) = (shown.clone(), shown.forward_path);
    let given = |text: String| Some(text).filter(|text| !text.is_empty());
    let [long_url, code, aliases, title, tags] =
        [shown.long_url, shown.custom_alias, shown.aliases, shown.title, shown.tags].map(given);
    let [expires_at, campaign, reference, status] =
        [shown.expires_at, shown.campaign, shown.reference, shown.redirect_status].map(given);
    let preview = [shown.preview_title, shown.preview_description, shown.preview_image_url].map(given);
    let (has_preview, [preview_title, preview_description, preview_image]) =
        (preview.iter().any(Option::is_some), preview);
    let (utm, forwards_query) = (Vec::from_iter(shown.utm.into_iter().map(given)), shown.forward_query);

    let zone_name = caller.zone_name();
    let expiry_hint = match caller.actor.member().ok().and_then(|member| member.default_expiry_days).filter(|_| is_new)
    {
        Some(days) => format!("In {zone_name}. Left blank, it expires in {}.", counted(days, "day")),
        None => format!("In {zone_name}. Left blank, it never expires."),
    };
    let alias_hint =
        if is_new { "Leave it blank for a random one." } else { "If you rename it, the old code keeps working." };
    let host = if is_new { caller.code_prefix() } else { format!("{}/", shown.domain) };
    let (has_domains, has_title, has_utm) =
        (caller.link_hosts().len() > 1, title.is_some(), utm.iter().any(Option::is_some));
    view! {
        <Form action=SaveLink::PATH class="card editor">
            <fieldset class="form" disabled=!may_edit>
                <Kept name="link[name]" value=name />
                <Kept name="opened_at" value=caller.hopline.clock.now().to_string() />
                <Field
                    name="link[long_url]"
                    label="Destination URL"
                    kind="url"
                    value=long_url
                    placeholder="https://example.com/a/long/address"
                    required=true
                    autofocus=is_new
                />
                <Fold summary="Short link, title and tags" open=!is_new || has_title || has_domains>
                    {is_new.then(|| view! { <DomainSelect name="link[domain]" /> })}
                    <Field name="link[custom_alias]" label="Short link" prefix=host value=code hint=alias_hint />
                    {(!is_new).then(|| view! {
                        <Field
                            name="link[aliases]"
                            label="More aliases"
                            value=aliases
                            hint="Separated by spaces. One you remove stops working."
                        />
                    })}
                    <Field name="link[title]" label="Title" value=title hint="Only your workspace sees it." />
                    <Field name="link[tags]" label="Tags" value=tags hint="Separated by commas." />
                </Fold>
                <Fold summary="UTM values" open=has_utm>
                    {UTM.into_iter().zip(utm).map(|([name, label, example], value)| view! {
                        <Field name label value placeholder=example />
                    }).collect_view()}
                </Fold>
                <Fold
                    summary="Expiry and more"
                    open=expires_at.is_some() || campaign.is_some() || reference.is_some() || !forwards_query || forwards_path || status.is_some()
                >
                    <Field
                        name="link[expires_at]"
                        label="Expires"
                        kind="datetime-local"
                        value=expires_at
                        hint=expiry_hint
                    />
                    <Field
                        name="link[campaign]"
                        label="Campaign"
                        value=campaign
                        hint="Groups links for their figures."
                    />
                    <Field name="link[reference]" label="Reference" value=reference hint="Your own identifier." />
                    <Select name="link[redirect_status]" label="Redirect status" options=options(&STATUSES) value=status />
                    <div class="checkboxes">
                        <Checkbox name="link[forward_path]" label="Pass the path after the code on to the destination" checked=forwards_path />
                        <Checkbox
                            name="link[forward_query]"
                            label="Pass a visitor's query on to the destination"
                            checked=forwards_query
                        />
                        {is_new.then(|| view! {
                            <Checkbox name="link[reuse]" label="Reuse a link with the same settings" checked=false />
                        })}
                    </div>
                </Fold>
                <Guards shown=guards has_password />
                <Fold summary="Social preview" open=has_preview>
                    <Field name="link[preview_title]" label="Preview title" value=preview_title hint="Chat apps and social sites show these." />
                    <Field name="link[preview_description]" label="Description" value=preview_description />
                    <Field name="link[preview_image_url]" label="Image URL" kind="url" value=preview_image />
                </Fold>
                {may_edit.then(|| view! {
                    <div class="buttons"><button class="button primary">{if is_new { "Create link" } else { "Save changes" }}</button></div>
                })}
            </fieldset>
        </Form>
    }
}

#[component]
fn Guards(shown: LinkForm, has_password: bool) -> impl IntoView {
    let [start, limit, fallback] =
        [shown.starts_at, shown.max_clicks, shown.fallback_url].map(|text| Some(text).filter(|text| !text.is_empty()));
    let password_hint =
        if has_password { "It has one. Leave this blank to keep it." } else { "Visitors enter it before they go on." };
    view! {
        <Fold summary="Password, start and limit" open=has_password || start.is_some() || limit.is_some() || fallback.is_some()>
            <Field name="link[password]" label="Password" kind="password" autocomplete="new-password" hint=password_hint />
            <Field name="link[starts_at]" label="Starts" kind="datetime-local" value=start hint=format!("In {}.", caller().zone_name()) />
            <Field name="link[max_clicks]" label="Click limit" kind="number" value=limit hint="Previews by chat apps spend none." />
            <Field name="link[fallback_url]" label="Fallback URL" kind="url" value=fallback hint="For after its expiry or its limit." />
            {has_password.then(|| view! {
                <div class="checkboxes"><Checkbox name="link[removes_password]" label="Remove the password" checked=false /></div>
            })}
        </Fold>
    }
}

#[server(prefix = "/app/do", endpoint = "save-link")]
async fn save_link(link: LinkForm, opened_at: Option<i64>) -> Result<Done, Failure> {
    let caller = caller();
    let Caller { hopline, actor, posted, .. } = &caller;
    actor.member()?;
    for (field, address) in [("long_url", &link.long_url), ("fallback_url", &link.fallback_url)] {
        if link.name.is_empty() || posted.is_changed(&format!("link[{field}]")) {
            caller.ask_about_address(field, address)?;
        }
    }
    if link.name.is_empty() {
        let made = hopline.create_link(actor, link.new_link(posted, &caller.zone())?, None).await?.outcome.link;
        return Ok(Done::go(format!("{}?made", link_path(&made.name()))));
    }

    actor.require(Permission::EditLinks)?;
    let (before, mut patch) =
        (hopline.link(actor, link.name.as_str().into()).await?, link.patch(posted, &caller.zone())?);
    caller.ask_about_expiry(patch.expires_at.flatten(), "the link stops working")?;
    caller.ask_about_limit(&link.name, patch.max_clicks.flatten()).await?;
    if patch.password.is_some() {
        caller.ask_about_password(&link.name, opened_at).await?;
    }
    let has_own_values = tracking::carry_changes(&before, &mut patch);
    let saved = hopline.edit_link(actor, link.name.as_str().into(), patch).await?;
    let has_utm = |link: &Link| utm::KEYS.iter().any(|key| utm::read(&link.long_url, key).is_some());
    let loss = if has_utm(&before) && !has_utm(&saved) { " The destination now has no UTM values." } else { "" };
    let own = if has_own_values {
        " Destinations in its rules or split that have UTM values of their own keep them."
    } else {
        ""
    };
    Ok(Done::go(link_path(&saved.name())).saying(format!("Your changes are saved, and in force.{loss}{own}")))
}
