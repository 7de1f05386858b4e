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

    /// From the values that a link has kept. `None` if it lacks one, or if they make no valid destination.
    pub fn refill(&self, fields: &str, reference: &str, site: &Site) -> Option<String> {
        let kept = Vec::from_iter(form_urlencoded::parse(fields.as_bytes()));
        self.fill(site, |key| {
            kept.iter()
                .find(|(name, _)| name == key)
                .map(|(_, value)| &**value)
                .or((key == REFERENCE).then_some(reference))
        })
    }

    /// With every placeholder left blank.
    pub fn sample(&self, site: &Site) -> Option<String> {
        self.fill(site, |_| Some(""))
    }

    fn fill<'a>(&self, site: &Site, value: impl Fn(&str) -> Option<&'a str>) -> Option<String> {
        let template = self.template(site).ok()?;
        let values = template.names.iter().map(|name| value(&field_key(name))).collect::<Option<Vec<_>>>()?;
        Destination::parse(&template.fill(|at| values[at]).ok()?, Reach::Anywhere, site).ok().map(String::from)
    }
}
