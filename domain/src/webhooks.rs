//! Webhooks: the addresses that are told of events, and what was sent to them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum Event {
    #[serde(rename = "link.created")]
    #[strum(serialize = "link.created")]
    LinkCreated,
    #[serde(rename = "link.updated")]
    #[strum(serialize = "link.updated")]
    LinkUpdated,
    #[serde(rename = "link.deleted")]
    #[strum(serialize = "link.deleted")]
    LinkDeleted,
    #[serde(rename = "link.clicked")]
    #[strum(serialize = "link.clicked")]
    LinkClicked,
    #[serde(rename = "recipient.clicked")]
    #[strum(serialize = "recipient.clicked")]
    RecipientClicked,
    #[serde(rename = "campaign.updated")]
    #[strum(serialize = "campaign.updated")]
    CampaignUpdated,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Webhook {
    pub id: i64,
    pub url: String,
    pub events: Vec<Event>,
    /// It is turned off by an answer of 410, or by three days of failures.
    pub enabled: bool,
    /// Set while its latest attempts have all failed.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub failing_since: Option<Timestamp>,
    /// Messages that were given up unsent because too many were waiting.
    pub dropped: i64,
    /// The key of its signatures. Only the answer that makes it has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct WebhookSettings {
    /// Needed for a new webhook, as `events` are.
    pub url: Option<String>,
    pub events: Option<Vec<Event>>,
    pub enabled: Option<bool>,
}

/// One message to one webhook.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Delivery {
    pub id: i64,
    /// Its `webhook-id` header, which stays the same in every attempt.
    pub message_id: String,
    pub event: String,
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub created_at: Timestamp,
    pub attempts: i64,
    pub delivered: bool,
    /// Null once it is delivered or given up.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub next_attempt_at: Option<Timestamp>,
    /// The last attempt's status, or why it had none.
    pub result: Option<String>,
}
