//! PostgreSQL and Redis as operators run them: with TLS, a replica, and lost connections.

use hopline_testkit::{Certificates, Postgres, Redis, Stack, eventually, psql};
use serde_json::json;

use crate::{
    command_line::complaint,
    faults::{LINKS, click, stored, with_links},
    support::URLS,
};

#[test]
#[ignore = "needs PostgreSQL and Redis: `make test` runs it"]
fn both_stores_are_reached_over_tls_and_a_wrong_authority_is_refused() {
    let (right, wrong, mut postgres) = (Certificates::generate(), Certificates::generate(), Postgres::start(None));
    postgres.require_tls(&right);
    let (redis, (mut instance, key)) =
        (Redis::with_tls(&right), with_links(&Stack { postgres: Some(postgres.url()), redis: None }));
    let url = instance.postgres_url().unwrap().to_owned();
    let trusting = |certificates: &Certificates| {
        let authority = certificates.authority().display().to_string();
        [
            format!("--database-url={url}?sslmode=verify-full&sslrootcert={authority}"),
            format!("--redis-ca-file={authority}"),
        ]
    };
    instance.settings.push(format!("--redis-url=rediss://127.0.0.1:{}", redis.port));
    instance.settings.extend(trusting(&right));
    let node = instance.serve(&[]);
    click(&node, 30);
    assert_eq!(stored(&node, &key), 30);
    eventually("Redis is in use", || (node.client.get("/api/ready").json()["status"] == "ok").then_some(()));
    drop(node);

    assert!(
        complaint(instance.command(&["serve", "--listen=127.0.0.1:0"]).arg(&trusting(&wrong)[0]))
            .contains("certificate")
    );
    assert_eq!(instance.serve(&[&trusting(&wrong)[1]]).client.get("/api/ready").json()["redis"], false);
}

#[test]
#[ignore = "needs PostgreSQL: `make test` runs it"]
fn reports_use_the_replica_only_while_it_keeps_up() {
    let primary = Postgres::start(None);
    let (instance, key) = with_links(&Stack { postgres: Some(primary.url()), redis: None });
    let mut replica = primary.replica();
    let url = instance.postgres_url().unwrap().replace(&primary.url(), &replica.url());
    let node = instance.serve(&[&format!("--replica-url={url}")]);
    let is_used = |wanted| {
        eventually("the replica's state is known", || {
            (node.client.get("/api/ready").json()["replica"] == wanted).then_some(())
        })
    };
    let shows = |clicks| {
        let counted = || node.client.with_key(&key).get("/api/v1/stats").expect(200).json()["click_count"] == clicks;
        eventually("the figures are current", || counted().then_some(()));
    };
    is_used(true);
    click(&node, 10);
    shows(10);
    let reads = "SELECT idx_scan + seq_scan > 0 FROM pg_stat_user_tables WHERE relname = 'rollups'";
    eventually("the replica has been read", || {
        shows(10);
        (psql(&url, reads) == "t").then_some(())
    });

    psql(&url, "SELECT pg_wal_replay_pause()");
    node.client.with_key(&key).post(URLS, json!({"long_url": "example.com", "custom_alias": "new"})).expect(201);
    node.client.with_key(&key).get("/api/v1/urls/new/stats").expect(200);
    click(&node, 10);
    is_used(false);
    shows(20);
    psql(&url, "SELECT pg_wal_replay_resume()");
    is_used(true);
    replica.stop();
    shows(20);
}

#[test]
#[ignore = "needs PostgreSQL: `make test` runs it"]
fn lost_connections_fail_no_create_and_a_slow_database_is_left_alone() {
    let (instance, key) = with_links(&Stack { redis: None, ..Stack::from_env() });
    let sessions = "FROM pg_stat_activity WHERE datname = current_database()";
    let node = instance.serve(&[]);
    for number in 0..3 {
        node.client.with_key(&key).post(URLS, json!({"long_url": "example.com"})).expect(201);
        instance.psql(&format!("SELECT pg_terminate_backend(pid, 5000) {sessions} AND application_name = 'hopline'"));
        node.client.get(&format!("/l{number}")).expect(302);
    }
    drop(node);

    let node = instance.serve(&["--database-deadline-ms=200"]);
    eventually("one link is cached", || (node.client.get("/l0").status == 302).then_some(()));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            instance.psql("DO $$ BEGIN LOCK codes; PERFORM pg_sleep(60); EXCEPTION WHEN query_canceled THEN END $$")
        });
        let sleeping = format!("{sessions} AND wait_event = 'PgSleep'");
        eventually("the table is locked", || {
            (instance.psql(&format!("SELECT count(*) {sleeping}")) == "1").then_some(())
        });
        (1..LINKS).for_each(|number| _ = node.client.get(&format!("/l{number}")).expect(503));
        node.client.get("/l0").expect(302);
        instance.psql(&format!("SELECT pg_cancel_backend(pid) {sleeping}"));
    });
    assert!(node.log().contains("working without the database"), "{}", node.log());
    eventually("links are read again", || (node.client.get("/l9").status == 302).then_some(()));
}

#[test]
#[ignore = "needs PostgreSQL and Redis: `make test` runs it"]
fn after_a_failover_that_loses_changes_edits_hold_and_no_click_lands_on_another_link() {
    let (mut primary, redis) = (Postgres::start(None), Redis::start(None));
    let (instance, key) = with_links(&Stack::of(&primary, &redis));
    let mut standby = primary.replica();
    standby.stop();
    let (other, make) = (instance.sibling(), |alias| json!({"long_url": "example.com", "custom_alias": alias}));
    let nodes = [instance.serve(&[]), other.serve(&[])];
    let owner = nodes[0].client.with_key(&key);
    for alias in ["lost", "lost2", "lost3"] {
        owner.post(URLS, make(alias)).expect(201);
    }
    nodes
        .iter()
        .for_each(|node| ["/lost", "/l0"].iter().for_each(|path| _ = node.client.send("HEAD", path, "").expect(302)));

    primary.stop();
    nodes[1].client.get("/lost").expect(302);
    standby.take_over(primary.port);
    eventually("it takes writes", || (owner.post(URLS, make("fresh")).status == 201).then_some(()));
    owner.patch("/api/v1/urls/l0", json!({"long_url": "new.example"})).expect(200);
    for node in &nodes {
        let head = |path| node.client.send("HEAD", path, "");
        eventually("the caches are true", || {
            (head("/l0").header("location") == "https://new.example/" && head("/lost").status == 404).then_some(())
        });
    }
    assert_eq!(stored(&nodes[1], &key), 0);
    assert_eq!(owner.get("/api/v1/urls?search=fresh").json()["items"][0]["short_code"], "fresh");
}

#[test]
#[ignore = "needs PostgreSQL: `make test` runs it"]
fn connections_that_fall_silent_are_replaced() {
    let postgres = Postgres::start(None);
    let (instance, key) = with_links(&Stack { postgres: Some(postgres.url()), redis: None });
    let node = instance.serve(&[]);
    node.client.get("/l0").expect(302);
    // Each of the node's sessions is a process of this test's PostgreSQL.
    let sessions = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'hopline' AND state = 'idle'";
    struct Frozen(String);
    impl Frozen {
        fn signal(&self, name: &str) {
            std::process::Command::new("kill").arg(name).args(self.0.lines()).status().unwrap();
        }
    }
    impl Drop for Frozen {
        fn drop(&mut self) {
            self.signal("-CONT");
        }
    }
    // One that was frozen in the middle of a change would hold its lock, which no client can mend.
    let _frozen = eventually("only idle sessions are frozen", || {
        let frozen = Frozen(instance.psql(sessions));
        frozen.signal("-STOP");
        let idle = instance.psql(sessions);
        frozen.0.lines().all(|pid| idle.lines().any(|other| other == pid)).then_some(frozen)
    });
    let edited = eventually("it takes an edit", || {
        node.client.get("/api/ready");
        (node.client.get("/l1").status == 302)
            .then(|| node.client.with_key(&key).patch("/api/v1/urls/l0", json!({"title": "Back"})).status)
            .filter(|status| *status != 503)
    });
    instance.run(&["shorten", "example.com", "--alias=later"]);
    eventually("it follows the feed", || (node.client.get("/later").status == 302).then_some(()));
    assert_eq!(edited, 200);
}
