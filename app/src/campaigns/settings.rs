//! Making a campaign, and what can be done to it after it was sent.

use axum::extract::Path;
use hopline_domain::{
    accounts::Permission,
    campaigns::{Campaign, CampaignSettings, Utm},
    format::counted,
};

use leptos::{prelude::*, server_fn::ServerFn};
use serde::{Deserialize, Serialize};

use super::{campaign_path, part_page};
use crate::{
    failure::Failure,
    ui::{Act, Checkbox, Confirm, Confirmation, DomainSelect, Field, Fold, Form, Kept, Section, parse_local_time},
    web::{Caller, Done, PageResult, caller},
};

pub async fn settings_page(caller: Caller, Path(name): Path<String>) -> PageResult {
    caller.actor.require(Permission::EditLinks)?;
    let campaign = caller.hopline.campaign(&caller.actor, &name).await?;
    let with = |action: &str| vec![("campaign", name.clone()), ("action", action.to_owned())];
    let (pause, label) = if campaign.paused { (with("resume"), "Resume") } else { (with("pause"), "Pause") };
    let (expire, named) = (with("expire"), name.clone());
    let loss = format!(
        "Its {} stop working, and they and their clicks are deleted for good.",
        counted(campaign.links, "link")
    );
    part_page(&caller, campaign.clone(), || {
        view! {
            <Section title="Settings" lead="The destination and UTM values are for links to come, unless you repoint.">
                <SettingsForm campaign=Some(campaign) />
            </Section>
            <Section title="Stop every link" lead="Visitors of a paused link are asked to come back later. Those of an expired one are told that it is over.">
                <div class="buttons">
                    <Act action=StopCampaign::PATH with=pause>{label}</Act>
                    <Confirm label="Expire" warning="Every link stops working now. Clearing the expiry brings them back.">
                        <Act action=StopCampaign::PATH with=expire class="button small danger">"Expire them now"</Act>
                    </Confirm>
                </div>
            </Section>
            <Section title="Delete this campaign" lead=loss>
                <Form action=DeleteCampaign::PATH>
                    <Kept name="campaign" value=named />
                    <Confirmation />
                    <div class="buttons"><button class="button danger">"Delete campaign"</button></div>
                </Form>
            </Section>
        }
    })
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CampaignForm {
    name: String,
    destination: String,
    domain: String,
    utm: Utm,
    expires_at: String,
    repoint: bool,
}

#[component]
pub fn SettingsForm(campaign: Option<Campaign>) -> impl IntoView {
    let (caller, is_new, has_links) =
        (caller(), campaign.is_none(), campaign.as_ref().is_some_and(|campaign| campaign.links > 0));
    let zone = caller.zone_name();
    let (expiry, expiry_hint) = (
        caller.local_time(campaign.as_ref().and_then(|campaign| campaign.expires_at)),
        format!("In {zone}. It ends every link."),
    );
    let domain = campaign.as_ref().map(|campaign| campaign.domain.clone());
    let (name, destination, utm) =
        campaign.map(|campaign| (Some(campaign.name), campaign.destination, campaign.utm)).unwrap_or_default();
    let (has_utm, has_expiry) = (utm.pairs().next().is_some(), expiry.is_some());
    let former_name = name.clone().unwrap_or_default();
    view! {
        <Form action=SaveCampaign::PATH>
            <Kept name="campaign" value=former_name />
            <div class="fields"><Field name="form[name]" label="Name" value=name required=true /> <DomainSelect name="form[domain]" value=domain /></div>
            <Field
                name="form[destination]"
                label="Destination"
                kind="url"
                value=destination
                placeholder="https://example.com/offer?customer={id}"
                hint="Each {column name} is filled from the recipient's row."
                required=is_new
            />
            <Fold summary="UTM values and expiry" open=has_utm || has_expiry>
                <Field name="form[utm][source]" label="Source" value=utm.source placeholder="newsletter" />
                <Field name="form[utm][medium]" label="Medium" value=utm.medium placeholder="sms" />
                <Field name="form[utm][campaign]" label="Campaign name" value=utm.campaign placeholder="spring-sale" />
                <Field name="form[utm][term]" label="Term" value=utm.term />
                <Field name="form[utm][content]" label="Content" value=utm.content placeholder="{segment}" />
                <Field name="form[expires_at]" label="Expires" kind="datetime-local" value=expiry hint=expiry_hint />
            </Fold>
            {has_links.then(|| view! { <Checkbox name="form[repoint]" label="Repoint the links that are already made" checked=false /> })}
            <div class="buttons"><button class="button primary">{if is_new { "Create campaign" } else { "Save changes" }}</button></div>
        </Form>
    }
}

#[server(prefix = "/app/do", endpoint = "save-campaign")]
async fn save_campaign(form: CampaignForm, #[server(default)] campaign: String) -> Result<Done, Failure> {
    let caller = caller();
    let Caller { hopline, actor, posted, .. } = caller.clone();
    let expiry = parse_local_time("expires_at", &form.expires_at, &caller.zone())?;
    let expires_at = posted.is_changed("form[expires_at]").then_some(expiry);
    if posted.is_changed("form[destination]") {
        caller.ask_about_address("destination", &form.destination)?;
    }
    caller.ask_about_expiry(expires_at.flatten(), "every link stops working")?;
    let settings = CampaignSettings {
        name: Some(form.name),
        domain: Some(Some(form.domain)),
        destination: Some(Some(form.destination)),
        utm: Some(Some(form.utm)),
        expires_at,
        paused: None,
        repoint: Some(form.repoint),
    };
    if campaign.is_empty() {
        return Ok(Done::go(format!(
            "{}/recipients",
            campaign_path(&hopline.create_campaign(&actor, settings).await?.name)
        )));
    }
    let path = campaign_path(&hopline.edit_campaign(&actor, &campaign, settings).await?.name);
    Ok(Done::go(format!("{path}/settings")).saying(if form.repoint {
        "Every link now leads there."
    } else {
        "The campaign is saved."
    }))
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stop {
    Pause,
    Resume,
    Expire,
}

#[server(prefix = "/app/do", endpoint = "stop-campaign")]
async fn stop_campaign(campaign: String, action: Stop) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    let (paused, expires_at, done) = match action {
        Stop::Pause => (Some(true), None, "Every link is paused."),
        Stop::Resume => (Some(false), None, "The links are no longer paused."),
        Stop::Expire => (None, Some(Some(hopline.clock.timestamp())), "Every link has expired."),
    };
    hopline
        .edit_campaign(&actor, &campaign, CampaignSettings { paused, expires_at, ..CampaignSettings::default() })
        .await?;
    Ok(Done::stay().saying(done))
}

#[server(prefix = "/app/do", endpoint = "delete-campaign")]
async fn delete_campaign(campaign: String, confirmation: String) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline_domain::text::confirm(&confirmation, &campaign)?;
    hopline.delete_campaign(&actor, &campaign).await?;
    Ok(Done::go("/app/campaigns").saying("The campaign is deleted."))
}
