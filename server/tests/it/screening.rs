//! Allowlists, blocklists and feeds.

use std::{
    fs,
    sync::{Arc, Mutex},
};

use hopline_testkit::{Endpoint, Stack, eventually};
use serde_json::{Value, json};

use crate::{page_form::PageForm, support::*};

const BAD: &str = "https://www.bad.example/x";

#[track_caller]
fn wait_for(site: &TestSite, path: &str, expected: &str) {
    eventually(&format!("{path} gives {expected}"), || (site.visit(path) == expected).then_some(()));
}

#[test]
fn every_kind_of_write_is_screened() {
    let site = TestSite::with(&["--anonymous-links=on"]);
    act(&site.admin(), "save-lists", &[("blocklist", "bad.example")]);
    site.link("a");
    for fields in [
        json!({"long_url": BAD}),
        json!({"fallback_url": BAD}),
        json!({"split": [{"long_url": BAD, "percent": 1}]}),
        json!({"rules": [{"long_url": BAD, "devices": ["TV"]}]}),
    ] {
        let mut new = json!({"long_url": "notbad.example"});
        new.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        assert_eq!(site.owner.post(URLS, new.clone()).expect(400).json()["code"], "blocked_destination");
        assert_eq!(
            site.owner.post("/api/v1/urls/bulk", json!({"links": [new]})).json()["results"][0]["problem"]["code"],
            "blocked_destination"
        );
        site.owner.patch("/api/v1/urls/a", fields).expect(400);
    }
    site.visitor().post(URLS, json!({"long_url": BAD})).expect(400);
    assert!(!site.instance.command(&["shorten", BAD, "--user", OWNER]).output().unwrap().status.success());
    site.owner.post("/api/v1/domains", json!({"host": "go.example.org"})).expect(201);
    site.owner.patch("/api/v1/domains/go.example.org", json!({"root_url": BAD})).expect(400);
    site.owner.post("/api/v1/campaigns", json!({"name": "c", "destination": BAD})).expect(400);
    site.owner.post("/api/v1/campaigns", json!({"name": "c", "destination": "{url}"})).expect(201);
    assert_eq!(
        site.owner
            .send("POST", "/api/v1/campaigns/c/sheets", &format!("id,url\n1,{BAD}\n2,https://notbad.example"))
            .json()["rows_rejected"],
        1
    );
    site.owner.patch("/api/v1/campaigns/c", json!({"destination": BAD, "repoint": true})).expect(400);
}

#[test]
fn a_list_blocks_old_links_on_every_node_until_they_change_or_an_admin_overrules() {
    let site = TestSite::start();
    let (admin, sibling) = (site.admin(), site.instance.sibling());
    let other = sibling.serve(&[]);
    site.create(json!({"long_url": BAD, "custom_alias": "a"}));
    site.create(json!({"long_url": "example.com", "custom_alias": "b", "fallback_url": BAD}));
    site.link("fine");
    other.client.get("/a").expect(302);
    act(&admin, "save-lists", &[("blocklist", "BAD.example.")]);
    wait_for(&site, "/b", "403");
    eventually("the other node warns", || (other.client.get("/a").status == 403).then_some(()));
    assert!(["/a", "/a+"].iter().all(|path| !site.visitor().get(path).expect(403).text().contains("bad.example")));
    assert!(text(&site.owner.get("/api/v1/urls/a").json()["blocked"]).contains("blocklist"));

    assert_eq!(site.owner.patch("/api/v1/urls/b", json!({"fallback_url": null})).json()["blocked"], Value::Null);
    act(&admin, "restore-link", &[("id", &site.id_of("a"))]);
    site.owner.patch("/api/v1/urls/a", json!({"title": "Mine"})).expect(200);
    site.tidy();
    assert_eq!(
        ["/a", "/b", "/fine"].map(|path| site.visit(path)),
        [BAD, "https://example.com/", "https://example.com/fine"]
    );
    site.owner.patch("/api/v1/urls/a", json!({"fallback_url": "example.com"})).expect(200);
    assert_eq!(site.visit("/a"), "403");
    act(&admin, "save-lists", &[]);
    wait_for(&site, "/a", BAD);
}

#[test]
fn allowlists_of_the_instance_and_of_a_workspace_must_both_admit_a_destination() {
    let site = TestSite::start();
    let (admin, stranger) = (site.admin(), site.stranger());
    site.link("old");
    admin.submit("/app/admin/screening", "save-lists", &[("allowlist", "example.com our shop")]).expect(400);
    act(&admin, "save-lists", &[("allowlist", "example.com\nexample.org\nmailto:")]);
    let terms = [("id", "1"), ("allowlist", "docs.example.org, example.net")];
    let asked = admin.submit("/app/admin/workspaces/1", "set-terms", &terms).expect(400);
    PageForm::of(&asked, "set-terms", &[]).toggle("_sure").send(&admin).expect(303);
    let urls = [
        "docs.example.org/a",
        "example.org",
        "example.net",
        "example.com.evil.example",
        "mailto:a@example.net",
        "tel:1",
    ];
    assert_eq!(urls.map(|url| site.owner.post(URLS, json!({"long_url": url})).status), [201, 400, 400, 400, 400, 400]);
    assert_eq!(urls.map(|url| stranger.post(URLS, json!({"long_url": url})).status), [201, 201, 400, 400, 201, 400]);
    wait_for(&site, "/old", "403");
}

#[test]
fn a_failed_or_empty_download_keeps_the_last_good_list() {
    let answer = Arc::new(Mutex::new(("200 OK", "\u{feff}0.0.0.0 bad.example\r\n")));
    let served = answer.clone();
    let feed = Endpoint::start(move |_| {
        let (status, body) = *served.lock().unwrap();
        (status.to_owned(), body.to_owned())
    });
    let site = TestSite::with(&[&format!("--blocklists={}/secret-key/hosts", feed.origin)]);
    site.link("a");
    let refresh = |new| {
        *answer.lock().unwrap() = new;
        site.advance(3600);
        site.tidy();
        site.owner.post(URLS, json!({"long_url": BAD}))
    };
    for failure in
        [("500 Oops", "example.com"), ("200 OK", ""), ("200 OK", "<html><title>Sign in to the network</title>")]
    {
        assert!(!refresh(failure).expect(400).text().contains("secret-key"));
    }
    assert!(site.admin().get("/app/admin/screening").text().contains("The last try failed"));
    refresh(("200 OK", "example.com")).expect(201);
    wait_for(&site, "/a", "403");
}

#[test]
fn a_file_that_changed_while_nothing_ran_is_noticed_at_start() {
    let instance = instance(&Stack::from_env());
    let (file, _) = (instance.data_dir().join("list.txt"), instance.new_key(OWNER));
    let flag = format!("--blocklists={}", file.display());
    fs::write(&file, "other.example").unwrap();
    instance.run(&["shorten", BAD, "--alias=a", &flag]);
    let wait_for = |flags: &[&str], status| {
        let node = instance.serve(flags);
        eventually("the link is screened", || (node.client.get("/a").status == status).then_some(()))
    };
    wait_for(&[&flag], 302);
    fs::write(&file, "bad.example").unwrap();
    wait_for(&[&flag], 403);
    wait_for(&["--blocklists=mistyped.txt"], 403);
    wait_for(&[], 403);
}

#[test]
fn an_ad_blockers_list_blocks_the_site_of_a_rule_and_not_one_in_its_reason() {
    let rules = "||fake.example^$doc,reason=See https://real.example\n@@||help.fake.example^$doc,reason=Harmless";
    let feed = Endpoint::start(|_| ("200 OK".to_owned(), rules.to_owned()));
    let site = TestSite::with(&[&format!("--blocklists={}", feed.origin)]);
    let hosts = ["fake.example", "real.example", "help.fake.example"];
    assert_eq!(hosts.map(|host| site.owner.post(URLS, json!({"long_url": host})).status), [400, 201, 201]);
}

#[test]
fn what_a_visitor_adds_cannot_make_a_listed_address() {
    let site = TestSite::start();
    act(&site.admin(), "save-lists", &[("blocklist", "https://docs.example/forms/evil\nhttps://docs.example/?id=1")]);
    site.create(json!({"long_url": "docs.example", "custom_alias": "a", "forward_path": true}));
    assert_eq!(
        ["/a/forms/evil", "/a?id=1", "/a/forms?id=1"].map(|path| site.visit(path)),
        ["403", "403", "https://docs.example/forms?id=1"]
    );
}
