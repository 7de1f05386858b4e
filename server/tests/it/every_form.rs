//! Every form, taken from its real page and sent twice at once.

use std::collections::BTreeSet;

use hopline_testkit::{Client, Dns, Endpoint, Reply, eventually};
use serde_json::json;

use crate::{
    page_form::{PageForm, uploader},
    support::*,
    two_factor::code,
};

/// Server functions that islands call to read.
const NOT_FORMS: [&str; 3] = ["find-links", "load-board", "recent-links"];
/// It needs a DNS server, so it has a test of its own.
const VERIFY: &str = "verify-domain";
/// It is served only by HTTPS, so the tests of renewal send it twice.
const RETRY: &str = "retry-certificate";
const ACCOUNT: &str = "/app/settings/account";
const CURRENT: (&str, &str) = ("current_password", PASSWORD);

struct Walk {
    site: TestSite,
    browser: Client,
    covered: BTreeSet<String>,
}

impl Walk {
    /// `effect` is `+` or `-` and what to count, which must then be one more or one fewer.
    #[track_caller]
    fn twice(&mut self, page: &str, action: &str, fields: &[(&str, &str)], effect: &str) -> Reply {
        let form = PageForm::open(&self.browser, page, action, fields);
        self.covered.insert(action.to_owned());
        self.check(action, effect, || form.send(&self.browser))
    }

    #[track_caller]
    fn upload(&self, page: &str, file: &str, effect: &str) -> String {
        let send = uploader(&self.browser, page);
        self.check(page, effect, || send(file)).header("location").to_owned()
    }

    #[track_caller]
    fn check(&self, name: &str, effect: &str, send: impl Fn() -> Reply + Sync) -> Reply {
        let (sign, counted) = effect.split_at(1);
        let expected = self.site.count(counted) + if sign == "+" { 1 } else { -1 };
        let mut answers = at_once(2, |_| send());
        // A slower second click comes with the cookies that the first was given.
        answers.push(send());
        let seen = |reply: &Reply| (reply.status, reply.header("location").to_owned(), reply.text());
        assert!(answers[0].status < 400, "{name}: {:?}", seen(&answers[0]));
        assert!(answers.iter().all(|answer| seen(answer) == seen(&answers[0])), "{name}: the answers differ");
        eventually(name, || (self.site.count(counted) == expected).then_some(()));
        answers.remove(0)
    }

    fn first_id(&self, from: &str) -> String {
        self.site.rows::<i64>(&format!("SELECT id FROM {from}"))[0].to_string()
    }
}

#[test]
fn every_form_sent_twice_at_once_has_one_effect_and_one_answer() {
    let outside = Endpoint::start(|_| {
        let none = json!({"data": [], "pagination": {"currentPage": 1, "pagesCount": 1, "totalItems": 0}});
        ("200 OK".to_owned(), json!({"shortUrls": none, "version": "4.0.0"}).to_string())
    });
    let site = TestSite::with(&[
        "--outbound-ranges=127.0.0.1",
        "--anonymous-links=on",
        "--rate-limits=off",
        "--smtp-url=smtp://127.0.0.1:1",
        "--mail-from=hopline@example.com",
        "--oidc-issuer=http://127.0.0.1:1",
        "--oidc-client-id=hopline",
        "--oidc-client-secret=secret",
    ]);
    let mut walk = Walk { browser: site.visitor(), site, covered: BTreeSet::new() };
    let admin = first_steps(&mut walk);
    links(&mut walk);
    campaigns_and_imports(&mut walk, &outside);
    settings(&mut walk, &outside);
    let owner = std::mem::replace(&mut walk.browser, admin);
    console(&mut walk);
    walk.browser = owner;
    account(&mut walk);

    let functions = hopline_app::paths().1.into_iter().map(|path| path.trim_start_matches("/app/do/"));
    let forms = BTreeSet::from_iter(
        functions.filter(|name| !NOT_FORMS.contains(name) && ![VERIFY, RETRY].contains(name)).map(str::to_owned),
    );
    assert_eq!(Vec::from_iter(forms.difference(&walk.covered)), Vec::<&String>::new(), "forms that are not walked");
}

#[test]
#[ignore = "needs pebble"]
fn a_domain_verified_twice_at_once_has_one_answer() {
    let dns = Dns::start();
    let site = TestSite::with(&[&format!("--dns-server={}", dns.address)]);
    let domain = site.owner.post("/api/v1/domains", json!({"host": "go.example.org"})).expect(201).json();
    dns.add_txt(text(&domain["record_name"]), text(&domain["record_value"]));
    let mut walk = Walk { browser: site.signed_in(OWNER), site, covered: BTreeSet::new() };
    walk.twice("/app/settings/domains/go.example.org", VERIFY, &[], "+domains WHERE state = 'verified'");
}

/// Leaves the owner signed in, and returns the admin's browser.
fn first_steps(walk: &mut Walk) -> Client {
    walk.twice("/", "shorten", &[("long_url", "example.com/guest"), ("custom_alias", "guest")], "+links");
    walk.twice(
        "/app/report",
        "report-link",
        &[("short_url", &format!("{}/guest", walk.site.hopline.site.origin()))],
        "+reports",
    );
    walk.twice("/app/forgot", "mail-reset-link", &[("email", OWNER)], "+tickets");
    let setup = walk.site.setup_link();
    walk.twice(path_of(&setup), "register", &[("email", "admin@example.com"), ("password", PASSWORD)], "+sessions");
    let admin = std::mem::replace(&mut walk.browser, walk.site.visitor());

    let reset = walk.site.instance.run(&["user", "reset-link", OWNER]);
    walk.twice(path_of(&reset), "reset-password", &[("password", PASSWORD)], "+sessions");
    assert!(is_signed_in(&admin) && is_signed_in(&walk.browser));
    walk.twice("/app/links", "sign-out", &[], "-sessions");
    walk.twice("/app/sign-in", "sign-in", &[("email", OWNER), ("password", PASSWORD)], "+sessions");
    admin
}

fn links(walk: &mut Walk) {
    const RULES: &str = "/app/links/a/rules";
    const EDITS: &str = "+link_history";
    walk.twice("/app/new", "save-link", &[("link[long_url]", "example.com")], "+links");
    walk.site.link("a");
    walk.twice("/app/links/a", "save-link", &[("link[tags]", "red")], EDITS);
    walk.twice(RULES, "save-rule", &[("rule[long_url]", "example.com/de"), ("rule[languages]", "de")], EDITS);
    walk.twice(RULES, "move-rule", &[("action", "remove")], EDITS);
    walk.twice(RULES, "save-split", &[("sides[0][long_url]", "example.com/b")], EDITS);
    walk.twice("/app/links", "act-on-links", &[("codes[]", "a"), ("action", "archive")], EDITS);
    walk.twice("/app/settings/tags", "rename-tag", &[("name", "blue")], "+tags WHERE name = 'blue'");
    walk.twice("/app/settings/tags", "delete-tag", &[], "-tags");
    walk.twice("/app/settings/shared?link=a", "share-stats", &[], "+shares");
    walk.twice("/app/settings/shared", "revoke-share", &[], "-shares");
    walk.twice("/app/delete?code=a", "delete-links", &[], "-links");
}

fn campaigns_and_imports(walk: &mut Walk, outside: &Endpoint) {
    const SETTINGS: &str = "/app/campaigns/spring/settings";
    let campaign = [("form[name]", "spring"), ("form[destination]", "example.com/{id}")];
    walk.twice("/app/campaigns", "save-campaign", &campaign, "+campaigns");
    let sheet = walk.upload("/app/campaigns/spring/recipients", "id\n1\n", "+sheets");
    walk.twice(&sheet, "start-sheet", &[], "+links");
    walk.twice(&sheet, "remove-sheet", &[], "-sheets");
    walk.twice(SETTINGS, "stop-campaign", &[("action", "pause")], "+campaigns WHERE is_paused");
    walk.twice(SETTINGS, "delete-campaign", &[("confirmation", "spring")], "-campaigns WHERE name = 'spring'");

    let import = walk.upload("/app/settings/imports", "url\nexample.com/imported\n", "+imports");
    walk.twice(&import, "start-import", &[], "+links WHERE destination LIKE '%imported'");
    walk.twice(&import, "remove-import", &[], "-imports");
    walk.twice("/app/settings/imports", "import-server", &[("url", &outside.origin), ("api_key", "key")], "+imports");
}

fn settings(walk: &mut Walk, outside: &Endpoint) {
    const MEMBERS: &str = "/app/settings/members";
    walk.twice("/app/settings/workspace", "update-workspace", &[("name", "Team")], "+workspaces WHERE name = 'Team'");
    walk.twice(
        "/app/settings/workspace",
        "set-own-addresses",
        &[("own_addresses", "192.0.2.1")],
        "+workspaces WHERE own_addresses IS NOT NULL",
    );
    walk.twice("/app/settings/keys", "create-key", &[("name", "script")], "+api_keys");
    walk.twice(
        "/app/settings/keys",
        "revoke-key",
        &[("id", &walk.first_id("api_keys WHERE name = 'script'"))],
        "-api_keys",
    );

    walk.twice("/app/settings/webhooks", "save-webhook", &[("url", &outside.origin)], "+webhooks");
    let webhook = format!("/app/settings/webhooks/{}", walk.first_id("webhooks"));
    let asked = outside.received().len();
    walk.twice(&webhook, "test-webhook", &[], "+deliveries");
    walk.twice(&webhook, "resend", &[], "+deliveries WHERE attempts = 2");
    assert_eq!(outside.received().len(), asked + 2);
    walk.twice(&webhook, "delete-webhook", &[], "-webhooks");

    walk.twice(MEMBERS, "invite", &[], "+tickets");
    walk.twice(MEMBERS, "withdraw-invitation", &[], "-tickets");
    let invitation = shown(walk.twice(MEMBERS, "invite", &[], "+tickets"));
    walk.site.stranger();
    let owner = std::mem::replace(&mut walk.browser, walk.site.signed_in("stranger@example.com"));
    walk.twice(path_of(&invitation), "join", &[], "+members");
    walk.browser = owner;
    let member = walk.first_id("members WHERE role = 'editor'");
    walk.twice(MEMBERS, "set-role", &[("id", &member), ("role", "viewer")], "+members WHERE role = 'viewer'");
    walk.twice(MEMBERS, "remove-member", &[("id", &member)], "-members");

    const DOMAIN: &str = "/app/settings/domains/go.example.org";
    walk.twice("/app/settings/domains", "add-domain", &[("host", "go.example.org")], "+domains");
    walk.twice(
        DOMAIN,
        "save-domain",
        &[("form[root_url]", "example.com/root")],
        "+domains WHERE options LIKE '%/root%'",
    );
    walk.twice(DOMAIN, "remove-domain", &[("confirmation", "go.example.org")], "-domains");
    walk.twice("/app/settings/domains", "add-domain", &[("host", "go.example.org")], "+domains");
}

fn console(walk: &mut Walk) {
    const ACCOUNTS: &str = "/app/admin/accounts";
    const LOGGED: &str = "+audit_log";
    let (link, stranger) = (walk.site.id_of("guest"), walk.first_id("users WHERE email LIKE 'stranger%'"));
    walk.twice("/app/admin", "set-switches", &[("sign_up", "true")], LOGGED);
    walk.twice("/app/admin", "grant-domain", &[], LOGGED);
    walk.site.owner.post("/api/v1/domains", json!({"host": "other.example.org"})).expect(201);
    walk.twice("/app/admin", "reject-domain", &[], LOGGED);
    walk.site.rows::<i64>(
        "INSERT INTO blocklists SELECT 1, 'old.txt', 0, 0, NULL, 0, NULL, secret FROM instance RETURNING id",
    );
    walk.twice("/app/admin/screening", "remove-blocklist", &[], LOGGED);
    walk.twice("/app/admin/screening", "save-lists", &[("blocklist", "bad.example")], LOGGED);
    walk.twice("/app/admin/reports", "dismiss-reports", &[], "-reports");
    walk.twice("/app/admin/links", "block-link", &[("id", &link), ("reason", "Spam")], LOGGED);
    walk.twice("/app/admin/links", "restore-link", &[("id", &link)], LOGGED);
    for host in 0..30 {
        walk.site.visitor().post(URLS, json!({"long_url": format!("host{host}.example")})).expect(201);
    }
    walk.twice("/app/admin", "block-source", &[], LOGGED);
    // Never due by itself, however long the walk has taken.
    walk.site.rows::<i64>(
        "UPDATE jobs SET due_at = due_at * 2, held_until = 0, runs = 100 WHERE name = 'trim_feed' RETURNING runs",
    );
    walk.twice("/app/admin/jobs", "run-job", &[("name", "trim_feed")], "+jobs WHERE runs = 101");
    walk.twice(ACCOUNTS, "add-account", &[("email", "new@example.com")], "+users");
    walk.twice(ACCOUNTS, "make-reset-link", &[("email", "stranger@example.com")], LOGGED);
    walk.site.rows::<i64>(&format!(
        "INSERT INTO second_factors SELECT {stranger}, secret, 0 FROM instance RETURNING user_id"
    ));
    walk.twice(ACCOUNTS, "reset-two-factor", &[], LOGGED);
    walk.twice(ACCOUNTS, "set-admin", &[("id", &stranger)], LOGGED);
    walk.twice(ACCOUNTS, "suspend-account", &[("id", &stranger)], LOGGED);
    let ownerless = format!("/app/admin/workspaces/{}", walk.first_id("workspaces WHERE name LIKE 'stranger%'"));
    walk.twice(&ownerless, "hand-over-workspace", &[("email", "new@example.com")], LOGGED);
    let workspace = format!("/app/admin/workspaces/{}", walk.first_id("workspaces WHERE name LIKE 'admin%'"));
    walk.twice(&workspace, "set-terms", &[("max_links", "5")], LOGGED);
    walk.twice(&workspace, "suspend-workspace", &[], LOGGED);
}

fn account(walk: &mut Walk) {
    const TWO_FACTOR: &str = "/app/settings/account/two-factor";
    let (owner, team) =
        (walk.first_id("users WHERE email LIKE 'owner%'"), walk.first_id("workspaces WHERE name = 'Team'"));
    walk.twice("/app/workspaces/new", "create-workspace", &[("name", "Second")], "+workspaces WHERE name = 'Second'");
    walk.twice("/app/settings/workspace", "delete-workspace", &[("confirmation", "Second")], "-members");
    let in_team = format!("+sessions WHERE data LIKE '%\"workspace_id\":{team}%'");
    walk.twice("/app/links", "switch-workspace", &[("id", &team)], &in_team);

    walk.site
        .rows::<i64>(&format!("INSERT INTO identities VALUES ('http://127.0.0.1:1', 'a', {owner}) RETURNING user_id"));
    walk.twice(ACCOUNT, "disconnect", &[CURRENT], "-identities");
    let enrolment = PageForm::open(&walk.browser, TWO_FACTOR, "add-two-factor", &[CURRENT]);
    let enrolment = enrolment.clone().with("code", &code(&walk.site, enrolment.value("secret")));
    let recovery = shown(walk.check("add-two-factor", "+second_factors", || enrolment.send(&walk.browser)));
    walk.covered.insert("add-two-factor".to_owned());

    let first = std::mem::replace(&mut walk.browser, walk.site.visitor());
    let halfway = walk.twice("/app/sign-in", "sign-in", &[("email", OWNER), ("password", PASSWORD)], "+tickets");
    walk.twice(halfway.header("location"), "enter-code", &[("code", recovery.lines().next().unwrap())], "+sessions");
    walk.twice(ACCOUNT, "end-session", &[], "-sessions");
    assert!(is_signed_in(&walk.browser) && !is_signed_in(&first));
    walk.twice(ACCOUNT, "remove-two-factor", &[CURRENT], "-second_factors");
    walk.twice(ACCOUNT, "change-email", &[("email", "moved@example.com"), CURRENT], "+users WHERE email LIKE 'moved%'");
    walk.twice(
        ACCOUNT,
        "change-password",
        &[("password", "another horse"), CURRENT],
        "+users WHERE password_version = 2",
    );
    walk.twice(ACCOUNT, "delete-account", &[("current_password", "another horse")], "-users");
}
