use std::{fs, net::TcpListener, process::Command};

use hopline_testkit::{Stack, free_port};
use serde_json::json;

use crate::support::{OWNER, TestSite, URLS, at_once, instance};

/// The one line that a command prints as it fails.
pub fn complaint(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && text.lines().count() == 1, "{text}");
    text
}

#[test]
fn a_start_that_cannot_work_says_why_in_one_sentence() {
    let instance = instance(&Stack::default());
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let nowhere = format!("postgres://me:hunter2@127.0.0.1:{}/db", free_port());
    for (variable, value, cause) in [
        ("HOPLINE_LISTEN", "everywhere", "invalid socket address"),
        ("HOPLINE_LISTEN", &taken.local_addr().unwrap().to_string(), "in use"),
        ("HOPLINE_BASE_URL", "https://example.com/short", "without a path"),
        ("HOPLINE_TRUSTED_PROXIES", "10.0.0.0/8,nginx", "nginx"),
        ("HOPLINE_RATE_LIMITS", "maybe", "maybe"),
        ("HOPLINE_DATABASE_URL", "mysql://me:hunter2@localhost/db", "postgres://"),
        ("HOPLINE_DATABASE_URL", &nowhere, "refused"),
        ("HOPLINE_DATABASE_URL_FILE", "/no/such/file", "cannot read"),
        ("HOPLINE_REDIS_URL", "localhost", "redis://"),
        ("HOPLINE_REDIS_SENTINELS", "redis://:hunter2@localhost", "master's name"),
        ("HOPLINE_REPLICA_URL", &nowhere, "beside a PostgreSQL"),
    ] {
        let said = complaint(instance.command(&[]).env("HOPLINE_LISTEN", "127.0.0.1:0").env(variable, value));
        assert!(said.contains(variable) && said.contains(cause) && !said.contains("hunter2"), "{said}");
    }
    for words in [&["worker"][..], &["serve", "--no-workers", "--listen=127.0.0.1:0"]] {
        assert!(complaint(&mut instance.command(words)).contains("need Redis"));
    }
    let _first = instance.serve(&[]);
    assert!(complaint(&mut instance.command(&["serve", "--listen=127.0.0.1:0"])).contains("already serving"));
}

#[test]
fn commands_that_start_together_migrate_once() {
    let instance = instance(&Stack::from_env());
    at_once(4, |number| instance.run(&["user", "create", &format!("user{number}@example.com")]));
    assert!(
        complaint(&mut instance.command(&["user", "create", "User1@Example.com"])).contains("already has an account")
    );
    assert!(
        complaint(&mut instance.command(&["key", "create", "--user=no@example.com", "--name=a"]))
            .contains("no account")
    );
}

#[test]
fn a_key_is_stored_as_a_hash_and_keeps_to_its_scope() {
    let site = TestSite::start();
    site.link("a");
    for (scope, statuses) in [("full", [200, 201]), ("read", [200, 403]), ("create", [403, 201])] {
        let key = site.instance.run(&["key", "create", "--user", OWNER, "--name", scope, "--scope", scope]);
        let client = site.visitor().with("X-Api-Key", &key);
        assert_eq!(
            [client.get(&format!("{URLS}/a")), client.post(URLS, json!({"long_url": "example.com"}))].map(|r| r.status),
            statuses
        );
        assert!(
            site.rows::<Vec<u8>>("SELECT hash FROM api_keys")
                .iter()
                .all(|hash| hash.len() == 32 && hash != key.as_bytes())
        );
    }
    assert_eq!(site.visitor().get(&format!("{URLS}/a")).expect(401).header("www-authenticate"), "Bearer");
}

#[test]
fn a_link_made_on_the_command_line_is_served_and_spends_no_limit() {
    let site = TestSite::with(&["--links-per-minute=0"]);
    let printed = site.instance.run(&["shorten", "example.com/a", "--alias=cli", "--tag=a", "--links-per-minute=0"]);
    assert_eq!(printed, "http://localhost:3000/cli");
    assert_eq!(site.visit("/cli"), "https://example.com/a");
    assert_eq!(site.owner.get(&format!("{URLS}/cli")).json()["tags"], json!(["a"]));
    site.stranger();
    assert!(complaint(&mut site.instance.command(&["shorten", "example.com"])).contains("--user"));
}

#[test]
fn the_settings_reference_is_current() {
    let (path, reference) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/settings.md"), hopline::cli::settings_reference());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, &reference).unwrap();
    }
    assert_eq!(fs::read_to_string(path).unwrap(), reference, "run `make docs`");
}
