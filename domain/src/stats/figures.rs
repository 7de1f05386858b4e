use jiff::{Timestamp, ZonedDateTime};
use serde::{Serialize, Serializer};

use super::{BotReason, Interval};

/// The value of clicks that came with no referrer.
pub const DIRECT: &str = "(direct)";
/// The value of clicks whose country could not be told.
pub const UNKNOWN: &str = "(unknown)";
/// The value of clicks older than the instance keeps their detail.
pub const NOT_KEPT: &str = "(not kept)";
/// What a shared page has for a link with a campaign or a reference, whose code may name or lead to its recipient.
pub const HIDDEN_LINK: &str = "(a recipient's link)";
/// Follows the code of a link that was purged, which another link may have now.
pub const PURGED: &str = " (purged)";
/// The value that sums what a breakdown has no room to list.
pub const REST: &str = "(other)";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Totals {
    /// The sum of human, bot and imported clicks.
    pub click_count: i64,
    pub human_clicks: i64,
    pub bot_clicks: i64,
    /// The part of `bot_clicks` that came from mail filters and other link scanners.
    pub scanner_clicks: i64,
    /// Totals carried over from another shortener without their detail. They count only without a range or a filter.
    pub imported_clicks: i64,
    /// People's first clicks on a link in a UTC day.
    pub unique_clicks: i64,
    /// People's clicks that came from a QR code.
    pub qr_scans: i64,
}

/// Breakdowns are largest first. The series and each breakdown sum to the clicks that `bots` chose.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Stats {
    #[serde(flatten)]
    pub totals: Totals,
    pub interval: Interval,
    pub series: Vec<Bucket>,
    /// The ten most clicked links, by short code or as `//host/code`, and then the rest as `(other)`.
    pub top_links: Vec<Ranked>,
    pub referrers: Vec<Ranked>,
    pub countries: Vec<Ranked>,
    pub devices: Vec<Ranked>,
    pub browsers: Vec<Ranked>,
    pub systems: Vec<Ranked>,
    /// `scanner_clicks` by reason, whatever `bots` chose: `mail_filter`, `missing_headers` or `burst`.
    pub scanners: Vec<Ranked>,
    /// For one link that has had rules, a split or a fallback: where its clicks were sent.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub destinations: Vec<Ranked>,
    /// Seven days from Monday, each of 24 hours, in the time zone asked for.
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<Vec<i64>>))]
    pub heat_map: [[i64; 24]; 7],
    /// For a campaign, how many links it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub links: Option<i64>,
    /// For a campaign, how many of them a person clicked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub links_clicked: Option<i64>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Bucket {
    /// With the offset of the time zone asked for.
    #[serde(serialize_with = "with_offset")]
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub start: ZonedDateTime,
    pub clicks: i64,
}

fn with_offset<S: Serializer>(time: &ZonedDateTime, output: S) -> Result<S::Ok, S::Error> {
    output.collect_str(&time.timestamp().display_with_offset(time.offset()))
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Ranked {
    pub value: String,
    pub clicks: i64,
    /// For a link that has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
}

impl Ranked {
    /// Ends a list that was cut short with a row for the rest.
    pub fn summing_to(total: i64, mut listed: Vec<Self>) -> Vec<Self> {
        let rest = total - listed.iter().map(|ranked| ranked.clicks).sum::<i64>();
        listed.extend((rest > 0).then(|| Self { value: REST.to_owned(), clicks: rest, reference: None }));
        listed
    }
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SingleClick {
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub at: Timestamp,
    pub short_code: String,
    /// The link's host, if it is a custom domain.
    pub domain: Option<String>,
    pub campaign: Option<String>,
    pub reference: Option<String>,
    pub country: Option<String>,
    pub referrer: Option<String>,
    pub device: String,
    pub browser: String,
    pub os: String,
    pub user_agent: String,
    pub is_bot: bool,
    /// Set for a scanner's click, or one from the workspace's own address.
    pub bot_reason: Option<BotReason>,
    pub is_qr: bool,
    pub is_unique: bool,
    /// Its number among those that the link has had.
    #[serde(skip)]
    pub destination: u8,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ClickPage {
    /// Newest first.
    pub items: Vec<SingleClick>,
    /// Null on the last page.
    pub next_cursor: Option<String>,
    /// Set when the range reaches back past the clicks that are still kept.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub kept_since: Option<Timestamp>,
}
