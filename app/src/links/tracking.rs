//! Carrying a link's UTM values to the destinations of its rules and its split.
//!
//! They are written into those addresses when someone saves, so a link sends exactly what its pages show.

use hopline_domain::links::{Link, LinkPatch, is_web, trim_address, utm};
use leptos::prelude::*;

use crate::ui::Checkbox;

/// Makes in them the changes that `patch` makes to the link's own values. Returns whether any keeps a value of their own.
pub(super) fn carry_changes(link: &Link, patch: &mut LinkPatch) -> bool {
    let Some(destination) = &patch.long_url else { return false };
    let changes = utm::KEYS.map(|key| (key, utm::read(&link.long_url, key), utm::read(destination, key)));
    let (mut rules, mut split, mut has_own) = (link.rules.clone(), link.split.clone(), false);
    let others = rules.iter_mut().map(|rule| &mut rule.long_url).chain(split.iter_mut().map(|side| &mut side.long_url));
    for url in others.filter(|url| is_web(url)) {
        for (key, old, new) in changes.iter().filter(|(_, old, new)| old != new) {
            match utm::read(url, key) {
                value if value == *new => {}
                value if value.is_none() || value == *old => {
                    *url = utm::set(url, key, new.as_deref().unwrap_or_default())
                }
                _ => has_own = true,
            }
        }
    }
    patch.rules = (rules != link.rules).then_some(Some(rules));
    patch.split = (split != link.split).then_some(Some(split));
    has_own
}

/// A newly typed web address, with the link's values that it lacks. One that the link has already stays as it is.
pub(super) fn with_values(link: &Link, typed: &str) -> String {
    let typed = trim_address(typed);
    let mut known = link.rules.iter().map(|rule| &rule.long_url).chain(link.split.iter().map(|side| &side.long_url));
    // A bare host becomes https later.
    let is_for_an_app = url::Url::parse(typed).is_ok_and(|url| !is_web(url.as_str()) && !url.scheme().contains('.'));
    if typed.is_empty() || is_for_an_app || known.any(|known| known == typed) {
        return typed.to_owned();
    }
    let lacking = values(link).into_iter().filter(|(key, _)| utm::read(typed, key).is_none());
    lacking.fold(typed.to_owned(), |url, (key, value)| utm::set(&url, key, &value))
}

/// The box that asks for [`with_values`], if the link has any.
pub(super) fn checkbox(link: &Link) -> AnyView {
    let values = Vec::from_iter(values(link).into_iter().map(|(_, value)| value));
    let label = format!("Give a new destination the link's UTM values ({})", values.join(", "));
    (!values.is_empty()).then(|| view! { <Checkbox name="adds_utm" label checked=true /> }).into_any()
}

fn values(link: &Link) -> Vec<(&'static str, String)> {
    utm::KEYS.into_iter().filter_map(|key| Some((key, utm::read(&link.long_url, key)?))).collect()
}
