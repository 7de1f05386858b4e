//! Two nodes and a worker under load, losing one part after another.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use hopline_testkit::{Client, Instance, Nginx, Node, Postgres, Redis, Stack, eventually, free_port};
use serde_json::json;

use crate::{
    faults::{LINKS, click, stored, with_links},
    support::{OWNER, URLS, at_once, instance, settle, text, token_of},
};

struct Cluster {
    nodes: [Node; 2],
    worker: Node,
    homes: [Instance; 2],
    ports: [u16; 2],
    key: String,
}

impl Cluster {
    /// `flags` are for every process.
    fn start(redis_url: &str, postgres: Option<&Postgres>, flags: &[&str]) -> Self {
        let postgres = postgres.map(Postgres::url).or(Stack::from_env().postgres);
        let (mut first, key) = with_links(&Stack { postgres, redis: None });
        first.settings.extend(
            [&format!("--redis-url={redis_url}"), "--rate-limits=off"].iter().chain(flags).map(|flag| flag.to_string()),
        );
        let (homes, ports) = ([first.sibling(), first], [free_port(), free_port()]);
        let nodes = [0, 1].map(|at| Self::node(&homes[at], ports[at]));
        nodes.iter().for_each(|node| _ = node.client.send("HEAD", "/l0", ""));
        Self { worker: homes[1].work(), nodes, homes, ports, key }
    }

    fn node(home: &Instance, port: u16) -> Node {
        Node::start(home.command(&["serve", "--no-workers"]).arg(format!("--listen=127.0.0.1:{port}")))
    }

    fn restart(&mut self, at: usize) {
        self.nodes[at] = Self::node(&self.homes[at], self.ports[at]);
    }

    fn load(&self) -> Load {
        Load::start(self.nodes.each_ref().map(|node| node.client.origin.clone()), &self.key)
    }

    fn wait_for_the_worker(&self) {
        let stored = || self.worker.metric("hopline_clicks_stored_total");
        let before = stored();
        eventually("the worker stores clicks", || (stored() > before).then_some(()));
    }

    /// Every answered click is there once, and every acknowledged link. `also` are clicks made beside the load.
    fn check(&self, load: Load, also: u64) -> Arc<Tally> {
        let tally = load.stop();
        self.nodes.iter().for_each(|node| settle(&node.client));
        let (stored, answered) = (stored(&self.nodes[0], &self.key) - also, tally.answered.load(SeqCst));
        let unanswered = tally.failed_visits.load(SeqCst);
        assert!(
            (answered..=answered + unanswered).contains(&stored),
            "{stored} of {answered}, with {unanswered} unanswered"
        );
        let made = tally.made.lock().unwrap();
        assert!(!made.is_empty());
        for (code, node) in made.iter().zip(self.nodes.iter().cycle()) {
            node.client.with_key(&self.key).get(&format!("{URLS}/{code}")).expect(200);
        }
        drop(made);
        tally
    }
}

#[derive(Default)]
struct Tally {
    is_over: AtomicBool,
    answered: AtomicU64,
    failed_visits: AtomicU64,
    failed_creates: AtomicU64,
    made: Mutex<Vec<String>>,
}

/// Visitors and a script at each origin, for at most five minutes.
struct Load(Arc<Tally>, Vec<JoinHandle<()>>);

impl Load {
    fn start(origins: [String; 2], key: &str) -> Self {
        let tally = Arc::new(Tally::default());
        let user = |(origin, is_script): (&String, bool)| {
            let (client, tally, start) = (Client::new(origin).with_key(key), tally.clone(), Instant::now());
            thread::spawn(move || {
                for turn in (0..).take_while(|_| !tally.is_over.load(SeqCst) && start.elapsed().as_secs() < 300) {
                    if is_script {
                        tally.create(&client)
                    } else {
                        tally.visit(&client, turn % LINKS)
                    }
                    thread::sleep(Duration::from_millis(if is_script { 50 } else { 3 }));
                }
            })
        };
        let threads = origins
            .iter()
            .flat_map(|origin| [true, false, false].map(|is_script| (origin, is_script)))
            .map(user)
            .collect();
        let load = Self(tally, threads);
        load.go_on();
        load
    }

    fn go_on(&self) {
        let goal = self.0.answered.load(SeqCst) + 400;
        eventually("more clicks are answered", || (self.0.answered.load(SeqCst) >= goal).then_some(()));
    }

    fn stop(mut self) -> Arc<Tally> {
        self.0.is_over.store(true, SeqCst);
        self.1.drain(..).for_each(|thread| thread.join().unwrap());
        self.0.clone()
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.0.is_over.store(true, SeqCst);
    }
}

impl Tally {
    fn visit(&self, client: &Client, number: u64) {
        let reply = client.try_send("GET", &format!("/l{number}"), "").map(|reply| reply.expect(302));
        if reply.is_ok() { &self.answered } else { &self.failed_visits }.fetch_add(1, SeqCst);
    }

    fn create(&self, client: &Client) {
        match client.try_send("POST", URLS, r#"{"long_url": "example.com"}"#) {
            Ok(reply) if reply.status != 503 => {
                self.made.lock().unwrap().push(text(&reply.expect(201).json()["short_code"]).to_owned())
            }
            _ => _ = self.failed_creates.fetch_add(1, SeqCst),
        }
    }

    #[track_caller]
    fn had_no_failure(&self) {
        assert_eq!([self.failed_visits.load(SeqCst), self.failed_creates.load(SeqCst)], [0, 0]);
    }
}

#[test]
#[ignore = "needs PostgreSQL and Redis: `make test` runs it"]
fn killing_a_node_and_a_worker_in_mid_batch_loses_nothing() {
    let redis = Redis::start(None);
    let mut cluster = Cluster::start(&redis.url(), None, &[]);
    let load = cluster.load();
    cluster.wait_for_the_worker();
    cluster.nodes[0].process.kill();
    load.go_on();
    cluster.restart(0);

    // The last table that a batch writes is locked, so the worker stops with the rest already written.
    let home = &cluster.homes[1];
    let sessions = |test: &str| format!("FROM pg_stat_activity WHERE datname = current_database() AND {test}");
    thread::scope(|scope| {
        scope.spawn(|| {
            home.psql("DO $$ BEGIN LOCK clicks; PERFORM pg_sleep(60); EXCEPTION WHEN query_canceled THEN END $$")
        });
        let waiting =
            format!("SELECT count(*) {}", sessions("wait_event = 'relation' AND query LIKE 'INSERT INTO clicks%'"));
        eventually("a batch is half stored", || (home.psql(&waiting) == "1").then_some(()));
        cluster.worker.process.kill();
        home.psql(&format!("SELECT pg_cancel_backend(pid) {}", sessions("wait_event = 'PgSleep'")));
    });
    load.go_on();
    cluster.worker = cluster.homes[1].work();
    cluster.wait_for_the_worker();
    cluster.check(load, 0);
}

#[test]
#[ignore = "needs Redis: `make test` runs it"]
fn redis_flushed_full_frozen_and_killed_fails_no_request() {
    let mut redis = Redis::start(None);
    let cluster = Cluster::start(&redis.url(), None, &[]);
    let load = cluster.load();
    let recovers = || (load.go_on(), cluster.wait_for_the_worker());
    let goes_on_without = || {
        load.go_on();
        let stored =
            || cluster.nodes[0].client.with_key(&cluster.key).get("/api/v1/stats").json()["click_count"].as_u64();
        let goal = Some(load.0.answered.load(SeqCst));
        eventually("the nodes store their own clicks", || (stored() >= goal).then_some(()));
    };
    recovers();
    redis.ask(&["FLUSHALL"]);
    recovers();
    redis.ask(&["CONFIG", "SET", "maxmemory", "1"]);
    goes_on_without();
    redis.ask(&["CONFIG", "SET", "maxmemory", "0"]);
    recovers();
    redis.process.as_ref().unwrap().freeze();
    goes_on_without();
    assert_eq!(cluster.nodes[0].client.get("/api/ready").expect(200).json()["status"], "degraded");
    redis.process.as_ref().unwrap().thaw();
    recovers();
    redis.process.as_mut().unwrap().kill();
    goes_on_without();
    redis.resume();
    recovers();
    cluster.check(load, 0).had_no_failure();
    let job_keys = || ["data", "meta:*"].map(|name| redis.ask(&["KEYS", &format!("*:jobs:clicks:{name}")]));
    eventually("no finished job is left in Redis", || (job_keys() == ["", ""]).then_some(()));
}

#[test]
#[ignore = "needs Redis: `make test` runs it"]
fn every_process_follows_a_failover_by_sentinel() {
    let mut master = Redis::start(None);
    let (replica, sentinel) = (master.replica(), master.sentinel());
    let sentinels = format!("--redis-sentinels=redis://127.0.0.1:{},{}", free_port(), sentinel.url());
    let cluster = Cluster::start("redis://main", None, &[&sentinels]);
    let load = cluster.load();
    cluster.wait_for_the_worker();
    eventually("Sentinel knows the replica", || {
        sentinel.ask(&["SENTINEL", "REPLICAS", "main"]).contains("master-link-status\nok").then_some(())
    });
    master.process.as_mut().unwrap().kill();
    eventually("the replica has taken over", || replica.ask(&["ROLE"]).starts_with("master").then_some(()));
    for process in cluster.nodes.iter().chain([&cluster.worker]) {
        eventually("it has moved", || {
            process.log().contains(&format!("master is now 127.0.0.1:{}", replica.port)).then_some(())
        });
    }
    cluster.wait_for_the_worker();
    cluster.check(load, 0).had_no_failure();
}

#[test]
#[ignore = "needs PostgreSQL and Redis: `make test` runs it"]
fn for_30_seconds_without_postgres_cached_links_redirect_and_the_rest_is_503() {
    let (mut postgres, redis) = (Postgres::start(None), Redis::start(None));
    let cluster = Cluster::start(&redis.url(), Some(&postgres), &[]);
    cluster.nodes.iter().for_each(|node| click(node, LINKS));
    // Made without Redis, so that no cache has it.
    let mut uncached = cluster.homes[1].sibling();
    uncached.settings.retain(|flag| !flag.starts_with("--redis-url"));
    uncached.run(&["shorten", "example.com", "--alias=cold"]);
    let load = cluster.load();

    postgres.stop();
    let stopped = Instant::now();
    while stopped.elapsed().as_secs() < 30 {
        for (node, path) in
            cluster.nodes.iter().flat_map(|node| ["/cold", "/unknown", "/api/v1/urls/l0"].map(|path| (node, path)))
        {
            assert_eq!(node.client.with_key(&cluster.key).get(path).expect(503).header("retry-after"), "2", "{path}");
        }
        thread::sleep(Duration::from_millis(500));
    }
    let ready = cluster.nodes[0].client.get("/api/ready").expect(200).json();
    assert_eq!((&ready["status"], &ready["database"]), (&json!("degraded"), &json!(false)));

    postgres.resume();
    cluster.wait_for_the_worker();
    for node in &cluster.nodes {
        eventually("uncached links are back", || (node.client.send("HEAD", "/cold", "").status == 302).then_some(()));
    }
    assert_eq!(cluster.check(load, 2 * LINKS).failed_visits.load(SeqCst), 0);
}

#[test]
#[ignore = "needs Redis: `make test` runs it"]
fn an_edit_that_redis_missed_is_in_force_everywhere_and_stays_so() {
    let mut redis = Redis::start(None);
    let mut cluster = Cluster::start(&redis.url(), None, &[]);
    let owner = cluster.nodes[0].client.with_key(&cluster.key);
    for alias in ["edited", "deleted"] {
        owner.post(URLS, json!({"long_url": "old.example", "custom_alias": alias})).expect(201);
        cluster.nodes[1].client.send("HEAD", &format!("/{alias}"), "").expect(302);
    }
    let in_redis = |redis: &Redis| redis.ask(&["KEYS", "*:cache:*ted"]).lines().count();
    eventually("both are in Redis", || (in_redis(&redis) == 2).then_some(()));
    let load = cluster.load();
    redis.ask(&["SAVE"]);
    redis.stop();
    owner.patch("/api/v1/urls/edited", json!({"long_url": "new.example"})).expect(200);
    owner.delete("/api/v1/urls/deleted").expect(204);
    let is_in_force = |node: &Node| {
        let [edited, deleted] = ["/edited", "/deleted"].map(|path| node.client.send("HEAD", path, ""));
        edited.header("location") == "https://new.example/" && deleted.status == 410
    };
    assert!(is_in_force(&cluster.nodes[0]));
    eventually("the other node has it", || is_in_force(&cluster.nodes[1]).then_some(()));

    redis.resume();
    assert_eq!(in_redis(&redis), 2);
    cluster.nodes[1].process.stop();
    cluster.restart(1);
    assert!(cluster.nodes.iter().all(is_in_force));
    cluster.check(load, 0);
}

#[test]
#[ignore = "needs Redis and nginx: `make test` runs it"]
fn a_rolling_restart_behind_nginx_fails_no_request() {
    let redis = Redis::start(None);
    let mut cluster = Cluster::start(&redis.url(), None, &["--drain-seconds=1"]);
    let servers = cluster.ports.map(|port| format!("server 127.0.0.1:{port} max_fails=0;")).concat();
    let pass = "location / { proxy_pass http://nodes; proxy_http_version 1.1; proxy_set_header Connection ''; }";
    let nginx = Nginx::start(None, &format!("upstream nodes {{ {servers} keepalive 8; }}"), pass);
    let load = Load::start([nginx.origin.clone(), nginx.origin.clone()], &cluster.key);
    for at in [0, 1] {
        let probe = cluster.nodes[at].client.clone();
        thread::scope(|scope| {
            scope.spawn(|| assert!(cluster.nodes[at].process.stop().success()));
            let ready = eventually("it turns the balancer away", || {
                Some(probe.get("/api/ready")).filter(|reply| reply.status == 503)
            });
            assert_eq!(ready.json()["status"], "stopping");
        });
        load.go_on();
        cluster.restart(at);
    }
    assert!(cluster.worker.process.stop().success());
    cluster.worker = cluster.homes[1].work();
    cluster.wait_for_the_worker();
    cluster.check(load, 0).had_no_failure();
}

#[test]
#[ignore = "needs PostgreSQL and Redis: `make test` runs it"]
fn nodes_start_together_and_share_limits_receipts_sessions_and_jobs() {
    let first = instance(&Stack::from_env());
    let homes = [first.sibling(), first];
    let nodes = at_once(2, |at| homes[at].serve(&["--links-per-minute=3"]));
    let key = homes[0].new_key(OWNER);
    let create = |at: usize, receipt| {
        nodes[at].client.with_key(&key).with("Idempotency-Key", receipt).post(URLS, json!({"long_url": "a.example"}))
    };
    assert_eq!(create(0, "a").expect(201).json(), create(1, "a").expect(201).json());
    assert_eq!([create(1, "b"), create(0, "c"), create(1, "d")].map(|reply| reply.status), [201, 201, 429]);

    let link = homes[0].run(&["user", "reset-link", OWNER]);
    let mut browser = Client::new(&nodes[0].client.origin);
    browser
        .submit("/app/reset", "reset-password", &[("token", token_of(&link)), ("password", "long enough")])
        .expect(303);
    browser.origin = nodes[1].client.origin.clone();
    browser.get("/app/links").expect(200);

    homes[0].psql("UPDATE jobs SET due_at = 0, runs = 0");
    eventually("every job has run", || {
        (homes[0].psql("SELECT count(*) FROM jobs WHERE due_at < 1e12 OR held_until > 0") == "0").then_some(())
    });
    assert_eq!(homes[0].psql("SELECT DISTINCT runs, failure FROM jobs"), "1|");
}
