use axum::extract::Path;
use hopline_domain::{
    format::counted,
    webhooks::{Delivery, Event, Webhook, WebhookSettings},
};
use leptos::{prelude::*, server_fn::ServerFn};

use super::{Entry, Section};
use crate::{
    failure::Failure,
    ui::{Act, Checkbox, Confirm, Field, Form, Kept, Shown},
    web::{Caller, Done, PageResult, caller},
};

const EVENTS: [(Event, &str, &str); 6] = [
    (Event::LinkCreated, "events[0]", "Links are made"),
    (Event::LinkUpdated, "events[1]", "Links are changed"),
    (Event::LinkDeleted, "events[2]", "Links are deleted or purged"),
    (Event::LinkClicked, "events[3]", "Links are clicked"),
    (Event::RecipientClicked, "events[4]", "A campaign's recipient clicks for the first time"),
    (Event::CampaignUpdated, "events[5]", "A campaign is changed"),
];

pub async fn webhooks_page(caller: Caller) -> PageResult {
    let webhooks = caller.hopline.webhooks(&caller.actor).await?;
    let entry = |webhook: Webhook| {
        let (detail, href) = (health(&webhook), format!("/app/settings/webhooks/{}", webhook.id));
        view! { <Entry name=webhook.url detail><a class="button small" href=href>"Open"</a></Entry> }
    };
    caller.settings_page("Webhooks", || {
        view! {
            <Section title="Endpoints" lead="Hopline posts events to them as JSON, signed as Standard Webhooks specifies.">
                <Shown action=SaveWebhook::PATH caption="Copy the signing secret now. It is not shown again." />
                <ul class="entries">{webhooks.into_iter().map(entry).collect_view()}</ul>
                <WebhookForm webhook=None />
            </Section>
        }
    })
}

pub async fn webhook_page(caller: Caller, Path(id): Path<i64>) -> PageResult {
    let (webhook, deliveries) =
        (caller.hopline.webhook(&caller.actor, id).await?, caller.hopline.deliveries(&caller.actor, id).await?);
    let with = move || vec![("id", id.to_string())];
    caller.settings_page("Webhook", || {
        view! {
            <Section title="Endpoint" lead=health(&webhook)><WebhookForm webhook=Some(webhook) /></Section>
            <Section title="Deliveries" lead="The newest hundred. One that fails is tried again for three days.">
                <div class="buttons">
                    <Act action=TestWebhook::PATH with=with()>"Send a test"</Act>
                    <Confirm label="Delete" warning="Nothing more is sent, and the log goes too.">
                        <Act action=DeleteWebhook::PATH with=with() class="button small danger">"Delete the webhook"</Act>
                    </Confirm>
                </div>
                <ul class="entries">{deliveries.into_iter().map(delivery).collect_view()}</ul>
            </Section>
        }
    })
}

#[component]
fn WebhookForm(webhook: Option<Webhook>) -> impl IntoView {
    let (is_new, is_enabled) = (webhook.is_none(), webhook.as_ref().is_none_or(|webhook| webhook.enabled));
    let (id, url, events) = webhook
        .map_or((0, None, vec![Event::RecipientClicked]), |webhook| (webhook.id, Some(webhook.url), webhook.events));
    view! {
        <Form action=SaveWebhook::PATH>
            <Kept name="id" value=id.to_string() />
            <Field name="url" label="Endpoint URL" kind="url" value=url placeholder="https://example.com/hooks/hopline" required=true />
            <fieldset class="checkboxes">
                <legend>"Tell it when"</legend>
                {EVENTS.map(|(event, name, label)| view! { <Checkbox name label checked=events.contains(&event) /> })}
            </fieldset>
            {(!is_new).then(|| view! { <Checkbox name="is_off" label="Turned off" checked=!is_enabled /> })}
            <div class="buttons"><button class="button primary">{if is_new { "Add webhook" } else { "Save changes" }}</button></div>
        </Form>
    }
}

fn health(webhook: &Webhook) -> String {
    let state = match webhook.failing_since {
        _ if !webhook.enabled => "Turned off".to_owned(),
        Some(since) => format!("Began failing {}", caller().when(since.as_millisecond())),
        None => "On".to_owned(),
    };
    let dropped = (webhook.dropped > 0).then(|| format!(" · {} dropped unsent", counted(webhook.dropped, "message")));
    format!("{state} · {}{}", counted(webhook.events.len() as i64, "event"), dropped.unwrap_or_default())
}

fn delivery(Delivery { id, event, created_at, attempts, delivered, next_attempt_at, result, .. }: Delivery) -> AnyView {
    let when = |time: jiff::Timestamp| caller().when(time.as_millisecond());
    let facts = [
        Some(when(created_at)),
        result,
        (attempts > 1).then(|| counted(attempts, "attempt")),
        next_attempt_at.map(|at| format!("due {}", when(at))),
    ];
    let state = if delivered { "Delivered" } else { next_attempt_at.map_or("Failed", |_| "Waiting") };
    view! {
        <Entry name=event detail=Vec::from_iter(facts.into_iter().flatten()).join(" · ")>
            <b class="chip" class:bad={!delivered && attempts > 0}>{state}</b>
            <Act action=Resend::PATH with=vec![("id", id.to_string())]>"Resend"</Act>
        </Entry>
    }
    .into_any()
}

#[server(prefix = "/app/do", endpoint = "save-webhook")]
async fn save_webhook(
    id: i64,
    url: String,
    #[server(default)] events: std::collections::BTreeMap<usize, bool>,
    #[server(default)] is_off: bool,
) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    let events = events.into_keys().filter_map(|at| Some(EVENTS.get(at)?.0)).collect();
    let settings = WebhookSettings { url: Some(url), events: Some(events), enabled: Some(!is_off) };
    if id == 0 {
        return Ok(Done { shown: hopline.create_webhook(&actor, settings).await?.secret, ..Done::stay() });
    }
    hopline.edit_webhook(&actor, id, settings).await?;
    Ok(Done::stay().saying("The webhook is saved."))
}

#[server(prefix = "/app/do", endpoint = "delete-webhook")]
async fn delete_webhook(id: i64) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    hopline.delete_webhook(&actor, id).await?;
    Ok(Done::go("/app/settings/webhooks").saying("The webhook is deleted."))
}

#[server(prefix = "/app/do", endpoint = "test-webhook")]
async fn test_webhook(id: i64) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    Ok(sent(hopline.test_webhook(&actor, id).await?))
}

#[server(prefix = "/app/do", endpoint = "resend")]
async fn resend(id: i64) -> Result<Done, Failure> {
    let Caller { hopline, actor, .. } = caller();
    Ok(sent(hopline.resend(&actor, id).await?))
}

fn sent(delivery: Delivery) -> Done {
    Done::stay().saying(format!("Result: {}.", delivery.result.unwrap_or_default()))
}
