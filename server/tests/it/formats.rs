//! What earlier releases stored must open whole. `scripts/format-samples` made each folder of samples.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use hopline_testkit::{Client, Instance, Postgres, Stack};

use crate::support::*;

fn samples() -> Vec<PathBuf> {
    let folders = Vec::from_iter(
        fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/formats"))
            .unwrap()
            .map(|entry| entry.unwrap().path()),
    );
    assert!(!folders.is_empty());
    folders
}

/// What every format holds.
fn check_links(api: &Client, people: i64) {
    let stats = api.get("/api/v1/stats").expect(200).json();
    assert_eq!([&stats["human_clicks"], &stats["imported_clicks"]], [people, 1301 - people.min(301)]);
    assert_eq!(api.get("/api/v1/urls/plain").json()["tags"][0], "print");
    assert_eq!(api.get("/api/v1/urls?campaign=blast").json()["items"][0]["long_url"], "https://example.com/7");
    let place = |client: &Client, path| client.send("HEAD", path, "").header("location").to_owned();
    assert_eq!(
        [
            place(api, "/plain"),
            place(api, "/smart"),
            place(&api.with("Host", "go.example.org"), "/plain"),
            place(api, "/guarded")
        ],
        ["https://example.com/plain", "https://example.com/ff", "https://example.com/own", ""]
    );
}

fn check_instance(instance: &Instance, sample: &Path, people: i64) {
    let node = instance.serve(&[]);
    let api = node.client.with_key(fs::read_to_string(sample.join("key.txt")).unwrap().trim());
    settle(&api);
    check_links(&api, people);
    assert_eq!(api.get("/api/v1/urls/plain/stats").json()["referrers"][0]["clicks"], 300);
    assert!(api.get("/api/v1/sheets/1/download").expect(200).text().contains("short_url"));
    assert_eq!([api.get("/gone").status, api.send("POST", "/guarded", "password=sesame").status], [410, 303]);
    node.client.submit("/app/sign-in", "sign-in", &[("email", OWNER), ("password", PASSWORD)]).expect(303);
}

#[test]
fn a_data_folder_opens_with_the_click_that_waits_in_its_journal() {
    for sample in samples() {
        let instance = instance(&Stack::default());
        assert!(
            Command::new("tar")
                .arg("-xzf")
                .arg(sample.join("data.tar.gz"))
                .arg("-C")
                .arg(instance.data_dir())
                .status()
                .unwrap()
                .success()
        );
        check_instance(&instance, &sample, 302);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_postgresql_database_opens() {
    let postgres = Postgres::start(None);
    for sample in samples() {
        let instance = instance(&Stack { postgres: Some(postgres.url()), redis: None });
        instance.psql(
            &String::from_utf8(
                Command::new("gzip").arg("-dc").arg(sample.join("postgres.sql.gz")).output().unwrap().stdout,
            )
            .unwrap(),
        );
        check_instance(&instance, &sample, 301);
    }
}

#[test]
fn a_backup_restores() {
    for sample in samples() {
        let instance = instance(&Stack::from_env());
        instance.run(&["restore", sample.join("backup.gz").to_str().unwrap()]);
        check_instance(&instance, &sample, 301);
    }
}

#[test]
fn each_export_imports() {
    for sample in samples() {
        for (name, flags, people) in [("export.jsonl", &[][..], 301), ("export.csv", &["--domain=localhost:31999="], 0)]
        {
            let instance = instance(&Stack::from_env());
            let key = instance.new_key(OWNER);
            instance.run(&["domain", "add", "go.example.org"]);
            instance.run(&[&["import", sample.join(name).to_str().unwrap()][..], flags].concat());
            check_links(&instance.serve(&[]).client.with_key(&key), people);
        }
    }
}
