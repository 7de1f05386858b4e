//! Hopline's own exports. The JSON Lines one is a header, and then a link or a click on each line.

use std::io::BufRead;

use hopline_domain::{
    Problem,
    links::{NewLink, Preview, Rule, Side},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Item, Sink, SourceClick, SourceLink, json};
use crate::tables::invalid;

const VERSION: u64 = 1;
const CONVERTED: &str = "converted";

pub const CSV_HEADER: [&str; 25] = [
    "short_code",
    "domain",
    "long_url",
    "title",
    "tags",
    "campaign",
    "reference",
    "aliases",
    "created_at",
    "expires_at",
    "starts_at",
    "max_clicks",
    "clicks_left",
    "fallback_url",
    "forward_query",
    "forward_path",
    "redirect_status",
    "archived",
    "has_password",
    "blocked",
    "rules",
    "split",
    "preview",
    "click_count",
    "short_url",
];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ExportLine {
    Link(Box<SourceLink>),
    Click(SourceClick),
    /// Only where another source was turned into this form.
    Rejected {
        row: u32,
        reason: String,
    },
}

/// The first line, with its line end.
pub fn export_header() -> String {
    format!("{{\"hopline_export\":{VERSION}}}\n")
}

/// The same for another source that was turned into this form.
pub fn converted_header() -> String {
    format!("{{\"hopline_export\":{VERSION},\"{CONVERTED}\":true}}\n")
}

pub(super) fn is_converted(header: &str) -> bool {
    header.contains(CONVERTED)
}

pub(super) fn is_header(line: &str) -> Result<bool, Problem> {
    let header: serde_json::Value = serde_json::from_str(line).unwrap_or_default();
    match header.get("hopline_export") {
        Some(version) if *version != VERSION => Err(invalid(format!(
            "This export is in format {version}, and this Hopline reads format {VERSION}. Upgrade it first."
        ))),
        version => Ok(version.is_some()),
    }
}

pub(super) fn read(input: impl BufRead, sink: Sink) -> Result<(), Problem> {
    json::each_line(input, |row, line| {
        sink(match line.clone().and_then(json::parse) {
            Ok(ExportLine::Link(link)) => Item::of(
                if link.row > 0 { link.row } else { row },
                Ok(SourceLink { total: link.total.max(0), ..*link }),
            ),
            Ok(ExportLine::Rejected { row, reason }) => Item::Rejected { row, reason },
            // A file may have been edited since it was written.
            Ok(ExportLine::Click(mut click)) => {
                let referrer = click.referrer.take().map(|host| format!("https://{host}")).unwrap_or_default();
                let user_agent = std::mem::take(&mut click.user_agent);
                Item::Click(click.with_headers(&referrer, &user_agent))
            }
            // Exports that were joined into one file have a header each.
            Err(_) if line.is_ok_and(|line| is_header(line) == Ok(true)) => return Ok(()),
            Err(reason) => Item::Rejected { row, reason },
        })
    })
}

/// A [`NewLink`] without its nulls. A field added there does not compile until it is added here.
#[derive(Serialize, Deserialize)]
#[serde(remote = "NewLink")]
pub(super) struct CompactLink {
    long_url: String,
    #[serde(skip)]
    custom_alias: Option<String>,
    #[serde(skip)]
    domain: Option<String>,
    #[serde(skip)]
    reuse: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    #[serde(skip_serializing_if = "has_none")]
    tags: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    campaign: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reference: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    forward_query: Option<bool>,
    #[serde(skip_serializing_if = "has_none")]
    rules: Option<Vec<Rule>>,
    #[serde(skip_serializing_if = "has_none")]
    split: Option<Vec<Side>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    starts_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_clicks: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    password: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fallback_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    forward_path: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    redirect_status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    preview: Option<Preview>,
}

fn has_none<T>(list: &Option<Vec<T>>) -> bool {
    list.as_ref().is_none_or(Vec::is_empty)
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Unix milliseconds as RFC 3339.
pub(super) mod moment {
    use jiff::Timestamp;
    use serde::{Deserialize, Deserializer, Serialize, Serializer, ser::Error};

    pub fn serialize<S: Serializer>(at: &i64, output: S) -> Result<S::Ok, S::Error> {
        Timestamp::from_millisecond(*at).map_err(S::Error::custom)?.serialize(output)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<i64, D::Error> {
        Timestamp::deserialize(input).map(Timestamp::as_millisecond)
    }
}

pub(super) mod country {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::super::values;

    pub fn serialize<S: Serializer>(code: &Option<[u8; 2]>, output: S) -> Result<S::Ok, S::Error> {
        code.as_ref().and_then(|code| str::from_utf8(code).ok()).serialize(output)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Option<[u8; 2]>, D::Error> {
        Ok(Option::<String>::deserialize(input)?.as_deref().and_then(values::country))
    }
}
