//! Who can come in and who can leave, and what those who cannot are told.

use hopline_testkit::{Client, eventually};
use serde_json::json;

use crate::{page_form::PageForm, support::*};

const ACCOUNT: &str = "/app/settings/account";

fn invitation(site: &TestSite) -> String {
    text(&site.owner.post("/api/v1/workspace/invitations", json!({"role": "viewer"})).json()["url"]).to_owned()
}

#[test]
fn local_visitors_are_trusted_only_until_there_is_an_admin() {
    let state = |visitor: &Client| {
        [visitor.get("/app/sign-up").status, visitor.post(URLS, json!({"long_url": "example.com"})).status]
    };
    let site = TestSite::with(&["--rate-limits=off"]);
    assert_eq!(state(&site.visitor()), [200, 201]);
    let link = site.setup_link();
    let admin = [("email", "admin@example.com"), ("password", PASSWORD)];
    PageForm::open(&site.visitor(), path_of(&link), "register", &admin).send(&site.visitor()).expect(303);
    assert_eq!(state(&site.visitor()), [403, 401]);
    assert_eq!(state(&site.instance.sibling().serve(&[]).client), [403, 401]);
    assert!(site.visitor().get(path_of(&link)).expect(410).text().contains("has its first admin already"));

    let site = TestSite::with(&["--rate-limits=off"]);
    site.instance.run(&["user", "create", "admin@example.com", "--admin"]);
    eventually("the node hears of the command's admin", || (state(&site.visitor()) == [403, 401]).then_some(()));
}

#[test]
fn invitations_do_not_spend_the_sign_up_rate_and_have_a_limit_of_their_own() {
    let site = TestSite::with(&["--sign-up=on"]);
    for number in 0..11 {
        site.colleague(&format!("colleague{number}@example.com"), "viewer");
    }
    site.visitor()
        .submit("/app/sign-up", "register", &[("email", "new@example.com"), ("password", PASSWORD)])
        .expect(303);

    let link = invitation(&site);
    let taken = [("invitation", token_of(&link)), ("email", OWNER), ("password", PASSWORD)];
    let tries = [(); 11].map(|()| site.visitor().submit(path_of(&link), "register", &taken).status);
    assert_eq!(tries[9..], [409, 429]);
}

#[test]
fn a_reset_says_that_it_disconnects_single_sign_on_and_offers_to_revoke_keys() {
    let site = TestSite::start();
    let stranger = site.stranger();
    site.rows::<i64>("INSERT INTO identities VALUES ('https://id.example', 'a', 1) RETURNING user_id");
    // What the page said before, and what the next one said.
    let reset = |revokes: bool| {
        let (browser, link) = (site.visitor(), site.instance.run(&["user", "reset-link", OWNER]));
        let page = browser.get(path_of(&link));
        let form = PageForm::of(&page, "reset-password", &[("password", PASSWORD)]);
        if revokes { form.toggle("revoke_keys") } else { form }.send(&browser).expect(303);
        [page.text(), browser.get("/app/links").text()].map(|page| page.to_lowercase())
    };
    let [before, after] = reset(false);
    assert!(before.contains("revoke my 1 api key") && !before.contains("single sign-on") && !after.contains("revoked"));
    assert_eq!((site.owner.get(URLS).status, site.count("identities")), (200, 1));

    site.rows::<i64>("UPDATE users SET is_email_vouched = false RETURNING id");
    let [before, after] = reset(true);
    assert!(before.contains("disconnects single sign-on"));
    assert!(after.contains("single sign-on is disconnected") && after.contains("revoked 1 api key"));
    assert_eq!((site.owner.get(URLS).status, stranger.get(URLS).status, site.count("identities")), (401, 200, 0));
    assert!(!reset(false)[0].contains("api key"));
}

#[test]
fn a_suspended_user_is_told_so_and_their_links_end_for_good() {
    let site = TestSite::start();
    let (admin, invitation) = (site.admin(), invitation(&site));
    let link = site.instance.run(&["user", "reset-link", OWNER]);
    let reset = || {
        let fields = [("token", token_of(&link)), ("password", PASSWORD)];
        [site.visitor().get(path_of(&link)), site.visitor().submit(path_of(&link), "reset-password", &fields)]
    };
    act(&admin, "suspend-account", &[("id", "1"), ("is_on", "true")]);
    for page in reset().map(|reply| reply.expect(403).text()) {
        assert!(page.contains("This account is suspended") && !page.contains("expired"));
    }
    assert!(text(&site.owner.get(URLS).expect(401).json()["detail"]).contains("suspended"));
    for words in [&["shorten", "example.com", "--user", OWNER][..], &["user", "reset-link", OWNER]] {
        let output = site.instance.command(words).output().unwrap();
        assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("is suspended"));
    }

    act(&admin, "suspend-account", &[("id", "1"), ("is_on", "false")]);
    assert_eq!(reset().map(|reply| reply.status), [410, 410]);
    site.visitor().get(path_of(&invitation)).expect(410);
    assert_eq!(site.count("users WHERE id = 1 AND password_hash IS NULL"), 1);
}

#[test]
fn an_account_without_a_password_is_deleted_only_once_its_address_is_typed() {
    let site = TestSite::start();
    site.link("a");
    let browser = site.signed_in(OWNER);
    site.rows::<i64>("UPDATE users SET password_hash = NULL RETURNING id");
    assert!(browser.get(ACCOUNT).text().contains("workspace” with 1 link."));
    let delete =
        |typed| PageForm::open(&browser, ACCOUNT, "delete-account", &[("confirmation", typed)]).send(&browser).status;
    assert_eq!((["", "yes"].map(delete), site.visit("/a").as_str()), ([400, 400], "https://example.com/a"));
    assert_eq!((delete("Owner@example.com"), site.visit("/a").as_str()), (303, "410"));
}

#[test]
fn the_last_admin_who_can_sign_in_cannot_delete_themselves() {
    let site = TestSite::start();
    let admins = [site.admin(), site.signed_in(OWNER)];
    let delete = |at: usize| admins[at].submit(ACCOUNT, "delete-account", &[("current_password", PASSWORD)]);
    assert!(delete(0).expect(409).text().contains("You are the only admin"));
    site.instance.run(&["user", "create", "suspended@example.com", "--admin"]);
    act(&admins[0], "suspend-account", &[("id", "3"), ("is_on", "true")]);
    delete(0).expect(409);

    act(&admins[0], "set-admin", &[("id", "1"), ("is_on", "true")]);
    let mut statuses = at_once(2, |at| delete(at).status);
    statuses.sort_unstable();
    assert_eq!((statuses, site.count("users WHERE is_admin AND NOT is_suspended")), (vec![303, 409], 1));
}

#[test]
fn someone_without_a_workspace_is_told_how_to_get_one() {
    let site = TestSite::with(&["--trust-local-visitors=off"]);
    let browser = site.colleague("former@example.com", "viewer");
    site.owner.delete("/api/v1/workspace/members/2").expect(204);
    for page in ["/app/links", "/app/links/a", "/app/new", "/app/analytics", "/app/campaigns", "/app/settings/keys"] {
        assert_eq!(browser.get(page).header("location"), "/app/workspaces/new", "{page}");
    }
    let page = browser.get("/app/workspaces/new").expect(200).text();
    assert!(page.contains("for an invitation") && !page.contains("Create workspace"));
    browser.get(ACCOUNT).expect(200);
    browser.get("/app/admin").expect(403);

    PageForm::open(&browser, path_of(&invitation(&site)), "join", &[]).send(&browser).expect(303);
    browser.get("/app/links").expect(200);
}
