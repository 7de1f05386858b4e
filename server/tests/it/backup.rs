use std::fs;

use hopline_service::{DAY, clicks::Traffic};
use hopline_testkit::{Client, Instance, Stack};
use serde_json::{Value, json};

use crate::{
    command_line::complaint,
    faults::{click, segments, with_links},
    support::{OWNER, TestSite, URLS, instance, settle},
};

/// Backs `from` up into its own data folder, and returns the file.
fn back_up(from: &Instance) -> String {
    let file = from.data_dir().join("backup.gz").display().to_string();
    from.run(&["backup", &file]);
    file
}

fn everything(api: &Client) -> Vec<Value> {
    let paths = [
        "urls",
        "urls?search=sale",
        "urls/sale/history",
        "tags",
        "shares",
        "workspace/members",
        "clicks?limit=1000",
        "stats?from=2020-01-01T00:00:00Z&to=2040-01-01T00:00:00Z",
        "stats?country=US&from=2020-01-01T00:00:00Z&to=2040-01-01T00:00:00Z",
    ];
    paths.map(|path| api.get(&format!("/api/v1/{path}")).expect(200).json()).into()
}

#[test]
fn a_backup_taken_while_serving_restores_into_either_database_with_equal_figures() {
    const SITE: &str = "--base-url=http://hop.example";
    let site = TestSite::with(&[SITE]);
    site.create(
        json!({"long_url": "example.com/é", "custom_alias": "sale", "tags": ["a\\\"b", "NULL"], "title": "{x}"}),
    );
    site.owner.patch("/api/v1/urls/sale", json!({"aliases": ["🎉"]})).expect(200);
    site.owner.post("/api/v1/urls/bulk", json!({"links": vec![json!({"long_url": "example.com"}); 600]})).expect(200);
    site.owner.post("/api/v1/shares", json!({"link": "sale"})).expect(200);
    let (traffic, now) = (Traffic::new((1..500).collect()), site.hopline.clock.now());
    site.add_clicks(1, traffic.clicks(1, now - 5 * DAY..now, 9000));
    // The newest workspace goes, and its id must not come back with its codes.
    site.stranger().post(URLS, json!({"long_url": "example.com", "custom_alias": "theirs"})).expect(201);
    site.signed_in("stranger@example.com")
        .submit("/app/settings/workspace", "delete-workspace", &[("confirmation", "stranger's workspace")])
        .expect(303);
    let (expected, mut file) = (everything(&site.owner), back_up(&site.instance));

    let homes = [Stack::default(), Stack::from_env()].map(|stack| instance(&stack));
    for (number, home) in homes.iter().enumerate() {
        home.run(&["restore", &file]);
        let node = home.serve(&[SITE]);
        let mut owner = site.owner.clone();
        owner.origin = node.client.origin.clone();
        assert_eq!(everything(&owner), expected);
        let newcomer = node.client.with_key(&home.new_key(&format!("new{number}@example.com")));
        newcomer.post(URLS, json!({"long_url": "example.com", "custom_alias": "theirs"})).expect(409);
        newcomer.post(URLS, json!({"long_url": "example.com", "tags": ["new"]})).expect(201);
        file = back_up(home);
    }
    let unzipped =
        std::process::Command::new("gzip").args(["--decompress", "--stdout", &file]).output().unwrap().stdout;
    assert!(!String::from_utf8(unzipped).unwrap().contains(r#""name":"salts""#));
}

#[test]
fn an_old_journal_and_redis_left_lying_about_change_nothing_after_a_restore() {
    let stack = Stack::from_env();
    let (old, key) = with_links(&stack);
    let file = back_up(&old);
    let left = hopline_testkit::eventually("a kill leaves a segment behind", || {
        let mut node = old.serve(&[]);
        node.client.with_key(&key).patch("/api/v1/urls/l0", json!({"long_url": "later.example"})).expect(200);
        click(&node, 5);
        node.process.kill();
        segments(&old).pop()
    });
    let new = instance(&stack);
    fs::create_dir(new.data_dir().join("journal")).unwrap();
    fs::copy(&left, new.data_dir().join("journal").join(left.file_name().unwrap())).unwrap();
    new.run(&["restore", &file]);
    let node = new.serve(&[]);
    assert_eq!(node.client.get("/l0").header("location"), "https://example.com/");
    settle(&node.client);
    assert_eq!(node.client.with_key(&key).get("/api/v1/stats").json()["click_count"], 1);
    assert!(node.log().contains("for another database"));
}

#[test]
fn nothing_is_restored_over_data_or_from_a_bad_file_and_no_other_file_is_overwritten() {
    let ((full, _), empty) = (with_links(&Stack::from_env()), instance(&Stack::from_env()));
    let (file, other) = (back_up(&full), full.data_dir().join("other").display().to_string());
    let refusal = |home: &Instance, words: [&str; 2]| complaint(&mut home.command(&words));
    assert!(refusal(&full, ["restore", &file]).contains("has accounts or links"));
    assert!(refusal(&empty, ["backup", &file]).contains("cannot open the database"));
    assert_eq!(fs::read_dir(empty.data_dir()).unwrap().count(), 0);

    let whole = fs::read(&file).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() - 6] ^= 1;
    for (bytes, why) in
        [(&whole[..whole.len() - 30], "cut short"), (&flipped, "damaged"), (b"a,b\n", "not a Hopline backup")]
    {
        fs::write(&other, bytes).unwrap();
        assert!(refusal(&empty, ["restore", &other]).contains(why), "{why}");
    }
    assert!(refusal(&full, ["backup", &other]).contains("left alone"));
    let newer = format!(r#"gzip -dc "{file}" | sed 1s/m0001_initial/m0009_later/ | gzip > "{other}""#);
    assert!(std::process::Command::new("sh").args(["-c", &newer]).status().unwrap().success());
    assert!(refusal(&empty, ["restore", &other]).contains("A newer Hopline"));

    let node = empty.serve(&[]);
    assert!(refusal(&empty, ["restore", &file]).contains("Stop every node"));
    drop(node);
    assert!(empty.command(&["restore", "-"]).stdin(fs::File::open(&file).unwrap()).output().unwrap().status.success());
    empty.run(&["user", "reset-link", OWNER]);
}
