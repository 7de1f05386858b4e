//! The browser tests check signatures with the Standard Webhooks verifier.

use std::sync::{
    Arc,
    atomic::{AtomicU16, Ordering::SeqCst},
};

use hopline_testkit::{Endpoint, eventually};
use serde_json::{Value, json};

use crate::support::{TestSite, URLS, text};

const WEBHOOKS: &str = "/api/v1/webhooks";
const OWN_MACHINE: &str = "--outbound-ranges=127.0.0.1";

/// Answers with whatever status it is set to.
fn endpoint(status: u16) -> (Endpoint, Arc<AtomicU16>) {
    let status = Arc::new(AtomicU16::new(status));
    let current = status.clone();
    (Endpoint::start(move |_| (format!("{} Any\r\nLocation: /elsewhere", current.load(SeqCst)), String::new())), status)
}

fn add(site: &TestSite, url: &str, events: &[&str]) -> String {
    format!("{WEBHOOKS}/{}", site.owner.post(WEBHOOKS, json!({"url": url, "events": events})).expect(201).json()["id"])
}

/// The `list` of every message of one type, joined.
fn told(endpoint: &Endpoint, event: &str, list: &str) -> Vec<Value> {
    let messages = endpoint.received().into_iter().map(|request| serde_json::from_str::<Value>(&request.body).unwrap());
    messages
        .filter(|message| message["type"] == event)
        .flat_map(|message| message["data"][list].as_array().unwrap().clone())
        .collect()
}

#[test]
fn each_event_reaches_its_own_workspaces_endpoints_while_another_hangs() {
    let (site, (endpoint, _)) = (TestSite::with(&[OWN_MACHINE]), endpoint(204));
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let events = ["link.created", "link.updated", "link.deleted", "link.clicked", "recipient.clicked"];
    let dead = add(&site, &format!("http://{}", silent.local_addr().unwrap()), &events);
    add(&site, &endpoint.origin, &events);
    site.stranger().post(URLS, json!({"long_url": "example.com"})).expect(201);
    site.owner.post("/api/v1/urls/bulk", json!({"links": vec![json!({"long_url": "example.com"}); 250]})).expect(200);
    site.create(json!({"long_url": "example.com", "custom_alias": "a", "campaign": "c", "reference": "r1"}));
    site.owner.patch("/api/v1/urls/a", json!({"title": "New"})).expect(200);
    site.visitor().with("User-Agent", "WhatsApp/2").get("/a");
    for _ in 0..2 {
        site.visit("/a");
        site.settle();
    }
    site.owner.delete("/api/v1/urls/a").expect(204);

    eventually("the deletion is told", || told(&endpoint, "link.deleted", "links").pop());
    assert_eq!(
        (told(&endpoint, "link.created", "links").len(), told(&endpoint, "link.clicked", "clicks").len()),
        (251, 3)
    );
    assert_eq!(told(&endpoint, "link.updated", "links")[0]["title"], "New");
    let firsts = told(&endpoint, "recipient.clicked", "clicks");
    assert_eq!((firsts.len(), &firsts[0]["reference"], &firsts[0]["is_bot"]), (1, &json!("r1"), &json!(false)));
    assert!(!site.owner.get(&format!("{dead}/deliveries")).text().contains(r#""delivered":true"#));
}

#[test]
fn a_failed_message_is_retried_with_its_id_can_be_resent_and_410_turns_the_webhook_off() {
    let (site, (endpoint, status)) = (TestSite::with(&[OWN_MACHINE]), endpoint(307));
    let webhook = add(&site, &endpoint.origin, &["link.created"]);
    site.link("a");
    let latest = || site.owner.get(&format!("{webhook}/deliveries")).json()["items"][0].clone();
    let failed = eventually("it has failed", || Some(latest()).filter(|delivery| delivery["attempts"] != 0));
    assert!(text(&failed["result"]).starts_with("307") && failed["next_attempt_at"].is_string());
    status.store(200, SeqCst);
    eventually("it is delivered", || {
        site.advance(10);
        Some(latest()).filter(|delivery| delivery["delivered"] == true)
    });
    site.owner.post(&format!("/api/v1/deliveries/{}/resend", failed["id"]), json!({})).expect(200);
    let received = endpoint.received();
    assert!(
        received.len() >= 3
            && received.iter().all(|request| request.head.starts_with("POST / ")
                && request.header("webhook-id") == failed["message_id"].as_str())
    );

    status.store(410, SeqCst);
    site.owner.post(&format!("{webhook}/test"), json!({})).expect(200);
    let listed = site.owner.get(WEBHOOKS);
    assert!(listed.json()["items"][0]["enabled"] == false && !listed.text().contains("whsec_"));
    site.advance(8 * 86_400);
    site.tidy();
    assert_eq!(site.count("deliveries"), 0);
}

#[test]
fn a_private_address_is_not_reached_by_number_or_by_name() {
    let (site, (endpoint, _)) = (TestSite::start(), endpoint(200));
    for host in ["127.0.0.1", "0x7f.1", "[::ffff:127.0.0.1]"] {
        site.owner
            .post(WEBHOOKS, json!({"url": endpoint.origin.replace("127.0.0.1", host), "events": ["link.created"]}))
            .expect(400);
    }
    let webhook = add(&site, &endpoint.origin.replace("127.0.0.1", "localhost"), &["link.created"]);
    let tested = site.owner.post(&format!("{webhook}/test"), json!({})).expect(200).json();
    assert!(text(&tested["result"]).contains("HOPLINE_OUTBOUND_RANGES") && endpoint.received().is_empty(), "{tested}");
}
