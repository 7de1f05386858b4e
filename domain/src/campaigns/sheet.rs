use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub const MAX_SHEET_ROWS: usize = 1_000_000;
pub const MAX_FILE_MEGABYTES: u64 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::EnumString, strum::IntoStaticStr)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum SheetState {
    Reading,
    Preview,
    Running,
    Done,
    Stopped,
}

/// An uploaded list of recipients.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Sheet {
    pub id: i64,
    pub campaign: String,
    pub file_name: String,
    pub state: SheetState,
    pub columns: Vec<String>,
    /// The column that becomes each link's `reference`.
    pub reference: String,
    pub rows: i64,
    /// How many rows have been dealt with.
    pub rows_done: i64,
    /// How many of those got no link.
    pub rows_rejected: i64,
    /// Why it stopped, or why it waits.
    pub note: Option<String>,
    /// The first 100 rows that got no link. The download has them all.
    pub errors: Vec<RowError>,
    /// The first rows, before their links are made.
    pub preview: Vec<RowPreview>,
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub created_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RowError {
    /// As a spreadsheet numbers it.
    pub row: u32,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RowPreview {
    pub row: u32,
    pub cells: Vec<String>,
    pub long_url: Option<String>,
    pub error: Option<String>,
}
