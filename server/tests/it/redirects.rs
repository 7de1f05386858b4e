mod pasted;

use hopline_domain::links::{MAX_DESTINATION_BYTES, code};
use hopline_testkit::eventually;
use serde_json::{Value, json};

use crate::support::{TestSite, URLS, at_once, text};

fn cases(json: &str) -> Vec<Value> {
    serde_json::from_str(json).unwrap()
}

#[test]
fn every_destination_is_sent_as_the_standard_spells_it_or_refused() {
    let site = TestSite::start();
    for case in cases(include_str!("../cases/destinations.json")) {
        let reply = site.owner.post(URLS, json!({"long_url": case["input"]}));
        match case["location"].as_str() {
            Some(location) => {
                let path = format!("/{}", text(&reply.expect(201).json()["short_code"]));
                assert_eq!(site.visit(&path), location, "{}", case["why"]);
            }
            None => assert_eq!(reply.expect(400).json()["code"], "invalid_destination", "{}", case["why"]),
        }
    }
}

#[test]
fn a_visitors_query_is_spliced_in_unless_the_owner_says_no() {
    let site = TestSite::start();
    for case in cases(include_str!("../cases/forwarding.json")) {
        let link = site.create(json!({"long_url": case["destination"]}));
        let path = format!("/{}?{}", text(&link["short_code"]), text(&case["request_query"]));
        assert_eq!(site.visit(&path), case["location"], "{}", case["why"]);
    }
    site.create(json!({"long_url": "https://example.com/", "custom_alias": "plain", "forward_query": false}));
    assert_eq!(site.visit("/plain?a=1"), "https://example.com/");
}

#[test]
fn the_longest_destination_arrives_whole_and_a_longer_one_is_refused() {
    let site = TestSite::start();
    let longest = format!("{:a<MAX_DESTINATION_BYTES$}", "https://example.com/");
    site.create(json!({"long_url": longest, "custom_alias": "long"}));
    assert_eq!(site.visit("/long"), longest);
    site.owner.post(URLS, json!({"long_url": longest + "a"})).expect(400);
}

#[test]
fn no_answer_is_cached_and_none_sets_a_cookie() {
    let site = TestSite::start();
    site.link("sale");
    for (path, status) in [("/sale", 302), ("/missing", 404), ("/%00", 404), ("/%ff", 404)] {
        let reply = site.visitor().get(path).expect(status);
        assert_eq!((reply.header("cache-control"), reply.header("set-cookie")), ("no-store", ""));
    }
}

#[test]
fn a_mistyped_alias_is_forgiven_unless_it_could_mean_two_links() {
    let site = TestSite::start();
    site.link("menu");
    for path in ["/menu.", "/menu)", "/menu/", "/MENU", "/Menu/).", "/menu%E2%80%9D"] {
        assert_eq!(site.visit(path), "https://example.com/menu", "{path}");
    }
    site.link("Menu");
    assert_eq!(site.visit("/Menu."), "https://example.com/Menu");
    assert_eq!(site.visit("/menu"), "https://example.com/menu");
    assert_eq!(site.visit("/MENU"), "404");
}

#[test]
fn an_unusual_alias_is_found_at_its_short_url_and_in_the_api() {
    let site = TestSite::start();
    for alias in ["🎉", "v1.2", "docs/start", "café", "50%", "c++", "bulk", "a\"<b>"] {
        let link = site.link(alias);
        let path = text(&link["short_url"]).strip_prefix(site.hopline.site.origin()).unwrap();
        assert_eq!(site.visit(path), link["long_url"], "{alias}");
        assert_eq!(
            site.owner.get(&format!("{URLS}/{}", code::as_segment(alias))).expect(200).json()["short_code"],
            alias
        );
    }
    assert_eq!(site.visit("/cafe%CC%81"), "https://example.com/caf%C3%A9");
}

#[test]
fn a_cached_link_expires_on_time_and_then_counts_no_click() {
    let site = TestSite::start();
    let expires_at = site.hopline.clock.timestamp() + jiff::SignedDuration::from_hours(1);
    site.create(json!({"long_url": "example.com", "custom_alias": "sale", "expires_at": expires_at}));
    assert_eq!(site.visit("/sale"), "https://example.com/");
    site.advance(3600);
    assert_eq!(site.visit("/sale"), "410");
    site.settle();
    assert_eq!(site.count("clicks"), 1);
}

#[test]
fn a_code_that_was_just_unknown_works_at_once_here_and_soon_on_another_node() {
    let site = TestSite::start();
    let sibling = site.instance.sibling();
    let other = sibling.serve(&[]);
    assert_eq!((site.visit("/new").as_str(), other.client.get("/new").status), ("404", 404));
    site.link("new");
    assert_eq!(site.visit("/new"), "https://example.com/new");
    eventually("the other node redirects", || (other.client.get("/NEW").status == 302).then_some(()));

    site.link("NEW");
    let leads_on = || other.client.get("/NEW").header("location") == "https://example.com/NEW";
    eventually("the other node's cached fallback gives way", || leads_on().then_some(()));
}

#[test]
fn a_flood_of_unknown_codes_never_hides_a_link_whose_create_has_returned() {
    let site = TestSite::start();
    let visitor = site.visitor();
    site.link("gone");
    site.owner.delete("/api/v1/urls/gone").expect(204);
    at_once(8, |thread| (0..300).for_each(|n| _ = visitor.get(&format!("/none{thread}-{n}")).expect(404)));
    for round in 0..4 {
        // Long enough for the node to have caught up, and to trust what it knows.
        for _ in 0..5 {
            visitor.get("/none").expect(404);
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
        let alias = format!("a{round}");
        match round {
            1 => _ = site.link(&alias),
            2 => _ = site.owner.patch("/api/v1/urls/a0", json!({"aliases": [alias]})).expect(200),
            _ => _ = site.instance.run(&["shorten", "example.com", "--alias", &alias]),
        }
        visitor.get(&format!("/{alias}")).expect(302);
    }
    visitor.get("/gone").expect(410);
}
