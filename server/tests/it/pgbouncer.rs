//! PostgreSQL behind a connection pooler.

use hopline_testkit::{PgBouncer, Postgres, Stack, eventually};
use serde_json::json;

use crate::{
    command_line::complaint,
    faults::{click, stored, with_links},
    support::{URLS, at_once},
};

#[test]
#[ignore = "needs PostgreSQL and PgBouncer: `make test` runs it"]
fn session_pooling_carries_an_instance_through_an_outage() {
    let mut postgres = Postgres::start(None);
    let pooler = PgBouncer::start(&postgres, "server_login_retry = 1");
    let (instance, key) = with_links(&Stack { postgres: Some(pooler.url()), redis: None });
    let node = instance.serve(&[]);
    let create = || node.client.with_key(&key).post(URLS, json!({"long_url": "example.com"})).status;
    assert_eq!(at_once(8, |_| (click(&node, 5), create()).1), [201; 8]);
    assert_eq!(stored(&node, &key), 40);

    postgres.stop();
    eventually("the outage is noticed", || node.log().contains("cannot reach the database").then_some(()));
    click(&node, 5);
    assert_eq!((node.client.get("/l19").status, create()), (503, 503));
    assert!(!node.log().contains("can reach the database again"), "{}", node.log());
    postgres.resume();
    eventually("it takes writes again", || (create() == 201).then_some(()));
    assert_eq!(stored(&node, &key), 45);
    drop(node);
    instance.run(&["backup", &instance.data_dir().join("backup").display().to_string()]);
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer: `make test` runs it"]
fn pooling_that_shares_sessions_is_refused_every_time_with_the_setting_to_change() {
    let postgres = Postgres::start(None);
    let (instance, _) = with_links(&Stack { postgres: Some(postgres.url()), redis: None });
    for settings in [
        "pool_mode = transaction",
        "pool_mode = transaction\nserver_round_robin = 1",
        "pool_mode = transaction\ndefault_pool_size = 1",
        "pool_mode = statement",
    ] {
        let pooler = PgBouncer::start(&postgres, settings);
        let url = instance.postgres_url().unwrap().replace(&postgres.url(), &pooler.url());
        let start =
            || complaint(instance.command(&["serve", "--listen=127.0.0.1:0"]).arg(format!("--database-url={url}")));
        // Starting together opens several sessions, which the later starts then find idle.
        for said in at_once(4, |_| start()).into_iter().chain([start(), start()]) {
            assert!(said.contains("pool_mode=session") && !said.contains("secret"), "{settings}: {said}");
        }
        let node = instance.serve(&[&format!("--replica-url={url}")]);
        eventually("the replica is refused too", || node.log().contains("pool_mode=session").then_some(()));
        assert_eq!(node.client.get("/api/ready").json()["replica"], false);
    }
}
