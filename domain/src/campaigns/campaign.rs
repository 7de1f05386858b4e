use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Problem,
    links::{MAX_NAME_CHARS, given},
    text,
};

/// Added to the destination of each link that a sheet makes. They may hold placeholders too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Utm {
    pub source: Option<String>,
    pub medium: Option<String>,
    pub campaign: Option<String>,
    pub term: Option<String>,
    pub content: Option<String>,
}

impl Utm {
    /// The keys and values that are set.
    pub fn pairs(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let Self { source, medium, campaign, term, content } = self;
        let all = [
            ("utm_source", source),
            ("utm_medium", medium),
            ("utm_campaign", campaign),
            ("utm_term", term),
            ("utm_content", content),
        ];
        all.into_iter()
            .filter_map(|(key, value)| Some((key, value.as_deref()?.trim())))
            .filter(|(_, value)| !value.is_empty())
    }
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Campaign {
    #[serde(skip)]
    pub id: i64,
    pub name: String,
    /// The host of the links that its sheets make.
    pub domain: String,
    /// The template that each row of a sheet fills.
    pub destination: Option<String>,
    pub utm: Utm,
    /// From this time on, all its links answer 410.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub expires_at: Option<Timestamp>,
    /// While it is, all its links answer 503.
    pub paused: bool,
    pub links: i64,
    /// How many of them a person clicked.
    pub links_clicked: i64,
}

/// An absent field stays as it is, and `null` clears one.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct CampaignSettings {
    /// Needed for a new campaign.
    pub name: Option<String>,
    #[serde(deserialize_with = "given")]
    pub domain: Option<Option<String>>,
    /// An address with `{column}` placeholders, for links that are made from now on.
    #[serde(deserialize_with = "given")]
    #[cfg_attr(feature = "openapi", schema(example = "https://example.com/offer?customer={id}"))]
    pub destination: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    pub utm: Option<Option<Utm>>,
    /// A time in the past expires every link at once.
    #[serde(deserialize_with = "given")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub expires_at: Option<Option<Timestamp>>,
    pub paused: Option<bool>,
    /// Also sends every link that the campaign has already to its destination.
    pub repoint: Option<bool>,
}

/// How a campaign's recipients responded, over all time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Response {
    pub links: i64,
    pub links_clicked: i64,
    /// The median, from a link's making to a person's first click on it, to two digits.
    pub seconds_to_first_click: Option<i64>,
}

impl Response {
    /// Ranking so many links would take a pass over every click, and say little.
    pub fn is_blast(&self) -> bool {
        self.links > 1000
    }
}

/// Blank is `None`.
pub fn parse_name(field: &str, input: Option<&str>) -> Result<Option<String>, Problem> {
    match text::optional_line(field, input, MAX_NAME_CHARS)? {
        Some(name) if matches!(&*name, "." | "..") => {
            Err(Problem::invalid(field, "An address cannot carry that name."))
        }
        name => Ok(name),
    }
}
