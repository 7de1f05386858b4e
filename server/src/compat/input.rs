//! Named values from a query, a form or JSON, read as loosely as clients of PHP servers expect.

use axum::{
    extract::{FromRequest, Multipart, Request},
    http::{Uri, header},
};
use hopline_domain::{Problem, ProblemCode};
use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::api::extract::{MAX_BODY_BYTES, parse_json, read_body};

/// A blank value is taken for none.
#[derive(Default)]
pub struct Input(Map<String, Value>);

impl Input {
    pub fn of_query(uri: &Uri) -> Self {
        Self::of_form(uri.query().unwrap_or_default().as_bytes())
    }

    /// JSON is told by its looks, since `curl -d` calls it a form.
    pub async fn of_body(request: Request) -> Result<Self, Problem> {
        let (head, body) = request.into_parts();
        let body = read_body(body, MAX_BODY_BYTES).await?;
        let media_type =
            head.headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        match body.trim_ascii_start().first() {
            None => Ok(Self::default()),
            _ if media_type.starts_with("multipart/") => Self::of_parts(Request::from_parts(head, body.into()))
                .await
                .ok_or_else(|| ProblemCode::InvalidRequest.because("The body is not a valid multipart form.")),
            Some(first) if *first == b'{' || media_type.contains("json") => parse_json(&body).map(Self),
            _ => Ok(Self::of_form(&body)),
        }
    }

    fn of_form(form: &[u8]) -> Self {
        let mut input = Self::default();
        url::form_urlencoded::parse(form).for_each(|(name, value)| input.add(&name, value.into()));
        input
    }

    async fn of_parts(request: Request) -> Option<Self> {
        let (mut input, mut parts) = (Self::default(), Multipart::from_request(request, &()).await.ok()?);
        while let Some(part) = parts.next_field().await.ok()? {
            let name = part.name()?.to_owned();
            input.add(&name, part.text().await.ok()?.into());
        }
        Some(input)
    }

    /// `name[]` and `name[0]` add to the list `name`.
    fn add(&mut self, name: &str, value: Value) {
        match name.split_once('[') {
            None => _ = self.0.insert(name.to_owned(), value),
            Some((name, _)) => match self.0.entry(name).or_insert(Value::Null) {
                Value::Array(list) => list.push(value),
                other => *other = Value::Array(vec![value]),
            },
        }
    }

    /// The values of `other` win.
    pub fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn value(&self, name: &str) -> Option<&Value> {
        self.0.get(name).filter(|value| !value.is_null() && value.as_str() != Some(""))
    }

    /// For an edit: `None` if the name is absent, and `Some(None)` if it is there to clear something.
    pub fn change<T>(
        &self,
        name: &str,
        read: impl Fn(&Self, &str) -> Result<Option<T>, Problem>,
    ) -> Result<Option<Option<T>>, Problem> {
        self.0.contains_key(name).then(|| read(self, name)).transpose()
    }

    /// `parse` gives `None` for text that is not what `expected` describes.
    pub fn parsed<T>(
        &self,
        name: &str,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, Problem> {
        let read = |value| as_text(value).and_then(|text| parse(&text)).ok_or_else(|| unexpected(name, expected));
        self.value(name).map(read).transpose()
    }

    pub fn text(&self, name: &str) -> Result<Option<String>, Problem> {
        self.parsed(name, "text", |text| Some(text.to_owned()))
    }

    pub fn required(&self, name: &str) -> Result<String, Problem> {
        self.text(name)?.ok_or_else(|| Problem::invalid(name, format!("“{name}” is missing.")))
    }

    pub fn count(&self, name: &str) -> Result<Option<u32>, Problem> {
        self.parsed(name, "a whole number", |text| text.parse().ok())
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>, Problem> {
        self.parsed(name, "true or false", |text| match &*text.to_ascii_lowercase() {
            "true" | "1" | "on" | "yes" => Some(true),
            "false" | "0" | "off" | "no" => Some(false),
            _ => None,
        })
    }

    pub fn time(&self, name: &str) -> Result<Option<Timestamp>, Problem> {
        self.parsed(name, "a time such as 2030-01-31T09:00:00+00:00", parse_time)
    }

    /// The meaning of whichever word was given.
    pub fn choice<T: Copy>(&self, name: &str, words: &[(&str, T)]) -> Result<Option<T>, Problem> {
        let expected = format!("one of {}", Vec::from_iter(words.iter().map(|(word, _)| *word)).join(", "));
        self.parsed(name, &expected, |text| words.iter().find(|(word, _)| *word == text).map(|(_, meaning)| *meaning))
    }

    /// A lone value is a list of one.
    pub fn list(&self, name: &str) -> Result<Option<Vec<String>>, Problem> {
        let read = |value: &Value| {
            let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            items.iter().map(as_text).collect::<Option<_>>().ok_or_else(|| unexpected(name, "a list of text"))
        };
        self.value(name).map(read).transpose()
    }

    pub fn structured<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Problem> {
        let invalid = |cause| Problem::invalid(name, format!("“{name}” is not valid: {cause}."));
        self.value(name).map(T::deserialize).transpose().map_err(invalid)
    }
}

fn as_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn unexpected(name: &str, expected: &str) -> Problem {
    Problem::invalid(name, format!("“{name}” must be {expected}."))
}

/// To the second, and in UTC unless it has an offset.
pub fn parse_time(text: &str) -> Option<Timestamp> {
    // The plus of an offset that nobody escaped arrives as a space.
    let text = if text.contains('T') { text.trim().replace(' ', "+") } else { text.trim().to_owned() };
    let time = text.parse().ok().or_else(|| TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok())?;
    Timestamp::from_second(time.as_second()).ok()
}
