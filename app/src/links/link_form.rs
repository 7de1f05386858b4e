//! A link as the text in the editor's fields, and what a change to that text means.

use hopline_domain::{
    Problem,
    links::{Link, LinkPatch, NewLink, Preview, trim_address, utm},
};
use jiff::{Timestamp, tz::TimeZone};
use serde::{Deserialize, Serialize};

use super::actions::split_tags;
use crate::{
    ui::{local_time, parse_local_time, parse_number},
    web::Posted,
};

/// The name, label and example of the field for each of [`utm::KEYS`].
pub const UTM: [[&str; 3]; 5] = [
    ["link[utm][0]", "Source", "newsletter"],
    ["link[utm][1]", "Medium", "email"],
    ["link[utm][2]", "Campaign name", "spring-sale"],
    ["link[utm][3]", "Term", "running shoes"],
    ["link[utm][4]", "Content", "header-button"],
];

/// What the bookmarklet, or a paste, starts a link with.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Start {
    url: String,
    title: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LinkForm {
    /// Empty for a new link.
    pub name: String,
    pub domain: String,
    pub starts_at: String,
    pub max_clicks: String,
    /// Never shown. Blank leaves it as it is.
    pub password: String,
    pub removes_password: bool,
    pub fallback_url: String,
    pub forward_path: bool,
    pub redirect_status: String,
    pub preview_title: String,
    pub preview_description: String,
    pub preview_image_url: String,
    pub long_url: String,
    pub custom_alias: String,
    pub aliases: String,
    pub title: String,
    pub tags: String,
    pub utm: Vec<String>,
    pub expires_at: String,
    pub campaign: String,
    pub reference: String,
    pub forward_query: bool,
    pub reuse: bool,
}

impl LinkForm {
    pub fn starting(Start { url, title }: Start) -> Self {
        let utm = utm::KEYS.map(|key| utm::read(&url, key).unwrap_or_default()).into();
        Self { long_url: url, title, utm, forward_query: true, ..Self::default() }
    }

    pub fn of(link: &Link, zone: &TimeZone) -> Self {
        let Link {
            long_url: url,
            short_code,
            aliases,
            title,
            tags,
            expires_at,
            campaign,
            reference,
            forward_query,
            ..
        } = link.clone();
        let Preview { title: preview_title, description, image_url } =
            link.preview.as_deref().cloned().unwrap_or_default();
        Self {
            name: link.name(),
            domain: link.domain.clone(),
            starts_at: link.starts_at.map(|time| local_time(time, zone)).unwrap_or_default(),
            max_clicks: link.max_clicks.map(|limit| limit.to_string()).unwrap_or_default(),
            fallback_url: link.fallback_url.clone().unwrap_or_default(),
            forward_path: link.forward_path,
            redirect_status: link.redirect_status.map(|status| status.to_string()).unwrap_or_default(),
            preview_title: preview_title.unwrap_or_default(),
            preview_description: description.unwrap_or_default(),
            preview_image_url: image_url.unwrap_or_default(),
            custom_alias: short_code,
            aliases: aliases.join(" "),
            tags: tags.join(", "),
            expires_at: expires_at.map(|time| local_time(time, zone)).unwrap_or_default(),
            campaign: campaign.unwrap_or_default(),
            reference: reference.unwrap_or_default(),
            forward_query,
            ..Self::starting(Start { url, title: title.unwrap_or_default() })
        }
    }

    pub fn new_link(self, posted: &Posted, zone: &TimeZone) -> Result<NewLink, Problem> {
        Ok(NewLink {
            long_url: self.destination(posted),
            expires_at: self.expiry(zone)?,
            custom_alias: Some(self.custom_alias.trim().to_owned()),
            starts_at: self.start(zone)?,
            max_clicks: parse_number("max_clicks", &self.max_clicks)?,
            redirect_status: parse_number("redirect_status", &self.redirect_status)?,
            preview: Some(self.preview()),
            domain: Some(self.domain),
            password: Some(self.password),
            fallback_url: Some(self.fallback_url),
            forward_path: Some(self.forward_path),
            title: Some(self.title),
            tags: Some(split_tags(&self.tags)),
            campaign: Some(self.campaign),
            reference: Some(self.reference),
            forward_query: Some(self.forward_query),
            reuse: Some(self.reuse),
            ..NewLink::default()
        })
    }

    /// Only what the user changed, so that saving undoes nobody else's change.
    pub fn patch(&self, posted: &Posted, zone: &TimeZone) -> Result<LinkPatch, Problem> {
        let is_changed = |field: &str| posted.is_changed(&format!("link[{field}]"));
        let changed = |field: &str, text: &str| is_changed(field).then(|| text.trim().to_owned());
        let has_new_destination = is_changed("long_url") || !self.utm_changes(posted).is_empty();
        let has_new_preview = ["preview_title", "preview_description", "preview_image_url"].into_iter().any(is_changed);
        Ok(LinkPatch {
            long_url: has_new_destination.then(|| self.destination(posted)),
            custom_alias: match changed("custom_alias", &self.custom_alias) {
                Some(alias) if alias.is_empty() => {
                    return Err(Problem::invalid("custom_alias", "This cannot be blank."));
                }
                alias => alias,
            },
            aliases: is_changed("aliases").then(|| Some(self.aliases.split_whitespace().map(str::to_owned).collect())),
            title: changed("title", &self.title).map(Some),
            tags: is_changed("tags").then(|| Some(split_tags(&self.tags))),
            campaign: changed("campaign", &self.campaign).map(Some),
            reference: changed("reference", &self.reference).map(Some),
            expires_at: is_changed("expires_at").then(|| self.expiry(zone)).transpose()?,
            forward_query: is_changed("forward_query").then_some(Some(self.forward_query)),
            starts_at: is_changed("starts_at").then(|| self.start(zone)).transpose()?,
            max_clicks: is_changed("max_clicks").then(|| parse_number("max_clicks", &self.max_clicks)).transpose()?,
            redirect_status: is_changed("redirect_status")
                .then(|| parse_number("redirect_status", &self.redirect_status))
                .transpose()?,
            password: match (self.removes_password, self.password.is_empty()) {
                (true, false) => {
                    return Err(Problem::invalid("password", "Either type a new password or remove it, not both."));
                }
                (false, true) => None,
                _ => Some(Some(self.password.clone())),
            },
            fallback_url: changed("fallback_url", &self.fallback_url).map(Some),
            forward_path: is_changed("forward_path").then_some(Some(self.forward_path)),
            preview: has_new_preview.then(|| Some(self.preview())),
            ..LinkPatch::default()
        })
    }

    /// The key and value of each UTM field that the user changed. A blank value removes its key.
    fn utm_changes(&self, posted: &Posted) -> Vec<(&'static str, &str)> {
        let fields = UTM.iter().zip(utm::KEYS).zip(&self.utm);
        fields
            .filter(|(([name, ..], _), _)| posted.is_changed(name))
            .map(|((_, key), value)| (key, value.trim()))
            .collect()
    }

    /// The address as it was typed, but for the UTM fields that were changed.
    fn destination(&self, posted: &Posted) -> String {
        let typed = trim_address(&self.long_url).to_owned();
        let changes = self.utm_changes(posted).into_iter().filter(|_| !typed.is_empty());
        changes.fold(typed.clone(), |url, (key, value)| utm::set(&url, key, value))
    }

    fn preview(&self) -> Preview {
        Preview {
            title: Some(self.preview_title.clone()),
            description: Some(self.preview_description.clone()),
            image_url: Some(self.preview_image_url.clone()),
        }
    }

    fn start(&self, zone: &TimeZone) -> Result<Option<Timestamp>, Problem> {
        parse_local_time("starts_at", &self.starts_at, zone)
    }

    fn expiry(&self, zone: &TimeZone) -> Result<Option<Timestamp>, Problem> {
        parse_local_time("expires_at", &self.expires_at, zone)
    }
}
