use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Interval;

/// Whose clicks the series and breakdowns count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum Bots {
    #[default]
    Exclude,
    Include,
    Only,
}

impl Bots {
    pub fn counts(self, is_bot: bool) -> bool {
        self == Self::Include || is_bot == (self == Self::Only)
    }
}

/// Which of a workspace's clicks to count. Filters combine.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
pub struct StatsQuery {
    /// The first instant counted. Defaults to the beginning.
    #[cfg_attr(feature = "openapi", param(value_type = Option<String>, format = DateTime))]
    pub from: Option<Timestamp>,
    /// The first instant not counted.
    #[cfg_attr(feature = "openapi", param(value_type = Option<String>, format = DateTime))]
    pub to: Option<Timestamp>,
    /// An IANA name, such as `Europe/Paris`. Defaults to UTC.
    pub timezone: Option<String>,
    /// The step of the series. Defaults to one that suits the range.
    #[cfg_attr(feature = "openapi", param(inline))]
    pub interval: Option<Interval>,
    /// `exclude` by default.
    #[cfg_attr(feature = "openapi", param(inline))]
    pub bots: Option<Bots>,
    /// Any code of one link.
    pub link: Option<String>,
    pub tag: Option<String>,
    pub campaign: Option<String>,
    /// The links' host, if it is not the instance's own.
    pub domain: Option<String>,
    /// This and the next four take a `value` from their breakdown.
    pub country: Option<String>,
    pub referrer: Option<String>,
    pub device: Option<String>,
    pub browser: Option<String>,
    pub os: Option<String>,
}
