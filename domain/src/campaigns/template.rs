//! A destination with `{placeholders}`, which a row fills without being able to change its shape.

use std::fmt::Write;

use super::Utm;
use crate::{
    Problem,
    links::{Destination, Reach, Site, code::as_segment, trim_address, utm},
};

const MAX_PLACEHOLDERS: usize = 50;

#[derive(Clone, Debug)]
pub struct Template {
    /// Each name once, as it was first typed.
    pub names: Vec<String>,
    /// With each placeholder as its name's number between two [`MARK`]s.
    text: String,
    utm: Vec<(&'static str, String)>,
}

const MARK: char = '\u{1}';

/// What `First name`, `first_name` and `firstName` have in common.
pub fn field_key(name: &str) -> String {
    name.chars().filter(|&c| !c.is_whitespace() && c != '_' && c != '-').flat_map(char::to_lowercase).collect()
}

impl Template {
    pub fn parse(destination: &str, values: &Utm, site: &Site) -> Result<Self, Problem> {
        let mut template = Self { names: Vec::new(), text: String::new(), utm: Vec::new() };
        template.text = template.numbered(trim_address(destination), |text| text.to_owned())?;
        for (key, value) in values.pairs() {
            let value = template.numbered(value, |text| as_segment(text).to_string())?;
            match template.is_whole_address() {
                true => template.utm.push((key, value)),
                false => template.text = utm::set_escaped(&template.text, key, &value),
            }
        }
        if !template.is_whole_address() {
            let site_of = |value| {
                let filled = Destination::parse(&template.fill(|_| value)?, Reach::Anywhere, site)?;
                let url = url::Url::parse(filled.as_str()).ok();
                Ok(url.map(|url| url[..url::Position::BeforePath].to_owned()))
            };
            if site_of("1").map_err(|problem: Problem| problem.on("destination"))? != site_of("2")? {
                return Err(invalid(
                    "A placeholder cannot be part of the host. To take whole addresses from a column, use its placeholder alone.",
                ));
            }
        }
        Ok(template)
    }

    /// `value` gives the text for a name, by its number. The result is yet to be checked as a destination.
    pub fn fill<'a>(&self, value: impl Fn(usize) -> &'a str) -> Result<String, Problem> {
        if self.is_whole_address() {
            let with_value =
                |url: String, (key, text): &(&str, String)| Ok(utm::set_escaped(&url, key, &escaped(text, &value)?));
            return self.utm.iter().try_fold(trim_address(value(0)).to_owned(), with_value);
        }
        escaped(&self.text, &value)
    }

    fn is_whole_address(&self) -> bool {
        self.text == "\u{1}0\u{1}"
    }

    fn numbered(&mut self, mut rest: &str, literal: impl Fn(&str) -> String) -> Result<String, Problem> {
        if rest.contains(char::is_control) {
            return Err(invalid("Remove the line breaks and control characters."));
        }
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once('{') {
            // Mail tools write two braces.
            let (name, after) = after
                .strip_prefix('{')
                .map_or(after.split_once('}'), |inner| inner.split_once("}}"))
                .unwrap_or_default();
            if field_key(name).is_empty() || name.contains('{') {
                return Err(invalid("Write each placeholder as {column name}, and a plain brace as %7B."));
            }
            let known = self.names.iter().position(|known| field_key(known) == field_key(name));
            let number = known.unwrap_or_else(|| (self.names.len(), self.names.push(name.trim().to_owned())).0);
            if number == MAX_PLACEHOLDERS {
                return Err(invalid(format!("Use at most {MAX_PLACEHOLDERS} placeholders.")));
            }
            let _ = write!(text, "{}{MARK}{number}{MARK}", literal(before));
            rest = after;
        }
        Ok(text + &literal(rest))
    }
}

fn escaped<'a>(text: &str, value: &impl Fn(usize) -> &'a str) -> Result<String, Problem> {
    let mut filled = String::with_capacity(text.len() + 32);
    for (at, part) in text.split(MARK).enumerate() {
        if at % 2 == 0 {
            filled.push_str(part);
            continue;
        }
        let value = value(part.parse().unwrap_or_default()).trim();
        // No escape keeps a browser from reading these as steps between folders.
        if matches!(value, "." | "..") && filled.ends_with('/') && !filled.contains(['?', '#']) {
            return Err(invalid(format!("“{value}” cannot be a part of a path.")));
        }
        let _ = write!(filled, "{}", as_segment(value));
    }
    Ok(filled)
}

fn invalid(detail: impl Into<String>) -> Problem {
    Problem::invalid("destination", detail)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parse(destination: &str, content: &str) -> Result<Template, Problem> {
        Template::parse(
            destination,
            &Utm { content: Some(content.into()), ..Utm::default() },
            &"https://hop.example".parse().unwrap(),
        )
    }

    #[test]
    fn placeholders_are_found_in_any_spelling_and_never_in_the_host() {
        let template = parse("example.com/{Customer #}?n={{first name}}&m={First_Name}#top", "a&{Customer #}").unwrap();
        assert_eq!(template.names, ["Customer #", "first name"]);
        assert_eq!(
            template.fill(|at| ["7/8", " Zoë "][at]).unwrap(),
            "example.com/7%2F8?n=Zo%C3%AB&m=Zo%C3%AB&utm_content=a%267%2F8#top"
        );
        assert!(template.fill(|_| "..").is_err());
        assert_eq!(
            parse("{url}", "{id}").unwrap().fill(|at| ["a.example/?b#c", "1 2"][at]).unwrap(),
            "a.example/?b&utm_content=1%202#c"
        );
        for refused in [
            "https://{shop}.example.com/",
            "example.com{path}",
            "https://example.com:{port}/",
            "example.com/{",
            "example.com/{}",
            "javascript:{a}",
        ] {
            assert!(parse(refused, "").is_err(), "{refused}");
        }
    }

    proptest! {
            #![proptest_config(crate::seeded())]

            #[test]
            fn the_destination_reads_back_each_value(value in "x(.|[&=#?/%+\n]){0,12}x") {
                let filled = parse("https://example.com/a/{v}/b?q={v}&z=1", "").unwrap().fill(|_| &value).unwrap();
                let url = url::Url::parse(&filled).unwrap();
                let pairs: Vec<_> = url.query_pairs().into_owned().collect();
                prop_assert_eq!(pairs, [("q".into(), value), ("z".into(), "1".into())]);
                prop_assert_eq!((url.path_segments().unwrap().count(), url.fragment()), (3, None));
            }
    }
}
