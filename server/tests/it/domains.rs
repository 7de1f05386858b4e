//! Custom domains, their proof and their certificates.

use hopline_testkit::{Client, Dns, Pebble, eventually, free_port};
use serde_json::json;

use crate::support::*;

const HOST: &str = "go.example.org";
const DOMAIN: &str = "/api/v1/domains/go.example.org";

/// Gives the owner [`HOST`], and returns a visitor of it.
fn granted(site: &TestSite) -> Client {
    site.instance.run(&["domain", "add", HOST, "--user", OWNER]);
    eventually("the node knows the domain", || {
        (site.visitor().get(&format!("/api/tls-ask?domain={HOST}")).status == 200).then_some(())
    });
    site.visitor().with("Host", HOST)
}

#[test]
fn a_domain_has_its_own_codes_and_never_serves_the_dashboard() {
    let site = TestSite::start();
    let visitor = granted(&site);
    site.link("a");
    for alias in ["a", "app"] {
        let link =
            site.create(json!({"long_url": "https://example.net/", "custom_alias": alias, "domain": "GO.example.org"}));
        assert!(text(&link["short_url"]).starts_with("http://go.example.org"), "{link}");
    }
    let place = |path| {
        let reply = visitor.get(path);
        format!("{} {}", reply.status, reply.header("location"))
    };
    assert_eq!(
        ["/a", "/app", "/", "/app/sign-in", "/api/v1/urls", "/.well-known/assetlinks.json"].map(place),
        ["302 https://example.net/", "302 https://example.net/", "404 ", "404 ", "404 ", "404 "]
    );
    assert_eq!(site.visit("/a"), "https://example.com/a");
    site.visitor().with("Host", "Go.Example.org.:8080").get("/app/sign-in").expect(404);

    let options = json!({"root_url": "example.com/root", "not_found_url": "example.com/lost", "android_association": "[]", "codes": {"length": 4, "alphabet": "lowercase"}});
    site.owner.patch(DOMAIN, options).expect(200);
    site.owner.patch(DOMAIN, json!({"apple_association": "{"})).expect(400);
    site.owner.patch(DOMAIN, json!({"not_found_url": "go.example.org/loop"})).expect(400);
    assert_eq!(["/", "/nothing"].map(place), ["302 https://example.com/root", "302 https://example.com/lost"]);
    assert_eq!(visitor.get("/.well-known/assetlinks.json").expect(200).header("content-type"), "application/json");
    assert_eq!(text(&site.create(json!({"long_url": "example.com", "domain": HOST}))["short_code"]).len(), 4);

    site.settle();
    let clicks = |path: &str| site.owner.get(path).expect(200).json()["click_count"].clone();
    assert_eq!(
        [
            clicks("/api/v1/stats"),
            clicks("/api/v1/stats?domain=go.example.org"),
            clicks("/api/v1/urls/a/stats?domain=go.example.org")
        ],
        [3, 2, 1]
    );
    assert_eq!(site.owner.get("/api/v1/urls?domain=go.example.org").json()["items"].as_array().unwrap().len(), 3);
    assert!(
        site.signed_in(OWNER).get("/app/links/%2F%2Fgo.example.org%2Fa").expect(200).text().contains("example.net")
    );
    site.stranger().post(URLS, json!({"long_url": "example.com", "domain": HOST})).expect(400);

    site.owner.delete(DOMAIN).expect(204);
    assert_eq!(["/a", "/", "/app/sign-in"].map(place), ["410 "; 3]);
    eventually("its links are gone", || (site.count("links") == 1).then_some(()));
}

#[test]
fn a_moved_domain_keeps_its_codes_from_the_next_holder() {
    let site = TestSite::start();
    let (stranger, admin) = (site.stranger(), site.admin());
    stranger.post("/api/v1/domains", json!({"host": HOST})).expect(201);
    let visitor = granted(&site);
    site.owner.post("/api/v1/campaigns", json!({"name": "c", "domain": HOST})).expect(201);
    site.create(json!({"long_url": "example.com", "campaign": "c", "custom_alias": "a"}));
    visitor.get("/a").expect(302);
    act(&admin, "grant-domain", &[("id", "1"), ("may_take", "true")]);
    visitor.get("/a").expect(410);
    assert_eq!(
        ["a", "b"].map(|alias| stranger
            .post(URLS, json!({"long_url": "example.com", "domain": HOST, "custom_alias": alias}))
            .status),
        [409, 201]
    );
}

#[test]
#[ignore = "needs pebble"]
fn only_the_workspace_whose_record_is_in_dns_gets_the_domain() {
    let dns = Dns::start();
    let site = TestSite::with(&[&format!("--dns-server={}", dns.address)]);
    let stranger = site.stranger();
    let [_, own] =
        [&stranger, &site.owner].map(|api| api.post("/api/v1/domains", json!({"host": HOST})).expect(201).json());
    let verify = |api: &Client| api.post(&format!("{DOMAIN}/verify"), json!({})).status;
    assert_eq!(verify(&site.owner), 409);
    site.owner.post(URLS, json!({"long_url": "example.com", "domain": HOST})).expect(400);
    site.visitor().get(&format!("/api/tls-ask?domain={HOST}")).expect(404);
    dns.add_txt(text(&own["record_name"]), text(&own["record_value"]));
    assert_eq!([verify(&stranger), verify(&site.owner)], [409, 200]);
    site.create(json!({"long_url": "example.com", "domain": HOST}));
}

#[test]
#[ignore = "needs pebble"]
fn a_certificate_is_ordered_served_shared_and_renewed_but_never_for_an_unknown_host() {
    let (dns, [plain, secure, other_secure]) = (Dns::start(), [(); 3].map(|()| free_port()));
    let pebble = Pebble::start(&dns, plain);
    let shared = [&pebble.flags[0], &pebble.flags[1], "--base-url=https://hop.example.org"];
    let site = TestSite::with(
        &[&shared[..], &[&format!("--listen=127.0.0.1:{plain}"), &format!("--https-listen=127.0.0.1:{secure}")]]
            .concat(),
    );
    site.instance.run(&["domain", "add", HOST]);
    site.instance.run(&["shorten", "example.com", "--alias=a", "--domain", HOST]);
    let visitor = site.visitor().with("Host", HOST);
    eventually("the node knows the link", || (visitor.get("/a").status == 302).then_some(()));
    let visit = |host: &str, port: u16| pebble.visit(host, port);
    assert_eq!((visit("unknown.example.org", secure), pebble.orders()), (("000".to_owned(), None), 0));

    let firsts = at_once(4, |_| visit(HOST, secure));
    let first = firsts[0].clone();
    assert!(first.0 == "302" && first.1.is_some() && firsts.iter().all(|other| *other == first), "{firsts:?}");
    let sibling = site.instance.sibling();
    let _other = sibling.serve(&[&shared[..], &[&format!("--https-listen=127.0.0.1:{other_secure}")]].concat());
    site.tidy();
    assert_eq!((visit(HOST, other_secure), pebble.orders()), (first.clone(), 1));

    // Pebble's certificates last five years.
    site.advance(4 * 365 * 86_400);
    site.tidy();
    // The schedule may have begun the order first, and then this run does not wait for it.
    let renewed = eventually("it is renewed", || Some(visit(HOST, secure)).filter(|now| *now != first));
    assert!(renewed.0 == "302" && pebble.orders() == 2, "{renewed:?}");
    eventually("the other node serves the new one", || (visit(HOST, other_secure) == renewed).then_some(()));
    assert_eq!(
        site.visitor().get("/app/sign-in").expect(308).header("location"),
        "https://hop.example.org/app/sign-in"
    );
    assert_eq!(visit("hop.example.org", secure).0, "404");
}
