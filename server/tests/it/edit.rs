use hopline_testkit::eventually;
use serde_json::{Value, json};

use crate::support::{OWNER, TestSite, URLS};

fn patch(site: &TestSite, code: &str, changes: Value) -> Value {
    site.owner.patch(&format!("{URLS}/{code}"), changes).expect(200).json()
}

#[test]
fn in_a_patch_null_clears_and_an_absent_field_stays() {
    let site = TestSite::start();
    let mut link = site.create(json!({
        "long_url": "example.com", "custom_alias": "a", "title": "T", "tags": ["x"], "reference": "r", "campaign": "c",
        "expires_at": "2999-01-01T00:00:00Z",
    }));
    assert_eq!(patch(&site, "a", json!({})), link);
    for (field, cleared) in
        [("title", json!(null)), ("tags", json!([])), ("campaign", json!(null)), ("expires_at", json!(null))]
    {
        link[field] = cleared;
        if field == "expires_at" {
            link["purge_at"] = json!(null);
        }
        assert_eq!(patch(&site, "a", json!({field: null})), link);
    }
    for refused in [
        json!({"long_url": null}),
        json!({"long_url": "javascript:void(0)", "title": "lost"}),
        json!({"long_url": link["short_url"]}),
    ] {
        site.owner.patch("/api/v1/urls/a", refused).expect(400);
    }
    assert_eq!(site.owner.get("/api/v1/urls/a").json(), link);
}

#[test]
fn an_edit_is_in_force_here_before_its_reply_and_soon_on_another_node() {
    let site = TestSite::start();
    let sibling = site.instance.sibling();
    let other = sibling.serve(&[]);
    site.link("a");
    patch(&site, "a", json!({"aliases": ["b"]}));
    for round in 0..3 {
        let destination = format!("https://example.com/{round}");
        patch(&site, "a", json!({"long_url": destination}));
        assert_eq!([site.visit("/a"), site.visit("/B")], [destination.as_str(); 2]);
        eventually("the other node follows", || {
            (other.client.get("/b").header("location") == destination).then_some(())
        });
    }
    site.owner.delete("/api/v1/urls/b").expect(204);
    assert_eq!([site.visit("/a"), site.visit("/b")], ["410"; 2]);
    eventually("the other node follows", || (other.client.get("/b").status == 410).then_some(()));
}

#[test]
fn renaming_keeps_the_old_code_and_all_codes_share_their_clicks() {
    let site = TestSite::start();
    site.link("old");
    site.link("taken");
    let renamed = patch(&site, "old", json!({"custom_alias": "new"}));
    assert_eq!((&renamed["short_code"], &renamed["aliases"]), (&json!("new"), &json!(["old"])));
    assert_eq!([site.visit("/old"), site.visit("/new")], ["https://example.com/old"; 2]);
    site.settle();
    assert_eq!(site.owner.get("/api/v1/urls/old").json()["click_count"], 2);

    assert_eq!(
        site.owner.patch("/api/v1/urls/new", json!({"aliases": ["free", "taken"]})).expect(409).json()["field"],
        "aliases"
    );
    assert_eq!(site.visit("/free"), "404");
    assert_eq!(patch(&site, "new", json!({"custom_alias": "old"}))["aliases"], json!(["new"]));
    patch(&site, "old", json!({"aliases": null}));
    assert_eq!(site.visit("/new"), "410");
}

#[test]
fn a_deleted_links_code_returns_only_to_its_workspace_without_its_clicks() {
    let site = TestSite::start();
    site.link("sale");
    site.link("kept");
    site.visit("/sale");
    site.settle();
    site.visit("/sale");
    site.visit("/kept");
    site.owner.delete("/api/v1/urls/sale").expect(204);
    site.owner.get("/api/v1/urls/sale").expect(404);
    assert_eq!([site.visit("/sale"), site.visit("/SALE")], ["410"; 2]);
    site.stranger().post(URLS, json!({"long_url": "example.org", "custom_alias": "sale"})).expect(409);

    site.create(json!({"long_url": "new.example", "custom_alias": "sale"}));
    site.settle();
    assert_eq!((site.count("clicks"), &site.owner.get("/api/v1/stats").json()["click_count"]), (1, &json!(1)));
    assert_eq!(site.visit("/sale"), "https://new.example/");
}

#[test]
fn history_says_who_changed_what() {
    let site = TestSite::start();
    site.link("a");
    patch(&site, "a", json!({"title": "First", "long_url": "https://example.com/a"}));
    patch(&site, "a", json!({"title": "First"}));
    let editor = site.colleague("editor@example.com", "editor");
    editor.submit("/app/links", "act-on-links", &[("action", "archive"), ("codes[]", "a")]).expect(303);

    let history = site.owner.get("/api/v1/urls/a/history").json();
    let revisions: Vec<_> =
        history["items"].as_array().unwrap().iter().map(|r| json!([r["by"], r["by_key"], r["changes"]])).collect();
    assert_eq!(
        json!(revisions),
        json!([
            ["editor@example.com", false, [{"field": "archived", "from": "false", "to": "true"}]],
            [OWNER, true, [{"field": "title", "from": null, "to": "First"}]],
            [OWNER, false, []],
        ])
    );
}

#[test]
fn an_action_reaches_every_selected_link_or_none() {
    let site = TestSite::start();
    for alias in ["a", "b", "c"] {
        site.link(alias);
    }
    let act = |action: &str, codes: &[&str]| {
        site.owner.post("/api/v1/actions", json!({"action": action, "codes": codes, "tags": ["x", "y"]}))
    };
    let field =
        |name: &str| json!(["a", "b", "c"].map(|code| site.owner.get(&format!("{URLS}/{code}")).json()[name].clone()));

    act("delete", &["a", "missing"]).expect(404);
    assert_eq!(act("tag", &["a", "b", "a"]).expect(200).json()["links"], 2);
    act("untag", &["b", "c"]).expect(200);
    assert_eq!(field("tags"), json!([["x", "y"], [], []]));
    act("archive", &["a", "c"]).expect(200);
    assert_eq!(field("archived"), json!([true, false, true]));
    act("expire", &["b"]).expect(200);
    act("delete", &["c"]).expect(200);
    assert_eq!(["/a", "/b", "/c"].map(|path| site.visit(path)), ["https://example.com/a", "410", "410"]);
}

#[test]
fn a_tag_is_renamed_and_deleted_on_all_its_links() {
    let site = TestSite::start();
    site.create(json!({"long_url": "example.com", "custom_alias": "a", "tags": ["x/y", "z"]}));
    assert_eq!(
        ["z", "new"].map(|name| site.owner.patch("/api/v1/tags/x%2Fy", json!({"name": name})).status),
        [409, 200]
    );
    site.owner.delete("/api/v1/tags/z").expect(204);
    site.owner.post(URLS, json!({"long_url": "example.com", "tags": ["new"], "reuse": true})).expect(200);
    assert_eq!(site.owner.get("/api/v1/tags").json(), json!({"items": [{"name": "new"}]}));
    assert_eq!((&site.owner.get("/api/v1/urls/a").json()["tags"], site.count("link_tags")), (&json!(["new"]), 1));
}

#[test]
fn a_large_selection_can_be_undone_and_a_refused_one_stays_ticked() {
    let site = TestSite::start();
    let codes: Vec<_> = (0..400).map(|n| format!("a-long-alias-{n}")).collect();
    let links: Vec<_> = codes.iter().map(|code| json!({"long_url": "example.com", "custom_alias": code})).collect();
    site.owner.post("/api/v1/urls/bulk", json!({"links": links})).expect(200);
    let browser = site.signed_in(OWNER);
    let act = |page, action| {
        browser.submit(
            page,
            "act-on-links",
            &Vec::from_iter(codes.iter().map(|code| ("codes[]", &**code)).chain([("action", action)])),
        )
    };
    assert_eq!(act("/app/links?limit=70", "tag").expect(400).text().matches(" checked").count(), 70);
    assert!(act("/app/delete", "delete").expect(200).text().contains("Delete 400 links?"));
    let page = act("/app/links", "archive").expect(200).text();
    assert!(page.contains("Undo") && page.matches("type=\"hidden\" name=\"codes[]\"").count() == 400);
}
