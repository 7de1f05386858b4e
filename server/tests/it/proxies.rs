//! Each visitor is known by their own address, behind any proxy or CDN.

use std::{fs, net::TcpStream, process::Command};

use hopline_testkit::{Certificates, Nginx, Process, eventually, free_port};
use serde_json::json;
use tempfile::TempDir;

use crate::support::TestSite;

const VISITOR: &str = "203.0.113.9";
/// One of Cloudflare's. It is only ever named in a header.
const EDGE: &str = "172.70.0.1";
/// Where requests come from that play a CDN's part, and those that go around it.
const CDN: &str = "127.0.0.2";
const DIRECT: &str = "127.0.0.3";

/// Its link `/a` leads to `https://example.com/ADDRESS`, for each address that a test may be taken for.
fn site_with(flags: &[&str]) -> TestSite {
    let site = TestSite::with(flags);
    let rule = |address| json!({"addresses": [address], "long_url": format!("https://example.com/{address}")});
    let rules = [VISITOR, "2001:db8::1", EDGE, CDN, DIRECT, "127.0.0.1"].map(rule);
    site.create(json!({"long_url": "https://example.com/other", "custom_alias": "a", "rules": rules}));
    site
}

fn seen_as(site: &TestSite, headers: &[(&str, &str)]) -> String {
    let visitor = headers.iter().fold(site.visitor(), |visitor, (name, value)| visitor.with(name, value));
    visitor.get("/a").expect(302).header("location").replace("https://example.com/", "")
}

/// The same through a proxy's HTTPS port. Empty if the request failed.
fn seen_through(host: &str, port: u16, from: &str, forwarded_for: &str) -> String {
    let mut curl = Command::new("curl");
    curl.args(["--silent", "--insecure", "--noproxy", "*", "--output", "/dev/null", "--write-out", "%{redirect_url}"])
        .args(["--interface", from, "--header", &format!("X-Forwarded-For: {forwarded_for}")])
        .args(["--resolve", &format!("{host}:{port}:127.0.0.1"), &format!("https://{host}:{port}/a")]);
    String::from_utf8(curl.output().unwrap().stdout).unwrap().replace("https://example.com/", "")
}

#[track_caller]
fn believes_only_the_cdn(host: &str, port: u16) {
    let seen = |from, header: &str| seen_through(host, port, from, header);
    assert_eq!(seen(CDN, VISITOR), VISITOR);
    assert_eq!(seen(CDN, &format!("{VISITOR},[2001:db8::1]")), "2001:db8::1");
    assert_eq!([seen(DIRECT, VISITOR), seen(DIRECT, &format!("{VISITOR}, {CDN}")), seen(DIRECT, "")], [DIRECT; 3]);
}

#[test]
fn the_words_for_proxies_stand_for_their_ranges() {
    let site = site_with(&["--trusted-proxies=private,cloudflare"]);
    let seen = |chain: &str| seen_as(&site, &[("X-Forwarded-For", chain), ("CF-Connecting-IP", "192.0.2.1")]);
    assert_eq!(seen(&format!("192.0.2.1,{VISITOR}, {EDGE}, 10.0.0.7")), VISITOR);
    assert_eq!(seen(&format!("[2001:db8::1]:4711, {EDGE}:443")), "2001:db8::1");
    assert!(!site.admin().get("/app/admin").text().contains("HOPLINE_TRUSTED_PROXIES"));
}

#[test]
fn another_header_is_read_instead_and_only_from_a_trusted_proxy() {
    for (name, value, expected) in [
        ("CF-Connecting-IP", VISITOR, VISITOR),
        ("Forwarded", r#"for=192.0.2.1, for="[2001:db8::1]:4711";proto=https"#, "2001:db8::1"),
        ("CloudFront-Viewer-Address", "2001:db8:0:0:0:0:0:1:4711", "2001:db8::1"),
    ] {
        let site = site_with(&["--trusted-proxies=127.0.0.1", &format!("--client-address-header={name}")]);
        assert_eq!(seen_as(&site, &[(name, value), ("X-Forwarded-For", EDGE)]), expected);
        assert_eq!(seen_as(&site, &[("X-Forwarded-For", VISITOR)]), "127.0.0.1");
    }
    let site = site_with(&["--client-address-header=X-Real-IP"]);
    assert_eq!(seen_as(&site, &[("X-Real-IP", VISITOR)]), "127.0.0.1");
}

#[test]
fn the_settings_that_the_console_gives_make_the_visitor_known() {
    let (through_edge, through_balancer) = (format!("{VISITOR}, {EDGE}"), format!("{VISITOR}, 10.0.0.7"));
    let trusting = &["--trusted-proxies=127.0.0.1"][..];
    for (flags, header, expected) in [
        (&[][..], ("X-Forwarded-For", VISITOR), "TRUSTED_PROXIES=127.0.0.1"),
        (&[][..], ("X-Forwarded-For", &through_edge), "TRUSTED_PROXIES=127.0.0.1,cloudflare"),
        (trusting, ("X-Forwarded-For", &through_edge), "TRUSTED_PROXIES=127.0.0.1,cloudflare"),
        (trusting, ("X-Forwarded-For", &through_balancer), "TRUSTED_PROXIES=127.0.0.1,private"),
        (trusting, ("X-Real-IP", VISITOR), "CLIENT_ADDRESS_HEADER=x-real-ip"),
        (&[][..], ("Fly-Client-IP", VISITOR), "CLIENT_ADDRESS_HEADER=fly-client-ip TRUSTED_PROXIES=127.0.0.1"),
    ] {
        let site = site_with(flags);
        assert_ne!(seen_as(&site, &[header]), VISITOR);
        let page = site.admin().get("/app/admin").text();
        let words = page.split(['>', '<']).filter_map(|word| word.strip_prefix("HOPLINE_"));
        let given = Vec::from_iter(words.filter(|word| word.contains('=')));
        assert_eq!(given.join(" "), expected);
        assert!(!page.contains(VISITOR) && !page.contains("10.0.0.7"));

        let kept = flags.iter().filter(|_| !expected.contains("TRUSTED")).map(|flag| flag.to_string());
        let flags =
            Vec::from_iter(kept.chain(given.iter().map(|word| format!("--{}", word.to_lowercase().replace('_', "-")))));
        let mended = site_with(&Vec::from_iter(flags.iter().map(String::as_str)));
        assert_eq!(seen_as(&mended, &[header]), VISITOR, "{expected}");
        assert!(!mended.admin().get("/app/admin").text().contains("count as one"));
    }
}

#[test]
fn the_console_tells_a_cdn_from_a_visitors_own_proxy() {
    let site = site_with(&["--trusted-proxies=127.0.0.1"]);
    let admin = site.admin();
    let console_after = |headers: &[(&str, &str)]| {
        site.advance(61);
        seen_as(&site, headers);
        admin.get("/app/admin").text()
    };
    let chain = ("X-Forwarded-For", "192.0.2.1, 198.51.100.1");
    assert!(!console_after(&[chain]).contains("count as one"));
    assert!(console_after(&[chain, ("CDN-Loop", "Fastly")]).contains("add its ranges to"));
    let replaced = console_after(&[("X-Forwarded-For", EDGE)]);
    assert!(replaced.contains("instead of replacing it") && replaced.contains("=127.0.0.1,cloudflare"));
}

fn deploy_file(name: &str) -> String {
    fs::read_to_string(format!("{}/../deploy/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
#[ignore = "needs nginx and curl: `make test` runs it"]
fn the_nginx_file_works_behind_a_cdn() {
    let site = site_with(&[&format!("--trusted-proxies=127.0.0.1,{CDN}")]);
    let (certificates, port) = (Certificates::generate(), free_port());
    let mut file = deploy_file("nginx.conf");
    for (shipped, here) in [
        ("127.0.0.1:3000", site.hopline.settings.listen.to_string()),
        ("listen 80;", format!("listen 127.0.0.1:{};", free_port())),
        ("listen 443", format!("listen 127.0.0.1:{port}")),
        ("listen [::]", "#".to_owned()),
        ("/etc/letsencrypt/live/go.example.com/fullchain.pem", certificates.certificate().display().to_string()),
        ("/etc/letsencrypt/live/go.example.com/privkey.pem", certificates.key().display().to_string()),
    ] {
        assert!(file.contains(shipped), "{shipped}");
        file = file.replace(shipped, &here);
    }
    let _nginx = Nginx::start(None, &file, "");
    believes_only_the_cdn("go.example.com", port);
}

#[test]
#[ignore = "needs Caddy and curl: `make test` runs it"]
fn the_caddyfile_works_behind_a_cdn_and_asks_any_node_about_a_domain() {
    let site = site_with(&[&format!("--trusted-proxies=127.0.0.1,{CDN}"), "--base-url=https://asked.example.com"]);
    let (folder, port) = (TempDir::new().unwrap(), free_port());
    // Certificates come from Caddy's own authority, so nothing leaves this machine.
    let options = format!(
        "\n{{\nadmin off\nlocal_certs\nskip_install_trust\ndefault_bind 127.0.0.1\nhttp_port {}\nhttps_port {port}\n",
        free_port()
    );
    let file = deploy_file("Caddyfile");
    assert!(file.contains("\n{\n"));
    fs::write(folder.path().join("Caddyfile"), file.replacen("\n{\n", &options, 1)).unwrap();
    let first_node_is_down = format!("127.0.0.1:{} {}", free_port(), site.hopline.settings.listen);
    let _caddy = Process::spawn(
        Command::new("caddy")
            .arg("run")
            .current_dir(&folder)
            .envs(["XDG_DATA_HOME", "XDG_CONFIG_HOME"].map(|name| (name, folder.path())))
            .envs([("NODES", first_node_is_down), ("ASK_PORT", free_port().to_string())])
            .stderr(fs::File::create(folder.path().join("log")).unwrap()),
    );
    eventually("Caddy listens", || TcpStream::connect(("127.0.0.1", port)).ok());
    eventually("Caddy has its certificate", || {
        (seen_through("go.example.com", port, DIRECT, "") == DIRECT).then_some(())
    });
    believes_only_the_cdn("go.example.com", port);
    believes_only_the_cdn("asked.example.com", port);
    assert_eq!(seen_through("unknown.example.com", port, DIRECT, ""), "");
}
