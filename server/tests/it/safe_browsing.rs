//! Google Safe Browsing, against a stand-in.

use hopline_testkit::{SafeBrowsing, eventually};
use serde_json::json;

use crate::support::*;

fn start() -> (SafeBrowsing, TestSite) {
    let google = SafeBrowsing::start(None);
    google.list(&[("bad.example/", SafeBrowsing::SOCIAL_ENGINEERING)]);
    let site = TestSite::with(&google.flags().each_ref().map(String::as_str));
    (google, site)
}

#[test]
fn it_refuses_at_once_or_blocks_later_and_is_sent_no_query() {
    let (google, site) = start();
    site.create(json!({"long_url": "example.com/?token=private", "custom_alias": "fine"}));
    site.create(json!({"long_url": "http://wiki.internal/private"}));
    let refusal = site.owner.post(URLS, json!({"long_url": "https://www.bad.example/x"})).expect(400);
    assert_eq!(refusal.json()["code"], "blocked_destination");
    site.owner.patch("/api/v1/urls/fine", json!({"fallback_url": "bad.example/y"})).expect(400);

    site.create(json!({"long_url": "example.com", "custom_alias": "recipient", "campaign": "c"}));
    site.tidy();
    let repoint = |to: &str| site.owner.patch("/api/v1/campaigns/c", json!({"destination": to, "repoint": true}));
    assert_eq!(repoint("bad.example/{reference}").expect(400).json()["field"], "destination");

    google.fail_with(Some(("503 Down", b"")));
    site.create(json!({"long_url": "bad.example/later", "custom_alias": "a"}));
    let links = Vec::from_iter((0..120).map(|n| json!({"long_url": format!("example.com/{n}")})));
    site.owner.post("/api/v1/urls/bulk", json!({"links": links})).expect(200);
    assert_eq!(site.visit("/a"), "https://bad.example/later");
    repoint("bad.example/unnoticed").expect(200);
    eventually("its links wait to be checked", || {
        (site.count(&format!("unchecked_links WHERE link_id = {}", site.id_of("recipient"))) == 1).then_some(())
    });
    google.fail_with(None);
    site.tidy();
    assert!(site.visitor().get("/a").expect(403).text().contains("Advisory provided by Google"));
    assert_eq!(site.count("unchecked_links"), 0);
    assert_eq!(site.visit("/recipient"), "403");
    assert!(google.endpoint.received().iter().all(|request| !request.head.contains("private")));
    google.list(&[]);
    site.advance(2 * 86_400);
    eventually("the round comes back to it", || (site.tidy(), site.visit("/a") != "403").1.then_some(()));
}

#[test]
fn a_threat_falls_on_the_address_that_it_is_about_and_is_remembered_for_as_long_as_google_says() {
    let (google, site) = start();
    let unknown_type = 99;
    google.list(&[("docs.example/evil/", SafeBrowsing::MALWARE), ("new.example/", unknown_type)]);
    let refused = |urls: &[&str]| {
        let links = Vec::from_iter(urls.iter().map(|url| json!({"long_url": url})));
        let reply = site.owner.post("/api/v1/urls/bulk", json!({"links": links})).json();
        Vec::from_iter(reply["results"].as_array().unwrap().iter().map(|result| result["problem"].is_object()))
    };
    assert_eq!(refused(&["m.docs.example/evil/x", "docs.example/good", "new.example"]), [true, false, false]);
    assert_eq!(refused(&["docs.example/%2565vil/x", "docs.example/fine"]), [true, false]);
    google.list(&[]);
    assert_eq!(refused(&["m.docs.example/evil/x"]), [true]);
    site.advance(301);
    assert_eq!(refused(&["m.docs.example/evil/x"]), [false]);
}

#[test]
fn the_console_shows_its_last_success_and_failure_and_no_other_answer_passes_for_safe() {
    let (google, site) = start();
    let admin = site.admin();
    let shows = |words: &str| {
        eventually(words, || Some(admin.get("/app/admin/screening").text()).filter(|page| page.contains(words)))
    };
    let warns = || admin.get("/app/admin").text().contains("Safe Browsing is failing");
    shows("has not been asked yet");
    let suspended = br#"{"error": {"message": "Consumer api_key:k3y has been suspended."}}"#;
    for (alias, (status, body, words)) in ["a", "b", "c", "d"].into_iter().zip([
        ("403 Forbidden", &suspended[..], "403 Forbidden: Consumer api_key:… has been suspended."),
        ("200 OK", b"", "is not protobuf"),
        ("200 OK\r\nContent-Type: application/x-protobuf", b"\x0a\x7f", "is not understood"),
        ("429 Too Many Requests", b"\x08\x08\x12\x05Quota", "Requests: Quota"),
    ]) {
        google.fail_with(Some((status, body)));
        site.advance(61);
        site.create(json!({"long_url": "bad.example", "custom_alias": alias}));
        eventually("the failure is shown", || {
            act(&admin, "run-job", &[("name", "ask_safe_browsing")]);
            admin.get("/app/admin/screening").text().contains(words).then_some(())
        });
        assert!(warns() && !shows("It is failing").contains("k3y"));
    }
    google.fail_with(None);
    site.tidy();
    assert!(shows("It is on.").contains("Quota") && !warns());
    assert_eq!(["/a", "/b", "/c", "/d"].map(|path| site.visit(path)), ["403"; 4]);
}
