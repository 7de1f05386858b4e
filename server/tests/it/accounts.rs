use hopline_testkit::{Client, Reply, Stack};
use serde_json::json;

use crate::support::{OWNER, PASSWORD, TestSite, URLS, at_once, instance, is_signed_in, path_of, shown, token_of};

const ACCOUNT: &str = "/app/settings/account";

fn sign_in(browser: &Client, email: &str, password: &str) -> Reply {
    browser.submit("/app/sign-in", "sign-in", &[("email", email), ("password", password)])
}

#[test]
fn the_setup_link_makes_one_admin_and_is_then_printed_no_more() {
    let instance = instance(&Stack::from_env());
    let setup_link = |log: String| log.split_whitespace().find(|word| word.contains("/app/setup")).map(str::to_owned);
    let earlier = setup_link(instance.serve(&[]).log()).unwrap();
    let node = instance.serve(&["--base-url=https://hop.example"]);
    let link = setup_link(node.log()).unwrap();
    assert!(link.starts_with("https://hop.example/app/setup?token="));

    let set_up = |link: &str, number: usize| {
        let fields =
            [("setup", token_of(link)), ("email", &format!("admin{number}@example.com")), ("password", PASSWORD)];
        let browser = Client::new(&node.client.origin);
        (browser.submit(path_of(link), "register", &fields), browser)
    };
    let (made, refused): (Vec<_>, Vec<_>) =
        at_once(4, |number| set_up(&link, number)).into_iter().partition(|(reply, _)| reply.status == 303);
    assert!(made.len() == 1 && refused.iter().all(|(reply, _)| reply.status == 410));
    made[0].1.get("/app/admin/accounts").expect(200);
    let cookies: Vec<_> =
        made[0].0.headers.get_all("set-cookie").iter().map(|cookie| cookie.to_str().unwrap()).collect();
    assert!(
        cookies.iter().all(|cookie| ["HttpOnly", "Secure", "SameSite=Lax"].iter().all(|flag| cookie.contains(flag))),
        "{cookies:?}"
    );
    set_up(&earlier, 9).0.expect(410);
    drop(node);
    assert_eq!(setup_link(instance.serve(&[]).log()), None);
}

#[test]
fn signing_up_brings_the_browsers_links_along_and_makes_no_admin() {
    let site = TestSite::with(&["--self-registered-links-per-minute=2"]);
    let browser = site.visitor();
    browser.submit("/", "shorten", &[("long_url", "example.com"), ("custom_alias", "mine")]).expect(303);
    site.visitor().submit("/", "shorten", &[("long_url", "example.org"), ("custom_alias", "theirs")]).expect(303);
    site.visit("/mine");
    let sign_up = |email| browser.submit("/app/sign-up", "register", &[("email", email), ("password", PASSWORD)]);
    assert!(!sign_up("OWNER@example.com").expect(409).text().contains(PASSWORD));
    assert!(!sign_up("new@example.com").expect(303).header("set-cookie").contains("Secure"));
    browser.get("/app/admin/accounts").expect(403);

    site.settle();
    let key = site.key_of(&browser, "full", "");
    let links = key.get(URLS).json();
    assert_eq!(
        json!(["short_code", "click_count", "expires_at"].map(|field| &links["items"][0][field])),
        json!(["mine", 1, null])
    );
    assert_eq!(links["items"].as_array().unwrap().len(), 1);
    assert_eq!([0, 1, 2].map(|_| key.post(URLS, json!({"long_url": "example.com"})).status), [201, 201, 429]);
    site.advance(6 * 365 * 86_400);
    assert_eq!([site.visit("/mine"), site.visit("/theirs")], ["https://example.com/", "410"]);
}

#[test]
fn sign_in_is_throttled_alike_for_real_and_unknown_accounts() {
    let site = TestSite::with(&["--trusted-proxies=127.0.0.1"]);
    site.signed_in(OWNER);
    let from = |number: usize| site.visitor().with("X-Forwarded-For", &format!("192.0.2.{number}"));
    for _ in 0..10 {
        sign_in(&from(1), OWNER, PASSWORD).expect(303);
    }
    for email in [OWNER, "nobody@example.com"] {
        let statuses: Vec<_> = (0..9).map(|_| sign_in(&from(1), email, "wrong").status).collect();
        assert_eq!(statuses, [400, 400, 400, 400, 400, 400, 400, 400, 429], "{email}");
        assert!(sign_in(&from(2), email, "wrong").text().contains("address or the password is wrong"));
    }
    sign_in(&from(1), OWNER, PASSWORD).expect(429);
    sign_in(&from(2), OWNER, PASSWORD).expect(303);

    let across_addresses: Vec<_> = (10..22).map(|number| sign_in(&from(number), OWNER, "wrong").status).collect();
    assert_eq!(across_addresses[10..], [400, 429]);
    let across_accounts: Vec<_> =
        (0..31).map(|number| sign_in(&from(3), &format!("u{number}@example.com"), "wrong").status).collect();
    assert_eq!(across_accounts[29..], [400, 429]);
}

#[test]
fn sign_in_goes_on_only_to_a_page_of_the_app() {
    let site = TestSite::start();
    let browser = site.signed_in(OWNER);
    assert_eq!(site.visitor().get("/app/new?url=a").header("location"), "/app/sign-in?next=%2Fapp%2Fnew%3Furl%3Da");
    assert_eq!(browser.get("/app/sign-in?next=%2Fapp%2Fnew%3Furl%3Da").header("location"), "/app/new?url=a");
    for next in [
        "https://evil.example/app/",
        "//evil.example",
        "/short",
        "/app/../short",
        "/app/%2e%2e/short",
        "/app/..\\short",
    ] {
        let reply = site.visitor().submit(
            "/app/sign-in",
            "sign-in",
            &[("email", OWNER), ("password", PASSWORD), ("next", next)],
        );
        assert_eq!(reply.header("location"), "/app/links", "{next}");
    }
}

#[test]
fn sessions_end_when_told_when_idle_and_with_a_new_password() {
    let site = TestSite::start();
    let here = site.signed_in(OWNER);
    let elsewhere = || {
        let browser = site.visitor();
        let cookies = sign_in(&browser, OWNER, PASSWORD).expect(303);
        let mut cookies = cookies.headers.get_all("set-cookie").iter().map(|cookie| cookie.to_str().unwrap());
        let session = cookies.find(|cookie| cookie.starts_with("hopline_session=")).unwrap();
        (browser, site.visitor().with("Cookie", session.split(';').next().unwrap()))
    };
    let (leaving, copied_cookie) = elsewhere();
    assert!(is_signed_in(&copied_cookie));
    leaving.submit(ACCOUNT, "sign-out", &[]).expect(303);
    assert!(!is_signed_in(&copied_cookie));

    let (ended, _) = elsewhere();
    here.submit(ACCOUNT, "end-session", &[("id", &site.rows::<i64>("SELECT max(id) FROM sessions")[0].to_string())])
        .expect(303);
    assert!(!is_signed_in(&ended));

    let (idle, _) = elsewhere();
    for _ in 0..2 {
        site.advance(20 * 86_400);
        assert!(is_signed_in(&here));
    }
    assert!(!is_signed_in(&idle));

    let (other, _) = elsewhere();
    let change = |current| {
        here.submit(ACCOUNT, "change-password", &[("current_password", current), ("password", "another one")]).status
    };
    assert_eq!((change("wrong"), is_signed_in(&other)), (400, true));
    assert_eq!((change(PASSWORD), is_signed_in(&other), is_signed_in(&here)), (303, false, true));
    assert_eq!([PASSWORD, "another one"].map(|password| sign_in(&site.visitor(), OWNER, password).status), [400, 303]);
}

#[test]
fn a_reset_link_comes_from_the_base_url_works_once_and_expires() {
    let site = TestSite::start();
    site.instance.run(&["user", "create", "admin@example.com", "--admin"]);
    let (admin, old_session) =
        (site.signed_in("admin@example.com").with("Host", "evil.example"), site.signed_in(OWNER));
    let new_link = || shown(admin.submit("/app/admin/accounts", "make-reset-link", &[("email", OWNER)]).expect(200));
    let reset = |link: &str, password| {
        site.visitor()
            .submit(path_of(link), "reset-password", &[("token", token_of(link)), ("password", password)])
            .status
    };

    let (link, spare) = (new_link(), new_link());
    assert!(link.starts_with(site.hopline.site.origin()));
    assert_eq!(
        [reset(&link, "short"), reset(&link, PASSWORD), reset(&link, PASSWORD), reset(&spare, PASSWORD)],
        [400, 303, 410, 410]
    );
    assert!(!is_signed_in(&old_session));
    let late = new_link();
    site.advance(86_401);
    assert_eq!(reset(&late, PASSWORD), 410);
}

#[test]
fn a_changed_address_is_the_one_that_signs_in() {
    let site = TestSite::start();
    site.stranger();
    let browser = site.signed_in(OWNER);
    let old_link = site.instance.run(&["user", "reset-link", OWNER]);
    let change =
        |email| browser.submit(ACCOUNT, "change-email", &[("email", email), ("current_password", PASSWORD)]).status;
    assert_eq!([change("stranger@example.com"), change("New@Example.com")], [409, 303]);
    assert_eq!([OWNER, "new@example.com"].map(|email| sign_in(&site.visitor(), email, PASSWORD).status), [400, 303]);
    site.visitor().get(path_of(&old_link)).expect(410);
}

#[test]
fn a_deleted_account_takes_its_data_and_leaves_its_codes_taken() {
    let site = TestSite::start();
    site.create(json!({"long_url": "example.com", "custom_alias": "mine", "tags": ["a"], "campaign": "b"}));
    site.visit("/mine");
    site.settle();
    let (owner, editor) = (site.signed_in(OWNER), site.colleague("editor@example.com", "editor"));
    let delete = |browser: &Client| browser.submit(ACCOUNT, "delete-account", &[("current_password", PASSWORD)]).status;
    assert_eq!([delete(&owner), delete(&editor)], [409, 303]);
    assert_eq!(site.visit("/mine"), "https://example.com/");
    assert_eq!(delete(&owner), 303);

    assert_eq!(site.visit("/mine"), "410");
    site.owner.get(URLS).expect(401);
    site.settle();
    for table in [
        "users",
        "workspaces",
        "sessions",
        "api_keys",
        "links",
        "link_tags",
        "tags",
        "campaigns",
        "clicks",
        "link_totals",
        "rollups",
        "rollup_pieces",
        "link_search",
    ] {
        assert_eq!(site.count(table), 0, "{table}");
    }
    let again = site.visitor().with_key(&site.instance.new_key(OWNER));
    again.post(URLS, json!({"long_url": "example.com", "custom_alias": "mine"})).expect(409);
}

#[test]
fn the_setup_link_promotes_an_account_only_for_its_password() {
    let instance = instance(&Stack::from_env());
    let node = instance.serve(&[]);
    let (log, browser) = (node.log(), Client::new(&node.client.origin));
    browser.submit("/app/sign-up", "register", &[("email", OWNER), ("password", PASSWORD)]).expect(303);
    let link = log.split_whitespace().find(|word| word.contains("/app/setup")).unwrap();
    let set_up = |password| {
        let fields = [("setup", token_of(link)), ("email", OWNER), ("password", password)];
        (browser.submit(path_of(link), "register", &fields).status, browser.get("/app/admin").status)
    };
    assert_eq!([set_up("another password"), set_up(PASSWORD)], [(400, 403), (303, 200)]);
}
