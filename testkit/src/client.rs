use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use serde_json::Value;
use ureq::{Agent, http};

pub const BROWSER: &str = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0";

/// Keeps cookies, and never follows a redirect. Copies share their cookies.
#[derive(Clone)]
pub struct Client {
    pub origin: String,
    agent: Agent,
    headers: BTreeMap<String, String>,
    cookies: Arc<Mutex<BTreeMap<String, String>>>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: http::HeaderMap,
    pub body: Vec<u8>,
}

impl Client {
    pub fn new(origin: &str) -> Self {
        let config = Agent::config_builder().max_redirects(0).http_status_as_error(false).proxy(None);
        let config = config.timeout_global(Some(Duration::from_secs(300))).max_response_header_size(1 << 20);
        let headers = [("user-agent".to_owned(), BROWSER.to_owned())].into();
        Self { origin: origin.to_owned(), agent: config.build().into(), headers, cookies: Arc::default() }
    }

    pub fn with(&self, header: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.insert(header.to_ascii_lowercase(), value.to_owned());
        client
    }

    pub fn with_key(&self, key: &str) -> Self {
        self.with("authorization", &format!("Bearer {key}"))
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, "")
    }

    pub fn post(&self, path: &str, json: Value) -> Reply {
        self.send("POST", path, &json.to_string())
    }

    pub fn patch(&self, path: &str, json: Value) -> Reply {
        self.send("PATCH", path, &json.to_string())
    }

    pub fn delete(&self, path: &str) -> Reply {
        self.send("DELETE", path, "")
    }

    /// Posts the form of the server function `action`, as a browser without JavaScript on `page` would.
    pub fn submit(&self, page: &str, action: &str, fields: &[(&str, &str)]) -> Reply {
        let mut form = url::form_urlencoded::Serializer::new(String::new());
        form.append_pair("_action", &format!("/app/do/{action}")).extend_pairs(fields);
        self.with("content-type", "application/x-www-form-urlencoded").send("POST", page, &form.finish())
    }

    pub fn send(&self, method: &str, path: &str, body: &str) -> Reply {
        self.try_send(method, path, body).unwrap_or_else(|cause| panic!("{method} {path}: {cause}"))
    }

    pub fn try_send(&self, method: &str, path: &str, body: &str) -> Result<Reply, ureq::Error> {
        let mut request = http::Request::builder().method(method).uri(format!("{}{path}", self.origin));
        let cookies: Vec<_> =
            self.cookies.lock().unwrap().iter().map(|(name, value)| format!("{name}={value}")).collect();
        if !cookies.is_empty() {
            request = request.header("cookie", cookies.join("; "));
        }
        request = self.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        let has_body = matches!(method, "POST" | "PUT" | "PATCH");
        let response = if has_body { self.agent.run(request.body(body)?) } else { self.agent.run(request.body(())?) };
        let (head, body) = response?.into_parts();
        for cookie in head.headers.get_all("set-cookie").iter().map(|cookie| cookie.to_str().unwrap()) {
            let (name, value) = cookie.split(';').next().unwrap().split_once('=').unwrap();
            let mut cookies = self.cookies.lock().unwrap();
            _ = if value.is_empty() { cookies.remove(name) } else { cookies.insert(name.to_owned(), value.to_owned()) };
        }
        Ok(Reply { status: head.status.as_u16(), headers: head.headers, body: body.into_with_config().read_to_vec()? })
    }
}

impl Reply {
    /// Empty if there is none.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("not JSON: {} {}", self.status, self.text()))
    }

    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        if self.status != status {
            let text = self.text();
            panic!("{} in place of {status}: {:.3000}", self.status, &text[text.find("<main").unwrap_or(0)..]);
        }
        self
    }
}
