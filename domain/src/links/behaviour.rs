//! Everything a link can do besides leading to its one destination.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{MAX_RULES, MAX_SIDES, MAX_TITLE_CHARS, Rule, Side, Traits};
use crate::{Problem, text};

/// A click records its destination in one byte, of which 0 is the link's own and the last is all further ones.
const NUMBERED_DESTINATIONS: usize = 254;

/// What chat apps and social sites show for the link.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Preview {
    pub title: Option<String>,
    pub description: Option<String>,
    pub image_url: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Behaviour {
    pub rules: Vec<Rule>,
    pub split: Vec<Side>,
    pub starts_at: Option<Timestamp>,
    pub max_clicks: Option<u32>,
    pub password_hash: Option<String>,
    pub fallback_url: Option<String>,
    pub forward_path: bool,
    pub redirect_status: Option<u16>,
    pub preview: Option<Preview>,
    /// Every other destination that it has had. It only grows, so that old clicks keep their meaning.
    pub destinations: Vec<String>,
}

/// Why a visitor gets a destination.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Choice {
    Own,
    Rule(usize),
    Side(usize),
    Fallback,
}

impl Behaviour {
    /// `checked` validates a destination, and gives the form to store.
    pub fn check(&mut self, checked: impl Fn(&str) -> Result<String, Problem>) -> Result<(), Problem> {
        if self.rules.len() > MAX_RULES {
            return Err(Problem::invalid("rules", format!("A link can have at most {MAX_RULES} rules.")));
        }
        for (rule, number) in self.rules.iter_mut().zip(1..) {
            let in_rule =
                |problem: Problem| Problem { detail: format!("Rule {number}: {}", problem.detail), ..problem };
            rule.long_url = checked(&rule.long_url).map_err(|problem| in_rule(problem).on("rules"))?;
            rule.check_conditions().map_err(in_rule)?;
        }
        if self.split.len() > MAX_SIDES || self.split.iter().any(|side| side.percent == 0) || self.split_percent() > 100
        {
            return Err(Problem::invalid(
                "split",
                format!("Give at most {MAX_SIDES} sides at least 1% each, and at most 100% together."),
            ));
        }
        for side in &mut self.split {
            side.long_url = checked(&side.long_url).map_err(|problem| problem.on("split"))?;
        }
        let optional = |field, url: Option<String>| {
            url.filter(|url| !url.trim().is_empty())
                .map(|url| checked(&url).map_err(|problem| problem.on(field)))
                .transpose()
        };
        self.fallback_url = optional("fallback_url", self.fallback_url.take())?;
        if let Some(Preview { title, description, image_url }) = self.preview.take() {
            let (title, description) = (
                text::optional_line("preview_title", title.as_deref(), MAX_TITLE_CHARS)?,
                text::optional_line("preview_description", description.as_deref(), 1000)?,
            );
            let image_url = optional("preview_image_url", image_url)?;
            if image_url.as_ref().is_some_and(|url| !super::is_web(url)) {
                return Err(Problem::invalid("preview_image_url", "Give the web address of an image."));
            }
            self.preview =
                Some(Preview { title, description, image_url }).filter(|preview| *preview != Preview::default());
        }
        if self.max_clicks == Some(0) {
            return Err(Problem::invalid("max_clicks", "Allow at least one click, or expire the link instead."));
        }
        self.redirect_status = match self.redirect_status {
            None | Some(302) => None,
            Some(301 | 307 | 308) => self.redirect_status,
            Some(_) => return Err(Problem::invalid("redirect_status", "Choose 301, 302, 307 or 308.")),
        };
        let earlier = std::mem::take(&mut self.destinations);
        self.remember(earlier);
        Ok(())
    }

    /// Numbers its destinations, after those that it had `earlier`.
    pub fn remember(&mut self, mut earlier: Vec<String>) {
        for url in self.other_destinations() {
            if !earlier.iter().any(|known| known == url) {
                earlier.push(url.to_owned());
            }
        }
        earlier.truncate(NUMBERED_DESTINATIONS);
        self.destinations = earlier;
    }

    /// Those of its rules, then those of its split, then its fallback.
    pub fn other_destinations(&self) -> impl Iterator<Item = &str> {
        let (rules, sides) =
            (self.rules.iter().map(|rule| &rule.long_url), self.split.iter().map(|side| &side.long_url));
        rules.chain(sides).chain(&self.fallback_url).map(String::as_str)
    }

    pub fn split_percent(&self) -> u32 {
        self.split.iter().map(|side| u32::from(side.percent)).sum()
    }

    /// Its destination is told to nobody who has not passed its gate.
    pub fn is_guarded(&self) -> bool {
        self.password_hash.is_some() || self.max_clicks.is_some()
    }

    /// `lot` gives the visitor's own number below 100.
    pub fn choose(&self, visitor: &impl Traits, lot: impl FnOnce() -> u32) -> Choice {
        if let Some(at) = self.rules.iter().position(|rule| rule.fits(visitor)) {
            return Choice::Rule(at);
        }
        if self.split.is_empty() {
            return Choice::Own;
        }
        let (lot, mut passed) = (lot(), 0);
        self.split
            .iter()
            .position(|side| {
                passed += u32::from(side.percent);
                lot < passed
            })
            .map_or(Choice::Own, Choice::Side)
    }

    /// `None` for the link's own.
    pub fn destination(&self, choice: Choice) -> Option<&str> {
        match choice {
            Choice::Own => None,
            Choice::Rule(at) => Some(&self.rules[at].long_url),
            Choice::Side(at) => Some(&self.split[at].long_url),
            Choice::Fallback => self.fallback_url.as_deref(),
        }
    }

    /// What a click records of a destination.
    pub fn number(&self, destination: &str) -> u8 {
        self.destinations.iter().position(|url| url == destination).unwrap_or(NUMBERED_DESTINATIONS) as u8 + 1
    }
}
