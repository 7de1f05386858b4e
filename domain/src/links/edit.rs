use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};

use super::{Preview, Rule, Side};

pub const MAX_ALIASES: usize = 100;
pub const MAX_SELECTED_LINKS: usize = 1000;

/// Changes to a link. An absent field stays as it is, and `null` clears one.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct LinkPatch {
    #[serde(deserialize_with = "given")]
    #[cfg_attr(feature = "openapi", schema(nullable = false))]
    pub long_url: Option<String>,
    /// Renames the link. Its old code keeps working, as one of its aliases.
    #[serde(deserialize_with = "given")]
    #[cfg_attr(feature = "openapi", schema(nullable = false))]
    pub custom_alias: Option<String>,
    /// Replaces the link's further codes. One that is left out answers 410.
    #[serde(deserialize_with = "given")]
    pub aliases: Option<Option<Vec<String>>>,
    #[serde(deserialize_with = "given")]
    pub title: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    pub tags: Option<Option<Vec<String>>>,
    #[serde(deserialize_with = "given")]
    pub campaign: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    pub reference: Option<Option<String>>,
    /// A time in the past expires the link at once.
    #[serde(deserialize_with = "given")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub expires_at: Option<Option<Timestamp>>,
    #[serde(deserialize_with = "given")]
    pub forward_query: Option<Option<bool>>,
    #[serde(deserialize_with = "given")]
    pub archived: Option<Option<bool>>,
    /// Replaces them all.
    #[serde(deserialize_with = "given")]
    pub rules: Option<Option<Vec<Rule>>>,
    #[serde(deserialize_with = "given")]
    pub split: Option<Option<Vec<Side>>>,
    #[serde(deserialize_with = "given")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub starts_at: Option<Option<Timestamp>>,
    /// People's clicks so far count towards it.
    #[serde(deserialize_with = "given")]
    pub max_clicks: Option<Option<u32>>,
    #[serde(deserialize_with = "given")]
    pub password: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    pub fallback_url: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    pub forward_path: Option<Option<bool>>,
    #[serde(deserialize_with = "given")]
    pub redirect_status: Option<Option<u16>>,
    #[serde(deserialize_with = "given")]
    pub preview: Option<Option<Preview>>,
}

/// Tells a field that is `null` from one that is absent.
pub fn given<'de, T: Deserialize<'de>, D: Deserializer<'de>>(input: D) -> Result<Option<T>, D::Error> {
    T::deserialize(input).map(Some)
}

/// What can be done to many links at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum BulkAction {
    Tag,
    Untag,
    Archive,
    Unarchive,
    Expire,
    Delete,
}

/// One edit of a link, or its creation.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Revision {
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub at: Timestamp,
    /// The author's e-mail address. Null if their account is gone.
    pub by: Option<String>,
    pub by_key: bool,
    /// Empty for the creation.
    pub changes: Vec<FieldChange>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct FieldChange {
    pub field: String,
    pub from: Option<String>,
    pub to: Option<String>,
}
