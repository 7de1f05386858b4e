//! Purging, jobs, metrics, logs, overload and slow peers.

use std::{
    io::{Read, Write},
    net::TcpStream,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    time::Duration,
};

use hopline_testkit::{Stack, eventually};
use serde_json::{Value, json};

use crate::{
    faults::{click, stored, with_links},
    support::{OWNER, PASSWORD, TestSite, URLS},
};

const DAY: u64 = 86_400;

#[test]
fn a_link_is_purged_after_its_grace_and_leaves_a_tombstone_and_its_clicks() {
    let site = TestSite::start();
    let expiry = site.hopline.clock.timestamp() + Duration::from_secs(DAY);
    let link = site.create(json!({"long_url": "secret.example", "custom_alias": "old", "tags": ["a"], "reference": "r", "expires_at": expiry}));
    assert_eq!(link["purge_at"], json!(expiry + Duration::from_secs(90 * DAY)));
    site.owner.patch("/api/v1/urls/old", json!({"long_url": "secret.example/2", "aliases": ["older"]})).expect(200);
    site.link("kept");
    site.signed_in(OWNER);
    site.visit("/old");
    site.settle();

    site.advance(90 * DAY);
    // An expiry that is long past still gets the whole grace.
    site.owner.patch("/api/v1/urls/kept", json!({"expires_at": "2001-01-01T00:00:00Z"})).expect(200);
    site.tidy();
    let browser = site.visitor();
    browser.submit("/app/sign-in", "sign-in", &[("email", OWNER), ("password", PASSWORD)]).expect(303);
    assert!(browser.get("/app/links/old").text().contains("will be purged on"));
    site.advance(DAY + 1);
    site.tidy();
    site.owner.get("/api/v1/urls/kept").expect(200);
    site.owner.get("/api/v1/urls/old").expect(404);
    assert_eq!([site.visit("/old"), site.visit("/older")], ["410"; 2]);
    for query in ["sort=clicks", "archived=true", "search=secret", "tag=a"] {
        assert!(!site.owner.get(&format!("{URLS}?{query}")).text().contains("\"old\""), "{query}");
    }
    assert_eq!(
        site.count("links WHERE destination LIKE '%secret%' OR reference IS NOT NULL")
            + site.count("link_history WHERE link_id = 1"),
        0
    );
    assert_eq!(site.owner.get("/api/v1/stats").json()["top_links"], json!([{"value": "old (purged)", "clicks": 1}]));
    site.stranger().post(URLS, json!({"long_url": "example.com", "custom_alias": "old"})).expect(409);
    assert_eq!(site.link("old")["click_count"], 0);

    browser.submit("/app/settings/workspace", "delete-workspace", &[("confirmation", "owner's workspace")]).expect(303);
    eventually("purged links go with their workspace", || {
        (site.count("links") + site.count("clicks") == 0).then_some(())
    });
}

#[test]
fn the_admin_sees_each_jobs_last_run_and_last_failure() {
    let site = TestSite::start();
    site.instance.run(&["user", "create", "admin@example.com", "--admin"]);
    let admin = site.signed_in("admin@example.com");
    let shows = |words: &str| {
        admin.submit("/app/admin/jobs", "run-job", &[("name", "delete_receipts")]).expect(303);
        eventually(words, || admin.get("/app/admin/jobs").text().contains(words).then_some(()));
    };
    site.rows::<i64>("ALTER TABLE receipts RENAME TO hidden");
    shows("Failed just now: the database failed");
    site.rows::<i64>("ALTER TABLE hidden RENAME TO receipts");
    shows("last ran just now");
}

#[test]
fn metrics_have_a_port_of_their_own_and_logs_can_be_json() {
    let (instance, key) = with_links(&Stack::from_env());
    let node = instance.serve(&["--metrics-listen=127.0.0.1:0", "--log-format=json"]);
    click(&node, 7);
    node.client.get("/metrics").expect(404);
    assert_eq!(stored(&node, &key), 7);
    let samples = [
        r#"visits_total{outcome="redirected"}"#,
        r#"visits_total{outcome="unknown"}"#,
        "clicks_stored_total",
        r#"store_up{store="database"}"#,
    ];
    assert_eq!(samples.map(|sample| node.metric(&format!("hopline_{sample}"))), [7.0, 1.0, 7.0, 1.0]);
    eventually("it has followed the feed lately", || (node.metric("hopline_feed_age_seconds") < 1.0).then_some(()));
    assert!(node.log().lines().all(|line| serde_json::from_str::<Value>(line).unwrap()["message"].is_string()));

    let mut health = instance.command(&["health", "--listen", node.client.origin.trim_start_matches("http://")]);
    assert!(health.output().unwrap().status.success());
    drop(node);
    assert!(!health.output().unwrap().status.success());
}

#[test]
fn under_overload_reports_and_creates_give_way_to_redirects() {
    let (instance, key) = with_links(&Stack::from_env());
    // Any steady stream of redirects now counts as too many.
    let (node, is_over) = (instance.serve(&["--overload-delay-ms=0"]), AtomicBool::new(false));
    let calls = [("POST", URLS, 201), ("GET", "/api/v1/stats", 200)];
    let call = |method, path| node.client.with_key(&key).send(method, path, r#"{"long_url": "example.com"}"#);
    std::thread::scope(|scope| {
        scope.spawn(|| (0..100_000).take_while(|_| !is_over.load(SeqCst)).for_each(|_| click(&node, 1)));
        for (method, path, _) in calls {
            let shed = eventually("it is shed", || Some(call(method, path)).filter(|reply| reply.status == 503));
            assert_eq!(shed.header("retry-after"), "2");
        }
        is_over.store(true, SeqCst);
    });
    for (method, path, status) in calls {
        eventually("it is answered again", || (call(method, path).status == status).then_some(()));
    }
}

#[test]
fn idle_and_dripping_connections_are_closed() {
    let site = TestSite::with(&["--idle-seconds=1"]);
    let post = "POST /api/v1/urls HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000\r\n\r\n";
    for (start, drip) in [("", ""), ("GET /a HTTP/1.1\r\nX-Slow: ", "a"), (post, ""), (post, " ")] {
        let mut stream = TcpStream::connect(site.hopline.settings.listen).unwrap();
        stream.set_read_timeout(Some(Duration::from_millis(100))).unwrap();
        stream.write_all(start.as_bytes()).unwrap();
        eventually("it is closed", || {
            (stream.write_all(drip.as_bytes()).is_err() || matches!(stream.read(&mut [0; 999]), Ok(0))).then_some(())
        });
    }
}
