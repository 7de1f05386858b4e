use hopline_testkit::eventually;
use serde_json::json;

use crate::support::{OWNER, PASSWORD, TestSite, URLS, path_of, text, token_of};

const MEMBERS: &str = "/api/v1/workspace/members";
const INVITATIONS: &str = "/api/v1/workspace/invitations";

#[test]
fn an_invitation_lets_one_person_into_one_workspace_for_a_week() {
    let site = TestSite::with(&["--trust-local-visitors=off"]);
    site.link("shared");
    let invite = || text(&site.owner.post(INVITATIONS, json!({"role": "viewer"})).json()["url"]).to_owned();
    let (link, withdrawn, late) = (invite(), invite(), invite());
    site.owner.delete(&format!("{INVITATIONS}/{}", site.owner.get(INVITATIONS).json()["items"][1]["id"])).expect(204);
    site.visitor().get(path_of(&withdrawn)).expect(410);

    site.stranger();
    let browser = site.signed_in("stranger@example.com");
    let own_workspace = site.rows::<i64>("SELECT max(id) FROM workspaces")[0].to_string();
    let join = || browser.submit(path_of(&link), "join", &[("token", token_of(&link))]).status;
    assert_eq!([join(), join()], [303, 410]);
    browser.get("/app/links/shared").expect(200);
    // A tab that still shows the first workspace must not act on the second.
    browser
        .submit("/app/settings/keys", "create-key", &[("name", "a"), ("scope", "read"), ("_workspace", &own_workspace)])
        .expect(409);
    browser.submit("/app/links", "switch-workspace", &[("id", &own_workspace)]).expect(303);
    browser.get("/app/links/shared").expect(404);

    let invited_only = site.colleague("new@example.com", "editor");
    invited_only.submit("/app/workspaces/new", "create-workspace", &[("name", "Mine")]).expect(403);
    site.advance(7 * 86_400);
    let fields = [("invitation", token_of(&late)), ("email", "late@example.com"), ("password", PASSWORD)];
    site.visitor().submit(path_of(&late), "register", &fields).expect(410);
}

#[test]
fn a_key_follows_its_makers_role_and_ends_with_their_membership() {
    let site = TestSite::start();
    let browser = site.colleague("second@example.com", "owner");
    let key = site.key_of(&browser, "full", "");
    let way_back = text(&key.post(INVITATIONS, json!({"role": "owner"})).json()["url"]).to_owned();
    let [first, second] = [0, 1].map(|at| format!("{MEMBERS}/{}", site.owner.get(MEMBERS).json()["items"][at]["id"]));

    site.owner.patch(&second, json!({"role": "viewer"})).expect(204);
    key.post(URLS, json!({"long_url": "example.com"})).expect(403);
    key.get(URLS).expect(200);
    site.visitor().get(path_of(&way_back)).expect(410);
    assert_eq!(
        [site.owner.patch(&first, json!({"role": "editor"})).status, site.owner.delete(&first).status],
        [409, 409]
    );

    site.owner.delete(&second).expect(204);
    key.get(URLS).expect(401);
    assert_eq!(browser.get("/app/links").header("location"), "/app/workspaces/new");
}

#[test]
fn a_key_stops_when_revoked_on_any_node_or_when_it_expires() {
    let site = TestSite::start();
    let sibling = site.instance.sibling();
    let other = sibling.serve(&[]);
    let browser = site.signed_in(OWNER);
    let (expiring, revoked) = (site.key_of(&browser, "read", "7"), site.key_of(&browser, "read", ""));
    let mut elsewhere = revoked.clone();
    elsewhere.origin = other.client.origin.clone();
    assert_eq!([&expiring, &revoked, &elsewhere].map(|client| client.get(URLS).status), [200; 3]);
    eventually("use is noted", || (site.count("api_keys WHERE last_used_at IS NOT NULL") == 2).then_some(()));

    let invitation = site.owner.post(INVITATIONS, json!({"role": "owner"})).json();
    browser.submit("/app/settings/keys", "revoke-key", &[("id", "1")]).expect(303);
    site.visitor().get(path_of(text(&invitation["url"]))).expect(410);

    let id = site.rows::<i64>("SELECT max(id) FROM api_keys")[0].to_string();
    browser.submit("/app/settings/keys", "revoke-key", &[("id", &id)]).expect(303);
    revoked.get(URLS).expect(401);
    eventually("the other node knows", || (elsewhere.get(URLS).status == 401).then_some(()));
    site.advance(7 * 86_400);
    expiring.get(URLS).expect(401);
}

#[test]
fn a_default_expiry_applies_to_new_links_and_reuse_skips_the_expired() {
    let site = TestSite::start();
    site.link("before");
    let workspace = site.owner.patch("/api/v1/workspace", json!({"default_expiry_days": 2})).expect(200).json();
    assert_eq!(site.owner.get("/api/v1/workspace").json(), workspace);
    let reuse = || site.owner.post(URLS, json!({"long_url": "example.com", "reuse": true})).status;
    site.link("after");
    assert_eq!([reuse(), reuse()], [201, 200]);
    site.advance(2 * 86_400);
    assert_eq!([site.visit("/before"), site.visit("/after")], ["https://example.com/before", "410"]);
    assert_eq!(reuse(), 201);
}

#[test]
fn deleting_a_workspace_stops_all_its_links_and_no_others() {
    let site = TestSite::start();
    let links: Vec<_> =
        (0..1100).map(|n| json!({"long_url": "example.com", "custom_alias": format!("l{n}")})).collect();
    site.owner.post("/api/v1/urls/bulk", json!({"links": links})).expect(200);
    site.stranger().post(URLS, json!({"long_url": "example.org", "custom_alias": "other"})).expect(201);
    let delete = |name| {
        site.signed_in(OWNER).submit("/app/settings/workspace", "delete-workspace", &[("confirmation", name)]).status
    };
    assert_eq!([delete("yes"), delete("owner's workspace")], [400, 303]);
    assert_eq!(["/l0", "/l1099", "/other"].map(|path| site.visit(path)), ["410", "410", "https://example.org/"]);
}

#[test]
fn an_invitation_expires_with_the_key_that_made_it() {
    let site = TestSite::start();
    let script = site.key_of(&site.signed_in(OWNER), "full", "1");
    let invitation = script.post("/api/v1/workspace/invitations", json!({"role": "viewer"})).expect(201).json();
    let open = || site.visitor().get(path_of(text(&invitation["url"]))).status;
    assert_eq!((open(), site.advance(86_401), open()), (200, (), 410));
}
