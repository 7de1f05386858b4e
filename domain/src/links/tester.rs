//! The question "where would this visitor go?", and its answer.

use std::net::{IpAddr, Ipv4Addr};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Side, Traits};
use crate::agent::{self, Platform};

/// A made-up visitor. A device, system, browser or country that is named wins over what the user agent or address says.
#[derive(Clone, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(default)]
pub struct Imagined {
    pub user_agent: String,
    pub device: String,
    pub system: String,
    pub browser: String,
    /// A two-letter code.
    pub country: String,
    /// As in `Accept-Language`.
    pub language: String,
    #[cfg_attr(feature = "openapi", param(value_type = Option<String>))]
    pub address: Option<IpAddr>,
    pub query: String,
    /// Defaults to now.
    #[cfg_attr(feature = "openapi", param(value_type = Option<String>, format = DateTime))]
    pub at: Option<Timestamp>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Route {
    /// Null if the visitor is turned away.
    pub long_url: Option<String>,
    /// The rule that fits, from 1.
    pub rule: Option<usize>,
    /// If the split decides: every destination with its share, the link's own last. `long_url` is then the one for this
    /// address and user agent.
    pub sides: Vec<Side>,
    /// Whether the visitor is asked for a password first.
    pub needs_password: bool,
    pub reason: String,
}

impl Traits for Imagined {
    fn platform(&self) -> Platform {
        let (told, [devices, systems, browsers]) = (Platform::of(&self.user_agent), agent::names());
        let named =
            |names: Vec<&'static str>, wanted: &str| names.into_iter().find(|name| name.eq_ignore_ascii_case(wanted));
        Platform {
            device: named(devices, &self.device).unwrap_or(told.device),
            system: named(systems, &self.system).unwrap_or(told.system),
            browser: named(browsers, &self.browser).unwrap_or(told.browser),
            runs_android_apps: self.system.is_empty() && told.runs_android_apps,
        }
    }

    fn country(&self) -> Option<[u8; 2]> {
        self.country.trim().to_ascii_uppercase().as_bytes().try_into().ok()
    }

    fn accept_language(&self) -> &str {
        &self.language
    }

    fn address(&self) -> IpAddr {
        self.address.unwrap_or(Ipv4Addr::UNSPECIFIED.into())
    }

    fn query(&self) -> &str {
        self.query.trim_start_matches('?')
    }

    fn time(&self) -> Timestamp {
        self.at.unwrap_or_default()
    }
}
