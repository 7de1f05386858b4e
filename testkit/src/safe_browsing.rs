//! A stand-in for `urls:search` in version 5 of Google Safe Browsing.
//!
//! It follows Google's reference. That it refuses `alt=json` is what other clients report of the live service.

use std::sync::{Arc, Mutex};

use serde_json::json;
use url::Url;

use crate::{Certificates, Endpoint, Received};

const KEY: &str = "k3y";
const PROTOBUF: &str = "Content-Type: application/x-protobuf";

pub struct SafeBrowsing {
    pub endpoint: Endpoint,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    threats: Vec<(String, u8)>,
    outage: Option<(String, Vec<u8>)>,
}

impl SafeBrowsing {
    pub const MALWARE: u8 = 1;
    pub const SOCIAL_ENGINEERING: u8 = 2;

    pub fn start(tls: Option<&Certificates>) -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        Self { endpoint: Endpoint::start_with(tls, move |request| shared.lock().unwrap().answer(request)), state }
    }

    /// Point Hopline at it.
    pub fn flags(&self) -> [String; 2] {
        [format!("--safe-browsing-key={KEY}"), format!("--safe-browsing-url={}", self.endpoint.origin)]
    }

    /// From now on it knows these threats: each an expression such as `bad.example/folder/`, with its type.
    pub fn list(&self, threats: &[(&str, u8)]) {
        self.state.lock().unwrap().threats = threats.iter().map(|(place, kind)| (place.to_string(), *kind)).collect();
    }

    /// Gives every request this status and body, or works again.
    pub fn fail_with(&self, answer: Option<(&str, &[u8])>) {
        self.state.lock().unwrap().outage = answer.map(|(status, body)| (status.to_owned(), body.to_vec()));
    }
}

impl State {
    fn answer(&self, request: &Received) -> (String, Vec<u8>) {
        if let Some(outage) = &self.outage {
            return outage.clone();
        }
        let url = Url::parse(&format!("http://host{}", request.path())).unwrap();
        let values =
            |wanted: &str| Vec::from_iter(url.query_pairs().filter(|(name, _)| name == wanted).map(|(_, value)| value));
        let refuse = |why: &str| {
            (format!("400 Bad Request\r\n{PROTOBUF}"), [vec![1 << 3, 3], field(2, why.as_bytes())].concat())
        };
        if !request.head.starts_with("GET /v5/urls:search?") {
            return ("404 Not Found".to_owned(), Vec::new());
        }
        if values("alt").iter().chain(&values("$alt")).any(|format| format != "proto") {
            let body = json!({"error": {"code": 400, "message": "Unsupported Output Format"}});
            return ("400 Bad Request\r\nContent-Type: application/json".to_owned(), body.to_string().into());
        }
        if values("key") != [KEY] {
            return refuse("API key not valid. Please pass a valid API key.");
        }
        let (asked, known) = (values("urls"), ["key", "urls", "alt", "$alt"]);
        if !(1..=50).contains(&asked.len()) || url.query_pairs().any(|(name, _)| !known.contains(&&*name)) {
            return refuse("Request contains an invalid argument.");
        }
        let expressions = Vec::from_iter(asked.iter().flat_map(|url| expressions(url)));
        let threats = self.threats.iter().filter(|(place, _)| expressions.contains(place));
        let threats =
            threats.flat_map(|(place, kind)| field(1, &[field(1, place.as_bytes()), field(2, &[*kind])].concat()));
        let five_minutes = field(2, &[1 << 3, 0xac, 0x02]);
        (format!("200 OK\r\n{PROTOBUF}"), threats.chain(five_minutes).collect())
    }
}

/// Each suffix of the host with each prefix of the path, once that is unescaped as often as it can be.
fn expressions(url: &str) -> Vec<String> {
    let url = Url::parse(url).unwrap();
    let (host, mut path) = (url.host_str().unwrap(), url.path().to_owned());
    while let Some((at, byte)) = path.match_indices('%').find_map(|(at, _)| {
        Some((at, u8::from_str_radix(path.get(at + 1..at + 3)?, 16).ok().filter(u8::is_ascii_graphic)?))
    }) {
        path.replace_range(at..at + 3, &char::from(byte).to_string());
    }
    let hosts = host.match_indices('.').map(|(at, _)| &host[at + 1..]).filter(|parent| parent.contains('.'));
    let paths = Vec::from_iter(path.match_indices('/').map(|(at, _)| &path[..=at]).take(4).chain([&*path]));
    hosts.chain([host]).flat_map(|host| paths.iter().map(move |path| format!("{host}{path}"))).collect()
}

/// A length-delimited field. It is written by hand, so that it does not share a mistake with Hopline's definitions.
fn field(number: u8, bytes: &[u8]) -> Vec<u8> {
    assert!(bytes.len() < 128, "its length must fit one byte");
    [&[number << 3 | 2, bytes.len() as u8], bytes].concat()
}
