//! Real processes, killed and cut off.

use std::{
    fs,
    path::PathBuf,
    sync::atomic::{AtomicU64, Ordering::SeqCst},
};

use hopline_testkit::{Client, Instance, Node, Stack, eventually};
use serde_json::json;

use crate::support::{OWNER, URLS, instance, settle};

pub const LINKS: u64 = 20;

pub fn with_links(stack: &Stack) -> (Instance, String) {
    let instance = instance(stack);
    let key = instance.new_key(OWNER);
    let links: Vec<_> =
        (0..LINKS).map(|n| json!({"long_url": "example.com", "custom_alias": format!("l{n}")})).collect();
    instance.serve(&[]).client.with_key(&key).post("/api/v1/urls/bulk", json!({"links": links})).expect(200);
    (instance, key)
}

/// Clicks by the rollups, which must agree with the totals and with the rows.
pub fn stored(node: &Node, key: &str) -> u64 {
    settle(&node.client);
    let get = |path: &str| node.client.with_key(key).get(path).expect(200);
    let clicks = get("/api/v1/stats").json()["click_count"].as_u64().unwrap();
    let totals: u64 = get(&format!("{URLS}?sort=clicks")).json()["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|link| link["click_count"].as_u64().unwrap())
        .sum();
    assert_eq!((totals, get("/api/v1/clicks?format=csv").text().lines().count() as u64), (clicks, clicks + 1));
    clicks
}

pub fn click(node: &Node, times: u64) {
    (0..times).for_each(|n| _ = node.client.get(&format!("/l{}", n % LINKS)).expect(302));
}

pub fn segments(instance: &Instance) -> Vec<PathBuf> {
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
#[ignore = "needs user namespaces: `make test` runs it"]
fn on_a_full_disk_redirects_go_on_and_every_click_is_stored_or_reported() {
    let (instance, key) = with_links(&Stack::from_env());
    let journal = instance.data_dir().join("journal");
    // A small disk that only this node sees.
    let serve = instance.command(&["serve", "--listen=127.0.0.1:0", "--metrics-listen=127.0.0.1:0"]);
    let mut confined = std::process::Command::new("unshare");
    confined.args(["--map-root-user", "--mount", "sh", "-c", r#"mount -t tmpfs -o size=256k none "$0" && exec "$@""#]);
    let node = Node::start(confined.arg(&journal).arg(serve.get_program()).args(serve.get_args()));
    let ballast = format!("/proc/{}/root{}/ballast", node.process.id(), journal.display());
    let dropped = || node.client.get("/api/ready").expect(200).json()["dropped_clicks"].as_u64().unwrap();

    click(&node, 100);
    let mut answered = 100;
    eventually("clicks are dropped", || {
        assert!(fs::write(&ballast, vec![0; 1 << 20]).is_err());
        click(&node, 300);
        answered += 300;
        (dropped() > 0).then_some(())
    });
    fs::remove_file(&ballast).unwrap();
    eventually("clicks are kept again", || {
        let before = dropped();
        click(&node, 50);
        answered += 50;
        (dropped() == before).then_some(())
    });
    assert_eq!(stored(&node, &key) + dropped(), answered);
    assert_eq!(node.metric("hopline_clicks_dropped_total"), dropped() as f64);
}
