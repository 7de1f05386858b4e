//! Bringing links in from another shortener, and what came of it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::campaigns::RowError;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct ImportOptions {
    /// Report what would happen, and change nothing.
    pub dry_run: bool,
    /// The column for a field, such as `{"long_url": "Target"}`, in place of the one recognised. Blank is none.
    pub columns: BTreeMap<String, String>,
    /// The host here for each old short domain. A blank value is the instance's own, and a blank key is for links that name
    /// no domain.
    pub domains: BTreeMap<String, String>,
    /// `day_first` or `month_first`, where the dates leave it open.
    pub date_order: Option<String>,
    /// Of times that name no zone. Defaults to UTC.
    pub timezone: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum ImportState {
    #[default]
    Running,
    /// Its dry run is over, and it can be started.
    Checked,
    Done,
    /// See its problem. What it had brought in stays.
    Stopped,
}

/// `in_source` is the sum of the next three, unless a link's history is longer than its total.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ClickTally {
    pub in_source: i64,
    pub added: i64,
    pub here_already: i64,
    pub on_rejected_rows: i64,
    /// How many the source gave one by one.
    pub history_in_source: i64,
    /// How many of those became ordinary clicks. A dry run gives 0.
    pub history_added: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ImportedRow {
    pub row: u32,
    pub short_link: String,
    pub long_url: String,
    pub title: Option<String>,
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub created_at: Timestamp,
    pub clicks: i64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Import {
    pub id: i64,
    /// The file's name, or the server's address.
    pub source: String,
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub created_at: Timestamp,
    pub state: ImportState,
    pub problem: Option<String>,
    /// The option that would answer the problem.
    pub problem_field: Option<String>,
    /// Whether its file is still kept, so that it can be started again.
    pub can_start: bool,
    /// With the columns and domains that were recognised.
    pub options: ImportOptions,
    /// The file's, where they can be mapped.
    pub columns: Vec<String>,
    /// It is an SQL dump, whose times were read in the zone that came with its upload.
    pub is_dump: bool,
    /// The old short domains. Blank stands for links that name none.
    pub hosts: Vec<String>,
    /// The sum of the next three, once it is over.
    pub rows: i64,
    pub created: i64,
    pub unchanged: i64,
    pub rows_rejected: i64,
    /// From 0 to 100.
    pub percent_done: u8,
    pub clicks: ClickTally,
    /// The first few links.
    pub preview: Vec<ImportedRow>,
    /// The first hundred.
    pub rejected: Vec<RowError>,
    /// The first hundred rows that arrived with something left behind.
    pub notes: Vec<RowError>,
}

impl Import {
    pub fn stop(&mut self, problem: &crate::Problem) {
        (self.state, self.problem, self.problem_field) =
            (ImportState::Stopped, Some(problem.detail.clone()), problem.field.clone());
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ExportFormat {
    #[default]
    Csv,
    Jsonl,
}

/// Options that were each given as `key=value`.
pub fn pairs(name: &str, given: Vec<String>) -> Result<BTreeMap<String, String>, crate::Problem> {
    let pair = |text: &String| text.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned()));
    given.iter().map(pair).collect::<Option<_>>().ok_or_else(|| {
        crate::Problem::invalid(name, format!("Write each {name} as one name, an equals sign and another."))
    })
}
