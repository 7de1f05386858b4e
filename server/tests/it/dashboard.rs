use hopline_testkit::eventually;
use serde_json::{Value, json};

use crate::support::{OWNER, TestSite, path_of, text};

#[test]
fn a_question_that_makes_no_sense_names_its_parameter() {
    let site = TestSite::start();
    for (query, field) in [
        ("timezone=Mars/Olympus", "timezone"),
        ("bots=maybe", "bots"),
        ("country=France", "country"),
        ("from=2026-02-01T00:00:00Z&to=2026-01-01T00:00:00Z", "to"),
        ("from=2000-01-01T00:00:00Z&interval=minute", "interval"),
        ("domain=other.example", "domain"),
    ] {
        assert_eq!(site.owner.get(&format!("/api/v1/stats?{query}")).expect(400).json()["field"], field);
    }
    site.owner.get("/api/v1/stats?from=-009000-01-01T00:00:00Z&to=2100-01-01T00:00:00Z").expect(200);
    site.owner.get("/api/v1/campaigns/none/stats").expect(404);
}

#[test]
fn a_campaign_counts_the_links_that_people_clicked() {
    let site = TestSite::start();
    for alias in ["a", "b", "c"] {
        site.create(json!({"long_url": "example.com", "custom_alias": alias, "campaign": "Spring/26"}));
    }
    site.visit("/a");
    site.visit("/a");
    site.visitor().with("User-Agent", "WhatsApp/2").get("/b");
    site.settle();
    let stats = site.owner.get("/api/v1/campaigns/Spring%2F26/stats?bots=only").expect(200).json();
    assert_eq!(
        json!(["links", "links_clicked", "click_count", "browsers"].map(|name| &stats[name])),
        json!([3, 1, 3, [{"value": "WhatsApp", "clicks": 1}]])
    );
}

#[test]
fn each_row_filters_to_its_own_count() {
    let site = TestSite::start();
    site.link("a");
    for (agent, referrer) in
        [("Wget/1", "http://www.www.a.example/"), ("wget/1", "http://www./"), ("curl/8", "http://A.example/")]
    {
        site.visitor().with("User-Agent", agent).with("Referer", referrer).get("/a").expect(302);
    }
    site.settle();
    let stats = |query: &str| site.owner.get(&format!("/api/v1/stats?bots=only&{query}")).json();
    for (breakdown, filter) in [("referrers", "referrer"), ("browsers", "browser")] {
        for row in stats("")[breakdown].as_array().unwrap() {
            assert_eq!(stats(&format!("{filter}={}", text(&row["value"])))["click_count"], row["clicks"], "{row}");
        }
    }
}

#[test]
fn visitors_text_stays_text_in_a_spreadsheet() {
    let site = TestSite::start();
    site.create(json!({"long_url": "example.com", "custom_alias": "=a", "reference": "@SUM(1)"}));
    site.visitor()
        .with("User-Agent", "+cmd|' /c calc';=1,\"x\"")
        .with("Referer", "https://-a.example/")
        .get("/=a")
        .expect(302);
    site.settle();
    let clicks = site.owner.get("/api/v1/urls/%3Da/clicks?format=csv").expect(200).text();
    let cells = r#""'=a","'@SUM(1)","","'-a.example","Bot","Other bot","Other","'+cmd|' /c calc';=1,""x""","true","false","false","","""#;
    assert_eq!(clicks.lines().nth(1).unwrap().split_once(',').unwrap().1, cells);
    let figures = site.owner.get("/api/v1/stats?format=csv&bots=only").expect(200).text();
    assert!(figures.contains(r#""link","'=a",1"#) && figures.contains(r#""referrer","'-a.example",1"#), "{figures}");
}

#[test]
fn a_shared_page_shows_its_own_figures_and_no_secret_until_it_is_revoked() {
    let site = TestSite::start();
    site.create(
        json!({"long_url": "secret.example", "custom_alias": "open", "title": "Secret title", "tags": ["public"]}),
    );
    site.create(json!({"long_url": "secret.example", "custom_alias": "secret-code", "reference": "secret-7", "tags": ["public"]}));
    site.create(json!({"long_url": "secret.example", "custom_alias": "secret-other", "tags": ["secret-tag"]}));
    for path in ["/open", "/secret-code", "/secret-other"] {
        site.visit(path);
    }
    site.settle();
    let share = site.owner.post("/api/v1/shares", json!({"tag": "public"})).expect(200).json();
    assert_eq!(site.owner.post("/api/v1/shares", json!({"tag": "public"})).json(), share);
    let (path, visitor) = (path_of(text(&share["url"])), site.visitor());
    let page = visitor.get(path).expect(200).text();
    assert!(page.contains("/open") && !page.to_lowercase().contains("secret"), "{page}");

    let board = |query: &str| {
        visitor.post("/app/do/load-board", json!({"source": {"Shared": path.rsplit('/').next()}, "query": query}))
    };
    assert_eq!(
        ["", "tag=secret-tag", "link=open"].map(|query| board(query).json()["headlines"][0]["value"].clone()),
        [2, 2, 1]
    );
    for query in ["link=secret-other", "link=secret-code"] {
        assert_eq!(board(query).expect(404).body, board("link=missing").body);
    }

    site.owner.delete(&format!("/api/v1/shares/{}", share["id"])).expect(204);
    assert_eq!([visitor.get(path).status, board("").status], [404; 2]);
}

#[test]
fn an_open_dashboard_gets_nothing_until_a_click_arrives_on_any_node() {
    let site = TestSite::start();
    let sibling = site.instance.sibling();
    let other = sibling.serve(&[]);
    site.link("a");
    let browser = site.signed_in(OWNER);
    let refresh = |seen: &Value| {
        browser
            .post("/app/do/load-board", json!({"source": {"Workspace": 1}, "query": "", "seen": seen}))
            .expect(200)
            .json()
    };
    // The version also changes with the minute.
    let board = eventually("nothing is new", || {
        Some(refresh(&Value::Null)).filter(|board| refresh(&board["version"]).is_null())
    });

    other.client.get("/a?_qr").expect(302);
    let fresh = eventually("the click shows", || {
        Some(refresh(&board["version"])).filter(|board| board["headlines"][2]["value"] == 1)
    });
    assert_eq!([&fresh["latest"][0]["link"], &fresh["latest"][0]["detail"]], ["/a", "Firefox on Linux · QR code"]);
    let list = browser.post("/app/do/find-links", json!({"workspace_id": 1, "query": {}})).json();
    assert_eq!(list["rows"][0]["days"].as_array().unwrap().iter().filter_map(Value::as_i64).sum::<i64>(), 1);
}

#[test]
fn a_card_whose_rows_have_no_clicks_draws_empty_bars() {
    let site = TestSite::start();
    let rule = json!({"long_url": "example.org", "browsers": ["Firefox"]});
    site.create(json!({"long_url": "example.com", "custom_alias": "a", "rules": [rule]}));
    let page = site.signed_in(OWNER).get("/app/analytics?link=a").expect(200).text();
    assert_eq!((page.matches(r#"width="0.0%""#).count(), page.contains("NaN")), (2, false));
}
