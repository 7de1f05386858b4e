//! The start page, as a browser without JavaScript uses it.

use hopline_domain::links::code;

use crate::support::TestSite;

#[test]
fn a_link_made_in_the_form_is_listed_for_that_browser_alone() {
    let site = TestSite::start();
    let browser = site.visitor();
    let sent =
        browser.submit("/", "shorten", &[("long_url", "example.com/a"), ("custom_alias", "mine"), ("lifetime", "")]);
    assert_eq!(site.visit("/mine"), "https://example.com/a");
    site.settle();
    let page = browser.get(sent.expect(303).header("location")).expect(200).text();
    assert!(page.contains("Your short link is ready") && page.contains("1 click"), "{page}");
    browser.get("/app/qr/mine").expect(200);

    assert!(!site.visitor().get("/?made=mine").text().contains("example.com/a\""));
    assert_ne!(site.visitor().get("/app/qr/mine").status, 200);
}

#[test]
fn a_refused_form_keeps_what_was_typed_as_text() {
    let site = TestSite::start();
    let page = site
        .visitor()
        .submit("/", "shorten", &[("long_url", "\"><script>hello"), ("custom_alias", "kept")])
        .expect(400)
        .text();
    assert!(page.contains("value=\"&quot;&gt;&lt;script&gt;hello\"") && page.contains("value=\"kept\""), "{page}");
    assert!(page.contains("does not look like an address") && !page.contains("<script>hello"));
}

#[test]
fn a_form_from_another_site_is_ignored() {
    let site = TestSite::with(&["--anonymous-links=on"]);
    for (header, value) in [("Origin", "https://evil.example"), ("Origin", "null"), ("Sec-Fetch-Site", "same-site")] {
        for path in ["/", "/app/do/shorten"] {
            site.visitor().with(header, value).submit(path, "shorten", &[("long_url", "example.com")]).expect(403);
        }
    }
    assert_eq!(site.count("links"), 0);
}

#[test]
fn no_alias_could_be_hidden_by_a_route() {
    let site = TestSite::start();
    let (pages, functions) = hopline_app::paths();
    let document = site.visitor().get("/api/openapi.json").json();
    let calls = document["paths"].as_object().unwrap().keys().map(String::as_str);
    for path in calls.chain(pages).chain(functions).chain(["/robots.txt", "/favicon.ico"]) {
        assert!(code::is_reserved(&path[1..]), "{path}");
    }
}
