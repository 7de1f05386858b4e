use serde::{Deserialize, Serialize};

use super::Link;

pub const DEFAULT_PAGE_SIZE: u16 = 50;
pub const MAX_PAGE_SIZE: u16 = 1000;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::EnumString, strum::IntoStaticStr,
)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Sort {
    #[default]
    Newest,
    Oldest,
    Clicks,
}

/// Which of a workspace's links to list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
pub struct LinkQuery {
    /// Words that must all occur in the codes, title, destination or reference, in any case.
    pub search: Option<String>,
    pub tag: Option<String>,
    pub campaign: Option<String>,
    pub domain: Option<String>,
    /// List the archived links instead of the others.
    pub archived: Option<bool>,
    /// `newest` by default. `clicks` puts the most clicked first.
    #[cfg_attr(feature = "openapi", param(inline))]
    pub sort: Option<Sort>,
    #[cfg_attr(feature = "openapi", param(minimum = 1, maximum = 1000, default = 50))]
    pub limit: Option<u16>,
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct LinkPage {
    pub items: Vec<Link>,
    /// Null on the last page.
    pub next_cursor: Option<String>,
}

/// The number of items to put on a page.
pub fn page_size(limit: Option<u16>) -> Result<usize, crate::Problem> {
    match limit.unwrap_or(DEFAULT_PAGE_SIZE) {
        size @ 1..=MAX_PAGE_SIZE => Ok(size.into()),
        _ => Err(crate::Problem::invalid("limit", format!("Choose a limit from 1 to {MAX_PAGE_SIZE}."))),
    }
}
