//! Shlink's redirect rules as Hopline's.
//!
//! A rule is carried whole or not at all: with one condition less, it would catch more visitors.

use hopline_domain::links::{
    MAX_RULES, Rule,
    shlink::{self, Condition},
};
use serde::Deserialize;

use super::SourceLink;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Rules {
    redirect_rules: Vec<ShlinkRule>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ShlinkRule {
    long_url: String,
    #[serde(default)]
    priority: i64,
    conditions: Vec<Condition>,
}

impl Rules {
    pub fn add_to(mut self, link: &mut SourceLink) {
        self.redirect_rules.sort_by_key(|rule| rule.priority);
        let mut rules = Vec::new();
        for (theirs, number) in self.redirect_rules.into_iter().zip(1..) {
            match theirs.convert() {
                Ok(rule) if rules.len() < MAX_RULES => rules.push(rule),
                Ok(_) => link.dropped.push(format!("Rule {number} is left out. A link has at most {MAX_RULES}.")),
                Err(why) => link.dropped.push(format!("Rule {number} is left out. {why}")),
            }
        }
        if rules.iter().any(|rule| !rule.languages.is_empty()) {
            link.dropped.push("Its language rules now look only at a browser's first choice.".into());
        }
        if !rules.is_empty() {
            link.new.rules = Some(rules);
        }
    }
}

impl ShlinkRule {
    fn convert(self) -> Result<Rule, String> {
        let mut rule = shlink::rule(&self.long_url, &self.conditions)?;
        rule.check_conditions().map_err(|problem| problem.detail)?;
        Ok(rule)
    }
}
