//! Rules, splits, passwords, limits and previews.

use std::collections::BTreeSet;

use hopline_testkit::{Client, Stack};
use serde_json::{Value, json};

use crate::support::*;

const IPHONE: &str = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 Version/18.0 Mobile/15E148 Safari/604.1";
const SECRET: &str = "https://example.com/secret";

fn smart(site: &TestSite, mut fields: Value) -> Value {
    (fields["long_url"], fields["custom_alias"]) = (json!(SECRET), json!("a"));
    site.create(fields)
}

fn edit(site: &TestSite, patch: Value) -> Value {
    site.owner.patch("/api/v1/urls/a", patch).expect(200).json()
}

fn location(client: &Client, path: &str) -> String {
    client.get(path).expect(302).header("location").to_owned()
}

#[test]
fn the_first_rule_that_fits_wins_for_a_visitor_and_in_the_tester() {
    let site = TestSite::with(&["--trusted-proxies=127.0.0.1"]);
    let rule = |name: &str, mut rule: Value| (rule["long_url"] = json!(format!("https://example.com/{name}")), rule).1;
    let later = site.hopline.clock.timestamp() + jiff::SignedDuration::from_hours(1);
    let rules = [
        rule("both", json!({"systems": ["ios"], "languages": ["de"]})),
        rule("phone", json!({"devices": ["mobile"]})),
        rule("pt", json!({"languages": ["pt"]})),
        rule("office", json!({"addresses": ["203.0.113.0/24"]})),
        rule("us", json!({"countries": ["us"]})),
        rule("print", json!({"query": ["ref=a b"]})),
        rule("later", json!({"from": later})),
    ];
    assert_eq!(smart(&site, json!({"rules": rules, "forward_query": false}))["rules"][0]["systems"], json!(["iOS"]));
    let firefox = hopline_testkit::BROWSER;
    for (agent, language, address, query, expected) in [
        (IPHONE, "de-AT,en", "10.0.0.1", "", "both"),
        (IPHONE, "en,de", "10.0.0.1", "", "phone"),
        (firefox, "pt-BR", "203.0.113.9", "", "pt"),
        (firefox, "ptx", "203.0.113.9", "", "office"),
        (firefox, "en", "8.8.8.8", "", "us"),
        (firefox, "en", "10.0.0.1", "x&ref=a+b", "print"),
        (firefox, "en", "10.0.0.1", "ref=a", "secret"),
    ] {
        let (visitor, expected) = (
            site.visitor().with("User-Agent", agent).with("Accept-Language", language).with("X-Forwarded-For", address),
            format!("https://example.com/{expected}"),
        );
        assert_eq!(location(&visitor, &format!("/a?{query}")), expected);
        let mut asked = url::form_urlencoded::Serializer::new(String::new());
        asked.extend_pairs([("user_agent", agent), ("language", language), ("address", address), ("query", query)]);
        assert_eq!(site.owner.get(&format!("/api/v1/urls/a/route?{}", asked.finish())).json()["long_url"], expected);
    }
    site.advance(3600);
    assert_eq!(site.visit("/a"), "https://example.com/later");
    site.settle();
    assert_eq!(site.count("clicks"), 8);
}

#[test]
fn a_rule_that_could_never_hold_or_leads_somewhere_unsafe_is_refused() {
    let site = TestSite::start();
    for fields in [
        json!({"rules": [{"long_url": "example.com"}]}),
        json!({"rules": [{"long_url": "example.com", "countries": ["UK"]}]}),
        json!({"rules": [{"long_url": "javascript:1", "devices": ["TV"]}]}),
        json!({"rules": [{"long_url": "example.com", "weekdays": ["Mon"], "timezone": "Mars"}]}),
        json!({"split": [{"long_url": "example.com", "percent": 101}]}),
        json!({"fallback_url": "data:,1"}),
        json!({"redirect_status": 200}),
        json!({"max_clicks": 0}),
        json!({"preview": {"image_url": "mailto:a@example.com"}}),
    ] {
        let mut new = fields.clone();
        new["long_url"] = json!("example.com");
        site.owner.post(URLS, new).expect(400);
        let code = site.create(json!({"long_url": "example.com"}))["short_code"].clone();
        site.owner.patch(&format!("{URLS}/{}", text(&code)), fields).expect(400);
    }
}

#[test]
fn a_split_keeps_each_visitor_on_one_side_and_counts_each_destination() {
    let site = TestSite::with(&["--trusted-proxies=127.0.0.1"]);
    smart(&site, json!({"split": [{"long_url": "https://example.com/b", "percent": 25}]}));
    let sides = || {
        Vec::from_iter(
            (0..200).map(|n| location(&site.visitor().with("X-Forwarded-For", &format!("10.0.0.{n}")), "/a")),
        )
    };
    let first = sides();
    site.advance(2 * 86_400);
    assert_eq!(first, sides());
    let others = first.iter().filter(|url| *url != SECRET).count();
    assert!((15..90).contains(&others), "{others} of 200");
    site.settle();
    edit(&site, json!({"split": null}));
    let expected = json!([{"value": SECRET, "clicks": 400 - 2 * others}, {"value": "https://example.com/b", "clicks": 2 * others}]);
    assert_eq!(site.owner.get("/api/v1/urls/a/stats").json()["destinations"], expected);
    site.advance(2 * 86_400);
    site.tidy();
    assert_eq!(site.owner.get("/api/v1/urls/a/stats").json()["destinations"], expected);
    let shared = site.owner.post("/api/v1/shares", json!({"link": "a"})).json();
    assert!(!site.visitor().get(path_of(text(&shared["url"]))).expect(200).text().contains("example.com/"));
}

#[test]
fn a_link_starts_expires_and_then_falls_back_without_being_purged() {
    let site = TestSite::start();
    let hours = |hours| site.hopline.clock.timestamp() + jiff::SignedDuration::from_hours(hours);
    smart(&site, json!({"starts_at": hours(1), "expires_at": hours(2), "fallback_url": "example.com/after"}));
    assert_eq!([site.visit("/a"), site.visit("/a+")], ["404", "404"]);
    site.advance(3601);
    assert_eq!(site.visit("/a"), SECRET);
    site.advance(200 * 86_400);
    site.tidy();
    assert_eq!(site.visit("/a"), "https://example.com/after");
    edit(&site, json!({"fallback_url": null}));
    site.tidy();
    assert_eq!((site.visit("/a").as_str(), site.owner.get("/api/v1/urls/a").status), ("410", 200));
}

#[test]
fn previewers_spend_no_use_and_learn_nothing_but_scripts_spend_one() {
    let site = TestSite::start();
    smart(&site, json!({"max_clicks": 2, "redirect_status": 307}));
    let visitor = site.visitor();
    for reply in [
        visitor.with("User-Agent", "WhatsApp/2.25").get("/a"),
        visitor.with("Sec-Purpose", "prefetch").get("/a"),
        visitor.send("HEAD", "/a", ""),
        visitor.get("/a+"),
    ] {
        assert!(
            reply.status == 200 && !format!("{:?}{}", reply.headers, reply.text()).contains("secret"),
            "{}",
            reply.text()
        );
    }
    assert_eq!(site.owner.get("/api/v1/urls/a").json()["clicks_left"], 2);
    assert_eq!(visitor.with("User-Agent", "curl/8.5.0").get("/a").expect(307).header("location"), SECRET);
    assert_eq!(visitor.send("POST", "/a", "").expect(303).header("location"), SECRET);
    assert_eq!(
        [visitor.get("/a").status, visitor.send("HEAD", "/a", "").status, visitor.send("POST", "/a", "").status],
        [410; 3]
    );
    edit(&site, json!({"max_clicks": 3, "fallback_url": "example.com/after"}));
    assert_eq!(
        [(); 2].map(|()| visitor.get("/a").header("location").to_owned()),
        [SECRET, "https://example.com/after"]
    );
}

#[test]
fn exactly_ten_of_two_hundred_get_through_on_two_nodes_and_a_crash_gives_none_back() {
    let first = instance(&Stack::from_env());
    let (key, second) = (first.new_key(OWNER), first.sibling());
    let mut nodes = [first.serve(&[]), second.serve(&[])];
    nodes[0]
        .client
        .with_key(&key)
        .post(URLS, json!({"long_url": SECRET, "custom_alias": "a", "max_clicks": 10}))
        .expect(201);
    let statuses = at_once(200, |n| Client::new(&nodes[n % 2].client.origin).get("/a").status);
    assert_eq!([302, 410].map(|status| statuses.iter().filter(|other| **other == status).count()), [10, 190]);
    nodes.iter_mut().for_each(|node| node.process.kill());
    first.serve(&[]).client.get("/a").expect(410);
}

#[test]
fn a_password_is_checked_throttled_by_address_and_never_shown_or_passed_on() {
    let site = TestSite::with(&["--trusted-proxies=127.0.0.1"]);
    let link = smart(&site, json!({"password": "open sesame", "redirect_status": 308}));
    assert!(
        link["has_password"] == true && !link.to_string().contains("sesame") && !link.to_string().contains("argon")
    );
    assert!(["/a", "/a+", "/A."].iter().all(|path| !site.visitor().get(path).expect(200).text().contains("secret")));
    let (stranger, friend) =
        (site.visitor().with("X-Forwarded-For", "192.0.2.1"), site.visitor().with("X-Forwarded-For", "192.0.2.2"));
    let guesses = Vec::from_iter((0..11).map(|_| stranger.send("POST", "/a", "password=guess").status));
    assert_eq!(guesses, [vec![403; 10], vec![429]].concat());
    assert_eq!(
        friend.send("POST", "/a?x=1", "password=open+sesame").expect(303).header("location"),
        format!("{SECRET}?x=1")
    );
    site.settle();
    assert_eq!(site.count("clicks"), 1);
    edit(&site, json!({"password": null}));
    assert!(!site.owner.get("/api/v1/urls/a/history").text().contains("argon"));
    assert_eq!(
        [
            friend.send("POST", "/a", "password=open+sesame").status,
            friend.send("POST", "/a", "{}").status,
            friend.get("/a").status
        ],
        [405, 308, 308]
    );
}

#[test]
fn previews_show_the_owners_text_as_text() {
    let site = TestSite::start();
    smart(
        &site,
        json!({"preview": {"title": "\"><script>", "description": "A & B", "image_url": "example.com/a.png"}}),
    );
    let page = site.visitor().with("User-Agent", "Slackbot-LinkExpanding 1.0").get("/a").expect(200).text();
    assert!(
        page.contains(r#"og:title" content="&quot;&gt;&lt;script&gt;""#)
            && page.contains("https://example.com/a.png")
            && !page.contains("<script>"),
        "{page}"
    );
    assert_eq!(site.visit("/a"), SECRET);
    assert!(site.visitor().get("/a+").expect(200).text().contains(SECRET));
}

#[test]
fn a_path_is_forwarded_below_the_destination_and_no_stranger_can_settle_there() {
    let site = TestSite::start();
    site.create(json!({"long_url": "https://example.com/docs/?v=1#top", "custom_alias": "docs", "forward_path": true}));
    site.link("docs/own");
    site.link("plain");
    let paths = ["/docs/a/b%20c?x=2", "/docs/own", "/plain/more", "/docs/%2e%2e/admin"];
    assert_eq!(
        paths.map(|path| site.visit(path)),
        [
            "https://example.com/docs/a/b%20c?v=1&x=2#top",
            "https://example.com/docs/own",
            "404",
            "https://example.com/docs/admin?v=1#top"
        ]
    );
    let stranger = site.stranger();
    stranger.post(URLS, json!({"long_url": "example.com", "custom_alias": "DOCS/x"})).expect(409);
    stranger.post(URLS, json!({"long_url": "example.com", "custom_alias": "plain/x"})).expect(201);
    site.owner.patch("/api/v1/urls/plain", json!({"forward_path": true})).expect(409);
}

fn codes(api: &Client, count: usize) -> Vec<String> {
    let reply = api
        .post("/api/v1/urls/bulk", json!({"links": vec![json!({"long_url": "example.com"}); count]}))
        .expect(200)
        .json();
    reply["results"].as_array().unwrap().iter().map(|result| text(&result["link"]["short_code"]).to_owned()).collect()
}

#[test]
fn compact_codes_never_repeat_across_nodes_and_restarts() {
    use rand::{RngExt, SeedableRng};
    let mut first = instance(&Stack::from_env());
    first.settings.extend(["--code-kind=compact", "--code-alphabet=0123456789"].map(str::to_owned));
    let (key, second, mut random, mut all) =
        (first.new_key(OWNER), first.sibling(), rand::rngs::StdRng::seed_from_u64(7), Vec::new());
    for _ in 0..3 {
        let (mut nodes, sizes) = ([first.serve(&[]), second.serve(&[])], [(); 8].map(|()| random.random_range(1..120)));
        all.extend(at_once(8, |n| codes(&nodes[n % 2].client.with_key(&key), sizes[n])).concat());
        nodes.iter_mut().for_each(|node| node.process.kill());
    }
    assert_eq!(BTreeSet::from_iter(&all).len(), all.len());
    assert_eq!([1, 2, 3].map(|length| all.iter().filter(|code| code.len() == length).count()), [10, 100, 1000]);
}

#[test]
fn short_random_codes_are_retried_and_grow_when_their_space_is_nearly_full() {
    let site = TestSite::with(&["--code-length=3", "--code-alphabet=0123456789"]);
    let all = [200, 1, 799, 500].map(|count| codes(&site.owner, count));
    assert!(all[0].iter().filter(|code| code.len() == 3).count() >= 199);
    assert!(all[3].iter().any(|code| code.len() == 4) && all.concat().iter().all(|code| code.len() <= 5));
    assert_eq!(BTreeSet::from_iter(all.concat()).len(), 1500);
    assert_eq!(text(&site.create(json!({"long_url": "example.com", "campaign": "c"}))["short_code"]).len(), 8);
}
