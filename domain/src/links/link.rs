use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Preview, Rule, Side};
use crate::{Problem, text};

pub const MAX_TITLE_CHARS: usize = 500;
pub const MAX_REFERENCE_CHARS: usize = 255;
/// The longest name of a tag, campaign, key or workspace.
pub const MAX_NAME_CHARS: usize = 100;
pub const MAX_TAGS: usize = 50;
pub const MAX_BULK_LINKS: usize = 100_000;

/// A request for a short link.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewLink {
    /// Where the link leads, up to 16,384 bytes. A bare host gets `https://`.
    #[cfg_attr(feature = "openapi", schema(example = "https://example.com/spring-sale"))]
    pub long_url: String,
    /// The code to use instead of a random one.
    pub custom_alias: Option<String>,
    /// The host that serves the link. Defaults to the instance's own.
    pub domain: Option<String>,
    pub title: Option<String>,
    pub tags: Option<Vec<String>>,
    /// A campaign's name. It is made when first named.
    pub campaign: Option<String>,
    /// Your own identifier for this link or its recipient.
    pub reference: Option<String>,
    /// From this time on the link answers 410.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub expires_at: Option<Timestamp>,
    /// Whether a visitor's query is added to the destination. Defaults to true.
    pub forward_query: Option<bool>,
    /// Return a live link with the same destination and settings, if there is one.
    pub reuse: Option<bool>,
    /// Tried in order. The first that fits a visitor gives their destination.
    pub rules: Option<Vec<Rule>>,
    /// An A/B test. A visitor stays on one side.
    pub split: Option<Vec<Side>>,
    /// Until this time the link answers 404.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub starts_at: Option<Timestamp>,
    /// After this many redirects the link answers 410.
    #[cfg_attr(feature = "openapi", schema(minimum = 1))]
    pub max_clicks: Option<u32>,
    /// Visitors must enter it first.
    pub password: Option<String>,
    /// Where it leads once it has expired or spent its limit, instead of answering 410.
    pub fallback_url: Option<String>,
    /// Whether `/code/more` adds `/more` to the destination.
    pub forward_path: Option<bool>,
    /// 301, 302, 307 or 308. Defaults to 302.
    pub redirect_status: Option<u16>,
    pub preview: Option<Preview>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Link {
    /// For the service's own use. Outside it, a link goes by its codes.
    #[serde(skip)]
    pub id: i64,
    pub short_code: String,
    pub short_url: String,
    pub long_url: String,
    /// The short code, when it was chosen and not generated.
    pub custom_alias: Option<String>,
    /// Further codes that lead to this link.
    pub aliases: Vec<String>,
    pub domain: String,
    pub title: Option<String>,
    pub tags: Vec<String>,
    pub campaign: Option<String>,
    pub reference: Option<String>,
    pub forward_query: bool,
    /// An archived link leaves the list and keeps redirecting.
    pub archived: bool,
    /// Its campaign is paused. Absent if not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub paused: bool,
    /// Why its visitors get a warning instead of the destination. Absent if they do not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocked: Option<String>,
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub created_at: Timestamp,
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub expires_at: Option<Timestamp>,
    /// When an expired link loses its destination and settings for good.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub purge_at: Option<Timestamp>,
    pub click_count: i64,
    pub rules: Vec<Rule>,
    pub max_clicks: Option<u32>,
    pub has_password: bool,
    /// How much of `max_clicks` is left. This and the fields below are absent unless they are set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clicks_left: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub split: Vec<Side>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub starts_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fallback_url: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub forward_path: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub redirect_status: Option<u16>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preview: Option<Box<Preview>>,
    #[serde(skip)]
    pub is_on_custom_domain: bool,
}

impl Link {
    /// What names it among its workspace's links: its code, or `//host/code` on a custom domain.
    pub fn name(&self) -> String {
        if self.is_on_custom_domain { format!("//{}", self.label()) } else { self.short_code.clone() }
    }

    /// The short link as people read it: no scheme and no percent escapes.
    pub fn label(&self) -> String {
        format!("{}/{}", self.domain, self.short_code)
    }
}

/// Trims, sorts and deduplicates tag names, dropping blank ones.
pub fn parse_tags<S: AsRef<str>>(names: &[S]) -> Result<Vec<String>, Problem> {
    let mut tags = Vec::new();
    for name in names {
        tags.extend(text::optional_line("tags", Some(name.as_ref()), MAX_NAME_CHARS)?);
    }
    tags.sort_unstable();
    tags.dedup();
    if tags.len() > MAX_TAGS {
        return Err(Problem::invalid("tags", format!("Use at most {MAX_TAGS} tags on a link.")));
    }
    if tags.iter().any(|tag| tag.contains(',')) {
        return Err(Problem::invalid("tags", "A tag cannot hold a comma, which separates tags in forms and files."));
    }
    Ok(tags)
}
