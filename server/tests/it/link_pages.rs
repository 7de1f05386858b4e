//! The link editor, the rules page and its tester do what they say.

use hopline_testkit::{Client, Reply};
use serde_json::{Value, json};

use crate::{page_form::PageForm, support::*};

const LINK: &str = "/api/v1/urls/a";
const EDITOR: &str = "/app/links/a";
const RULES: &str = "/app/links/a/rules";

fn with_link(mut link: Value) -> (TestSite, Client) {
    let site = TestSite::start();
    link["custom_alias"] = json!("a");
    site.create(link);
    let browser = site.signed_in(OWNER);
    (site, browser)
}

fn edit(browser: &Client, fields: &[(&str, &str)]) -> Reply {
    PageForm::open(browser, EDITOR, "save-link", fields).send(browser)
}

/// Its own, then those of its rules and its split.
fn destinations(site: &TestSite) -> Vec<String> {
    let link = site.owner.get(LINK).json();
    let others = ["rules", "split"].into_iter().flat_map(|list| link[list].as_array().into_iter().flatten());
    [&link].into_iter().chain(others).map(|item| text(&item["long_url"]).replace("https://example.com/", "")).collect()
}

#[test]
fn the_destination_is_what_was_typed_but_for_the_utm_fields_that_were_changed() {
    let (site, browser) = with_link(json!({"long_url": "example.com/?utm_source=a+b&utm_medium=mail&x=1"}));
    for (fields, expected) in [
        (&[("link[title]", "T")][..], "?utm_source=a+b&utm_medium=mail&x=1"),
        (&[("link[long_url]", "example.com/?utm_source=a+b&x=1")], "?utm_source=a+b&x=1"),
        (&[("link[long_url]", "example.com/new")], "new"),
        (&[("link[long_url]", "example.com/b\u{200b}"), ("link[utm][1]", "e mail")], "b?utm_medium=e%20mail"),
        (&[("link[utm][1]", "")], "b"),
    ] {
        edit(&browser, fields).expect(303);
        assert_eq!(destinations(&site), [expected]);
    }
}

#[test]
fn typed_utm_values_reach_rules_and_sides_and_an_untouched_link_sends_what_it_did() {
    let (site, browser) = with_link(json!({
        "long_url": "example.com/a?utm_source=old",
        "rules": [{"long_url": "example.com/de?utm_source=own", "languages": ["de"]}, {"long_url": "app://open", "systems": ["iOS"]}],
        "split": [{"long_url": "example.com/b", "percent": 30}],
    }));
    let before = destinations(&site);
    edit(&browser, &[("link[title]", "T")]).expect(303);
    PageForm::open(&browser, RULES, "save-split", &[("sides[0][percent]", "20")]).send(&browser).expect(303);
    assert_eq!(destinations(&site), before);

    edit(&browser, &[("link[utm][0]", "news")]).expect(303);
    let side = |at: &str, url| {
        PageForm::open(
            &browser,
            RULES,
            "save-split",
            &[(&format!("sides[{at}][long_url]"), url), (&format!("sides[{at}][percent]"), "5")],
        )
    };
    side("1", "example.com/c").send(&browser).expect(303);
    side("2", "example.com/d").toggle("adds_utm").send(&browser).expect(303);
    let expected =
        ["a?utm_source=news", "de?utm_source=own", "app://open", "b?utm_source=news", "c?utm_source=news", "d"];
    assert_eq!(destinations(&site), expected);

    edit(&browser, &[("link[long_url]", "example.com/a")]).expect(303);
    assert_eq!(destinations(&site), ["a", "de?utm_source=own", "app://open", "b", "c", "d"]);
}

#[test]
fn the_rules_page_acts_on_the_rule_it_showed_and_a_conflict_can_be_got_past() {
    let rule = |language: &str| json!({"long_url": format!("example.com/{language}"), "languages": [language]});
    let (site, browser) = with_link(json!({"long_url": "example.com/a", "rules": [rule("de"), rule("fr")]}));
    let remove = PageForm::open(&browser, RULES, "move-rule", &[("action", "remove")]);
    let page = format!("{RULES}?edit={}", remove.value("id"));
    let change = PageForm::open(&browser, &page, "save-rule", &[("rule[long_url]", "example.com/mine")]);
    let split = PageForm::open(&browser, RULES, "save-split", &[("sides[0][long_url]", "example.com/my-side")]);
    let theirs = json!({"rules": [rule("it"), rule("fr"), rule("de")], "split": [{"long_url": "example.com/theirs", "percent": 10}]});
    site.owner.patch(LINK, theirs).expect(200);

    remove.send(&browser).expect(303);
    let conflicts =
        [("save-rule", change), ("save-split", split)].map(|(action, form)| (action, form.send(&browser).expect(409)));
    assert!(conflicts[1].1.text().contains("10% to https://example.com/theirs"));
    assert_eq!(destinations(&site), ["a", "it", "fr", "theirs"]);
    for (action, conflict) in conflicts {
        let unread = PageForm::of(&conflict, action, &[]).send(&browser).expect(409);
        PageForm::of(&unread, action, &[]).toggle("_sure").send(&browser).expect(303);
    }
    assert_eq!(destinations(&site), ["a", "mine", "fr", "my-side"]);
}

#[test]
fn the_tester_gives_every_side_and_mentions_a_password() {
    let (site, browser) = with_link(
        json!({"long_url": "example.com/a", "password": "sesame", "split": [{"long_url": "example.com/b", "percent": 30}]}),
    );
    let route = site.owner.get("/api/v1/urls/a/route").json();
    let sides = json!([{"long_url": "https://example.com/b", "percent": 30}, {"long_url": "https://example.com/a", "percent": 70}]);
    assert_eq!([&route["sides"], &route["needs_password"]], [&sides, &json!(true)]);
    let page = browser.get(&format!("{RULES}?device=Mobile")).text();
    for said in ["30%: https://example.com/b", "70%: https://example.com/a", "the password first"] {
        assert!(page.contains(said), "{said}");
    }
}

#[test]
fn what_could_never_work_is_refused_but_still_imports() {
    let (site, _) = with_link(json!({"long_url": "example.com", "starts_at": "2999-01-01T00:00:00Z"}));
    let german = json!([{"long_url": "https://example.com/de", "languages": ["ger"]}]);
    for (patch, field) in [
        (json!({"expires_at": "2998-01-01T00:00:00Z"}), "expires_at"),
        (json!({"rules": german}), "languages"),
        (json!({"long_url": "https://https://example.com"}), "long_url"),
    ] {
        assert_eq!(site.owner.patch(LINK, patch).expect(400).json()["field"], field);
    }
    site.owner.post(URLS, json!({"long_url": "example.com", "rules": german})).expect(400);
    site.owner.patch(LINK, json!({"expires_at": "2020-01-01T00:00:00Z"})).expect(200);

    let exported = json!([{"short_code": "old", "long_url": "https://https//example.com", "rules": german}]);
    site.owner.post("/api/v1/imports", exported).expect(200);
    let edited = site.owner.patch("/api/v1/urls/old", json!({"max_clicks": 5})).expect(200).json();
    assert_eq!(edited["rules"], german);
}

#[test]
fn the_page_asks_before_a_mistyped_scheme_and_before_ending_a_link() {
    let (site, browser) = with_link(json!({"long_url": "example.com/a"}));
    for address in ["htps:example.com", "https://https//example.com", ""] {
        edit(&browser, &[("link[long_url]", address)]).expect(400);
    }
    edit(&browser, &[("link[custom_alias]", " ")]).expect(400);
    site.visit("/a");
    site.settle();
    edit(&browser, &[("link[max_clicks]", "2")]).expect(303);
    site.owner.patch(LINK, json!({"max_clicks": null})).expect(200);

    let doubtful =
        [("link[long_url]", "htps://example.com"), ("link[expires_at]", "2020-01-01T00:00"), ("link[max_clicks]", "1")];
    let mut reply = edit(&browser, &doubtful);
    for question in ["Did you mean https?", "This time has passed", "1 click already"] {
        let unanswered = PageForm::of(&reply.expect(400), "save-link", &[]).send(&browser).expect(400);
        assert!(unanswered.text().contains(question), "{question}");
        assert_eq!(destinations(&site), ["a"]);
        reply = PageForm::of(&unanswered, "save-link", &[]).toggle("_sure").send(&browser);
    }
    reply.expect(303);
    assert_eq!(destinations(&site), ["htps://example.com"]);
}

#[test]
fn filters_that_are_left_blank_filter_nothing() {
    let (_site, browser) = with_link(json!({"long_url": "example.com/listed"}));
    for page in ["/app/links?search=&tag=&archived=&sort=&cursor=", "/app/analytics?link=&tag=&country=&from="] {
        assert_eq!(browser.get(page).expect(200).text().contains("example.com/listed"), page.contains("links"));
    }
}
