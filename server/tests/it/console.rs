//! What an admin does about strangers.

use hopline_testkit::eventually;
use serde_json::json;

use crate::support::*;

#[test]
fn reports_wait_for_an_admin_whose_block_its_owner_cannot_undo() {
    let site = TestSite::start();
    let (admin, short_url) = (site.admin(), site.link("a")["short_url"].clone());
    let report = |url: &str| {
        site.visitor()
            .submit(
                "/app/report",
                "report-link",
                &[("short_url", url), ("reason", "Spam"), ("details", "Sent\r\ntwice")],
            )
            .status
    };
    assert_eq!(["https://example.com/a", "none"].map(report), [400, 400]);
    assert_eq!(
        [(); 9].map(|()| report(&format!("{}?x", text(&short_url)))),
        [303, 303, 303, 303, 303, 303, 303, 303, 429]
    );
    assert_eq!(site.visit("/a"), "https://example.com/a");
    assert!(admin.get("/app/admin/reports").text().contains("Sent  twice"));

    site.owner.delete("/api/v1/urls/a").expect(204);
    site.create(json!({"long_url": "example.com/a", "custom_alias": "a", "forward_path": true}));
    assert!(admin.get("/app/admin/reports").text().contains("Sent  twice"));
    act(&admin, "block-link", &[("id", &site.id_of("a")), ("reason", "Fraud")]);
    let link = site.owner.patch("/api/v1/urls/a", json!({"long_url": "example.org"})).expect(200).json();
    assert_eq!(
        (text(&link["blocked"]), site.visit("/a").as_str(), site.count("reports")),
        ("An admin has blocked it: Fraud", "403", 0)
    );
    for alias in ["A", "a/login"] {
        site.owner.post(URLS, json!({"long_url": "example.com", "custom_alias": alias})).expect(409);
    }
    site.owner.patch("/api/v1/urls/a", json!({"custom_alias": "b"})).expect(403);
    site.owner.delete("/api/v1/urls/a").expect(204);
    site.owner.post(URLS, json!({"long_url": "example.com", "custom_alias": "a"})).expect(409);
    assert!(admin.get("/app/admin/log?search=fraud").text().contains("leading to https://example.com/a"));
}

#[test]
fn suspending_an_account_ends_its_access_and_its_links_until_it_is_restored() {
    let site = TestSite::start();
    let (admin, browser) = (site.admin(), site.signed_in(OWNER));
    site.link("a");
    let sign_in =
        || site.visitor().submit("/app/sign-in", "sign-in", &[("email", OWNER), ("password", PASSWORD)]).status;
    admin.submit("/app/admin", "suspend-account", &[("id", "2"), ("is_on", "true")]).expect(409);
    act(&admin, "suspend-account", &[("id", "1"), ("is_on", "true")]);
    assert_eq!(
        (site.visit("/a").as_str(), site.owner.get(URLS).status, is_signed_in(&browser), sign_in()),
        ("403", 401, false, 403)
    );
    act(&admin, "suspend-account", &[("id", "1"), ("is_on", "false")]);
    assert_eq!(
        (site.visit("/a").as_str(), site.owner.get(URLS).status, sign_in()),
        ("https://example.com/a", 200, 303)
    );

    act(&admin, "suspend-workspace", &[("id", "1"), ("is_on", "true")]);
    assert_eq!(
        (
            site.visit("/a").as_str(),
            site.owner.get(URLS).status,
            site.owner.post(URLS, json!({"long_url": "example.com"})).status
        ),
        ("403", 200, 403)
    );
    site.signed_in(OWNER).submit("/app/links", "create-workspace", &[("name", "Anew")]).expect(403);
}

#[test]
fn a_quota_is_exact_and_a_workspace_can_have_its_own_rate_limit() {
    let site = TestSite::start();
    let (admin, create) = (site.admin(), || site.owner.post(URLS, json!({"long_url": "example.com"})).status);
    act(&admin, "set-terms", &[("id", "1"), ("max_links", "5")]);
    site.link("a");
    assert_eq!(at_once(12, |_| create()).iter().filter(|status| **status == 201).count(), 4);
    site.owner.delete("/api/v1/urls/a").expect(204);
    assert_eq!([create(), create()], [201, 403]);
    act(&admin, "set-terms", &[("id", "1"), ("links_per_minute", "16")]);
    assert_eq!([create(), create()], [201, 429]);
    site.signed_in(OWNER).submit("/app/links", "create-workspace", &[("name", "Anew")]).expect(303);
    assert_eq!(site.count("workspaces WHERE links_per_minute = 16"), 2);
}

#[test]
fn the_switches_reach_every_node() {
    let site = TestSite::with(&["--trust-local-visitors=off"]);
    let (admin, sibling) = (site.admin(), site.instance.sibling());
    let other = sibling.serve(&["--trust-local-visitors=off", "--sign-up=on"]);
    let state = || {
        [other.client.get("/app/sign-up").status, other.client.post(URLS, json!({"long_url": "example.com"})).status]
    };
    assert_eq!(state(), [200, 401]);
    act(&admin, "set-switches", &[("sign_up", "false"), ("anonymous_links", "true")]);
    eventually("they are in force", || (state() == [403, 201]).then_some(()));
}

#[test]
fn lists_are_searched_and_paged_across_workspaces() {
    let site = TestSite::start();
    let (admin, stranger) = (site.admin(), site.stranger());
    site.owner
        .post(
            "/api/v1/urls/bulk",
            json!({"links": Vec::from_iter((0..60).map(|n| json!({"long_url": format!("example.com/page{n}")})))}),
        )
        .expect(200);
    let theirs = stranger.post(URLS, json!({"long_url": "example.org/needle"})).json();
    let rows = |query: &str| admin.get(&format!("/app/admin/{query}")).expect(200).text().matches("<li>").count();
    let pasted = format!("links?search={}", text(&theirs["short_url"]));
    assert_eq!(["links", "links?before=12", "links?search=needle", "links?search=page5"].map(rows), [50, 11, 1, 11]);
    assert_eq!(
        ["links?workspace=3", "links?workspace=1&search=example", "links?blocked=true", &pasted].map(rows),
        [1, 50, 0, 1]
    );
    assert_eq!(
        ["accounts", "accounts?search=STRANGER", "accounts?search=%25", "workspaces?search=stranger@"].map(rows),
        [3, 1, 0, 1]
    );
}

#[test]
fn a_busy_source_is_flagged_by_a_hash_that_goes_after_thirty_days() {
    let site = TestSite::with(&["--anonymous-links=on", "--trusted-proxies=127.0.0.1", "--rate-limits=off"]);
    let admin = site.admin();
    for (address, hosts) in [("192.0.2.1", 30), ("192.0.2.2", 2)] {
        for n in 0..30 {
            site.visitor()
                .with("X-Forwarded-For", address)
                .post(URLS, json!({"long_url": format!("h{}.example", n % hosts)}))
                .expect(201);
        }
    }
    site.link("own");
    let page = admin.get("/app/admin").text();
    assert!(page.contains("30 links to 30 hosts") && !page.contains("to 2 hosts") && !page.contains("TRUSTED_PROXIES"));
    assert_eq!([site.count("link_sources"), site.count("link_sources WHERE source LIKE '%192.0%'")], [60, 0]);
    act(&admin, "block-source", &[("source", &page.split_once("?source=").unwrap().1[..24])]);
    assert_eq!(site.count("blocks"), 30);
    site.advance(30 * 86_400 + 60);
    site.tidy();
    assert_eq!(site.count("link_sources"), 0);
}
