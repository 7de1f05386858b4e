//! Links as they arrive: with more stuck to them, from another site's script, or from behind a shared address.

use std::time::{Duration, Instant};

use hopline_testkit::Client;
use serde_json::json;

use crate::support::{TestSite, URLS};

const ALLOWED_ORIGIN: &str = "access-control-allow-origin";

#[test]
fn what_sticks_to_a_pasted_link_is_forgiven() {
    let site = TestSite::start();
    site.link("sale");
    let tails = [
        "%C2%A0",
        "%E2%80%8B",
        "%E2%80%8F",
        "%0A",
        "%0D%0A",
        "%09",
        "%D8%8C",
        "%F0%9F%8E%89",
        "%E2%9D%A4%EF%B8%8F",
        "%F0%9F%87%AB%F0%9F%87%B7",
        ".%C2%A0)",
        "%60",
        "%A0",
        "&",
        "%E3%80%82%E6%AC%A1",
        "%23top",
        "%0AThanks",
        "%0D%0AThanks",
        "%09x",
        "%E2%80%AFx",
        "%D8%8C%D8%B4",
        "%EF%BC%88x%EF%BC%89",
        "&nbsp;",
        "&gt;",
        "%E2%84%B9%EF%B8%8F",
        "%E2%93%82%EF%B8%8F",
    ];
    let paths = tails.map(|tail| format!("/sale{tail}"));
    for path in paths.iter().map(String::as_str).chain(["//sale", "///SALE%0A", "/%20sale", "/sa%C2%ADle"]) {
        assert_eq!(site.visit(path), "https://example.com/sale", "{path}");
    }
    for path in ["/sale&a=1&b=%26", "/sale&amp;a=1&amp;b=%26", "/sale%C2%A0&a=1?b=%26"] {
        assert_eq!(site.visit(path), "https://example.com/sale?a=1&b=%26", "{path}");
    }
    for path in ["/sales", "/sale2", "/sale-", "/sale%C3%A9", "/sale&more", "/sale%20now", "//", "/%C2%A0"] {
        assert_eq!(site.visit(path), "404", "{path}");
    }
    assert!(site.visitor().get("/sale+%C2%A0").expect(200).text().contains("leads to"));
}

#[test]
fn a_code_or_its_tombstone_wins_over_a_repair() {
    let site = TestSite::start();
    ["q", "q&a", "sale", "sale🎉"].into_iter().for_each(|alias| _ = site.link(alias));
    assert_eq!(site.visit("/q&a"), "https://example.com/q&a");
    assert_eq!(site.visit("/q&amp;a"), "https://example.com/q&a");
    assert_eq!(site.visit("/q&a&b=1"), "https://example.com/q&a?b=1");
    assert_eq!(site.visit("/SALE%F0%9F%8E%89%C2%A0"), "https://example.com/sale%F0%9F%8E%89");
    site.owner.delete("/api/v1/urls/sale%F0%9F%8E%89").expect(204);
    assert_eq!(["/sale%F0%9F%8E%89", "/sale%F0%9F%8E%89%0A"].map(|path| site.visit(path)), ["410"; 2]);

    // Either of two links could be meant, and the shorter code is neither.
    ["Sale⭐", "SALE⭐"].into_iter().for_each(|alias| _ = site.link(alias));
    assert_eq!(["/sale%E2%AD%90", "/sale%E2%AD%90%0A"].map(|path| site.visit(path)), ["404"; 2]);
}

#[test]
fn a_link_below_one_that_forwards_paths_is_repaired_first() {
    let site = TestSite::start();
    site.create(json!({"long_url": "https://example.org/kb", "custom_alias": "kb", "forward_path": true}));
    ["kb/v", "kb/old"].into_iter().for_each(|alias| _ = site.link(alias));
    site.owner.delete("/api/v1/urls/kb%2Fold").expect(204);
    assert_eq!(site.visit("/kb/v%E2%80%8B"), "https://example.com/kb/v");
    assert_eq!(site.visit("/kb/v&a=1"), "https://example.com/kb/v?a=1");
    assert_eq!(site.visit("/kb/old%C2%A0"), "410");
    assert_eq!(site.visit("/kb/%F0%9F%8E%89"), "https://example.org/kb/%F0%9F%8E%89");
}

#[test]
fn no_stranger_can_take_a_code_that_a_repair_leads_to_or_from() {
    let site = TestSite::start();
    let stranger = site.stranger();
    ["sale", "party!🎉", "deal&a=1", "q", "🍕"].into_iter().for_each(|alias| _ = site.link(alias));
    let take = |alias: &str| stranger.post(URLS, json!({"long_url": "example.org", "custom_alias": alias})).status;
    for alias in [
        "sale🎉",
        "SALE،",
        "sale&utm_source=x",
        "sale`",
        "sale🎉\u{34f}",
        "sale🎉+",
        "saleⓂ\u{fe0f}",
        "sale&gt",
        "party",
        "Party.",
        "deal",
    ] {
        assert_eq!(take(alias), 409, "{alias}");
    }
    for alias in ["sales", "sale-2", "salé", "q&a", "🍕🍔", "part"] {
        assert_eq!(take(alias), 201, "{alias}");
    }
}

#[test]
fn a_script_on_another_site_may_follow_only_a_link_without_a_password_or_limit() {
    let site = TestSite::start();
    site.link("open");
    site.create(
        json!({"long_url": "example.com", "custom_alias": "limited", "max_clicks": 1, "fallback_url": "example.org"}),
    );
    site.create(json!({"long_url": "example.com", "custom_alias": "locked", "password": "sesame"}));
    let script = site.visitor().with("Origin", "https://elsewhere.example");
    let asking = script.with("Access-Control-Request-Method", "GET").with("Access-Control-Request-Headers", "x-trace");
    for (path, allowed) in
        [("/open", ["*", "x-trace"]), ("/limited", ["", ""]), ("/locked", ["", ""]), ("/none", ["", ""])]
    {
        let reply = asking.send("OPTIONS", path, "").expect(204);
        assert_eq!([ALLOWED_ORIGIN, "access-control-allow-headers"].map(|name| reply.header(name)), allowed, "{path}");
        assert_eq!(reply.header("location"), "");
    }
    site.settle();
    assert_eq!([site.count("clicks"), site.count("link_uses WHERE used > 0")], [0, 0]);

    assert_eq!(script.get("/open").expect(302).header(ALLOWED_ORIGIN), "*");
    for (path, status) in [("/limited", 302), ("/limited", 302), ("/locked", 200), ("/open+", 200), ("/none", 404)] {
        assert_eq!(script.get(path).expect(status).header(ALLOWED_ORIGIN), "", "{path}");
    }
    assert_eq!(script.send("POST", "/locked", "password=sesame").expect(303).header(ALLOWED_ORIGIN), "");
}

#[test]
fn past_its_misses_an_address_waits_for_hits_and_misses_alike_and_still_gets_through() {
    let site =
        TestSite::with(&["--trusted-proxies=127.0.0.1", "--misses-per-minute=5", "--metrics-listen=127.0.0.1:0"]);
    site.link("a");
    let from = |address: &str| site.visitor().with("X-Forwarded-For", address);
    let metrics = Client::new(&format!("http://{}", site.hopline.settings.metrics_listen.unwrap()));
    let has_delayed = |visits| metrics.get("/metrics").text().contains(&format!("visits_delayed_total {visits}\n"));
    // The budget is a calendar minute's, so start at the beginning of one.
    site.advance(60 - site.hopline.clock.now() as u64 / 1000 % 60);
    for address in ["8.8.8.8", "10.0.0.1", "2001:4860::1"] {
        (0..5).for_each(|n| _ = from(address).get(&format!("/guess{n}")).expect(404));
    }
    for file in ["apple-touch-icon.png", "apple-touch-icon-120x120-precomposed.png", "favicon.svg", "sitemap.xml"] {
        (0..5).for_each(|_| _ = from("8.8.4.4").get(&format!("/{file}")).expect(404));
    }
    ["10.0.0.1", "8.8.4.4"].into_iter().for_each(|address| _ = from(address).get("/a").expect(302));
    assert!(has_delayed(0));

    for (address, path, status) in [("8.8.8.8", "/a", 302), ("2001:4860::2", "/guess", 404)] {
        let start = Instant::now();
        from(address).get(path).expect(status);
        assert!(start.elapsed() >= Duration::from_secs(1));
    }
    site.advance(60);
    from("8.8.8.8").get("/a").expect(302);
    assert!(has_delayed(2));
}
