//! Every page, server function and API call, tried by everyone who should and should not get through.

use std::collections::BTreeSet;

use hopline_testkit::{Client, Reply};
use serde_json::json;

use self::Needs::*;
use crate::support::{OWNER, TestSite, URLS};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Needs {
    Nothing,
    /// Any account, or any valid key.
    Membership,
    Read,
    Create,
    Edit,
    Owner,
    Admin,
    /// Closed to all on this instance.
    Setting,
}

/// Inputs are valid, so that only rights can refuse them, and name nothing real, so that nothing is lost.
const PAGES: &[(&str, Needs)] = &[
    ("/", Nothing),
    ("/app", Nothing),
    ("/app/", Nothing),
    ("/app/sign-in", Nothing),
    ("/app/sign-up", Setting),
    ("/app/setup", Nothing),
    ("/app/join", Nothing),
    ("/app/forgot", Nothing),
    ("/app/reset", Nothing),
    ("/app/links", Read),
    ("/app/links/{code}", Read),
    ("/app/links/{code}/rules", Read),
    ("/app/settings/domains", Read),
    ("/app/settings/domains/{host}", Owner),
    ("/app/new", Create),
    ("/app/delete", Edit),
    ("/app/qr/{code}", Read),
    ("/app/campaigns", Read),
    ("/app/campaigns/{name}", Read),
    ("/app/campaigns/{name}/recipients", Read),
    ("/app/campaigns/{name}/recipients.csv", Read),
    ("/app/campaigns/{name}/settings", Edit),
    ("/app/sheets/{id}", Create),
    ("/app/sheets/{id}/download", Create),
    ("/app/settings/webhooks", Owner),
    ("/app/settings/webhooks/{id}", Owner),
    ("/app/analytics", Read),
    ("/app/analytics/figures.csv", Read),
    ("/app/analytics/clicks.csv", Read),
    ("/app/shared/{token}", Nothing),
    ("/app/settings/shared", Edit),
    ("/app/settings/workspace", Membership),
    ("/app/settings/members", Read),
    ("/app/settings/tags", Read),
    ("/app/settings/keys", Membership),
    ("/app/settings/account", Membership),
    ("/app/admin/accounts", Admin),
    ("/app/admin/jobs", Admin),
    ("/app/admin", Admin),
    ("/app/admin/reports", Admin),
    ("/app/admin/links", Admin),
    ("/app/admin/workspaces", Admin),
    ("/app/admin/workspaces/{id}", Admin),
    ("/app/admin/screening", Admin),
    ("/app/admin/log", Admin),
    ("/app/settings/account/two-factor", Membership),
    ("/app/code", Nothing),
    ("/app/sso", Nothing),
    ("/app/sso/back", Nothing),
    ("/app/report", Nothing),
    ("/app/settings/imports", Read),
    ("/app/settings/imports/{id}", Edit),
    ("/app/settings/imports/{id}/rows.csv", Edit),
    ("/app/settings/export", Read),
    ("/app/workspaces/new", Owner),
];

const FUNCTIONS: &[(&str, &str, Needs)] = &[
    ("sign-in", "email=a@example.com&password=wrong", Nothing),
    ("register", "email=a@example.com&password=long+enough", Setting),
    ("mail-reset-link", "email=a@example.com", Setting),
    ("reset-password", "token=none&password=long+enough", Nothing),
    ("recent-links", "", Nothing),
    ("shorten", "long_url=example.com", Create),
    ("save-link", "link[long_url]=example.com", Create),
    ("find-links", r#"{"workspace_id": 1, "query": {}}"#, Read),
    ("load-board", r#"{"source": {"Workspace": 1}, "query": ""}"#, Read),
    ("share-stats", "link=none", Edit),
    ("revoke-share", "id=0", Edit),
    ("act-on-links", "action=archive&codes[]=none", Edit),
    ("delete-links", "codes[]=none", Edit),
    ("save-rule", "link=none&rule[long_url]=example.com", Edit),
    ("move-rule", "link=none&id=0&action=up", Edit),
    ("save-split", "link=none", Edit),
    ("add-domain", "host=none", Owner),
    ("verify-domain", "host=none", Owner),
    ("save-domain", "host=none&form[kind]=", Owner),
    ("remove-domain", "host=none&confirmation=none", Owner),
    ("reject-domain", "id=0", Admin),
    ("grant-domain", "id=0&may_take=false", Admin),
    ("rename-tag", "tag=none&name=other", Edit),
    ("delete-tag", "tag=none", Edit),
    ("save-campaign", "form[name]=+", Create),
    ("stop-campaign", "campaign=none&action=pause", Edit),
    ("delete-campaign", "campaign=none&confirmation=none", Edit),
    ("start-sheet", "id=0", Create),
    ("remove-sheet", "id=0", Create),
    ("save-webhook", "id=0&url=none", Owner),
    ("delete-webhook", "id=0", Owner),
    ("test-webhook", "id=0", Owner),
    ("resend", "id=0", Owner),
    ("join", "token=none", Membership),
    ("create-workspace", "name=+", Membership),
    ("switch-workspace", "id=0", Membership),
    ("set-own-addresses", "own_addresses=192.0.2.1", Owner),
    ("update-workspace", "name=Team", Owner),
    ("delete-workspace", "confirmation=no", Owner),
    ("invite", "role=viewer", Owner),
    ("withdraw-invitation", "id=0", Owner),
    ("set-role", "id=0&role=viewer", Owner),
    ("remove-member", "id=0", Owner),
    ("create-key", "name=a&scope=read", Membership),
    ("revoke-key", "id=0", Membership),
    ("change-email", "email=a@example.com&current_password=wrong", Membership),
    ("change-password", "password=long+enough&current_password=wrong", Membership),
    ("delete-account", "current_password=wrong", Membership),
    ("end-session", "id=0", Membership),
    ("add-account", "email=none", Admin),
    ("make-reset-link", "email=none@example.com", Admin),
    ("set-switches", "", Admin),
    ("save-lists", "", Admin),
    ("remove-blocklist", "id=0", Admin),
    ("block-source", "source=none", Admin),
    ("block-link", "id=0", Admin),
    ("restore-link", "id=0", Admin),
    ("dismiss-reports", "id=0", Admin),
    ("reset-two-factor", "email=none@example.com", Admin),
    ("set-admin", "id=0&is_on=true", Admin),
    ("suspend-account", "id=0&is_on=true", Admin),
    ("suspend-workspace", "id=0&is_on=true", Admin),
    ("hand-over-workspace", "id=0&email=none@example.com", Admin),
    ("set-terms", "id=0", Admin),
    ("report-link", "short_url=none&reason=Spam", Nothing),
    ("enter-code", "token=none&code=0", Nothing),
    ("add-two-factor", "secret=A&code=0", Membership),
    ("remove-two-factor", "", Membership),
    ("disconnect", "", Membership),
    ("import-server", "kind=kutt&url=none&api_key=none", Edit),
    ("start-import", "id=0", Edit),
    ("remove-import", "id=0", Edit),
    ("retry-certificate", "host=none", Admin),
    ("run-job", "name=none", Admin),
    // Last, since it ends the session.
    ("sign-out", "", Nothing),
];

const CALLS: &[(&str, &str, &str, Needs)] = &[
    ("GET", "/api/health", "", Nothing),
    ("GET", "/api/ready", "", Nothing),
    ("POST", "/api/v1/urls", r#"{"long_url": "example.com"}"#, Create),
    ("POST", "/api/v1/urls/bulk", r#"{"links": []}"#, Create),
    ("GET", "/api/v1/urls", "", Read),
    ("GET", "/api/v1/urls/{code}", "", Read),
    ("PATCH", "/api/v1/urls/{code}", "{}", Edit),
    ("DELETE", "/api/v1/urls/{code}", "", Edit),
    ("GET", "/api/v1/urls/{code}/history", "", Read),
    ("GET", "/api/v1/urls/{code}/qr", "", Read),
    ("GET", "/api/v1/urls/{code}/stats", "", Read),
    ("GET", "/api/v1/stats", "", Read),
    ("GET", "/api/v1/campaigns/{name}/stats", "", Read),
    ("GET", "/api/v1/clicks", "", Read),
    ("GET", "/api/v1/urls/{code}/clicks", "", Read),
    ("GET", "/api/v1/shares", "", Edit),
    ("POST", "/api/v1/shares", r#"{"link": "none"}"#, Edit),
    ("DELETE", "/api/v1/shares/{id}", "", Edit),
    ("POST", "/api/v1/actions", r#"{"action": "delete", "codes": ["none"]}"#, Edit),
    ("GET", "/api/v1/campaigns", "", Read),
    ("POST", "/api/v1/campaigns", "{}", Create),
    ("GET", "/api/v1/campaigns/{name}", "", Read),
    ("PATCH", "/api/v1/campaigns/{name}", "{}", Edit),
    ("DELETE", "/api/v1/campaigns/{name}", "", Edit),
    ("GET", "/api/v1/campaigns/{name}/recipients", "", Read),
    ("GET", "/api/v1/campaigns/{name}/sheets", "", Edit),
    ("POST", "/api/v1/campaigns/{name}/sheets", "id", Create),
    ("GET", "/api/v1/sheets/{id}", "", Create),
    ("DELETE", "/api/v1/sheets/{id}", "", Create),
    ("POST", "/api/v1/sheets/{id}/start", "", Create),
    ("GET", "/api/v1/sheets/{id}/download", "", Create),
    ("GET", "/api/v1/webhooks", "", Owner),
    ("POST", "/api/v1/webhooks", "{}", Owner),
    ("PATCH", "/api/v1/webhooks/{id}", "{}", Owner),
    ("DELETE", "/api/v1/webhooks/{id}", "", Owner),
    ("POST", "/api/v1/webhooks/{id}/test", "", Owner),
    ("GET", "/api/v1/webhooks/{id}/deliveries", "", Owner),
    ("POST", "/api/v1/deliveries/{id}/resend", "", Owner),
    ("GET", "/api/v1/urls/{code}/route", "", Read),
    ("GET", "/api/tls-ask", "", Nothing),
    ("GET", "/api/v1/domains", "", Read),
    ("POST", "/api/v1/domains", r#"{"host": "none"}"#, Owner),
    ("GET", "/api/v1/domains/{host}", "", Read),
    ("PATCH", "/api/v1/domains/{host}", "{}", Owner),
    ("DELETE", "/api/v1/domains/{host}", "", Owner),
    ("POST", "/api/v1/domains/{host}/verify", "", Owner),
    ("GET", "/api/v1/export", "", Read),
    ("GET", "/api/v1/imports", "", Edit),
    ("POST", "/api/v1/imports", "url", Edit),
    ("POST", "/api/v1/server-imports", r#"{"kind": "kutt", "url": "none", "api_key": "none"}"#, Edit),
    ("GET", "/api/v1/imports/{id}", "", Edit),
    ("DELETE", "/api/v1/imports/{id}", "", Edit),
    ("POST", "/api/v1/imports/{id}/start", "{}", Edit),
    ("GET", "/api/v1/imports/{id}/rows", "", Edit),
    ("GET", "/api/v1/tags", "", Read),
    ("PATCH", "/api/v1/tags/{name}", r#"{"name": "other"}"#, Edit),
    ("DELETE", "/api/v1/tags/{name}", "", Edit),
    ("GET", "/api/v1/workspace", "", Membership),
    ("PATCH", "/api/v1/workspace", "{}", Owner),
    ("GET", "/api/v1/workspace/members", "", Read),
    ("PATCH", "/api/v1/workspace/members/{id}", r#"{"role": "viewer"}"#, Owner),
    ("DELETE", "/api/v1/workspace/members/{id}", "", Owner),
    ("GET", "/api/v1/workspace/invitations", "", Owner),
    ("POST", "/api/v1/workspace/invitations", r#"{"role": "viewer"}"#, Owner),
    ("DELETE", "/api/v1/workspace/invitations/{id}", "", Owner),
];

const STRANGER: &[Needs] = &[Nothing];
const VIEWER: &[Needs] = &[Nothing, Membership, Read];
const EDITOR: &[Needs] = &[Nothing, Membership, Read, Create, Edit];
const WORKSPACE_OWNER: &[Needs] = &[Nothing, Membership, Read, Create, Edit, Owner];

fn filled(path: &str) -> String {
    path.replace("{code}", "none")
        .replace("{name}", "none")
        .replace("{token}", "none")
        .replace("{host}", "none.example")
        .replace("{id}", "0")
}

#[track_caller]
fn check(who: &str, what: &str, is_allowed: bool, reply: Reply) {
    let is_refused = matches!(reply.status, 401 | 403) || reply.header("location").starts_with("/app/sign-in");
    assert!(reply.status < 500 && is_refused != is_allowed, "{who} at {what}: {} {}", reply.status, reply.text());
    assert!(!reply.text().contains("form was incomplete"), "{what} was not given its input");
}

#[test]
fn every_route_and_server_function_is_in_the_tables() {
    let (pages, functions) = hopline_app::paths();
    assert_eq!(BTreeSet::from_iter(pages), PAGES.iter().map(|(path, _)| *path).collect());
    let functions: BTreeSet<_> = functions.into_iter().map(str::to_owned).collect();
    assert_eq!(functions, FUNCTIONS.iter().map(|(name, ..)| format!("/app/do/{name}")).collect());

    let document = TestSite::start().visitor().get("/api/openapi.json").json();
    let paths = document["paths"].as_object().unwrap().iter();
    let calls = paths.flat_map(|(path, item)| {
        item.as_object().unwrap().keys().map(move |method| (method.to_uppercase(), path.as_str()))
    });
    assert_eq!(
        calls.collect::<BTreeSet<_>>(),
        CALLS.iter().map(|(method, path, ..)| (method.to_string(), *path)).collect()
    );
}

#[test]
fn each_role_and_scope_gets_through_exactly_where_it_may() {
    let site = TestSite::with(&["--trust-local-visitors=off"]);
    site.instance.run(&["user", "create", "admin@example.com", "--admin"]);
    let (owner, editor) = (site.signed_in(OWNER), site.colleague("editor@example.com", "editor"));
    let viewer = site.colleague("viewer@example.com", "viewer");
    // Who, then what their cookie opens, then what their key opens.
    let actors: [(&str, Client, &[Needs], &[Needs]); 10] = [
        ("a stranger", site.visitor(), STRANGER, STRANGER),
        ("a full key", site.key_of(&owner, "full", ""), STRANGER, WORKSPACE_OWNER),
        ("a read key", site.key_of(&owner, "read", ""), STRANGER, VIEWER),
        ("a create key", site.key_of(&owner, "create", ""), STRANGER, &[Nothing, Membership, Create]),
        ("a viewer's full key", site.key_of(&viewer, "full", ""), STRANGER, VIEWER),
        ("an editor's full key", site.key_of(&editor, "full", ""), STRANGER, EDITOR),
        ("a viewer", viewer, VIEWER, STRANGER),
        ("an editor", editor, EDITOR, STRANGER),
        ("an owner", owner, WORKSPACE_OWNER, STRANGER),
        (
            "an admin",
            site.signed_in("admin@example.com"),
            &[Nothing, Membership, Read, Create, Edit, Owner, Admin],
            STRANGER,
        ),
    ];
    for (who, client, in_pages, in_api) in actors {
        for (method, path, body, needs) in CALLS {
            check(who, &format!("{method} {path}"), in_api.contains(needs), client.send(method, &filled(path), body));
        }
        for (path, needs) in PAGES {
            check(who, path, in_pages.contains(needs), client.get(&filled(path)));
        }
        for (name, body, needs) in FUNCTIONS {
            check(who, name, in_pages.contains(needs), client.send("POST", &format!("/app/do/{name}"), body));
        }
    }
}

#[test]
fn another_workspaces_owner_can_see_and_change_nothing() {
    let site = TestSite::start();
    let link = site
        .create(json!({"long_url": "secret.example", "custom_alias": "none", "tags": ["none"], "campaign": "none"}));
    let own_browser = site.signed_in(OWNER);
    site.owner.post("/api/v1/shares", json!({})).expect(200);
    site.owner.patch("/api/v1/campaigns/none", json!({"destination": "secret.example"})).expect(200);
    site.owner.send("POST", "/api/v1/campaigns/none/sheets", "id\n7").expect(200);
    site.owner
        .post(
            "/api/v1/webhooks",
            json!({"url": "https://secret.example", "events": ["link.deleted"], "enabled": false}),
        )
        .expect(201);
    site.owner.post("/api/v1/workspace/invitations", json!({"role": "viewer"})).expect(201);

    site.owner.post("/api/v1/domains", json!({"host": "none.example"})).expect(201);
    site.owner.send("POST", "/api/v1/imports?dry_run=true", "url\nsecret.example").expect(200);
    let (key, browser) = (site.stranger(), site.signed_in("stranger@example.com"));
    let first = |table: &str| site.rows::<i64>(&format!("SELECT min(id) FROM {table}"))[0];

    for (method, path, body, _) in CALLS {
        let id = first(if path.contains("invitations") { "tickets WHERE role IS NOT NULL" } else { "members" });
        let reply = key.send(method, &filled(&path.replace("{id}", &id.to_string())), body);
        assert!(reply.status == 404 || !path.contains('{'), "{method} {path}: {}", reply.status);
        assert!(!reply.text().contains("secret.example") && !reply.text().contains(OWNER), "{method} {path}");
    }
    for (path, _) in PAGES {
        let page = browser.get(&format!("{}?code=none&link=none&search=secret", filled(path))).text();
        assert!(!page.contains("secret.example") && !page.contains(OWNER), "{path}");
    }
    for (name, table) in [
        ("revoke-key", "api_keys"),
        ("revoke-share", "shares"),
        ("remove-member", "members"),
        ("switch-workspace", "workspaces"),
    ] {
        browser.send("POST", &format!("/app/do/{name}"), &format!("id={}", first(table))).expect(404);
    }
    browser.send("POST", "/app/do/end-session", &format!("id={}", first("sessions")));
    browser.send("POST", "/app/do/save-link", "link[name]=none&link[long_url]=evil.example").expect(404);

    assert_eq!(site.owner.get(&format!("{URLS}/none")).json(), link);
    own_browser.get("/app/links").expect(200);
}

#[test]
fn other_sites_may_call_with_a_key_and_pages_carry_their_guards() {
    let site = TestSite::with(&["--anonymous-links=on"]);
    let from_afar = |client: &Client| client.with("Origin", "https://tool.example");
    let asked =
        from_afar(&site.visitor()).with("Access-Control-Request-Method", "PATCH").send("OPTIONS", "/api/v1/urls/a", "");
    assert!(asked.header("access-control-allow-headers").contains("authorization"));
    assert_eq!(asked.header("access-control-allow-credentials"), "");
    let leave = |client: &Client| {
        from_afar(client)
            .post(URLS, json!({"long_url": "example.com"}))
            .header("access-control-allow-origin")
            .to_owned()
    };
    assert_eq!([leave(&site.owner), leave(&site.visitor())], ["https://tool.example", ""]);

    let page = site.visitor().get("/app/sign-in");
    let policy = page.header("content-security-policy");
    assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe-inline"), "{policy}");
    assert_eq!(
        ["x-frame-options", "x-content-type-options", "cache-control"].map(|name| page.header(name)),
        ["DENY", "nosniff", "no-store"]
    );
}
