//! Reads what other shorteners, and Hopline itself, hand out: files and live APIs. Touches no database.

mod api;
mod dates;
mod export;
mod fields;
mod format;
mod item;
mod json;
mod kutt;
mod link;
mod listing;
mod objects;
mod rows;
mod shlink;
mod shlink_rules;
mod sql;
#[cfg(test)]
mod tests;
mod values;
mod yourls;

use std::{collections::BTreeMap, fs::File};

use hopline_domain::Problem;
use serde::{Deserialize, Serialize};

use self::{
    api::Api,
    dates::{DateOrder, Dates},
    format::Format,
    rows::Rows,
};
pub use self::{
    export::{CSV_HEADER, ExportLine, converted_header, export_header},
    fields::Field,
    item::{Item, Lock, SourceClick, SourceLink},
};
use crate::outbound::GuardedClient;

type Sink<'a> = &'a mut dyn FnMut(Item) -> Result<(), Problem>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// Overrides the columns recognised by name. An empty name leaves the field without one.
    pub columns: BTreeMap<Field, String>,
    pub date_order: Option<DateOrder>,
    /// Of times that name no zone. Defaults to UTC.
    pub timezone: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Layout {
    /// It holds visitors' addresses.
    pub is_dump: bool,
    /// Its totals may count clicks that were made here.
    pub is_own_export: bool,
    /// Empty for a format that leaves nothing to map.
    pub columns: Vec<String>,
    pub mapping: BTreeMap<Field, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(ascii_case_insensitive)]
pub enum Remote {
    Shlink,
    Kutt,
}

/// Succeeds without a destination column too, so that one can be chosen.
pub fn layout(file: File, options: &Options) -> Result<Layout, Problem> {
    let format = Format::of(&file)?;
    let (columns, mapping): (Vec<String>, _) = match format {
        Format::Rows(shape) => Rows::open(file, shape, options)?.into_columns(),
        Format::Dump | Format::Export { .. } => Default::default(),
    };
    // Its owner may have added, dropped or moved other columns.
    let is_own_table = ["short_code", "long_url", "click_count"]
        .iter()
        .all(|name| columns.iter().any(|column| column.eq_ignore_ascii_case(name)));
    Ok(Layout {
        is_dump: matches!(format, Format::Dump),
        is_own_export: matches!(format, Format::Export { is_converted: false }) || is_own_table,
        columns,
        mapping,
    })
}

/// Blocks. A problem may come after some items, and a click before its link or without one.
pub fn read_file(file: File, options: &Options, sink: Sink) -> Result<(), Problem> {
    let dates = Dates::new(options)?;
    match Format::of(&file)? {
        Format::Rows(shape) => Rows::open(file, shape, options)?.read(dates, sink),
        Format::Dump => yourls::read(format::unpacked(&file)?, dates, sink),
        Format::Export { .. } => export::read(format::decoded(&file)?, sink),
    }
}

pub(crate) async fn read_remote(
    client: &GuardedClient,
    kind: Remote,
    base_url: &str,
    api_key: &str,
    sink: impl AsyncFnMut(Vec<Item>) -> Result<(), Problem>,
) -> Result<(), Problem> {
    let api = Api::new(client, kind, base_url, api_key)?;
    match kind {
        Remote::Shlink => shlink::read(&api, sink).await,
        Remote::Kutt => kutt::read(&api, sink).await,
    }
}
