//! A page's downloads hold what the page shows.

use hopline_testkit::Client;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::{OWNER, TestSite};

fn board(browser: &Client, query: &str) -> Value {
    browser.post("/app/do/load-board", json!({"source": {"Workspace": 1}, "query": query})).expect(200).json()
}

/// The menu's entry for the download of each click.
fn each_click(board: &Value) -> Value {
    let more = board["controls"]["menus"].as_array().unwrap().last().unwrap();
    more["choices"]
        .as_array()
        .unwrap()
        .iter()
        .find(|choice| choice["label"] == "Download each click (CSV)")
        .unwrap()
        .clone()
}

/// The addresses of a page's links that contain `part`.
fn links_on(browser: &Client, page: &str, part: &str) -> Vec<String> {
    let html = browser.get(page).expect(200).text();
    let addresses = html.split("href=\"").filter_map(|rest| Some(rest.split_once('"')?.0));
    addresses.filter(|address| address.contains(part)).map(|address| address.replace("&amp;", "&")).collect()
}

#[test]
fn each_click_has_as_many_rows_as_the_page_counts() {
    let site = TestSite::start();
    site.create(json!({"long_url": "example.com", "custom_alias": "a", "tags": ["t"]}));
    site.link("b");
    for path in ["/a", "/a", "/b"] {
        site.visit(path);
    }
    site.visitor().with("Referer", "https://news.example/").get("/b");
    site.visitor().with("User-Agent", "curl/8").get("/a");
    site.settle();
    let browser = site.signed_in(OWNER);
    for (query, clicks) in [
        ("", 4),
        ("bots=only", 1),
        ("bots=include", 5),
        ("tag=t", 2),
        ("link=b&referrer=news.example", 1),
        ("to=2020-01-01", 0),
    ] {
        let board = board(&browser, query);
        let charted: i64 =
            board["points"].as_array().unwrap().iter().filter_map(|point| point["clicks"].as_i64()).sum();
        let file = browser.get(each_click(&board)["href"].as_str().unwrap()).expect(200).text();
        assert_eq!([charted, file.lines().count() as i64 - 1], [clicks; 2], "{query}");
    }
    assert_eq!(site.owner.get("/api/v1/clicks?format=csv").text().lines().count(), 6, "the API still includes bots");
}

#[test]
fn each_click_is_timed_in_the_zone_that_was_asked_for() {
    let site = TestSite::start();
    site.link("a");
    site.visit("/a");
    site.settle();
    let time = |query: &str| {
        let file = site.owner.get(&format!("/api/v1/clicks?format=csv{query}")).expect(200).text();
        file.lines().nth(1).unwrap().split('"').nth(1).unwrap().to_owned()
    };
    let (utc, local) = (time(""), time("&timezone=Asia/Kathmandu"));
    assert!(utc.ends_with('Z') && local.ends_with("+05:45"), "{utc} {local}");
    assert_eq!(utc.parse::<Timestamp>().unwrap(), local.parse::<Timestamp>().unwrap());
    assert_eq!(site.owner.get("/api/v1/clicks?format=csv&timezone=Mars").expect(400).json()["field"], "timezone");
}

#[test]
fn a_file_that_retention_made_short_says_so() {
    let site = TestSite::with(&["--keep-clicks-days=5"]);
    let browser = site.signed_in(OWNER);
    site.link("a");
    site.visit("/a");
    site.settle();
    let first: Timestamp = site.owner.get("/api/v1/clicks").json()["items"][0]["at"].as_str().unwrap().parse().unwrap();
    let next_day = first + jiff::SignedDuration::from_hours(24);
    site.advance(10 * 86_400);
    site.visit("/a");
    site.settle();
    site.tidy();
    let offered = |query| {
        let choice = each_click(&board(&browser, query));
        let file = browser.get(choice["href"].as_str().unwrap()).expect(200);
        (choice["note"].as_str().map(str::to_owned), file.header("content-disposition").to_owned())
    };
    let (note, name) = offered("");
    assert_eq!(note.unwrap(), format!("Those before {}, 00:00 are no longer kept.", next_day.strftime("%-d %b %Y")));
    assert!(name.contains(&format!("hopline-clicks-since-{}-0000.csv", next_day.strftime("%F"))), "{name}");
    assert!(offered("browser=Firefox").0.is_some());
    assert_eq!(offered("period=7d"), (None, r#"attachment; filename="hopline-clicks.csv""#.to_owned()));
}

#[test]
fn no_download_is_the_file_of_a_workspace_switched_to_since() {
    let site = TestSite::start();
    let recipient =
        |alias| json!({"long_url": "example.com", "custom_alias": alias, "campaign": "c", "reference": "r"});
    site.create(recipient("ours"));
    let browser = site.signed_in(OWNER);
    let links = [
        ("/app/analytics", ".csv"),
        ("/app/campaigns/c", ".csv"),
        ("/app/campaigns/c/recipients", "recipients.csv"),
        ("/app/settings/imports", "/export"),
    ];
    let links = Vec::from_iter(links.into_iter().flat_map(|(page, part)| links_on(&browser, page, part)));
    assert_eq!(Vec::from_iter(links.iter().map(|link| browser.get(link).status)), [200; 8]);

    browser.submit("/app/workspaces/new", "create-workspace", &[("name", "Second")]).expect(303);
    site.key_of(&browser, "full", "").post("/api/v1/urls", recipient("theirs")).expect(201);
    for link in &links {
        assert!(browser.get(link).expect(409).text().contains("Switch back"), "{link}");
    }
    browser.get("/app/qr/ours").expect(404);
    site.stranger();
    site.signed_in("stranger@example.com").get(&links[0]).expect(403);
}
