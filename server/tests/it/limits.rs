use serde_json::{Value, json};

use crate::support::{TestSite, URLS};

fn bulk(links: usize) -> Value {
    json!({"links": vec![json!({"long_url": "example.com"}); links]})
}

/// The statuses of one create from each forwarded address.
fn creates_from(site: &TestSite, addresses: &[&str]) -> Vec<u16> {
    let from =
        |address: &&str| site.visitor().with("X-Forwarded-For", address).post(URLS, json!({"long_url": "example.com"}));
    addresses.iter().map(from).map(|reply| reply.status).collect()
}

#[test]
fn an_anonymous_address_gets_twenty_links_a_minute() {
    let site = TestSite::start();
    for made in 1..=20 {
        let reply = site.visitor().post(URLS, json!({"long_url": "example.com"})).expect(201);
        assert_eq!(reply.header("ratelimit-remaining"), (20 - made).to_string());
    }
    let refused = site.visitor().post(URLS, json!({"long_url": "example.com"})).expect(429);
    assert!((1..=60).contains(&refused.header("retry-after").parse::<u32>().unwrap()));
    assert_eq!((refused.header("ratelimit-remaining"), site.count("links")), ("0", 20));
    site.link("owners-have-their-own");
}

#[test]
fn the_hourly_limit_names_the_longer_wait() {
    let site = TestSite::with(&["--anonymous-links-per-hour=1"]);
    site.visitor().post(URLS, json!({"long_url": "example.com"})).expect(201);
    let refused = site.visitor().post(URLS, json!({"long_url": "example.com"})).expect(429);
    assert!(refused.header("retry-after").parse::<u32>().unwrap() > 3000);
}

#[test]
fn only_a_trusted_proxy_names_the_client_and_a_64_is_one_client() {
    let flags = ["--anonymous-links=on", "--anonymous-links-per-minute=1", "--trusted-proxies=127.0.0.0/8"];
    assert_eq!(creates_from(&TestSite::with(&flags[..2]), &["192.0.2.1", "192.0.2.2"]), [201, 429]);
    let addresses = ["192.0.2.1", "192.0.2.2", "192.0.2.3, 192.0.2.2", "2001:db8::1", "2001:db8::2", "2001:db8:0:1::1"];
    assert_eq!(creates_from(&TestSite::with(&flags), &addresses), [201, 201, 429, 201, 429, 201]);
}

#[test]
fn a_bulk_call_is_admitted_whole_or_not_at_all() {
    let site = TestSite::with(&["--links-per-minute=10"]);
    let send = |links| site.owner.post("/api/v1/urls/bulk", bulk(links));
    assert_eq!([11, 6, 5, 4, 1].map(|links| send(links).status), [413, 200, 429, 200, 429]);
    assert_eq!(site.count("links"), 10);
}

#[test]
fn limits_can_be_lifted_but_a_bulk_call_keeps_its_size() {
    let site = TestSite::with(&["--links-per-minute=1", "--rate-limits=off"]);
    site.owner.post("/api/v1/urls/bulk", bulk(5)).expect(200);
    assert!(site.owner.post("/api/v1/urls/bulk", bulk(100_001)).expect(413).text().contains("100,000"));
}
