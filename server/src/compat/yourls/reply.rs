//! One answer, in any of the formats.

use axum::{
    Json,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use hopline_app::status_of;
use hopline_domain::{Problem, ProblemCode};
use serde::{Serialize, Serializer};

use crate::{api::problem::waiting_headers, compat::input::Input};

#[derive(Clone, Copy, Default)]
pub enum Format {
    #[default]
    Xml,
    Json,
    Simple,
}

impl Format {
    /// Not `jsonp`: pages trust scripts from this host, so none may be of a caller's making.
    pub fn of(input: &Input) -> Result<Self, Problem> {
        let formats = [("xml", Self::Xml), ("json", Self::Json), ("simple", Self::Simple)];
        Ok(input.choice("format", &formats)?.unwrap_or_default())
    }
}

/// Unlike a JSON value it keeps its order, so that `link_10` follows `link_9`. Names are never users' text.
pub enum Node {
    Text(String),
    Number(i64),
    Group(Vec<(String, Node)>),
}

impl From<String> for Node {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Node {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<i64> for Node {
    fn from(number: i64) -> Self {
        Self::Number(number)
    }
}

impl<N: Into<String>> FromIterator<(N, Node)> for Node {
    fn from_iter<I: IntoIterator<Item = (N, Node)>>(fields: I) -> Self {
        Self::Group(fields.into_iter().map(|(name, node)| (name.into(), node)).collect())
    }
}

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Text(text) => output.serialize_str(text),
            Self::Number(number) => output.serialize_i64(*number),
            Self::Group(fields) => output.collect_map(fields.iter().map(|(name, node)| (name, node))),
        }
    }
}

impl Node {
    fn xml(&self) -> String {
        // XML cannot carry these, even escaped.
        let is_barred = |c| matches!(c, ..'\u{20}' | '\u{fffe}' | '\u{ffff}');
        match self {
            Self::Text(text) => html_escape::encode_text(text).replace(is_barred, "\u{fffd}"),
            Self::Number(number) => number.to_string(),
            Self::Group(fields) => {
                fields.iter().map(|(name, node)| format!("<{name}>{}</{name}>", node.xml())).collect()
            }
        }
    }
}

pub struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    fields: Vec<(&'static str, Node)>,
    /// All that the `simple` format gives.
    simple: String,
}

impl Reply {
    pub fn success(simple: &str) -> Self {
        Self::new(StatusCode::OK, simple).with("status", "success").with("message", "success")
    }

    fn new(status: StatusCode, simple: &str) -> Self {
        let fields = vec![("statusCode", status.as_str().into())];
        Self { status, headers: HeaderMap::new(), fields, simple: simple.to_owned() }
    }

    pub fn with(mut self, name: &'static str, value: impl Into<Node>) -> Self {
        self.fields.push((name, value.into()));
        self
    }

    pub fn written_as(self, format: Format) -> Response {
        let root = Node::from_iter(self.fields);
        match format {
            Format::Json => (self.status, self.headers, Json(root)).into_response(),
            Format::Simple => (self.status, self.headers, self.simple).into_response(),
            Format::Xml => {
                let xml = format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<root>{}</root>\n", root.xml());
                (self.status, self.headers, [(header::CONTENT_TYPE, "application/xml; charset=utf-8")], xml)
                    .into_response()
            }
        }
    }
}

impl From<Problem> for Reply {
    fn from(problem: Problem) -> Self {
        let (status, code) = match problem.code {
            ProblemCode::Unauthorized | ProblemCode::Forbidden => (StatusCode::FORBIDDEN, "error:auth"),
            ProblemCode::AliasTaken | ProblemCode::InvalidAlias => (StatusCode::BAD_REQUEST, "error:keyword"),
            ProblemCode::InvalidDestination | ProblemCode::BlockedDestination => {
                (StatusCode::BAD_REQUEST, "error:nourl")
            }
            ProblemCode::NotFound => (StatusCode::NOT_FOUND, "error:notfound"),
            ProblemCode::RateLimited => (StatusCode::TOO_MANY_REQUESTS, "error:flood"),
            ProblemCode::Unavailable | ProblemCode::Internal => (status_of(&problem), "error:db"),
            _ => (status_of(&problem), "error:request"),
        };
        // Clients look for these very words, and take what follows a message's colon for its reason.
        let (simple, message) = match problem.code {
            ProblemCode::NotFound => ("not found", "Error: short URL not found".to_owned()),
            _ => (&*problem.detail, format!("Error: {}", problem.detail)),
        };
        let reply = Self { headers: waiting_headers(&problem), ..Self::new(status, simple) };
        reply.with("errorCode", status.as_str()).with("status", "fail").with("code", code).with("message", message)
    }
}
