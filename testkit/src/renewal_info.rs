//! A front for Pebble that adds ACME Renewal Information as RFC 9773 describes it. Debian's Pebble is too old for that.

use std::{
    io::{Read, Write},
    net::TcpStream,
    sync::{Arc, Mutex, MutexGuard},
};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use rustls::{ClientConfig, ClientConnection, StreamOwned};
use serde_json::{Value, json};

use crate::{Endpoint, Pebble, Received};

pub struct RenewalInfo {
    /// Point Hopline at it.
    pub flags: Vec<String>,
    state: Arc<Mutex<Authority>>,
}

#[derive(Default)]
pub struct Authority {
    /// The start and the end that it suggests for any certificate. Without them it answers 404.
    pub window: Option<[String; 2]>,
    pub refuses_orders: bool,
    /// It knows no account until a new one is made, as after it was set up afresh.
    pub has_lost_accounts: bool,
    /// The identifier in each question about a window.
    pub asked: Vec<String>,
    /// The identifiers that orders have named. Each can be named once.
    pub replaced: Vec<String>,
}

impl RenewalInfo {
    pub fn start(pebble: &Pebble) -> Self {
        let state = Arc::<Mutex<Authority>>::default();
        let (shared, address, tls) = (state.clone(), pebble.address.clone(), pebble.certificates.client_config());
        let front = Endpoint::start_with(Some(&pebble.certificates), move |request| {
            let (status, body) = shared.lock().unwrap().answer(request, || relay(request, &address, &tls));
            (status, body.into())
        });
        Self { flags: vec![format!("--acme-directory={}/dir", front.origin), pebble.flags[1].clone()], state }
    }

    pub fn state(&self) -> MutexGuard<'_, Authority> {
        self.state.lock().unwrap()
    }
}

impl Authority {
    fn answer(&mut self, request: &Received, relay: impl Fn() -> (String, String)) -> (String, String) {
        let relay_adding = |name: &str, value: &str| {
            let (status, body) = relay();
            let mut body: Value = serde_json::from_str(&body).unwrap();
            body[name] = value.into();
            (status, body.to_string())
        };
        match request.path() {
            "/dir" => relay_adding("renewalInfo", &format!("https://{}/renewal-info", request.header("host").unwrap())),
            path if let Some(id) = path.strip_prefix("/renewal-info/") => {
                self.asked.push(id.to_owned());
                let Some([start, end]) = &self.window else { return problem("404 Not Found", "malformed", "Unknown") };
                let body = json!({"suggestedWindow": {"start": start, "end": end}});
                ("200 OK\r\nContent-Type: application/json\r\nRetry-After: 7200".to_owned(), body.to_string())
            }
            "/sign-me-up" => {
                self.has_lost_accounts = false;
                relay()
            }
            "/order-plz" if self.has_lost_accounts => problem("400 Bad Request", "accountDoesNotExist", "Unknown"),
            "/order-plz" if self.refuses_orders => {
                problem("429 Too Many Requests", "rateLimited", "too many new orders recently")
            }
            "/order-plz" => {
                let signed: Value = serde_json::from_str(&request.body).unwrap();
                let order = BASE64_URL_SAFE_NO_PAD.decode(signed["payload"].as_str().unwrap()).unwrap();
                match serde_json::from_slice::<Value>(&order).unwrap()["replaces"].as_str() {
                    None => relay(),
                    Some(old) if self.replaced.iter().any(|id| id == old) => {
                        problem("409 Conflict", "alreadyReplaced", "another order replaces it")
                    }
                    Some(old) => {
                        self.replaced.push(old.to_owned());
                        relay_adding("replaces", old)
                    }
                }
            }
            _ => relay(),
        }
    }
}

fn problem(status: &str, kind: &str, detail: &str) -> (String, String) {
    let body = json!({"type": format!("urn:ietf:params:acme:error:{kind}"), "detail": detail});
    (format!("{status}\r\nContent-Type: application/problem+json"), body.to_string())
}

/// `Host` is passed on, so Pebble gives out the front's addresses. HTTP/1.0 makes it answer in one piece.
fn relay(request: &Received, address: &str, tls: &Arc<ClientConfig>) -> (String, String) {
    let connection = ClientConnection::new(tls.clone(), "localhost".try_into().unwrap()).unwrap();
    let (mut stream, mut reply) = (StreamOwned::new(connection, TcpStream::connect(address).unwrap()), String::new());
    let head = request.head.replacen("HTTP/1.1", "HTTP/1.0", 1).replace('\n', "\r\n");
    stream.write_all(format!("{head}\r\n\r\n{}", request.body).as_bytes()).unwrap();
    stream.read_to_string(&mut reply).unwrap();
    let (head, body) = reply.split_once(' ').unwrap().1.split_once("\r\n\r\n").unwrap();
    let lines = head.lines().filter(|line| !line.starts_with("Content-Length"));
    (Vec::from_iter(lines).join("\r\n"), body.to_owned())
}
