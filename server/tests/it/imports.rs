//! Moving in and out.

use std::{fs, path::Path};

use hopline_domain::links::code::{as_path, as_segment};
use hopline_testkit::{Endpoint, eventually};
use serde_json::{Value, json};

use crate::support::*;

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/imports");

/// By the command line, beside the running server.
fn import(site: &TestSite, file: &[u8], flags: &[&str]) -> Value {
    let path = site.instance.data_dir().join("links");
    fs::write(&path, file).unwrap();
    serde_json::from_str(
        &site.instance.run(&[&["import", path.to_str().unwrap(), "--user", OWNER, "--json"], flags].concat()),
    )
    .unwrap()
}

fn upload(site: &TestSite, query: &str, file: &str) -> Value {
    site.owner.send("POST", &format!("/api/v1/imports?{query}"), file).expect(200).json()
}

fn outcome(report: &Value) -> [i64; 3] {
    [
        report["created"].as_i64().unwrap(),
        report["unchanged"].as_i64().unwrap(),
        report["rejected"].as_array().unwrap().len() as i64,
    ]
}

fn clicks(site: &TestSite, path: &str) -> [i64; 4] {
    let stats = site.owner.get(&format!("/api/v1/{path}")).expect(200).json();
    ["click_count", "imported_clicks", "human_clicks", "unique_clicks"].map(|name| stats[name].as_i64().unwrap())
}

#[test]
fn every_sample_and_its_variants_give_what_is_expected_and_a_second_run_nothing() {
    let expected: Value = serde_json::from_slice(&fs::read(Path::new(CASES).join("expected.json")).unwrap()).unwrap();
    let site = TestSite::start();
    for (name, expected) in expected.as_object().unwrap() {
        let (file, links) = (fs::read(Path::new(CASES).join(name)).unwrap(), expected["links"].as_array().unwrap());
        let (before, dry) = (site.count("links"), import(&site, &file, &["--dry-run"]));
        assert_eq!(site.count("links"), before);
        let report = import(&site, &file, &[]);
        assert_eq!((&report, &report["created"]), (&dry, &json!(links.len())), "{name}");
        assert_eq!(
            Value::from_iter(report["rejected"].as_array().unwrap().iter().map(|row| row["row"].clone())),
            expected["rejected_rows"],
            "{name}"
        );

        let lines = || file.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end);
        let variants = [file.clone(), Vec::from_iter(lines()).join(&b"\r\n\r\n"[..]), [b"\n", &file[..]].concat()];
        let with_mark = str::from_utf8(&file)
            .ok()
            .map(|text| Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes)));
        for variant in variants.into_iter().chain(with_mark) {
            assert_eq!(outcome(&import(&site, &variant, &[])), [0, links.len() as i64, outcome(&report)[2]], "{name}");
        }
        for link in links {
            let stored =
                site.owner.get(&format!("{URLS}/{}", as_segment(text(&link["short_code"])))).expect(200).json();
            link.as_object()
                .unwrap()
                .iter()
                .for_each(|(field, value)| assert_eq!(&stored[field], value, "{name}: {field}"));
        }
        let redirects = links.iter().map(|link| (text(&link["short_code"]), &link["long_url"]));
        for (code, url) in redirects
            .chain(expected["also_redirects"].as_object().into_iter().flatten().map(|(code, url)| (&**code, url)))
        {
            assert_eq!(
                site.visitor().send("HEAD", &format!("/{}", as_path(code)), "").header("location"),
                text(url),
                "{name}"
            );
        }
    }
    assert_eq!(clicks(&site, "stats"), [5403, 5403, 0, 0]);
}

#[test]
fn a_second_run_adds_what_is_new_and_overwrites_nothing() {
    let site = TestSite::start();
    site.link("mine");
    site.stranger().post(URLS, json!({"long_url": "example.com/theirs", "custom_alias": "theirs"})).expect(201);
    let file = "code,url,clicks,campaign\na b?,example.com/a,10,c\nmine,example.com/other,1,\ntheirs,example.com/theirs,2,\n,example.com/drawn,5,\napi,example.com,4,\n";
    let first = upload(&site, "", file);
    assert_eq!(
        (outcome(&first), &first["clicks"]["added"], &first["clicks"]["on_rejected_rows"]),
        ([2, 0, 3], &json!(15), &json!(7))
    );
    assert_eq!(
        ["/a%20b%3F", "/mine"].map(|path| site.visit(path)),
        ["https://example.com/a", "https://example.com/mine"]
    );
    site.settle();
    let second = upload(&site, "", &format!("{}new,example.com/new,1,\n", file.replace(",10,", ",12,")));
    assert_eq!(
        (outcome(&second), &second["clicks"]["added"], &second["clicks"]["here_already"]),
        ([1, 2, 3], &json!(3), &json!(15))
    );
    assert_eq!(
        ["urls/a%20b%3F/stats", "campaigns/c/stats", "stats", "stats?from=2020-01-01T00:00:00Z"]
            .map(|path| clicks(&site, path)),
        [[13, 12, 1, 1], [13, 12, 1, 1], [20, 18, 2, 2], [2, 0, 2, 2]]
    );
    assert_eq!(site.owner.get(&format!("/api/v1/imports/{}/rows", second["id"])).text().matches("rejected").count(), 3);

    for format in ["csv", "jsonl"] {
        let own = site.owner.get(&format!("/api/v1/export?format={format}")).text();
        assert_eq!(
            (outcome(&upload(&site, "", &own)), clicks(&site, "stats")),
            ([0, 4, 0], [20, 18, 2, 2]),
            "{format}"
        );
    }
    site.owner.delete("/api/v1/urls/a%20b%3F").expect(204);
    eventually("its totals are gone", || (clicks(&site, "stats") == [7, 6, 1, 1]).then_some(()));
}

#[test]
fn a_protected_banned_spent_expired_or_listed_link_never_arrives_open() {
    let site = TestSite::start();
    act(&site.admin(), "save-lists", &[("blocklist", "bad.example")]);
    site.owner.patch("/api/v1/workspace", json!({"default_expiry_days": 1})).expect(200);
    let file = json!([
        {"address": "p", "target": "example.com", "password": true}, {"address": "b", "target": "example.com", "banned": true},
        {"address": "s", "target": "example.com", "max_visits": 3, "visits": 3}, {"address": "e", "target": "example.com", "expires_at": "2001-01-01"},
        {"address": "l", "target": "bad.example"}, {"address": "open", "target": "example.com"},
    ]);
    assert_eq!(outcome(&upload(&site, "", &file.to_string())), [5, 0, 1]);
    site.advance(80 * 86_400);
    site.tidy();
    assert_eq!(
        ["/p", "/b", "/s", "/e", "/l", "/open"].map(|path| site.visit(path)),
        ["200", "403", "410", "410", "404", "https://example.com/"]
    );
    site.visitor().send("POST", "/p", "password=").expect(403);
    site.owner.get("/api/v1/urls/e").expect(200);
}

#[test]
fn what_a_file_leaves_open_is_asked_before_anything_is_written() {
    let site = TestSite::start();
    add_domain(&site);
    let mut report = upload(
        &site,
        "dry_run=true",
        "Short link,Where to,Created\na.example/x,example.com/1,03/04/2020\nb.example/x,example.com/2,05/06/2020\n",
    );
    let mut options = json!({});
    for (field, answer) in [
        ("columns", json!({"long_url": "Where to"})),
        ("date_order", json!("day_first")),
        ("domains", json!({"a.example": "", "b.example": "go.example.org"})),
    ] {
        assert_eq!(
            (text(&report["state"]), text(&report["problem_field"]), site.count("links")),
            ("stopped", field, 0),
            "{report}"
        );
        options[field] = answer;
        report =
            site.owner.post(&format!("/api/v1/imports/{}/start", report["id"]), options.clone()).expect(200).json();
    }
    assert_eq!((outcome(&report), site.count("import_parts")), ([2, 0, 0], 0));
    assert_eq!(site.owner.get("/api/v1/urls/x?domain=go.example.org").json()["created_at"], "2020-06-05T00:00:00Z");
    assert_eq!(site.visit("/x"), "https://example.com/1");
}

#[test]
fn a_dumps_log_becomes_clicks_once_and_none_of_its_addresses_is_kept() {
    let site = TestSite::start();
    let dump = |total: u32, log: &[(&str, &str, &str)]| {
        let rows = log.iter().map(|(time, code, address)| {
            format!(
                "(1,'2021-03-{time}','{code}','https://news.example/a','{}','{address}','DE')",
                hopline_testkit::BROWSER
            )
        });
        format!(
            "INSERT INTO `yourls_log` VALUES {};\nINSERT INTO `yourls_url` VALUES ('a','https://example.com/a','A','2021-01-01 00:00:00','198.51.100.9',{total});",
            Vec::from_iter(rows).join(",")
        )
    };
    let mut log = vec![
        ("01 10:00:00", "a", "198.51.100.1"),
        ("01 10:00:00", "a", "198.51.100.1"),
        ("02 10:00:00", "a", "198.51.100.1"),
        ("02 11:00:00", "gone", "198.51.100.2"),
    ];
    let checked = upload(&site, "dry_run=true", &dump(10, &log));
    let kept = site.rows::<Vec<u8>>("SELECT bytes FROM import_parts").concat();
    assert!(!kept.is_empty() && !String::from_utf8(kept).unwrap().contains("198.51"));
    site.owner.post(&format!("/api/v1/imports/{}/start", checked["id"]), json!({})).expect(200);
    assert_eq!(clicks(&site, "urls/a/stats"), [10, 7, 3, 2]);
    site.visit("/a");
    site.settle();
    log.push(("05 10:00:00", "a", "198.51.100.3"));
    for _ in 0..2 {
        upload(&site, "", &dump(11, &log));
    }
    assert_eq!(
        ["urls/a/stats", "stats?country=DE&referrer=news.example"].map(|path| clicks(&site, path)),
        [[12, 7, 5, 4], [4, 0, 4, 3]]
    );
}

#[test]
fn a_live_shlink_gives_its_visits_and_is_reached_only_where_the_operator_allows() {
    let shlink = Endpoint::start(|request| {
        let page =
            |data: Value| json!({"data": data, "pagination": {"currentPage": 1, "pagesCount": 1, "totalItems": 1}});
        let body = match request.head.split([' ', '?']).nth(1).unwrap() {
            path if path.ends_with("/short-urls") => {
                json!({"shortUrls": page(json!([{"shortCode": "a", "shortUrl": "https://s.example/a", "longUrl": "https://example.com/a", "visitsSummary": {"total": 3}}]))})
            }
            path if path.ends_with("/visits") => {
                json!({"visits": page(json!([{"date": "2021-03-01T10:00:00+00:00", "userAgent": hopline_testkit::BROWSER, "referer": "", "potentialBot": false}]))})
            }
            _ => json!({"redirectRules": [], "version": "4.0.0"}),
        };
        ("200 OK".to_owned(), body.to_string())
    });
    let read = |site: &TestSite| {
        site.owner
            .post("/api/v1/server-imports", json!({"kind": "shlink", "url": shlink.origin, "api_key": "s3cret"}))
            .expect(200)
            .json()
    };
    assert!(
        text(&read(&TestSite::start())["problem"]).contains("HOPLINE_OUTBOUND_RANGES") && shlink.received().is_empty()
    );
    let site = TestSite::with(&["--outbound-ranges=127.0.0.1"]);
    assert_eq!([outcome(&read(&site)), outcome(&read(&site))], [[1, 0, 0], [0, 1, 0]]);
    assert_eq!((clicks(&site, "urls/a/stats"), site.count("imports WHERE report LIKE '%s3cret%'")), ([3, 2, 1, 0], 0));
}

#[test]
fn each_export_imports_again_with_the_same_result() {
    let site = TestSite::start();
    upload(&site, "", "code,url,clicks\nold,example.com/old,40\n");
    site.create(json!({"long_url": "example.com/?a=1,2", "title": "=1+1", "tags": ["x y", "z"], "campaign": "c", "reference": "+44 1", "forward_query": false}));
    site.create(json!({"long_url": "example.com", "custom_alias": "🎉/a", "max_clicks": 9, "fallback_url": "example.com/after", "expires_at": "2040-01-01T00:00:00.5Z", "redirect_status": 301, "forward_path": true,
    "preview": {"title": "T"}, "rules": [{"long_url": "example.com/ff", "browsers": ["Firefox"]}], "split": [{"long_url": "example.com/b", "percent": 5}]}));
    site.create(json!({"long_url": "example.com", "custom_alias": "p", "password": "sesame"}));
    site.owner.patch("/api/v1/urls/old", json!({"aliases": ["older"], "archived": true})).expect(200);
    for path in ["/old", "/old", "/old?qr", "/%F0%9F%8E%89/a"] {
        site.visitor().with("Referer", "https://news.example/").get(path);
    }
    site.visitor().with("User-Agent", "curl/8").get("/older");
    site.settle();
    let state =
        |site: &TestSite, paths: &[&str]| {
            Vec::from_iter(paths.iter().map(|path| {
                site.owner.get(&format!("/api/v1/{path}")).text().replace(site.hopline.site.authority(), "")
            }))
        };
    let export = |site: &TestSite, format| site.instance.run(&["export", "--format", format]);

    let (whole, paths) = (
        TestSite::start(),
        [
            "urls",
            "urls?archived=true",
            "urls?campaign=c",
            "stats",
            "clicks",
            "urls/%F0%9F%8E%89%2Fa/stats",
            "export?format=jsonl",
        ],
    );
    assert_eq!(outcome(&import(&whole, export(&site, "jsonl").as_bytes(), &[])), [4, 0, 0]);
    let sorted = |texts: Vec<String>| {
        Vec::from_iter(
            texts
                .iter()
                .map(|text| std::collections::BTreeSet::from_iter(text.split(['{', '}', '\n']).map(str::to_owned))),
        )
    };
    assert_eq!(sorted(state(&whole, &paths)), sorted(state(&site, &paths)));
    whole.visitor().send("POST", "/p", "password=sesame").expect(303);

    let plain = TestSite::start();
    assert_eq!(outcome(&import(&plain, export(&site, "csv").as_bytes(), &[])), [4, 0, 0]);
    assert_eq!(state(&plain, &["export"]), state(&site, &["export"]));
    assert!(export(&plain, "csv").contains("\"'=1+1\""));
}

fn add_domain(site: &TestSite) {
    site.instance.run(&["domain", "add", "go.example.org"]);
    eventually("the node knows the domain", || {
        (site.visitor().get("/api/tls-ask?domain=go.example.org").status == 200).then_some(())
    });
}

fn notes(report: &Value) -> String {
    report["notes"].to_string()
}

#[test]
fn a_domain_that_was_added_between_two_runs_doubles_nothing() {
    let (site, file) = (TestSite::start(), "short_url,url,clicks\nhttps://go.example.org/a,example.com,10\n");
    upload(&site, "", file);
    add_domain(&site);
    let again = upload(&site, "", file);
    assert_eq!((text(&again["problem_field"]), site.count("links")), ("domains", 1));
    assert_eq!(outcome(&upload(&site, "domain=go.example.org=", file)), [0, 1, 0]);
}

#[test]
fn links_that_name_no_domain_can_be_put_on_one_and_a_domain_that_no_link_has_is_refused() {
    let site = TestSite::start();
    add_domain(&site);
    for (mapping, code) in [("=go.example.org", "a"), ("old.example=go.example.org", "b")] {
        upload(&site, &format!("domain={mapping}"), &format!("code,url\n{code},example.com\n"));
        site.owner.get(&format!("{URLS}/{code}?domain=go.example.org")).expect(200);
    }
    let mistyped = upload(&site, "domain=olt.example=go.example.org", "short_url,url\nold.example/c,example.com\n");
    assert_eq!((text(&mistyped["problem"]), site.count("links")), ("The source has no links of olt.example.", 2));
}

#[test]
fn a_link_on_two_domains_that_become_one_gets_the_clicks_of_both() {
    let site = TestSite::start();
    let file =
        "short_url,url,clicks\na.example/m,example.com,100\nb.example/m,example.com,40\na.example/m,example.com,100\n";
    for _ in 0..2 {
        upload(&site, "domain=a.example=&domain=b.example=", file);
        assert_eq!(clicks(&site, "urls/m/stats"), [140, 140, 0, 0]);
    }
}

#[test]
fn rows_without_a_code_are_known_again_though_they_are_alike_or_were_edited() {
    let (site, file) = (TestSite::start(), "url,clicks\nexample.com/a,7\nexample.com/a,5\n");
    upload(&site, "", file);
    let path = format!("{URLS}/{}", text(&site.owner.get(URLS).json()["items"][0]["short_code"]));
    site.owner.patch(&path, json!({"tags": ["kept"], "long_url": "example.com/moved"})).expect(200);
    site.owner.patch("/api/v1/tags/kept", json!({"name": "renamed"})).expect(200);
    assert_eq!((outcome(&upload(&site, "", file)), clicks(&site, "stats")), ([0, 2, 0], [12, 12, 0, 0]));
}

#[test]
fn a_second_run_names_links_that_came_back_or_that_the_source_has_since_closed() {
    let site = TestSite::start();
    upload(&site, "", "code,url\na,example.com\nb,example.com\nc,example.com\n");
    site.owner.delete("/api/v1/urls/a").expect(204);
    let notes = notes(&upload(&site, "", "code,url,banned\na,example.com,\nb,example.com,yes\nc,example.com,\n"));
    assert!(
        notes.contains("/a: It had been deleted") && notes.contains("/b: In the source") && !notes.contains("/c"),
        "{notes}"
    );
}

#[test]
fn a_password_survives_a_ban_and_the_pages_form() {
    let site = TestSite::start();
    upload(&site, "", r#"[{"address": "both", "target": "example.com", "password": true, "banned": true}]"#);
    let mut links = Vec::from_iter((0..300).map(|n| json!({"address": format!("n{n}"), "target": "example.com"})));
    links.push(json!({"address": "late", "target": "example.com", "password": true}));
    let id = upload(&site, "dry_run=true", &json!(links).to_string())["id"].to_string();
    let form = [("id", &*id), ("columns[0][key]", "password"), ("columns[0][value]", "")];
    act(&site.signed_in(OWNER), "start-import", &form);
    for code in ["both", "late"] {
        let link = eventually("it is imported", || {
            Some(site.owner.get(&format!("{URLS}/{code}"))).filter(|reply| reply.status == 200)
        });
        assert_eq!(link.json()["has_password"], true, "{code}");
    }
}

#[test]
fn hoplines_own_figures_only_make_up_what_a_link_lacks() {
    let site = TestSite::start();
    site.link("a");
    site.visit("/a");
    site.settle();
    for (total, expected) in [(1, [1, 0, 1, 1]), (30, [30, 29, 1, 1]), (30, [30, 29, 1, 1])] {
        upload(&site, "", &format!("notes,Click_Count,short_code,long_url\nseen,{total},a,example.com/a\n"));
        assert_eq!(clicks(&site, "urls/a/stats"), expected);
    }
}

#[test]
fn a_dump_that_is_read_again_in_another_zone_adds_no_clicks() {
    let site = TestSite::start();
    let dump = "INSERT INTO `yourls_url` VALUES ('a','https://example.com/a','A','2021-01-01 00:00:00','',1);
        INSERT INTO `yourls_log` VALUES (1,'2021-03-01 10:00:00','a','direct','curl/8','198.51.100.1','DE');";
    for zone in ["UTC", "Europe/Berlin"] {
        import(&site, dump.as_bytes(), &["--timezone", zone]);
        assert_eq!(clicks(&site, "urls/a/stats"), [1, 0, 0, 0]);
    }
}

#[test]
fn a_dump_keeps_the_zone_of_its_upload_and_refuses_another() {
    let site = TestSite::start();
    let dump = "INSERT INTO `yourls_url` VALUES ('a','https://example.com/a','A','2021-01-01 00:00:00','',1);";
    let start = format!("/api/v1/imports/{}/start", upload(&site, "dry_run=true&timezone=Asia/Tokyo", dump)["id"]);
    site.owner.post(&start, json!({"dry_run": true})).expect(200);
    assert_eq!(site.owner.post(&start, json!({"timezone": "Europe/Paris"})).expect(400).json()["field"], "timezone");
    site.owner.post(&start, json!({"timezone": "Asia/Tokyo"})).expect(200);
    assert_eq!(site.owner.get("/api/v1/urls/a").json()["created_at"], "2020-12-31T15:00:00Z");
}

#[test]
fn bare_totals_follow_their_links_between_groups() {
    let site = TestSite::start();
    upload(&site, "", "code,url,tags,clicks\na,example.com,t,100\nb,example.com,t,20\nc,example.com,,3");
    let imported =
        || ["", "tag=t", "campaign=c", "campaign=c&tag=t"].map(|query| clicks(&site, &format!("stats?{query}"))[1]);
    site.owner.patch("/api/v1/urls/b", json!({"campaign": "c"})).expect(200);
    site.owner.patch("/api/v1/urls/c", json!({"campaign": "c"})).expect(200);
    assert_eq!(imported(), [123, 120, 23, 20]);
    site.owner.patch("/api/v1/urls/c", json!({"campaign": null, "tags": ["t"]})).expect(200);
    site.owner.delete("/api/v1/urls/a").expect(204);
    assert_eq!(imported(), [23, 23, 20, 20]);
}
