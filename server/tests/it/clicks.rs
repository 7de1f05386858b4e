mod scanners;

use std::{
    fs,
    io::{self, Write},
    net::TcpStream,
    path::Path,
};

use hopline_testkit::BROWSER;
use serde_json::json;

use crate::support::{TestSite, URLS};

/// In the country data, and never contacted.
const GERMAN_ADDRESS: &str = "134.76.10.47";

#[test]
fn a_click_is_a_row_with_every_field_and_no_address() {
    let site = TestSite::with(&["--trusted-proxies=127.0.0.1"]);
    site.link("sale");
    let visitor = site.visitor().with("X-Forwarded-For", GERMAN_ADDRESS);
    let scan = visitor.with("Referer", "https://www.News.example/story?token=secret").get("/sale?_qr").expect(302);
    assert_eq!(scan.header("location"), "https://example.com/sale");
    assert!(!holds(site.instance.data_dir(), GERMAN_ADDRESS.as_bytes()));
    site.settle();

    let columns = "code, country, referrer, user_agent, is_bot, is_qr, is_unique, destination";
    let rows = site
        .rows::<(String, String, String, String, bool, bool, bool, i16)>(&format!("SELECT {columns} FROM click_log"));
    assert_eq!(rows, [("sale".into(), "DE".into(), "news.example".into(), BROWSER.into(), false, true, true, 0)]);
    assert!(
        !holds(site.instance.data_dir(), GERMAN_ADDRESS.as_bytes())
            && !holds(site.instance.data_dir(), b"token=secret")
    );
}

fn holds(path: &Path, needle: &[u8]) -> bool {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().any(|entry| holds(&entry.path(), needle)),
        // Another process reads it: closing a file here would drop SQLite's locks on it.
        Err(_) => {
            let bytes = std::process::Command::new("cat").arg(path).output().unwrap().stdout;
            bytes.windows(needle.len()).any(|window| window == needle)
        }
    }
}

#[test]
fn an_operators_own_country_file_takes_the_place_of_the_built_in_one() {
    // The smallest MaxMind database: one node, whose lower half of all addresses is in Nepal.
    let text = |text: &str| [&[0x40 | text.len() as u8], text.as_bytes()].concat();
    let mut file =
        [&[0, 0, 17, 0, 0, 1][..], &[0; 16], &[0xe1], &text("country"), &[0xe1], &text("iso_code"), &text("NP")]
            .concat();
    file.extend(b"\xab\xcd\xefMaxMind.com\xe9");
    for (key, value) in [
        ("binary_format_major_version", &[0xa1, 2][..]),
        ("binary_format_minor_version", &[0xa0]),
        ("build_epoch", &[0x01, 0x02, 1]),
        ("database_type", &text("Country")),
        ("description", &[0xe0]),
        ("ip_version", &[0xa1, 4]),
        ("languages", &[0x00, 0x04]),
        ("node_count", &[0xc1, 1]),
        ("record_size", &[0xa1, 24]),
    ] {
        file.extend([&text(key), value].concat());
    }
    let path = tempfile::NamedTempFile::new().unwrap();
    fs::write(&path, file).unwrap();
    let site = TestSite::with(&["--trusted-proxies=127.0.0.1", &format!("--country-file={}", path.path().display())]);
    site.link("a");
    for address in ["100.1.2.3", GERMAN_ADDRESS, "2001:db8::1"] {
        site.visitor().with("X-Forwarded-For", address).get("/a").expect(302);
    }
    site.settle();
    assert_eq!(
        site.owner.get("/api/v1/stats").json()["countries"],
        json!([{"value": "(unknown)", "clicks": 2}, {"value": "NP", "clicks": 1}])
    );
}

#[test]
fn people_bots_and_uniques_are_counted_apart_and_probes_not_at_all() {
    let site = TestSite::with(&["--trusted-proxies=127.0.0.1"]);
    site.link("a");
    site.link("b");
    let (first, second) = (site.visitor(), site.visitor().with("X-Forwarded-For", "192.0.2.1"));
    for (client, path) in [(&first, "/a"), (&first, "/a"), (&second, "/a"), (&first, "/b")] {
        client.get(path).expect(302);
    }
    site.settle();
    first.get("/a").expect(302);
    first.with("User-Agent", "WhatsApp/2.23").get("/a").expect(302);
    first.send("HEAD", "/a", "").expect(302);
    first.with("Sec-Purpose", "prefetch;prerender").get("/a").expect(302);
    site.advance(86_400);
    let tomorrow = site.hopline.clock.timestamp();
    first.get("/a").expect(302);
    site.settle();

    let totals = |path: &str| {
        let stats = site.owner.get(path).expect(200).json();
        json!(
            ["click_count", "human_clicks", "bot_clicks", "unique_clicks", "imported_clicks"].map(|name| &stats[name])
        )
    };
    assert_eq!(totals("/api/v1/urls/a/stats"), json!([6, 5, 1, 3, 0]));
    assert_eq!(totals(&format!("/api/v1/urls/a/stats?from={tomorrow}")), json!([1, 1, 0, 1, 0]));
    assert_eq!(totals(&format!("/api/v1/stats?to={tomorrow}")), json!([6, 5, 1, 3, 0]));
    assert_eq!(site.owner.get(&format!("{URLS}/a")).json()["click_count"], 6);
}

#[test]
fn a_visitor_is_unique_once_across_nodes() {
    let site = TestSite::start();
    let sibling = site.instance.sibling();
    let other = sibling.serve(&[]);
    site.link("a");
    site.visitor().get("/a").expect(302);
    other.client.get("/a").expect(302);
    site.settle();
    crate::support::settle(&other.client);
    assert_eq!((site.count("clicks"), site.count("clicks WHERE is_unique")), (2, 1));
}

#[test]
fn huge_and_odd_headers_are_cut_and_cost_no_click() {
    let site = TestSite::start();
    site.link("a");
    let huge = "é".repeat(10_000);
    let request = format!("GET /a HTTP/1.0\r\nUser-Agent: x{huge}\r\nReferer: https://{huge}/\r\n\r\n");
    let mut socket = TcpStream::connect(site.hopline.settings.listen).unwrap();
    socket.write_all(request.as_bytes()).unwrap();
    assert!(io::read_to_string(socket).unwrap().contains("302 Found"));
    site.visitor()
        .with("User-Agent", "'); DROP TABLE clicks; --")
        .with("Referer", "https://<script>/")
        .get("/a")
        .expect(302);
    site.settle();
    assert_eq!(
        (site.count("clicks"), site.count("referrers"), site.count("agents WHERE length(user_agent) > 512")),
        (2, 0, 0)
    );
}

#[test]
fn salts_and_visitor_hashes_are_deleted_in_time() {
    let site = TestSite::start();
    site.link("a");
    site.visit("/a");
    site.settle();
    let first_day: i64 = site.rows("SELECT day FROM visitors")[0];
    site.advance(2 * 86_400);
    site.tidy();
    assert_eq!((site.count(&format!("salts WHERE day <= {first_day}")), site.count("visitors")), (0, 1));
    site.advance(14 * 86_400);
    site.tidy();
    assert_eq!((site.count("salts"), site.count("visitors"), site.count("clicks")), (2, 0, 1));
}
