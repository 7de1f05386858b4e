//! The one form that makes a link or changes it.

use axum::extract::Query;
use hopline_domain::{accounts::Permission, format::counted, links::Link};
use jiff::tz::TimeZone;
use leptos::{prelude::*, server_fn::ServerFn};

use super::{
    link_form::{LinkForm, Start, UTM},
    link_path,
};
use crate::{
    failure::Failure,
    ui::{Checkbox, Field, Fold, Form, Kept},
    web::{Caller, Done, PageResult, caller},
};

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
    let shown_json = serde_json::to_string(&shown).unwrap_or_default();
    let given = |text: String| Some(text).filter(|text| !text.is_empty());
    let [long_url, code, aliases, title, tags] =
        [shown.long_url, shown.custom_alias, shown.aliases, shown.title, shown.tags].map(given);
    let [expires_at, campaign, reference] = [shown.expires_at, shown.campaign, shown.reference].map(given);
    let (utm, forwards_query) = (Vec::from_iter(shown.utm.into_iter().map(given)), shown.forward_query);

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
    view! {
        <Form action=SaveLink::PATH class="card editor">
            <fieldset class="form" disabled=!may_edit>
                <Kept name="shown" value=shown_json />
                <Kept name="zone" value=zone_name />
                <Field
                    name="link[long_url]"
                    label="Destination URL"
                    kind="url"
                    value=long_url
                    placeholder="https://example.com/a/long/address"
                    required=true
                    autofocus=is_new
                />
                <Fold summary="Short link, title and tags" open=!is_new || has_title>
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
                    {UTM.into_iter().zip(utm).map(|([name, _, label, example], value)| view! {
                        <Field name label value placeholder=example />
                    }).collect_view()}
                </Fold>
                <Fold
                    summary="Expiry and more"
                    open=expires_at.is_some() || campaign.is_some() || reference.is_some() || !forwards_query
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
                    <div class="checkboxes">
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
                {may_edit.then(|| view! {
                    <div class="buttons"><button class="button primary">{if is_new { "Create link" } else { "Save changes" }}</button></div>
                })}
            </fieldset>
        </Form>
    }
}

#[server(prefix = "/app/do", endpoint = "save-link")]
async fn save_link(
    link: LinkForm,
    #[server(default)] shown: String,
    #[server(default)] zone: String,
) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    actor.member()?;
    let (shown, zone) =
        (serde_json::from_str::<LinkForm>(&shown).unwrap_or_default(), TimeZone::get(&zone).unwrap_or(TimeZone::UTC));
    if shown.custom_alias.is_empty() {
        let made = hopline.create_link(&actor, link.new_link(&shown, &zone)?, None).await?.outcome.link;
        return Ok(Done::go(format!("{}?made", link_path(&made.short_code))));
    }
    let saved = hopline.edit_link(&actor, shown.custom_alias.as_str().into(), link.patch(&shown, &zone)?).await?;
    Ok(Done::go(link_path(&saved.short_code)).saying("Your changes are saved, and in force."))
}
