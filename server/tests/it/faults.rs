//! Real processes, killed and cut off.

use std::{
    fs,
    path::PathBuf,
    sync::atomic::{AtomicU64, Ordering::SeqCst},
};

use hopline_testkit::{Client, Instance, Node, Postgres, Redis, Stack, eventually};
use serde_json::json;

use crate::support::{OWNER, URLS, instance, settle};

const LINKS: u64 = 20;

fn with_links(stack: &Stack) -> (Instance, String) {
    let instance = instance(stack);
    let key = instance.new_key(OWNER);
    let links: Vec<_> =
        (0..LINKS).map(|n| json!({"long_url": "example.com", "custom_alias": format!("l{n}")})).collect();
    instance.serve(&[]).client.with_key(&key).post("/api/v1/urls/bulk", json!({"links": links})).expect(200);
    (instance, key)
}

/// Clicks by the rollups, which must agree with the totals and with the rows.
fn stored(node: &Node, key: &str) -> u64 {
    settle(&node.client);
    let get = |path| node.client.with_key(key).get(path).expect(200);
    let clicks = get("/api/v1/stats").json()["click_count"].as_u64().unwrap();
    let totals: u64 =
        get(URLS).json()["items"].as_array().unwrap().iter().map(|link| link["click_count"].as_u64().unwrap()).sum();
    assert_eq!((totals, get("/api/v1/clicks?format=csv").text().lines().count() as u64), (clicks, clicks + 1));
    clicks
}

fn click(node: &Node, times: u64) {
    (0..times).for_each(|n| _ = node.client.get(&format!("/l{}", n % LINKS)).expect(302));
}

fn segments(instance: &Instance) -> Vec<PathBuf> {
    let files = fs::read_dir(instance.data_dir().join("journal")).unwrap().flatten();
    files
        .filter(|file| file.metadata().is_ok_and(|meta| meta.is_file() && meta.len() > 0))
        .map(|file| file.path())
        .collect()
}

#[test]
fn no_answered_click_is_lost_or_doubled_by_kill_9_under_load() {
    let (instance, key) = with_links(&Stack::from_env());
    let (sent, answered) = (AtomicU64::new(0), AtomicU64::new(0));
    // Uneven loads, so that kills land before, during and after the storing of a batch.
    for load in [50, 700, 1900, 1300, 3100] {
        let mut node = instance.serve(&[]);
        let (client, goal) = (node.client.clone(), answered.load(SeqCst) + load);
        let visit = |client: &Client| client.try_send("GET", &format!("/l{}", sent.fetch_add(1, SeqCst) % LINKS), "");
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    let client = Client::new(&client.origin);
                    for reply in (0..100_000).map_while(|_| visit(&client).ok()) {
                        reply.expect(302);
                        answered.fetch_add(1, SeqCst);
                    }
                });
            }
            eventually("enough clicks are answered", || (answered.load(SeqCst) >= goal).then_some(()));
            node.process.kill();
        });
    }
    let stored = stored(&instance.serve(&[]), &key);
    assert!((answered.load(SeqCst)..=sent.load(SeqCst)).contains(&stored), "{answered:?} ≤ {stored} ≤ {sent:?}");
}

#[test]
fn sigterm_stores_waiting_clicks_and_exits_cleanly() {
    let (instance, key) = with_links(&Stack::from_env());
    let mut node = instance.serve(&[]);
    click(&node, 50);
    assert!(node.process.stop().success());
    assert_eq!(segments(&instance), Vec::<PathBuf>::new());
    assert_eq!(stored(&instance.sibling().serve(&[]), &key), 50);
}

#[test]
fn a_repeated_segment_changes_nothing_and_a_damaged_one_is_set_aside() {
    let (instance, key) = with_links(&Stack::from_env());
    let mut clicks = 0;
    let path = eventually("a kill leaves a segment behind", || {
        let mut node = instance.serve(&[]);
        settle(&node.client);
        click(&node, 3);
        clicks += 3;
        node.process.kill();
        segments(&instance).pop()
    });
    let bytes = fs::read(&path).unwrap();
    fs::write(&path, [&bytes[..], b"\x40\0\0\0torn"].concat()).unwrap();
    assert_eq!(stored(&instance.serve(&[]), &key), clicks);

    fs::write(&path, &bytes).unwrap();
    let name = path.file_name().unwrap().to_str().unwrap();
    fs::write(path.with_file_name(format!("{}-999.clicks", name.rsplit_once('-').unwrap().0)), "not a segment")
        .unwrap();
    let node = instance.serve(&[]);
    assert_eq!(stored(&node, &key), clicks);
    assert!(node.log().contains("is damaged"), "{}", node.log());
    assert_eq!(fs::read_dir(path.with_file_name("set-aside")).unwrap().count(), 1);
}

#[test]
#[ignore = "needs Redis: `make test` runs it"]
fn redis_carries_jobs_and_cache_but_losing_it_loses_nothing() {
    let mut redis = Redis::start(None);
    let (instance, key) = with_links(&Stack { redis: Some(redis.url()), ..Stack::from_env() });
    let node = instance.serve(&[]);
    click(&node, 40);
    assert_eq!(stored(&node, &key), 40);
    assert!(redis.ask(&["INFO", "commandstats"]).contains("cmdstat_hsetnx"), "no job went through Redis");
    assert_eq!(redis.ask(&["KEYS", "*:cache:*"]).lines().count() as u64, LINKS);
    let job_keys = ["data", "meta:*", "inflight:*"].map(|name| redis.ask(&["KEYS", &format!("*:jobs:clicks:{name}")]));
    assert_eq!(job_keys, ["", "", ""], "finished jobs were left in Redis");

    click(&node, 40);
    redis.ask(&["FLUSHALL"]);
    click(&node, 40);
    redis.stop();
    click(&node, 40);
    node.client.with_key(&key).post(URLS, json!({"long_url": "example.com"})).expect(201);
    assert_eq!(stored(&node, &key), 160);
    assert_eq!(node.client.get("/api/ready").expect(200).json()["status"], "degraded");

    redis.resume();
    eventually("the worker is back", || (!redis.ask(&["KEYS", "*:jobs:clicks:workers"]).is_empty()).then_some(()));
    click(&node, 40);
    assert_eq!(stored(&node, &key), 200);
}

#[test]
#[ignore = "needs Redis: `make test` runs it"]
fn an_edit_that_redis_missed_stays_in_force_on_a_node_started_later() {
    let mut redis = Redis::start(None);
    let (instance, key) = with_links(&Stack { redis: Some(redis.url()), ..Stack::from_env() });
    let node = instance.serve(&[]);
    click(&node, LINKS);
    eventually("the links are in Redis", || {
        (redis.ask(&["KEYS", "*:cache:*"]).lines().count() as u64 == LINKS).then_some(())
    });
    redis.ask(&["SAVE"]);
    redis.stop();
    node.client.with_key(&key).patch("/api/v1/urls/l0", json!({"long_url": "new.example"})).expect(200);
    node.client.with_key(&key).delete("/api/v1/urls/l1").expect(204);
    drop(node);

    redis.resume();
    assert_eq!(redis.ask(&["KEYS", "*:cache:*:l[01]"]).lines().count(), 2);
    let node = instance.serve(&[]);
    assert_eq!(node.client.get("/l0").header("location"), "https://new.example/");
    node.client.get("/l1").expect(410);
}

#[test]
#[ignore = "needs PostgreSQL: `make test` runs it"]
fn without_the_database_cached_links_redirect_and_the_rest_is_503() {
    let mut postgres = Postgres::start(None);
    let (instance, key) = with_links(&Stack { postgres: Some(postgres.url()), redis: None });
    let node = instance.serve(&[]);
    click(&node, 10);
    postgres.stop();
    click(&node, 10);
    for path in ["/l15", "/unknown", "/api/ready", "/api/v1/urls/l0"] {
        assert_eq!(node.client.with_key(&key).get(path).status, 503, "{path}");
    }
    node.client.get("/api/health").expect(200);

    postgres.resume();
    eventually("the node is ready", || (node.client.get("/api/ready").status == 200).then_some(()));
    assert_eq!(stored(&node, &key), 20);
    eventually("uncached links are back", || (node.client.get("/l15").status == 302).then_some(()));
}
