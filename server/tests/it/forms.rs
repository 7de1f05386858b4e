//! What every form promises: one effect, nothing typed lost, and nobody else's change undone.

use hopline_testkit::{Client, Reply};
use serde_json::{Value, json};

use crate::{
    page_form::{PageForm, uploader},
    support::*,
};

const KEYS: &str = "/app/settings/keys";

fn with_owner() -> (TestSite, Client) {
    let site = TestSite::start();
    let browser = site.signed_in(OWNER);
    (site, browser)
}

fn link(site: &TestSite, code: &str) -> Value {
    site.owner.get(&format!("{URLS}/{code}")).expect(200).json()
}

/// The link editor, as a refusal shows it again.
fn again(refusal: &Reply) -> PageForm {
    PageForm::of(refusal, "save-link", &[])
}

#[test]
fn an_answer_is_for_the_same_browser_for_a_minute_and_is_stored_in_no_readable_form() {
    let (site, browser) = with_owner();
    let form = PageForm::open(&browser, KEYS, "create-key", &[("name", "script")]);
    let key = shown(form.send(&browser).expect(200));
    assert_eq!(shown(form.send(&browser).expect(200)), key);

    let elsewhere = site.visitor();
    elsewhere.submit("/app/sign-in", "sign-in", &[("email", OWNER), ("password", PASSWORD)]).expect(303);
    for other in [&elsewhere, &site.visitor(), &browser.with("user-agent", "Other/1.0")] {
        let reply = form.send(other);
        assert!(reply.status >= 400 && !reply.text().contains(&key));
    }
    let stored = site.rows::<Vec<u8>>("SELECT answer FROM submissions").concat();
    assert!(!stored.is_empty() && !String::from_utf8_lossy(&stored).contains(&key));

    site.advance(61);
    assert!(form.send(&browser).expect(409).text().contains("done already"));
    site.tidy();
    assert_eq!(site.count("submissions WHERE answer IS NOT NULL"), 0);
    assert!(form.send(&site.visitor()).expect(409).text().contains("done already"));

    site.advance(9 * 86_400);
    site.tidy();
    let stale = form.send(&browser).expect(409);
    assert_eq!((site.count("submissions"), site.count("api_keys WHERE name = 'script'")), (0, 1));
    PageForm::of(&stale, "create-key", &[]).send(&browser).expect(200);
    assert_eq!(site.count("api_keys WHERE name = 'script'"), 2);
}

#[test]
fn continue_pressed_twice_spends_one_use_and_counts_one_click() {
    let site = TestSite::start();
    site.create(json!({"long_url": "example.com/once", "custom_alias": "a", "max_clicks": 2, "password": "open"}));
    let visitor = site.visitor();
    let mut form = PageForm::all(&visitor.get("/a").expect(200)).remove(0);
    form.address = "/a".to_owned();
    form.clone().with("password", "wrong").send(&visitor).expect(403);
    let form = form.with("password", "open");
    for answer in at_once(2, |_| form.send(&visitor)) {
        assert_eq!(answer.header("location"), "https://example.com/once");
    }
    site.advance(61);
    assert!(form.send(&visitor).expect(200).text().contains("needs a password"));
    site.settle();
    assert_eq!((site.count("clicks"), &link(&site, "a")["clicks_left"]), (1, &json!(1)));
}

#[test]
fn a_password_that_a_refusal_dropped_is_asked_for_again() {
    let (site, browser) = with_owner();
    site.link("taken");
    let typed = [("link[long_url]", "example.com"), ("link[custom_alias]", "taken"), ("link[password]", "sesame")];
    let refusal = PageForm::open(&browser, "/app/new", "save-link", &typed).send(&browser).expect(409);
    assert!(!refusal.text().contains("sesame"));
    let asked = again(&refusal).with("link[custom_alias]", "a").send(&browser).expect(400);
    let asked = again(&asked).send(&browser).expect(400);
    assert_eq!(site.visit("/a"), "404");

    again(&asked).with("link[password]", "sesame").send(&browser).expect(303);
    again(&asked).with("link[custom_alias]", "open").toggle("_without").send(&browser).expect(303);
    assert_eq!(["a", "open"].map(|code| link(&site, code)["has_password"] == true), [true, false]);

    let changed = [("link[password]", "another"), ("link[max_clicks]", "0")];
    let refusal = PageForm::open(&browser, "/app/links/a", "save-link", &changed).send(&browser).expect(400);
    again(&refusal).with("link[max_clicks]", "").send(&browser).expect(400);
}

#[test]
fn an_open_editor_keeps_a_colleagues_changes_and_shows_both_sides_of_a_conflict() {
    let (site, browser) = with_owner();
    site.create(json!({"long_url": "example.com", "custom_alias": "a", "expires_at": "2999-01-01T00:00:59Z"}));
    let editor = PageForm::open(&browser, "/app/links/a", "save-link", &[]);
    let theirs = json!({"custom_alias": "b", "tags": ["x"], "title": "Theirs", "forward_query": false,
        "split": [{"long_url": "example.com/b", "percent": 5}], "preview": {"title": "Card"}});
    let theirs = site.owner.patch("/api/v1/urls/a", theirs).expect(200).json();
    editor.send(&browser).expect(303);
    assert_eq!(link(&site, "b"), theirs);

    let mine = editor.with("link[title]", "Mine").with("link[preview_description]", "More");
    let conflict = mine.send(&browser).expect(409);
    assert!(conflict.text().contains("changed this to “Theirs”"));
    assert_eq!((link(&site, "b"), again(&conflict).value("link[title]")), (theirs.clone(), "Mine"));
    let unread = again(&conflict).send(&browser).expect(409);
    again(&unread).toggle("_shown").send(&browser).expect(303);
    let mut expected = theirs;
    (expected["title"], expected["preview"]["description"]) = (json!("Mine"), json!("More"));
    assert_eq!(link(&site, "b"), expected);
}

#[test]
fn other_settings_forms_merge_in_the_same_way() {
    let (site, browser) = with_owner();
    site.owner.post("/api/v1/campaigns", json!({"name": "spring", "destination": "example.com/a"})).expect(201);
    let workspace =
        PageForm::open(&browser, "/app/settings/workspace", "update-workspace", &[("default_expiry_days", "9")]);
    let campaign =
        PageForm::open(&browser, "/app/campaigns/spring/settings", "save-campaign", &[("form[utm][term]", "t")]);
    site.owner.patch("/api/v1/workspace", json!({"name": "Renamed"})).expect(200);
    site.owner.patch("/api/v1/campaigns/spring", json!({"destination": "example.com/b"})).expect(200);
    for form in [workspace, campaign] {
        form.send(&browser).expect(303);
    }
    let [workspace, campaign] =
        ["workspace", "campaigns/spring"].map(|path| site.owner.get(&format!("/api/v1/{path}")).json());
    assert_eq!(json!([workspace["name"], workspace["default_expiry_days"]]), json!(["Renamed", 9]));
    assert_eq!(json!([campaign["destination"], campaign["utm"]["term"]]), json!(["example.com/b", "t"]));
}

#[test]
fn times_are_read_in_the_zone_that_the_page_showed() {
    let (site, browser) = with_owner();
    site.create(json!({"long_url": "example.com", "custom_alias": "a", "starts_at": "2998-01-01T00:00:30Z"}));
    let editor = PageForm::open(&browser, "/app/links/a", "save-link", &[("link[expires_at]", "2999-06-01T05:45")]);
    editor.send(&browser.with("cookie", "hopline_zone=Asia%2FKathmandu")).expect(303);
    let saved = link(&site, "a");
    assert_eq!([&saved["starts_at"], &saved["expires_at"]], ["2998-01-01T00:00:30Z", "2999-06-01T05:45:00Z"]);
}

#[test]
fn a_form_whose_session_has_ended_is_held_until_its_user_is_back() {
    let (site, browser) = with_owner();
    let typed = [("link[long_url]", "example.com/<typed>"), ("link[custom_alias]", "a"), ("link[password]", "sesame")];
    let form = PageForm::open(&browser, "/app/new", "save-link", &typed);
    browser.submit("/", "sign-out", &[]).expect(303);
    let held = form.send(&browser).expect(401);
    assert!(held.text().contains("example.com/&lt;typed&gt;") && !held.text().contains("sesame"));
    assert!(
        PageForm::all(&form.send(&browser.with("origin", "https://elsewhere.example")).expect(403))
            .iter()
            .all(|form| form.value("_token").is_empty())
    );

    browser.submit("/app/sign-in", "sign-in", &[("email", OWNER), ("password", PASSWORD)]).expect(303);
    let asked = again(&held).send(&browser).expect(400);
    again(&asked).with("link[password]", "sesame").send(&browser).expect(303);
    assert_eq!(link(&site, "a")["has_password"], true);
}

#[test]
fn a_form_acts_in_the_workspace_that_its_page_showed() {
    let (site, browser) = with_owner();
    let form = PageForm::open(
        &browser,
        "/app/new",
        "save-link",
        &[("link[long_url]", "example.com"), ("link[custom_alias]", "a")],
    );
    browser.submit("/app/workspaces/new", "create-workspace", &[("name", "Other")]).expect(303);
    let held = form.send(&browser).expect(409);
    assert_eq!(site.count("links"), 0);
    again(&held).send(&browser).expect(303);
    assert_eq!(link(&site, "a")["long_url"], "https://example.com/");
    assert_eq!(form.send(&browser).expect(303).header("location"), "/app/links/a?made");
}

#[test]
fn a_refused_row_keeps_what_was_typed_in_it() {
    let (site, browser) = with_owner();
    site.create(json!({"long_url": "example.com", "tags": ["a", "b"]}));
    let long = "n".repeat(500);
    let refusal = PageForm::open(&browser, "/app/settings/tags", "rename-tag", &[("tag", "b"), ("name", &long)])
        .send(&browser)
        .expect(400);
    assert_eq!(
        ["a", "b"].map(|tag| PageForm::of(&refusal, "rename-tag", &[("tag", tag)]).value("name").to_owned()),
        ["a", &long]
    );
}

#[test]
fn a_password_that_a_colleague_set_meanwhile_is_not_replaced_unasked() {
    let (site, browser) = with_owner();
    site.link("a");
    let editor = PageForm::open(&browser, "/app/links/a", "save-link", &[("link[password]", "mine")]);
    site.advance(1);
    site.owner.patch("/api/v1/urls/a", json!({"password": "theirs"})).expect(200);
    let asked = editor.send(&browser).expect(409);
    again(&asked).with("link[password]", "mine").toggle("_sure").send(&browser).expect(303);
}

#[test]
fn a_role_that_a_colleague_changed_meanwhile_is_not_put_back() {
    let (site, browser) = with_owner();
    site.colleague("colleague@example.com", "editor");
    let id = site.rows::<i64>("SELECT id FROM members WHERE role = 'editor'")[0].to_string();
    let [stale, fresh] =
        [(); 2].map(|()| PageForm::open(&browser, "/app/settings/members", "set-role", &[("id", &id)]));
    fresh.with("role", "viewer").send(&browser).expect(303);
    stale.send(&browser).expect(409);
    assert_eq!(site.count("members WHERE role = 'viewer'"), 1);
}

#[test]
fn another_file_from_the_same_page_is_another_upload() {
    let (_site, browser) = with_owner();
    let upload = uploader(&browser, "/app/settings/imports");
    let [first, again, other] = ["a", "a", "b"].map(|path| upload(&format!("url\nexample.com/{path}\n")).expect(303));
    assert_eq!(first.header("location"), again.header("location"));
    assert_ne!(first.header("location"), other.header("location"));
    browser.submit("/", "sign-out", &[]).expect(303);
    assert!(upload("url").expect(303).header("location").starts_with("/app/sign-in?next="));
}
