//! What a column can mean, and the names by which each meaning is recognised.

use std::{collections::BTreeMap, ops::Index};

use hopline_domain::Problem;
use serde::{Deserialize, Serialize};
use strum::{EnumCount, EnumMessage, EnumString, IntoStaticStr, VariantArray};

/// Of two fields that know a column's name, the earlier gets it.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    EnumCount,
    EnumMessage,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Field {
    #[strum(message = "Destination")]
    LongUrl,
    #[strum(message = "Short code")]
    Code,
    #[strum(message = "Short link")]
    ShortUrl,
    #[strum(message = "Short domain")]
    Domain,
    #[strum(message = "Further short links")]
    CustomUrls,
    #[strum(message = "Further codes")]
    Aliases,
    #[strum(message = "Title")]
    Title,
    #[strum(message = "Tags")]
    Tags,
    #[strum(message = "Campaign")]
    Campaign,
    #[strum(message = "Reference")]
    Reference,
    #[strum(message = "Clicks")]
    Clicks,
    #[strum(message = "Created")]
    CreatedAt,
    #[strum(message = "Expires")]
    ExpiresAt,
    #[strum(message = "Starts")]
    StartsAt,
    #[strum(message = "Click limit")]
    MaxClicks,
    #[strum(message = "Clicks left")]
    ClicksLeft,
    #[strum(message = "Password")]
    Password,
    #[strum(message = "Has a password")]
    HasPassword,
    #[strum(message = "Banned")]
    Banned,
    #[strum(message = "Disabled")]
    Disabled,
    #[strum(message = "Status")]
    Status,
    #[strum(message = "Archived")]
    Archived,
    #[strum(message = "Destination once expired")]
    FallbackUrl,
    #[strum(message = "Forward the query")]
    ForwardQuery,
    #[strum(message = "Forward the path")]
    ForwardPath,
    #[strum(message = "Redirect status")]
    RedirectStatus,
    #[strum(message = "Destination on iOS")]
    IosUrl,
    #[strum(message = "Destination on Android")]
    AndroidUrl,
    #[strum(message = "Destination on desktops")]
    DesktopUrl,
    #[strum(message = "Destinations by country")]
    CountryUrls,
    #[strum(message = "Rules")]
    Rules,
    #[strum(message = "A/B test")]
    Split,
    #[strum(message = "Preview")]
    Preview,
    #[strum(message = "Has routing that is left behind")]
    OtherRouting,
}

/// These are short links only beside a `target`. Elsewhere they are postal addresses and traffic sources.
const BESIDE_TARGET: [&str; 2] = ["address", "source"];

impl Field {
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    pub fn label(self) -> &'static str {
        self.get_message().unwrap_or_default()
    }

    /// As [`key`] spells them, likeliest first.
    pub(super) fn names(self) -> impl Iterator<Item = &'static str> {
        let names = match self {
            Self::LongUrl => {
                "longurl longlink destinationurl destination targeturl target originalurl originallink fullurl \
                 redirecturl redirectto url link"
            }
            Self::Code => "shortcode code keyword slashtag slug customslug alias customalias backhalf key address",
            Self::ShortUrl => "shorturl shortlink bitlink shortenedurl shortenedlink short link linkurl source",
            Self::Domain => "domain shortdomain domainname domainfullname",
            Self::CustomUrls => "customlink customlinks custombitlink custombitlinks customurl",
            Self::Aliases => "aliases",
            Self::Title => "title name description notes note comments",
            Self::Tags => "tags tag labels",
            Self::Campaign => "campaign",
            Self::Reference => "reference externalid",
            Self::Clicks => {
                "clickcount clicks totalclicks visitssummarytotal visits visitscount visitcount hits engagements \
                 totalengagements"
            }
            Self::CreatedAt => "createdat datecreated created createdon createddate creationdate timestamp date",
            Self::ExpiresAt => {
                "expiresat expires expireson expireat expirein expiry expirytime expirydate expiration expirationat \
                 expirationdate validuntil metavaliduntil"
            }
            Self::StartsAt => "startsat starts validsince validfrom metavalidsince",
            Self::MaxClicks => "maxclicks clicklimit maxvisits metamaxvisits",
            Self::ClicksLeft => "clicksleft",
            Self::Password => "password",
            Self::HasPassword => "haspassword passwordprotected protected isprotected passwordhash",
            Self::Banned => "banned isbanned blocked isblocked",
            Self::Disabled => "disabled isdisabled disabledat deleted isdeleted",
            Self::Status => "status active isactive enabled",
            Self::Archived => "archived isarchived",
            Self::FallbackUrl => "fallbackurl expiredurl",
            Self::ForwardQuery => "forwardquery",
            Self::ForwardPath => "forwardpath",
            Self::RedirectStatus => "redirectstatus",
            Self::IosUrl => "iosurl ios devicelongurlsios",
            Self::AndroidUrl => "androidurl android devicelongurlsandroid",
            Self::DesktopUrl => "desktopurl devicelongurlsdesktop",
            Self::CountryUrls => "geo",
            Self::Rules => "rules",
            Self::Split => "split",
            Self::Preview => "preview",
            Self::OtherRouting => "hasredirectrules testvariants deeplinks",
        };
        names.split(' ')
    }

    pub(super) fn knows(self, column: &str) -> bool {
        let key = key(column);
        self.names().any(|name| name == key)
    }

    pub(super) fn any_knows(column: &str) -> bool {
        let key = key(column);
        Self::VARIANTS.iter().flat_map(|field| field.names()).any(|name| name == key)
    }
}

/// What `Created at (UTC)`, `created_at` and `createdAt` have in common.
pub(super) fn key(column: &str) -> String {
    let column = column.trim_end().trim_end_matches("(UTC)");
    column.chars().filter(|sign| sign.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The place of each field's column.
pub(super) struct Mapping([Option<usize>; Field::COUNT]);

impl Mapping {
    pub fn new(columns: &[String], chosen: &BTreeMap<Field, String>) -> Result<Self, Problem> {
        let keys = Vec::from_iter(columns.iter().map(|column| key(column)));
        let mut places = [None; Field::COUNT];
        for (&field, name) in chosen.iter().filter(|(_, name)| !name.is_empty()) {
            let exact = columns.iter().position(|column| column == name);
            let place = exact.or_else(|| keys.iter().position(|found| *found == key(name))).ok_or_else(|| {
                Problem::invalid("columns", format!("There is no column “{name}”. Choose from {}.", columns.join(", ")))
            })?;
            places[field as usize] = Some(place);
        }
        let has_target = keys.iter().any(|key| key == "target");
        for &field in Field::VARIANTS.iter().filter(|field| !chosen.contains_key(field)) {
            places[field as usize] = field
                .names()
                .filter(|name| has_target || !BESIDE_TARGET.contains(name))
                .find_map(|name| (0..keys.len()).find(|&at| keys[at] == name && !places.contains(&Some(at))));
        }
        Ok(Self(places))
    }

    pub fn has(&self, field: Field) -> bool {
        self.0[field as usize].is_some()
    }

    pub fn named(&self, columns: &[String]) -> BTreeMap<Field, String> {
        let named = |(&field, place): (&Field, Option<usize>)| Some((field, columns.get(place?)?.clone()));
        Field::VARIANTS.iter().zip(self.0).filter_map(named).collect()
    }

    pub fn cells<'a>(&self, row: &'a [String]) -> Cells<'a> {
        Cells(self.0.map(|place| place.and_then(|at| row.get(at)).map_or("", |cell| cell.trim())))
    }
}

/// One row's trimmed text for each field, empty where it has none.
pub(super) struct Cells<'a>([&'a str; Field::COUNT]);

impl Index<Field> for Cells<'_> {
    type Output = str;

    fn index(&self, field: Field) -> &str {
        self.0[field as usize]
    }
}
