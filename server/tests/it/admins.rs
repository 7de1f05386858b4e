//! What only an admin decides: published lists, suspensions, owners, claims to domains and allowlists.

use std::fs;

use hopline_testkit::{Client, Reply, eventually};
use serde_json::json;

use crate::{page_form::PageForm, support::*};

const SCREENING: &str = "/app/admin/screening";
const WORKSPACE: &str = "/app/admin/workspaces/1";
const TARGET: &str = "https://example.com/a";

/// Sends a form of the console that must succeed, and returns the page that follows, with its notice.
#[track_caller]
fn notice(admin: &Client, action: &str, fields: &[(&str, &str)]) -> String {
    act(admin, action, fields);
    admin.get("/app/admin").text()
}

#[test]
fn a_published_list_outlasts_a_process_without_the_setting_until_an_admin_removes_it() {
    let site = TestSite::start();
    let (admin, sibling) = (site.admin(), site.instance.sibling());
    site.link("a");
    let file = site.instance.data_dir().join("list.txt");
    fs::write(&file, "example.com").unwrap();
    let mut with_the_setting = admin.clone();
    let node = sibling.serve(&[&format!("--blocklists={}", file.display())]);
    with_the_setting.origin = node.client.origin.clone();
    eventually("the link is blocked", || (site.visit("/a") == "403").then_some(()));
    let id = site.rows::<i64>("SELECT id FROM blocklists")[0].to_string();
    let refusal = with_the_setting.submit(SCREENING, "remove-blocklist", &[("id", &id)]).expect(409);
    assert!(refusal.text().contains("Take it out there first"));
    drop(node);

    sibling.serve(&[]).client.get("/a").expect(403);
    site.tidy();
    site.owner.post(URLS, json!({"long_url": TARGET})).expect(400);
    assert!(admin.get("/app/admin").text().contains("HOPLINE_BLOCKLISTS does not name it"));

    PageForm::open(&admin, SCREENING, "remove-blocklist", &[]).send(&admin).expect(303);
    eventually("the block is lifted", || (site.visit("/a") == TARGET).then_some(()));
    assert!(admin.get("/app/admin/log").text().contains("Removed the published list list.txt"));
}

#[test]
fn restoring_an_account_ends_only_the_suspension_that_came_with_it() {
    let site = TestSite::start();
    let admin = site.admin();
    site.link("a");
    let set = |action: &str, is_on: bool| notice(&admin, action, &[("id", "1"), ("is_on", &is_on.to_string())]);
    for order in [["suspend-workspace", "suspend-account"], ["suspend-account", "suspend-workspace"]] {
        for action in order {
            set(action, true);
        }
        assert!(set("suspend-account", false).contains("The account is restored. Still suspended"), "{order:?}");
        assert_eq!(site.visit("/a"), "403");
        assert!(
            site.signed_in(OWNER).get("/app/settings/workspace").text().contains("while the workspace is suspended")
        );
        set("suspend-workspace", false);
        assert_eq!(site.visit("/a"), TARGET);
    }
    set("suspend-account", true);
    assert!(admin.get(WORKSPACE).text().contains("Keep it suspended"));
    assert!(set("suspend-account", false).contains("The account is restored, with 1 workspace."));
    assert_eq!(site.visit("/a"), TARGET);

    set("suspend-account", true);
    assert!(set("suspend-workspace", false).contains("account is still suspended"));
}

#[test]
fn the_upgrade_tells_an_earlier_suspension_of_a_workspace_from_its_owners() {
    let site = TestSite::start();
    let admin = site.admin();
    site.stranger();
    act(&admin, "suspend-workspace", &[("id", "3"), ("is_on", "true")]);
    for id in ["1", "3"] {
        act(&admin, "suspend-account", &[("id", id), ("is_on", "true")]);
    }
    site.rows::<i64>("UPDATE workspaces SET suspended_with = NULL RETURNING id");
    let script = include_str!("../../../migration/src/m0002_release_0_2/accounts.sql");
    site.rows::<i64>(&script[script.find("UPDATE workspaces").unwrap()..]);
    assert_eq!(site.rows::<Option<i64>>("SELECT suspended_with FROM workspaces ORDER BY id"), [Some(1), None, None]);
}

#[test]
fn a_link_is_not_called_restored_while_its_workspace_is_suspended() {
    let site = TestSite::start();
    let admin = site.admin();
    site.link("a");
    let id = site.id_of("a");
    let block_and_restore = || {
        act(&admin, "block-link", &[("id", &id)]);
        notice(&admin, "restore-link", &[("id", &id)])
    };
    assert!(block_and_restore().contains("The link is restored."));
    act(&admin, "suspend-workspace", &[("id", "1"), ("is_on", "true")]);
    let page = block_and_restore();
    assert!(page.contains("its workspace is suspended") && !page.contains("is restored"));
}

#[test]
fn a_workspace_whose_owners_are_suspended_is_handed_over() {
    let site = TestSite::start();
    let (admin, editor) = (site.admin(), site.colleague("editor@example.com", "editor"));
    let key = site.key_of(&editor, "full", "");
    let hand_over = |email| admin.submit(WORKSPACE, "hand-over-workspace", &[("id", "1"), ("email", email)]).status;
    let invite = || key.post("/api/v1/workspace/invitations", json!({"role": "viewer"})).status;
    assert_eq!([hand_over("editor@example.com"), invite()], [409, 403]);

    act(&admin, "suspend-account", &[("id", "1"), ("is_on", "true")]);
    assert_eq!([OWNER, "nobody@example.com"].map(hand_over), [400, 400]);
    PageForm::open(&admin, WORKSPACE, "hand-over-workspace", &[("email", "Editor@example.com")])
        .send(&admin)
        .expect(303);
    assert_eq!(invite(), 201);
    assert!(admin.get("/app/admin/log").text().contains("Made editor@example.com an owner of workspace 1"));
}

#[test]
fn a_workspace_without_other_members_can_go_to_any_account() {
    let site = TestSite::start();
    let admin = site.admin();
    site.link("a");
    act(&admin, "suspend-account", &[("id", "1"), ("is_on", "true")]);
    let page = notice(&admin, "hand-over-workspace", &[("id", "1"), ("email", "admin@example.com")]);
    assert!(page.contains("The workspace is still suspended"));
    act(&admin, "suspend-workspace", &[("id", "1"), ("is_on", "false")]);
    act(&admin, "switch-workspace", &[("id", "1")]);
    admin.get("/app/links/a").expect(200);
    assert_eq!(site.visit("/a"), TARGET);
}

#[test]
fn an_unproved_claim_changes_nothing_on_its_host_and_can_be_rejected() {
    let site = TestSite::start();
    let (admin, second_name) = (site.admin(), site.visitor().with("Host", "second.example.org"));
    site.link("a");
    let answers = || ["/", "/app/sign-in", "/a", "/api/health"].map(|path| second_name.get(path).status);
    site.owner.post("/api/v1/domains", json!({"host": "second.example.org"})).expect(201);
    // Makes the node read its domains again.
    site.owner.patch("/api/v1/domains/second.example.org", json!({"root_url": TARGET})).expect(200);
    assert_eq!(answers(), [200, 200, 302, 200]);

    PageForm::open(&admin, "/app/admin", "reject-domain", &[]).send(&admin).expect(303);
    site.owner.get("/api/v1/domains/second.example.org").expect(404);
    assert_eq!(answers(), [200, 200, 302, 200]);
    assert!(admin.get("/app/admin/log").text().contains("claim to second.example.org"));

    site.instance.run(&["domain", "add", "go.example.org", "--user", OWNER]);
    let id = site.rows::<i64>("SELECT id FROM domains")[0].to_string();
    admin.submit("/app/admin", "reject-domain", &[("id", &id)]).expect(404);
    assert_eq!(site.count("domains WHERE state = 'verified'"), 1);
}

#[test]
fn an_allowlist_first_says_how_many_links_it_would_block() {
    let site = TestSite::start();
    let admin = site.admin();
    for alias in ["a", "b", "blocked", "overruled"] {
        site.link(alias);
    }
    site.create(json!({"long_url": "example.org", "fallback_url": "mailto:a@example.org"}));
    site.stranger().post(URLS, json!({"long_url": TARGET})).expect(201);
    act(&admin, "block-link", &[("id", &site.id_of("blocked"))]);
    act(&admin, "restore-link", &[("id", &site.id_of("overruled"))]);
    let listed = || site.count("blocks WHERE kind = 'list'");
    let asks = |reply: &Reply, question: &str| assert!(reply.text().contains(question), "{}", reply.text());

    let typo = [("allowlist", "exmaple.com\nexample.org")];
    let asked = PageForm::open(&admin, WORKSPACE, "set-terms", &typo).send(&admin).expect(400);
    asks(&asked, "would block 3 existing links. Should it leave out example.com, mailto:?");
    let asked = PageForm::open(&admin, SCREENING, "save-lists", &typo).send(&admin).expect(400);
    asks(&asked, "would block 4 existing links");
    assert_eq!((site.visit("/a").as_str(), listed()), (TARGET, 0));

    // A yes to one question is none to the next.
    let yes = PageForm::of(&asked, "save-lists", &[]).toggle("_sure");
    asks(&yes.clone().with("allowlist", "example.com").send(&admin).expect(400), "would block 1 existing link.");
    yes.send(&admin).expect(303);
    eventually("as many are blocked as it said", || (listed() == 4).then_some(()));
    let mended = [("allowlist", "example.com\nexample.org\nmailto:")];
    PageForm::open(&admin, SCREENING, "save-lists", &mended).send(&admin).expect(303);
    eventually("the blocks are lifted", || (listed() == 0).then_some(()));
}

#[test]
fn a_large_count_is_rounded_so_that_new_links_do_not_undo_the_answer() {
    let site = TestSite::start();
    let admin = site.admin();
    site.owner.post("/api/v1/urls/bulk", json!({"links": vec![json!({"long_url": TARGET}); 1234]})).expect(200);
    let asked = PageForm::open(&admin, SCREENING, "save-lists", &[("allowlist", "example.org")]).send(&admin);
    assert!(asked.text().contains("at least 1,200 existing links"));
    site.link("meanwhile");
    PageForm::of(&asked, "save-lists", &[]).toggle("_sure").send(&admin).expect(303);
}
