//! Custom domains, and the style of the codes that are made on one.

use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Problem, links::given};

pub const BASE62: &str = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
pub const MAX_CODE_LENGTH: u8 = 32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::EnumString, strum::IntoStaticStr)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum CodeKind {
    #[default]
    Random,
    /// As short as the number of links allows, and so easy to guess.
    Compact,
}

/// `base62`, `lowercase`, `clear`, which has no look-alikes, or ten or more letters and digits of your own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(try_from = "String")]
pub struct Alphabet(String);

impl Alphabet {
    pub fn name(&self) -> &str {
        &self.0
    }

    pub fn characters(&self) -> Vec<u8> {
        let all = match &*self.0 {
            "base62" => BASE62,
            "lowercase" => &BASE62[..36],
            "clear" => "23456789abcdefghjkmnpqrstuvwxyz",
            own => own,
        };
        Vec::from_iter(std::collections::BTreeSet::from_iter(all.bytes()))
    }

    /// One case of each, since codes that differ only in case count as one.
    pub fn caseless_characters(&self) -> Vec<u8> {
        let all = self.characters();
        all.iter().copied().filter(|c| !c.is_ascii_uppercase() || !all.contains(&c.to_ascii_lowercase())).collect()
    }
}

impl Default for Alphabet {
    fn default() -> Self {
        Self("base62".to_owned())
    }
}

impl FromStr for Alphabet {
    type Err = &'static str;

    fn from_str(input: &str) -> Result<Self, Self::Err> {
        let alphabet = Self(input.trim().to_owned());
        let is_valid = alphabet.0.len() <= 200
            && alphabet.0.bytes().all(|c| c.is_ascii_alphanumeric())
            && alphabet.caseless_characters().len() >= 10;
        is_valid.then_some(alphabet).ok_or("use base62, lowercase, clear, or at least ten different letters and digits")
    }
}

impl TryFrom<String> for Alphabet {
    type Error = &'static str;

    fn try_from(input: String) -> Result<Self, Self::Error> {
        input.parse()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct CodeStyle {
    pub kind: CodeKind,
    /// The least. Without it, 7 for random codes and 1 for compact ones.
    #[cfg_attr(feature = "openapi", schema(minimum = 1, maximum = 32))]
    pub length: Option<u8>,
    pub alphabet: Alphabet,
}

/// What a domain does besides serving its links.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct DomainOptions {
    /// Where the bare domain leads.
    pub root_url: Option<String>,
    /// Where an unknown code leads.
    pub not_found_url: Option<String>,
    /// The JSON text of `/.well-known/apple-app-site-association`.
    pub apple_association: Option<String>,
    /// The JSON text of `/.well-known/assetlinks.json`.
    pub android_association: Option<String>,
    /// Null means the instance's.
    pub codes: Option<CodeStyle>,
}

/// An absent field stays as it is, and `null` clears one.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct DomainPatch {
    #[serde(deserialize_with = "given")]
    pub root_url: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    pub not_found_url: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    pub apple_association: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    pub android_association: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    pub codes: Option<Option<CodeStyle>>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Domain {
    #[serde(skip)]
    pub id: i64,
    pub host: String,
    /// Links can be made on it only once it is.
    pub verified: bool,
    /// The name of the TXT record that proves ownership.
    pub record_name: String,
    pub record_value: String,
    #[serde(flatten)]
    pub options: DomainOptions,
    /// Where Hopline serves HTTPS itself.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub certificate_expires_at: Option<Timestamp>,
    /// Why the last order of a certificate failed.
    pub certificate_problem: Option<String>,
}

/// In lower-case ASCII. A pasted address is taken for its host.
pub fn parse_host(input: &str) -> Result<String, Problem> {
    let bare = input.trim().split_once("://").map_or(input.trim(), |(_, rest)| rest).trim_end_matches(['/', '.']);
    let is_label =
        |label: &str| (1..64).contains(&label.len()) && label.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'-');
    match url::Host::parse(bare) {
        Ok(url::Host::Domain(host)) if host.len() < 240 && host.contains('.') && host.split('.').all(is_label) => {
            Ok(host)
        }
        _ => Err(Problem::invalid("host", "Enter a host name alone, such as go.example.com.")),
    }
}
