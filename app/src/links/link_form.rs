//! A link as the text in the editor's fields, and what a change to that text means.

use hopline_domain::{
    Problem,
    links::{Link, LinkPatch, NewLink, Preview, utm},
};
use jiff::{Timestamp, tz::TimeZone};
use serde::{Deserialize, Serialize};

use super::actions::split_tags;
use crate::ui::{local_time, parse_local_time, parse_number};

/// Each field's name in the form, its key in the destination, its label and an example.
pub const UTM: [[&str; 4]; 5] = [
    ["link[utm][0]", "utm_source", "Source", "newsletter"],
    ["link[utm][1]", "utm_medium", "Medium", "email"],
    ["link[utm][2]", "utm_campaign", "Campaign name", "spring-sale"],
    ["link[utm][3]", "utm_term", "Term", "running shoes"],
    ["link[utm][4]", "utm_content", "Content", "header-button"],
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
        let utm = UTM.map(|[_, key, ..]| utm::read(&url, key).unwrap_or_default()).into();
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

    pub fn new_link(self, shown: &Self, zone: &TimeZone) -> Result<NewLink, Problem> {
        Ok(NewLink {
            long_url: self.destination(shown),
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

    /// Only what differs from the page as it was `shown`, so that saving undoes nobody else's change.
    pub fn patch(self, shown: &Self, zone: &TimeZone) -> Result<LinkPatch, Problem> {
        let touched =
            |field: fn(&Self) -> &String| Some(field(&self).trim().to_owned()).filter(|typed| typed != field(shown));
        Ok(LinkPatch {
            long_url: Some(self.destination(shown)).filter(|url| *url != shown.long_url),
            custom_alias: touched(|form| &form.custom_alias).filter(|alias| !alias.is_empty()),
            aliases: touched(|form| &form.aliases)
                .map(|aliases| Some(aliases.split_whitespace().map(str::to_owned).collect())),
            title: touched(|form| &form.title).map(Some),
            tags: touched(|form| &form.tags).map(|tags| Some(split_tags(&tags))),
            campaign: touched(|form| &form.campaign).map(Some),
            reference: touched(|form| &form.reference).map(Some),
            expires_at: touched(|form| &form.expires_at).map(|_| self.expiry(zone)).transpose()?,
            forward_query: (self.forward_query != shown.forward_query).then_some(Some(self.forward_query)),
            starts_at: touched(|form| &form.starts_at).map(|_| self.start(zone)).transpose()?,
            max_clicks: touched(|form| &form.max_clicks).map(|text| parse_number("max_clicks", &text)).transpose()?,
            redirect_status: touched(|form| &form.redirect_status)
                .map(|text| parse_number("redirect_status", &text))
                .transpose()?,
            password: (self.removes_password || !self.password.is_empty()).then(|| Some(self.password.clone())),
            fallback_url: touched(|form| &form.fallback_url).map(Some),
            forward_path: (self.forward_path != shown.forward_path).then_some(Some(self.forward_path)),
            preview: (self.preview() != shown.preview()).then(|| Some(self.preview())),
            ..LinkPatch::default()
        })
    }

    /// A UTM field that was touched wins over the address. One that was not fills in what a new address lacks.
    fn destination(&self, shown: &Self) -> String {
        let fields = UTM.iter().zip(&self.utm).map(|([_, key, ..], value)| (key, value.trim()));
        fields.fold(self.long_url.trim().to_owned(), |url, (key, value)| {
            let is_touched = utm::read(&shown.long_url, key).unwrap_or_default().trim() != value;
            if is_touched || (!value.is_empty() && utm::read(&url, key).is_none()) {
                utm::set(&url, key, value)
            } else {
                url
            }
        })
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
