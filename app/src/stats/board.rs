//! What a dashboard shows, ready to be drawn.

use serde::{Deserialize, Serialize};

/// The title of the card that counts scanners, whoever the other cards count.
pub const SCANNERS: &str = "Scanners";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Board {
    /// Sent back with each refresh, so that an unchanged board costs nothing.
    pub version: String,
    pub controls: Controls,
    /// Stands in place of the figures when they cannot be given.
    pub problem: Option<String>,
    /// The next step, when there are no clicks to show.
    pub hint: Option<String>,
    /// A campaign's figures over all time, each with its label.
    pub response: Vec<(String, String)>,
    pub headlines: Vec<Headline>,
    pub points: Vec<Point>,
    /// What the chart and the cards count, such as `People`.
    pub counted: String,
    pub cards: Vec<Card>,
    pub heat_map: [[i64; 24]; 7],
    pub latest: Vec<Event>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Controls {
    pub title: String,
    pub zone: String,
    /// The filters in force. Each leads to the page without it.
    pub pills: Vec<Choice>,
    pub menus: Vec<Menu>,
    /// The custom range's two dates, and the rest of the address as hidden fields.
    pub range: [String; 2],
    pub kept_fields: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Menu {
    pub label: String,
    pub choices: Vec<Choice>,
    pub has_custom_range: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub label: String,
    pub href: String,
    pub is_current: bool,
    /// What to know before choosing it.
    pub note: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Headline {
    pub label: String,
    pub value: i64,
    /// The same figure in the period before.
    pub before: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub label: String,
    /// The short form, for the axis.
    pub tick: String,
    pub clicks: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Card {
    pub title: String,
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub label: String,
    pub flag: Option<String>,
    pub clicks: i64,
    /// The page filtered by this row, if it can be.
    pub href: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub time: String,
    pub link: String,
    pub flag: Option<String>,
    pub detail: String,
}
