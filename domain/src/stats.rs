//! Click figures.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Totals {
    /// The sum of human, bot and imported clicks.
    pub click_count: i64,
    pub human_clicks: i64,
    pub bot_clicks: i64,
    /// Totals carried over from another shortener without their detail.
    pub imported_clicks: i64,
    /// People's first clicks on a link in a UTC day.
    pub unique_clicks: i64,
}
