//! One row's cells as a link.
//!
//! A cell that decides who gets through, or where to, rejects its row if it cannot be read. Any other leaves a note.

use std::collections::BTreeMap;

use hopline_domain::links::{MAX_TITLE_CHARS, NewLink, Rule};
use jiff::Timestamp;
use serde::de::DeserializeOwned;

use super::{
    Field, Item, Lock, SourceLink,
    dates::{DateFault, Dates},
    fields::Cells,
    values::{self, Address, is_blank, is_one_of, quoted},
};

const DESKTOP_SYSTEMS: &[&str] = &["Windows", "macOS", "Linux", "ChromeOS"];

const OPEN_STATES: [&str; 7] = ["active", "enabled", "live", "ok", "public", "published", "visible"];
const ARCHIVED_STATES: [&str; 2] = ["archived", "hidden"];
const CLOSED_STATES: [&str; 10] = [
    "banned",
    "blocked",
    "deactivated",
    "deleted",
    "disabled",
    "expired",
    "inactive",
    "paused",
    "suspended",
    "trashed",
];

pub(super) enum Fault {
    Rejected(String),
    /// The row can be read once the order of day and month is known.
    DateOrder,
}

impl Fault {
    pub fn reason(self) -> String {
        match self {
            Self::Rejected(reason) => reason,
            Self::DateOrder => "A date could have its day or its month first.".into(),
        }
    }
}

pub(super) struct Row<'a> {
    pub cells: &'a Cells<'a>,
    pub dates: &'a Dates,
    /// Hopline wrote it, so its tags and codes may hold what separates them in other files.
    pub is_own: bool,
}

impl Row<'_> {
    /// For a source whose dates are never ambiguous.
    pub fn item(cells: &Cells, dates: &Dates, row: u32) -> Item {
        Item::of(row, Row { cells, dates, is_own: false }.link().map_err(Fault::reason))
    }

    pub fn link(&self) -> Result<SourceLink, Fault> {
        let long_url = self.text(Field::LongUrl).ok_or_else(|| Fault::Rejected("It has no destination.".into()))?;
        let mut link = SourceLink::default();
        let (dropped, tags) = (&mut link.dropped, self.list(Field::Tags, ',', &[',', '|']));
        link.new = NewLink {
            long_url,
            title: self.title(dropped),
            tags: (!tags.is_empty()).then_some(tags),
            campaign: self.text(Field::Campaign),
            reference: self.text(Field::Reference),
            expires_at: self.date(Field::ExpiresAt)?,
            starts_at: self.date(Field::StartsAt)?,
            fallback_url: self.value(Field::FallbackUrl, |text| Some(text.to_owned()))?,
            forward_query: noted(self.value(Field::ForwardQuery, values::flag), dropped)?,
            forward_path: noted(self.value(Field::ForwardPath, values::flag), dropped)?,
            redirect_status: noted(self.value(Field::RedirectStatus, |text| text.parse().ok()), dropped)?,
            rules: self.rules()?,
            split: self.value(Field::Split, from_json)?,
            preview: noted(self.value(Field::Preview, from_json), dropped)?.flatten(),
            ..NewLink::default()
        };
        link.created_at = noted(self.date(Field::CreatedAt), dropped)?;
        link.archived = noted(self.value(Field::Archived, values::flag), dropped)?.unwrap_or(false);
        if self.value(Field::OtherRouting, |text| Some(text != "[]" && values::flag(text) != Some(false)))?
            == Some(true)
        {
            dropped.push("It had rules, deep links or an A/B test that this file does not carry over.".into());
        }
        self.read_codes(&mut link)?;
        self.read_counts(&mut link)?;
        self.read_locks(&mut link)?;
        Ok(link)
    }

    fn read_codes(&self, link: &mut SourceLink) -> Result<(), Fault> {
        let code_of = |field, address: &Address| address.code().ok_or_else(|| self.unreadable(field));
        let (code, short_url) = (&self.cells[Field::Code], &self.cells[Field::ShortUrl]);
        let is_address = code.starts_with('/') || code.contains("://");
        let address = Address::parse(if is_address { code } else { short_url });
        link.code = match (code, short_url) {
            ("", "") => None,
            ("", _) => Some(code_of(Field::ShortUrl, &address)?),
            _ if is_address => Some(code_of(Field::Code, &address)?),
            _ => Some(code.to_owned()),
        };
        link.host = match &self.cells[Field::Domain] {
            // Shlink's name for its own domain.
            domain if is_blank(domain) || domain == "DEFAULT" => host(address.host),
            domain => host(domain.rsplit("://").next().unwrap_or(domain).trim_end_matches('/')),
        };
        link.aliases = self.list(Field::Aliases, ' ', &[' ', ',', '|']);
        for text in
            values::list(&self.cells[Field::CustomUrls], &[' ', '\n', ',', '|']).iter().filter(|it| !is_blank(it))
        {
            let address = Address::parse(text);
            let (code, host) = (code_of(Field::CustomUrls, &address)?, host(address.host));
            if link.code.is_none() {
                (link.code, link.host) = (Some(code), host.or(link.host.take()));
                continue;
            }
            if host.is_some() && link.host.is_some() && host != link.host {
                link.dropped.push(format!("{} was on another domain, and is now on the link's own.", quoted(text)));
            }
            if link.code.as_ref() != Some(&code) && !link.aliases.contains(&code) {
                link.aliases.push(code);
            }
        }
        Ok(())
    }

    fn read_counts(&self, link: &mut SourceLink) -> Result<(), Fault> {
        let total = self.value(Field::Clicks, values::count);
        if !is_one_of(&self.cells[Field::MaxClicks], &["unlimited", "no limit"]) {
            link.new.max_clicks = self.value(Field::MaxClicks, |text| values::count(text)?.try_into().ok())?;
        }
        let Some(limit) = link.new.max_clicks.map(i64::from) else {
            link.total = noted(total, &mut link.dropped)?.unwrap_or(0);
            return Ok(());
        };
        link.total = total?.unwrap_or(0);
        // Other shorteners spend a limit with every click, so a spent link stays spent.
        let spent = self.value(Field::ClicksLeft, values::count)?.map_or(link.total, |left| limit - left);
        link.uses = Some(spent.clamp(0, limit));
        Ok(())
    }

    fn read_locks(&self, link: &mut SourceLink) -> Result<(), Fault> {
        // Such a column may hold a hash in place of a yes, or the time at which it became so.
        let is_set = |field| {
            let is_time = |text| self.dates.read(field, text) != Err(DateFault::Unreadable);
            let read = |text| values::flag(text).or_else(|| (is_hash(text) || is_time(text)).then_some(true));
            self.value(field, read).map(|is_set| is_set == Some(true))
        };
        let mut is_protected = is_set(Field::HasPassword)?;
        match &self.cells[Field::Password] {
            text if is_blank(text) || is_one_of(text, &["false", "no", "0"]) => {}
            text if values::flag(text).is_some() || is_hash(text) || text.chars().all(|sign| "*•".contains(sign)) => {
                is_protected = true;
            }
            text => link.new.password = Some(text.to_owned()),
        }
        let is_open = self.value(Field::Status, |text| {
            let is_open = is_one_of(text, &OPEN_STATES) || is_one_of(text, &ARCHIVED_STATES);
            (is_open || is_one_of(text, &CLOSED_STATES)).then_some(is_open).or_else(|| values::flag(text))
        })?;
        link.archived |= is_one_of(&self.cells[Field::Status], &ARCHIVED_STATES);
        // Hopline writes the reason for a block.
        let is_banned = if self.is_own { !self.cells[Field::Banned].is_empty() } else { is_set(Field::Banned)? };
        let is_closed = is_protected && link.new.password.is_none();
        link.lock = if is_set(Field::Disabled)? || is_banned || is_open == Some(false) {
            // An empty hash keeps it closed once the ban is lifted.
            link.password_hash = is_closed.then(String::new);
            Some(Lock::Banned)
        } else {
            is_closed.then_some(Lock::Protected)
        };
        Ok(())
    }

    /// Devices come before countries, as they do at Dub.
    fn rules(&self) -> Result<Option<Vec<Rule>>, Fault> {
        let mut rules: Vec<Rule> = self.value(Field::Rules, from_json)?.unwrap_or_default();
        for (field, systems) in
            [(Field::IosUrl, &["iOS"][..]), (Field::AndroidUrl, &["Android"]), (Field::DesktopUrl, DESKTOP_SYSTEMS)]
        {
            // In a report, a column named after a system counts its clicks.
            let url = self.value(field, |text| Some(values::count(text).is_none().then(|| text.to_owned())))?;
            rules.extend(url.flatten().map(|long_url| Rule { long_url, systems: owned(systems), ..Rule::default() }));
        }
        let mut countries = BTreeMap::<String, Vec<String>>::new();
        let urls: Option<BTreeMap<String, String>> = self.value(Field::CountryUrls, from_json)?;
        for (country, url) in urls.into_iter().flatten() {
            countries.entry(url).or_default().push(country);
        }
        rules.extend(countries.into_iter().map(|(long_url, countries)| Rule {
            long_url,
            countries,
            ..Rule::default()
        }));
        Ok((!rules.is_empty()).then_some(rules))
    }

    /// Titles were often scraped from pages, and a long or broken one should not cost the link.
    fn title(&self, dropped: &mut Vec<String>) -> Option<String> {
        let mut title = self.text(Field::Title)?;
        if title.contains(char::is_control) {
            title = Vec::from_iter(title.split(char::is_control).map(str::trim).filter(|it| !it.is_empty())).join(" ");
        }
        if let Some((end, _)) =
            (title.len() > MAX_TITLE_CHARS).then(|| title.char_indices().nth(MAX_TITLE_CHARS)).flatten()
        {
            title.truncate(end);
            dropped.push(format!("Its title was cut to {MAX_TITLE_CHARS} characters."));
        }
        Some(title)
    }

    fn text(&self, field: Field) -> Option<String> {
        Some(&self.cells[field]).filter(|text| !text.is_empty()).map(str::to_owned)
    }

    fn list(&self, field: Field, own_separator: char, separators: &[char]) -> Vec<String> {
        let text = &self.cells[field];
        if self.is_own { values::split(text, &[own_separator]) } else { values::list(text, separators) }
    }

    fn value<'a, T>(&'a self, field: Field, read: impl FnOnce(&'a str) -> Option<T>) -> Result<Option<T>, Fault> {
        let text = &self.cells[field];
        if is_blank(text) { Ok(None) } else { read(text).map(Some).ok_or_else(|| self.unreadable(field)) }
    }

    fn date(&self, field: Field) -> Result<Option<Timestamp>, Fault> {
        self.dates.read(field, &self.cells[field]).map_err(|fault| match fault {
            DateFault::Unreadable => self.unreadable(field),
            DateFault::Ambiguous => Fault::DateOrder,
        })
    }

    fn unreadable(&self, field: Field) -> Fault {
        Fault::Rejected(format!("{} cannot be read as “{}”.", quoted(&self.cells[field]), field.label()))
    }
}

/// Goes on without a value that cannot be read.
fn noted<T>(value: Result<Option<T>, Fault>, dropped: &mut Vec<String>) -> Result<Option<T>, Fault> {
    let Err(Fault::Rejected(reason)) = value else { return value };
    dropped.push(reason);
    Ok(None)
}

pub(super) fn owned(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.to_owned()).collect()
}

fn host(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_lowercase())
}

fn from_json<T: DeserializeOwned>(text: &str) -> Option<T> {
    serde_json::from_str(text).ok()
}

/// In the form of `crypt`, or a bare digest.
fn is_hash(text: &str) -> bool {
    text.len() >= 32 && (text.starts_with('$') || text.bytes().all(|byte| byte.is_ascii_hexdigit()))
}
