//! `HTTPS_PROXY` and its kin.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use hopline_testkit::{
    Certificates, Dns, Endpoint, Instance, Node, Pebble, SafeBrowsing, Stack, Tinyproxy, eventually, free_port,
};
use serde_json::json;

use crate::support::*;

fn behind(proxy: &Tinyproxy, instance: &Instance, words: &[&str]) -> Command {
    let mut command = instance.command(words);
    command.envs([("HTTPS_PROXY", &proxy.url), ("http_proxy", &proxy.url)]);
    command
}

fn serving(text: &'static str, tls: Option<&Certificates>) -> Endpoint {
    Endpoint::start_with(tls, move |_| ("200 OK".to_owned(), text.into()))
}

#[test]
#[ignore = "needs tinyproxy: `make test` runs it"]
fn the_operators_services_are_reached_through_the_proxy_unless_no_proxy_names_them() {
    let (proxy, tls, instance) = (Tinyproxy::start(), Certificates::generate(), instance(&Stack::from_env()));
    let key = instance.new_key(OWNER);
    let [secure, plain, spared] = [("a.example", Some(&tls)), ("b.example", None), ("c.example", Some(&tls))]
        .map(|(list, tls)| serving(list, tls).origin);
    let (google, provider) = (SafeBrowsing::start(Some(&tls)), serving("{}", Some(&tls)));
    google.list(&[("d.example/", SafeBrowsing::MALWARE)]);
    let node = Node::start(
        behind(&proxy, &instance, &["serve", "--listen=127.0.0.1:0", "--oidc-client-id=hopline"])
            .arg(format!("--blocklists={secure},{plain},{}", spared.replace("127.0.0.1", "localhost")))
            .arg(format!("--oidc-issuer={}", provider.origin))
            .args(google.flags())
            .env("NO_PROXY", "example.org, localhost")
            .env("SSL_CERT_FILE", tls.authority()),
    );
    for host in ["a.example", "b.example", "c.example", "d.example"] {
        let create = || node.client.with_key(&key).post(URLS, json!({"long_url": host})).status;
        eventually(&format!("{host} is refused"), || (create() == 400).then_some(()));
    }
    node.client.get("/app/sso");
    assert_eq!(provider.received().len(), 1);
    let origins = [&secure, &plain, &google.endpoint.origin, &provider.origin, &spared];
    assert_eq!(origins.map(|origin| proxy.was_asked_for(origin)), [true, true, true, true, false]);

    let health =
        behind(&proxy, &instance, &["health", "--listen", node.client.origin.trim_start_matches("http://")]).output();
    assert!(health.unwrap().status.success() && !proxy.was_asked_for(&node.client.origin));

    let old = serving("{}", None);
    let mut import = behind(&proxy, &instance, &["import", "--from=shlink", &old.origin]);
    let mut import = import.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    import.stdin.take().unwrap().write_all(b"key\n").unwrap();
    import.wait().unwrap();
    assert!(!old.received().is_empty() && proxy.was_asked_for(&old.origin));
}

#[test]
#[ignore = "needs tinyproxy and pebble: `make test` runs it"]
fn a_certificate_is_ordered_through_the_proxy() {
    let (proxy, dns, [plain, secure]) = (Tinyproxy::start(), Dns::start(), [(); 2].map(|()| free_port()));
    let (pebble, instance) = (Pebble::start(&dns, plain), instance(&Stack::from_env()));
    let _node = Node::start(
        behind(&proxy, &instance, &["serve", "--base-url=https://hop.example.org"])
            .args([format!("--listen=127.0.0.1:{plain}"), format!("--https-listen=127.0.0.1:{secure}")])
            .args(&pebble.flags),
    );
    assert!(pebble.visit("hop.example.org", secure).1.is_some() && proxy.was_asked_for(&pebble.address));
}

#[test]
#[ignore = "needs tinyproxy: `make test` runs it"]
fn an_address_from_a_user_never_goes_through_the_proxy() {
    for (ranges, is_admitted) in [("--outbound-ranges=127.0.0.1", true), ("--outbound-ranges=127.0.0.2", false)] {
        let (proxy, instance, endpoint) = (Tinyproxy::start(), instance(&Stack::from_env()), serving("", None));
        let key = instance.new_key(OWNER);
        let node = Node::start(&mut behind(&proxy, &instance, &["serve", "--listen=127.0.0.1:0", ranges]));
        let (owner, url) = (node.client.with_key(&key), endpoint.origin.replace("127.0.0.1", "localhost"));
        let webhook =
            owner.post("/api/v1/webhooks", json!({"url": url, "events": ["link.created"]})).expect(201).json();
        owner.post(URLS, json!({"long_url": "example.com"})).expect(201);
        eventually("the message was tried", || {
            let log = owner.get(&format!("/api/v1/webhooks/{}/deliveries", webhook["id"])).expect(200).text();
            (log.contains("the address is private") || !endpoint.received().is_empty()).then_some(())
        });
        assert_eq!((!endpoint.received().is_empty(), proxy.was_asked_for(&endpoint.origin)), (is_admitted, false));
    }
}

#[test]
fn a_proxy_that_cannot_be_used_is_named_without_its_password() {
    let instance = instance(&Stack::default());
    let node = Node::start(
        instance.command(&["serve", "--listen=127.0.0.1:0"]).env("HTTPS_PROXY", "htp://me:s3cret@127.0.0.1"),
    );
    assert!(node.log().contains("HTTPS_PROXY cannot be used") && !node.log().contains("s3cret"), "{}", node.log());
}
