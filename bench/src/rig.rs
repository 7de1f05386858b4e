//! The servers under test, all on one core.

use std::{fs, path::PathBuf, sync::Arc};

use anyhow::{Context, Result};
use clap::Parser;
use hopline_service::{Clock, Hopline, Settings};
use hopline_testkit::{Client, Instance, Nginx, Node, Postgres, Redis, Stack, eventually};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::Options;

const EMAIL: &str = "bench@example.com";
/// Visits name their address as if through a proxy.
const FLAGS: [&str; 2] = ["--rate-limits=off", "--trusted-proxies=127.0.0.1"];
const SERVER_CORE: Option<u8> = Some(0);

pub struct Stores(pub Option<(Postgres, Redis)>);

impl Stores {
    pub fn start(is_scaled: bool) -> Self {
        Self(is_scaled.then(|| (Postgres::start(SERVER_CORE), Redis::start(SERVER_CORE))))
    }

    pub fn instance(&self, options: &Options) -> Instance {
        let stack = self.0.as_ref().map(|(postgres, redis)| Stack::of(postgres, redis)).unwrap_or_default();
        let mut instance = Instance::new(&options.binary, &stack);
        instance.core = SERVER_CORE;
        instance
    }
}

/// A new instance with one account.
pub struct Subject {
    pub node: Node,
    pub key: String,
    pub api: Client,
    pub instance: Instance,
}

impl Subject {
    pub fn start(options: &Options, stores: &Stores, flags: &[&str]) -> Self {
        let instance = stores.instance(options);
        instance.run(&["user", "create", EMAIL, "--admin"]);
        let key = instance.run(&["key", "create", "--user", EMAIL, "--name", "bench"]);
        let node = instance.serve(&[&FLAGS[..], flags].concat());
        Self { api: node.client.with_key(&key), node, key, instance }
    }

    /// With nothing cached, in the process or in Redis.
    pub fn restart(&mut self, stores: &Stores) {
        self.node.process.stop();
        stores.0.iter().for_each(|(_, redis)| _ = redis.ask(&["FLUSHALL"]));
        self.node = self.instance.serve(&FLAGS);
        self.api = self.node.client.with_key(&self.key);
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

    /// The same instance in this process, to give it past clicks.
    pub fn open(&self) -> Result<(Runtime, Arc<Hopline>)> {
        #[derive(Parser)]
        struct Flags {
            #[command(flatten)]
            settings: Settings,
        }
        let (runtime, flags) =
            (Runtime::new()?, Flags::parse_from(["bench".to_owned()].into_iter().chain(self.instance.flags())));
        let hopline = runtime.block_on(Hopline::open(flags.settings, Clock::default()))?;
        Ok((runtime, hopline))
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

/// The yardstick: a constant redirect.
pub fn nginx() -> Nginx {
    Nginx::start(SERVER_CORE, "", "return 302 https://example.com/articles/12345?utm_source=bench;")
}

/// The median milliseconds of requests for these paths, one after another.
pub fn time(client: &Client, paths: impl Iterator<Item = String>) -> f64 {
    crate::median(paths.map(|path| {
        let start = std::time::Instant::now();
        client.get(&path).expect(200);
        start.elapsed().as_secs_f64() * 1e3
    }))
}
