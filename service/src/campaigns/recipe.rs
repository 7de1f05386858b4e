//! How a campaign turns a recipient's values into a destination.

use hopline_domain::{
    Problem,
    campaigns::{Template, Utm, field_key},
    links::{Destination, Reach, Site},
};
use serde::{Deserialize, Serialize};
use url::form_urlencoded;

use crate::{Error, Result};

/// The placeholder that every link can fill.
pub(super) const REFERENCE: &str = "reference";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Recipe {
    pub destination: Option<String>,
    pub utm: Utm,
    /// The keys of the placeholders whose values the campaign's links have kept.
    pub kept: Vec<String>,
}

impl Recipe {
    pub fn read(json: &str) -> Result<Self> {
        serde_json::from_str(json).map_err(Error::internal)
    }

    pub fn json(&self) -> Result<String> {
        serde_json::to_string(self).map_err(Error::internal)
    }

    pub fn template(&self, site: &Site) -> Result<Template, Problem> {
        let missing = || Problem::invalid("destination", "Give the campaign a destination first.");
        Template::parse(self.destination.as_deref().ok_or_else(missing)?, &self.utm, site)
    }

    /// From the values that a link has kept. `None` if they make no valid destination.
    pub fn refill(&self, fields: &str, reference: &str, site: &Site) -> Option<String> {
        let (template, kept) = (self.template(site).ok()?, Vec::from_iter(form_urlencoded::parse(fields.as_bytes())));
        let value = |at: usize| {
            let key = field_key(&template.names[at]);
            kept.iter()
                .find(|(name, _)| *name == key)
                .map_or(if key == REFERENCE { reference } else { "" }, |(_, value)| value)
        };
        Destination::parse(&template.fill(value).ok()?, Reach::Anywhere, site).ok().map(String::from)
    }
}
