//! A form read from a real page, filled in and sent as a browser without JavaScript would.

use std::{collections::HashMap, sync::LazyLock};

use hopline_testkit::{Client, Reply};
use html_escape::decode_html_entities as decoded;
use regex::Regex;

static FORM: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)<form\b([^>]*)>(.*?)</form>").unwrap());
static CONTROL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)<input\b([^>]*)>|<select\b([^>]*)>(.*?)</select>|<textarea\b([^>]*)>(.*?)</textarea>").unwrap()
});
static OPTION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"<option\b([^>]*)>").unwrap());
static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"([\w-]+)(?:="([^"]*)"|=([^\s"]+))?"#).unwrap());

#[derive(Clone, Debug)]
pub struct PageForm {
    /// Empty for a form that is sent to its own page.
    pub address: String,
    controls: Vec<Control>,
}

#[derive(Clone, Debug)]
struct Control {
    name: String,
    value: String,
    is_hidden: bool,
    /// False for a box that is not ticked.
    is_sent: bool,
}

fn attributes(tag: &str) -> HashMap<&str, String> {
    let pair = |found: regex::Captures| {
        let value = found.get(2).or(found.get(3)).map_or("", |value| value.as_str());
        (&tag[found.get(1).unwrap().range()], decoded(value).into_owned())
    };
    ATTRIBUTE.captures_iter(tag).map(pair).collect()
}

fn control(found: regex::Captures) -> Option<Control> {
    let mut own = attributes([1, 2, 4].into_iter().find_map(|group| found.get(group))?.as_str());
    let options = found
        .get(3)
        .map(|list| Vec::from_iter(OPTION.captures_iter(list.as_str()).map(|option| option.extract::<1>().1[0])));
    let chosen = options
        .and_then(|all| all.iter().find(|option| attributes(option).contains_key("selected")).or(all.first()).copied());
    let value = chosen
        .and_then(|option| attributes(option).remove("value"))
        .or(found.get(5).map(|text| decoded(text.as_str()).into()));
    let kind = own.remove("type").unwrap_or_default();
    Some(Control {
        name: own.remove("name")?,
        value: value.or(own.remove("value")).unwrap_or_default(),
        is_hidden: kind == "hidden",
        is_sent: kind != "checkbox" || own.contains_key("checked"),
    })
}

impl PageForm {
    pub fn all(page: &Reply) -> Vec<Self> {
        let form = |found: regex::Captures| Self {
            address: attributes(&found[1]).remove("action").unwrap_or_default(),
            controls: CONTROL.captures_iter(&found[2]).filter_map(control).collect(),
        };
        FORM.captures_iter(&page.text()).map(form).collect()
    }

    /// The first form for `action` whose hidden fields agree with `fields`, with the rest of them filled in.
    #[track_caller]
    pub fn of(page: &Reply, action: &str, fields: &[(&str, &str)]) -> Self {
        let agrees = |form: &Self| {
            let differs = |own: &Control| {
                own.is_hidden && fields.iter().any(|(name, value)| own.name == *name && own.value != *value)
            };
            form.value("_action") == format!("/app/do/{action}") && !form.controls.iter().any(differs)
        };
        let Some(form) = Self::all(page).into_iter().find(agrees) else {
            panic!("no form for {action} among {:#?}", Self::all(page))
        };
        fields.iter().fold(form, |form, (name, value)| form.with(name, value))
    }

    #[track_caller]
    pub fn open(browser: &Client, page: &str, action: &str, fields: &[(&str, &str)]) -> Self {
        Self::of(&browser.get(page).expect(200), action, fields)
    }

    /// Also stands for the button that is pressed.
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.controls.retain(|own| own.name != name);
        self.controls.push(Control { name: name.to_owned(), value: value.to_owned(), is_hidden: false, is_sent: true });
        self
    }

    /// Ticks or unticks a box.
    #[track_caller]
    pub fn toggle(mut self, name: &str) -> Self {
        self.controls.iter_mut().find(|own| own.name == name && !own.is_hidden).unwrap().is_sent ^= true;
        self
    }

    pub fn value(&self, name: &str) -> &str {
        self.controls.iter().find(|own| own.name == name && own.is_sent).map_or("", |own| &own.value)
    }

    pub fn send(&self, browser: &Client) -> Reply {
        let sent = self.controls.iter().filter(|own| own.is_sent).map(|own| (&own.name, &own.value));
        let body = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(sent).finish();
        browser.with("content-type", "application/x-www-form-urlencoded").send("POST", &self.address, &body)
    }
}

/// What sends a file, given its text, through the upload form of `page`.
pub fn uploader(browser: &Client, page: &str) -> impl Fn(&str) -> Reply + Sync + use<> {
    let html = browser.get(page).expect(200).text();
    let mut inputs = CONTROL.captures_iter(&html).filter_map(|found| Some(attributes(found.get(1)?.as_str())));
    let name = inputs.find(|own| own.get("type").is_some_and(|kind| kind == "file")).unwrap()["name"].clone();
    let (browser, page) = (browser.with("content-type", "multipart/form-data; boundary=x"), page.to_owned());
    move |file| {
        let head = format!("Content-Disposition: form-data; name=\"{name}\"; filename=\"a.csv\"");
        browser.send("POST", &page, &format!("--x\r\n{head}\r\n\r\n{file}\r\n--x--\r\n"))
    }
}
