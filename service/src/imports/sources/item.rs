//! What every source is read into.

use std::ops::Not;

use hopline_domain::links::NewLink;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::export::{CompactLink, country, is_default, moment};
use crate::clicks::{MAX_USER_AGENT_BYTES, referrer_host};

#[derive(Clone, Debug)]
pub enum Item {
    Link(Box<SourceLink>),
    Click(SourceClick),
    Rejected { row: u32, reason: String },
}

/// A link as its source had it. Its codes and destinations are not validated yet.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SourceLink {
    /// As a spreadsheet shows it, the line of JSON Lines, or the place from 1 in a list.
    #[serde(skip_serializing_if = "is_default")]
    pub row: u32,
    /// Its old short domain in lower case, with its port if it had one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// Without one, a code is drawn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    #[serde(flatten, with = "CompactLink")]
    pub new: NewLink,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_at: Option<Timestamp>,
    /// All its clicks, including those that come as history.
    #[serde(skip_serializing_if = "is_default")]
    pub total: i64,
    #[serde(skip_serializing_if = "Not::not")]
    pub archived: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub is_custom: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub password_hash: Option<String>,
    /// How much of its click limit is spent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uses: Option<i64>,
    /// What the `destination` of its clicks counts in.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub destinations: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lock: Option<Lock>,
    /// Sentences on what did not carry over.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dropped: Vec<String>,
}

/// Why a link must not arrive open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Lock {
    /// It had a password that the source does not tell.
    Protected,
    Banned,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceClick {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    pub code: String,
    /// Unix milliseconds.
    #[serde(with = "moment")]
    pub at: i64,
    #[serde(default, with = "country", skip_serializing_if = "Option::is_none")]
    pub country: Option<[u8; 2]>,
    /// A host's name, never an address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub referrer: Option<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub user_agent: String,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_qr: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub is_unique: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub is_bot: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bot_reason: Option<hopline_domain::stats::BotReason>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub destination: u8,
    /// The same for one address and agent, within one read only.
    #[serde(skip)]
    pub visitor: Option<u64>,
}

impl Item {
    pub(super) fn of(row: u32, link: Result<SourceLink, String>) -> Self {
        match link {
            Ok(link) => Self::Link(Box::new(SourceLink { row, ..link })),
            Err(reason) => Self::Rejected { row, reason },
        }
    }
}

impl SourceClick {
    /// Keeps no more of a visitor's headers than a click recorded here would.
    pub(super) fn with_headers(self, referrer: &str, user_agent: &str) -> Self {
        Self {
            referrer: referrer_host(referrer).map(str::to_ascii_lowercase),
            user_agent: user_agent[..user_agent.floor_char_boundary(MAX_USER_AGENT_BYTES)].replace('\0', ""),
            ..self
        }
    }
}
