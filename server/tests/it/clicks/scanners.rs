//! Whose clicks are people's.

use hopline_testkit::Client;
use serde_json::{Value, json};

use crate::support::{TestSite, URLS, text};

const MAIL_FILTER: &str = "40.107.22.60";
const CLOUD: &str = "34.201.20.20";
const HOME: &str = "86.150.10.20";
const WORKSPACE: &str = "/api/v1/workspace";

fn start() -> TestSite {
    TestSite::with(&["--trusted-proxies=127.0.0.1"])
}

/// It has a browser's user agent and none of its other headers.
fn machine(site: &TestSite, address: &str) -> Client {
    site.visitor().with("X-Forwarded-For", address)
}

fn browser(site: &TestSite, address: &str) -> Client {
    machine(site, address).with("Accept", "text/html,*/*;q=0.8").with("Accept-Language", "en-GB")
}

/// Returns the paths of a new campaign's links.
fn campaign(site: &TestSite, name: &str, links: u64) -> Vec<String> {
    let link = |n| json!({"long_url": "example.com", "campaign": name, "custom_alias": format!("{name}-{n}")});
    site.owner.post("/api/v1/urls/bulk", json!({"links": Vec::from_iter((0..links).map(link))})).expect(200);
    (0..links).map(|n| format!("/{name}-{n}")).collect()
}

/// People's, bots' and scanners' clicks.
fn counts(site: &TestSite, query: &str) -> [u64; 3] {
    site.settle();
    let stats = site.owner.get(&format!("/api/v1/stats?{query}")).expect(200).json();
    ["human_clicks", "bot_clicks", "scanner_clicks"].map(|name| stats[name].as_u64().unwrap())
}

#[test]
fn every_listed_visitor_is_redirected_and_counted_as_what_it_is() {
    let (site, listed): (_, Value) =
        (start(), serde_json::from_str(include_str!("../../cases/visitors.json")).unwrap());
    for (number, case) in listed["cases"].as_array().unwrap().iter().enumerate() {
        let (name, links) = (format!("c{number}"), case["links"].as_u64().unwrap());
        let visitor = machine(&site, text(&case["address"])).with("User-Agent", text(&case["user_agent"]));
        let headers = listed["headers"][text(&case["headers"])].as_object().unwrap();
        let visitor = headers.iter().fold(visitor, |visitor, (name, value)| visitor.with(name, text(value)));
        for path in campaign(&site, &name, links) {
            visitor.get(&path).expect(302);
            site.advance(case["seconds"].as_u64().unwrap_or(0) / links);
        }
        let people = match text(&case["is"]) {
            "person" => links,
            _ if links > 1 => 3,
            _ => 0,
        };
        let found = counts(&site, &format!("campaign={name}"));
        assert_eq!(found, [people, links - people, links - people], "{}", case["why"]);
        let stats = site.owner.get(&format!("/api/v1/campaigns/{name}/stats")).json();
        assert_eq!(stats["links_clicked"], people, "{}", case["why"]);
    }
}

#[test]
fn a_cloud_address_needs_a_second_sign() {
    let site = start();
    let paths = campaign(&site, "blast", 8);
    // One recipient who reloads, several who take their time, and the links of no campaign.
    (0..5).for_each(|_| _ = browser(&site, CLOUD).get(&paths[0]).expect(302));
    for path in &paths {
        site.advance(1);
        browser(&site, CLOUD).get(path).expect(302);
    }
    for n in 0..5 {
        site.link(&format!("plain{n}"));
    }
    (0..5).for_each(|n| _ = browser(&site, CLOUD).get(&format!("/plain{n}")).expect(302));
    // A page's script or image, and everyone behind a CDN that is not trusted and drops their headers.
    browser(&site, CLOUD).with("Accept", "*/*").with("Sec-Fetch-Mode", "cors").get("/plain0").expect(302);
    paths.iter().for_each(|path| _ = machine(&site, &format!("{HOME}, {CLOUD}")).get(path).expect(302));
    assert_eq!(counts(&site, ""), [5 + 8 + 5 + 1 + 8, 0, 0]);

    // A bot that gives its name poses as nothing, unless a mail filter runs it.
    for address in [CLOUD, MAIL_FILTER] {
        machine(&site, address).with("User-Agent", "curl/8.5.0").get("/plain0").expect(302);
    }
    assert_eq!(counts(&site, "browser=curl"), [0, 1, 0]);
    assert_eq!(counts(&site, "browser=Scanner"), [0, 1, 1]);
}

#[test]
fn reasons_are_on_show_and_outlive_the_single_clicks() {
    let site = TestSite::with(&["--trusted-proxies=127.0.0.1", "--keep-clicks-days=1"]);
    let paths = campaign(&site, "blast", 5);
    paths.iter().for_each(|path| _ = browser(&site, CLOUD).get(path).expect(302));
    (0..3).for_each(|_| _ = browser(&site, MAIL_FILTER).get(&paths[0]).expect(302));
    machine(&site, CLOUD).get(&paths[0]).expect(302);
    assert_eq!(counts(&site, ""), [3, 6, 6]);
    let reasons = json!([
        {"value": "mail_filter", "clicks": 3}, {"value": "burst", "clicks": 2}, {"value": "missing_headers", "clicks": 1}
    ]);
    assert_eq!(site.owner.get("/api/v1/stats").json()["scanners"], reasons);
    let last = &site.owner.get("/api/v1/clicks").json()["items"][0];
    assert_eq!(
        json!([last["is_bot"], last["bot_reason"], last["browser"]]),
        json!([true, "missing_headers", "Scanner"])
    );
    assert!(site.owner.get("/api/v1/clicks?format=csv").text().contains(r#","mail_filter""#));
    assert!(site.owner.get("/api/v1/stats?format=csv").text().contains(r#""total","scanners",6"#));
    assert_eq!(site.count("click_log WHERE bot_reason = 'burst' AND device = 'Bot' AND is_bot"), 2);
    let page = site.signed_in(crate::support::OWNER).get("/app/analytics").expect(200).text();
    assert!(page.contains("Scanners among bots") && page.contains("A server posing as a browser"));

    let (other, file) = (start(), site.instance.data_dir().join("export.jsonl"));
    std::fs::write(&file, site.instance.run(&["export", "--format=jsonl"])).unwrap();
    other.instance.run(&["import", file.to_str().unwrap()]);
    assert_eq!(other.owner.get("/api/v1/stats").json()["scanners"], reasons);

    site.advance(3 * 86_400);
    site.tidy();
    assert_eq!((site.count("clicks"), &site.owner.get("/api/v1/stats").json()["scanners"]), (0, &reasons));
}

#[test]
fn a_scanner_is_no_recipients_first_click() {
    let site = TestSite::with(&["--trusted-proxies=127.0.0.1", "--outbound-ranges=127.0.0.1"]);
    let receiver = hopline_testkit::Endpoint::start(|_| ("200 OK".to_owned(), String::new()));
    site.owner.post("/api/v1/webhooks", json!({"url": receiver.origin, "events": ["recipient.clicked"]})).expect(201);
    let path = campaign(&site, "blast", 1).remove(0);
    browser(&site, MAIL_FILTER).get(&path).expect(302);
    site.settle();
    assert_eq!([site.count("deliveries"), site.count("link_totals WHERE first_click_at IS NOT NULL")], [0, 0]);
    browser(&site, HOME).get(&path).expect(302);
    site.settle();
    assert_eq!([site.count("deliveries"), site.count("link_totals WHERE first_click_at IS NOT NULL")], [1, 1]);
}

#[test]
fn a_scanner_spends_nothing_of_a_limit_and_whoever_presses_continue_is_a_person() {
    let site = start();
    site.create(json!({"long_url": "https://example.com/secret", "custom_alias": "once", "max_clicks": 3}));
    for visitor in [browser(&site, MAIL_FILTER), machine(&site, CLOUD), browser(&site, CLOUD)] {
        let page = visitor.get("/once").expect(200).text();
        assert!(page.contains("Continue") && !page.contains("secret"));
    }
    assert_eq!(counts(&site, ""), [0, 0, 0]);
    machine(&site, MAIL_FILTER).send("POST", "/once", "").expect(303);
    machine(&site, CLOUD).with("User-Agent", "curl/8.5.0").get("/once").expect(302);
    browser(&site, HOME).get("/once").expect(302);
    browser(&site, HOME).get("/once").expect(410);
    assert_eq!(counts(&site, ""), [2, 1, 0]);
}

#[test]
fn a_workspaces_own_addresses_are_not_people_on_its_own_links() {
    let site = start();
    let stranger = site.stranger();
    site.link("ours");
    stranger.post(URLS, json!({"long_url": "example.org", "custom_alias": "theirs"})).expect(201);
    let own = json!({"own_addresses": [" 86.150.10.77/24", "2001:DB8::1", "86.150.10.0/24"]});
    assert_eq!(
        site.owner.patch(WORKSPACE, own).expect(200).json()["own_addresses"],
        json!(["86.150.10.0/24", "2001:db8::1"])
    );
    for address in [HOME, "2001:db8::1", "86.150.11.1"] {
        ["/ours", "/theirs"].into_iter().for_each(|path| _ = browser(&site, address).get(path).expect(302));
    }
    assert_eq!([counts(&site, ""), counts(&site, "browser=Own+address")], [[1, 2, 0], [0, 2, 0]]);
    assert_eq!(stranger.get("/api/v1/stats").json()["human_clicks"], 3);

    let too_many = Vec::from_iter((0..=100).map(|n| format!("10.0.0.{n}")));
    for wrong in [json!(["office"]), json!(["0.0.0.0/0"]), json!(["::ffff:1.2.3.4"]), json!(too_many)] {
        site.owner.patch(WORKSPACE, json!({"name": "Changed", "own_addresses": wrong})).expect(400);
    }
    let editor = site.key_of(&site.colleague("editor@example.com", "editor"), "full", "");
    editor.patch(WORKSPACE, json!({"own_addresses": []})).expect(403);
    let kept = site.owner.patch(WORKSPACE, json!({"default_expiry_days": 5})).expect(200).json();
    assert!(kept["name"] != "Changed" && kept["own_addresses"][1] == "2001:db8::1", "{kept}");

    site.owner.patch(WORKSPACE, json!({"own_addresses": null})).expect(200);
    browser(&site, HOME).get("/ours").expect(302);
    assert_eq!(counts(&site, ""), [2, 2, 0]);
}

#[test]
fn a_user_agent_that_an_older_list_misjudged_is_a_person_from_now_on() {
    let site = start();
    site.link("a");
    site.visitor().with("User-Agent", "curl/8").get("/a").expect(302);
    site.settle();
    let phone = "Mozilla/5.0 (Linux; Android 15; CPH2629 Build/AP3A.240617.008) Chrome/150.0.0.0 Mobile Safari/537.36";
    site.rows::<i64>(&format!("UPDATE agents SET user_agent = '{phone}' RETURNING id"));
    site.visitor().with("User-Agent", phone).get("/a").expect(302);
    assert_eq!([counts(&site, ""), counts(&site, "os=Android")], [[1, 1, 0], [1, 0, 0]]);
    assert_eq!(site.rows::<String>("SELECT device FROM click_log ORDER BY device"), ["Bot", "Mobile"]);
}
