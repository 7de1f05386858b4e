//! The servers under test, all on one core.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result};
use hopline_testkit::{Client, Instance, Node, Postgres, Process, Redis, Stack, command, eventually, free_port};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::Options;

const EMAIL: &str = "bench@example.com";
const SERVER_CORE: Option<u8> = Some(0);

pub struct Stores(Option<(Postgres, Redis)>);

impl Stores {
    pub fn start(is_scaled: bool) -> Self {
        Self(is_scaled.then(|| (Postgres::start(SERVER_CORE), Redis::start(SERVER_CORE))))
    }
}

/// A new instance with one account.
pub struct Subject {
    _node: Node,
    pub key: String,
    pub api: Client,
    pub instance: Instance,
}

impl Subject {
    pub fn start(options: &Options, stores: &Stores, flags: &[&str]) -> Self {
        let stack = stores.0.as_ref().map(|(postgres, redis)| Stack::of(postgres, redis)).unwrap_or_default();
        let mut instance = Instance::new(&options.binary, &stack);
        instance.core = SERVER_CORE;
        let key = instance.new_key(EMAIL);
        let node = instance.serve(&[&["--rate-limits=off"], flags].concat());
        Self { api: node.client.with_key(&key), _node: node, key, instance }
    }

    /// Makes links in bulk, and returns their codes.
    pub fn add_links(&self, numbers: std::ops::Range<usize>, link: impl Fn(usize) -> Value) -> Result<Vec<String>> {
        let mut codes = Vec::new();
        for first in numbers.clone().step_by(50_000) {
            let links: Vec<_> = (first..numbers.end.min(first + 50_000)).map(&link).collect();
            let reply = self.api.post("/api/v1/urls/bulk", json!({"links": links})).expect(200).json();
            for result in reply["results"].as_array().context("no results")? {
                codes.push(result["link"]["short_code"].as_str().with_context(|| result.to_string())?.to_owned());
            }
        }
        Ok(codes)
    }

    /// Writes codes to a file for wrk.
    pub fn list(&self, codes: &[String]) -> Result<PathBuf> {
        let path = self.instance.data_dir().join("codes.txt");
        fs::write(&path, codes.join("\n"))?;
        Ok(path)
    }

    /// A browser that is signed in, and whose time zone is not UTC.
    pub fn browser(&self) -> Result<Client> {
        let link = self.instance.run(&["user", "reset-link", EMAIL]);
        let (browser, token) = (Client::new(&self.api.origin), link.split_once("token=").context("no token")?.1);
        browser
            .submit("/app/reset", "reset-password", &[("token", token), ("password", "only for this run")])
            .expect(303);
        Ok(browser.with("Cookie", &format!("hopline_zone={}", crate::analytics::ZONE)))
    }

    pub fn wait_until_stored(&self) {
        eventually("every click is stored", || (self.api.get("/api/ready").json()["journal_bytes"] == 0).then_some(()));
    }
}

/// The yardstick: one worker, no access log, a constant redirect.
pub struct Nginx {
    pub origin: String,
    _process: Process,
    _folder: TempDir,
}

impl Nginx {
    pub fn start() -> Result<Self> {
        let (folder, port) = (TempDir::new()?, free_port());
        let temporary =
            ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|use_| format!("{use_}_temp_path .;")).concat();
        let settings = format!(
            "daemon off; worker_processes 1; pid nginx.pid; events {{ worker_connections 1024; }}
            http {{ access_log off; keepalive_requests 100000000; {temporary}
                server {{ listen 127.0.0.1:{port}; return 302 https://example.com/articles/12345?utm_source=bench; }} }}"
        );
        fs::write(folder.path().join("nginx.conf"), settings)?;
        let process = Process::spawn(
            command("nginx", SERVER_CORE).args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder.path()),
        );
        eventually("nginx listens", || std::net::TcpStream::connect(("127.0.0.1", port)).ok());
        Ok(Self { origin: format!("http://127.0.0.1:{port}"), _process: process, _folder: folder })
    }
}

/// The median milliseconds of requests for these paths, one after another.
pub fn time(client: &Client, paths: impl Iterator<Item = String>) -> f64 {
    crate::median(paths.map(|path| {
        let start = std::time::Instant::now();
        client.get(&path).expect(200);
        start.elapsed().as_secs_f64() * 1e3
    }))
}
