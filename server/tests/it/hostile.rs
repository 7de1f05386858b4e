//! Input that is too large, or that is meant to be taken for code.

use hopline_testkit::{Client, Stack};
use serde_json::{Value, json};

use crate::support::*;

const HOSTILE: &str = r#"=1+1"'><x-y>&lt;</title></script></textarea>"#;

#[test]
fn each_size_and_count_is_taken_at_its_limit_and_refused_just_past_it_under_a_memory_cap() {
    let instance = instance(&Stack::from_env());
    let key = instance.new_key(OWNER);
    let node = instance.serve(&["--rate-limits=off"]);
    node.process.cap_memory(2 << 30);
    let api = node.client.with_key(&key);
    let text = |length: usize| "a".repeat(length);
    let many = |count: usize, one: &dyn Fn(usize) -> Value| Value::from_iter((0..count).map(one));
    let rule = json!({"long_url": "example.com", "devices": ["TV"]});
    type Fields<'a> = &'a dyn Fn(usize) -> Value;
    let of_links: [(usize, &str, Fields); 13] = [
        (16_384, "16,384", &|n| json!({"long_url": format!("https://a.example/{}", text(n - 18))})),
        (200, "200", &|n| json!({"custom_alias": text(n)})),
        (500, "500", &|n| json!({"title": text(n)})),
        (255, "255", &|n| json!({"reference": text(n)})),
        (100, "100", &|n| json!({"campaign": text(n)})),
        (100, "100", &|n| json!({"tags": [text(n)]})),
        (50, "50", &|n| json!({"tags": many(n, &|n| json!(n.to_string()))})),
        (1024, "1024", &|n| json!({"password": text(n)})),
        (50, "50", &|n| json!({"rules": many(n, &|_| rule.clone())})),
        (250, "250", &|n| json!({"rules": [{"long_url": "example.com", "query": many(n, &|_| json!("a"))}]})),
        (10, "10", &|n| json!({"split": many(n, &|_| json!({"long_url": "example.com", "percent": 1}))})),
        (1000, "1000", &|n| json!({"preview": {"description": text(n)}})),
        (4, "4", &|n| json!({"custom_alias": vec!["p"; n].join("/"), "forward_path": true})),
    ];
    let check = |limit: usize, stated: &str, send: &dyn Fn(usize) -> hopline_testkit::Reply| {
        let (taken, refused) = (send(limit), send(limit + 1));
        assert!(taken.status < 400, "{stated}: {}", taken.text());
        assert!(
            matches!(refused.status, 400 | 409 | 413) && refused.text().contains(stated),
            "{stated}: {} {:.300}",
            refused.status,
            refused.text()
        );
    };
    for (limit, stated, fields) in of_links {
        check(limit, stated, &|n| {
            let mut link = json!({"long_url": "example.com"});
            link.as_object_mut().unwrap().extend(fields(n).as_object().unwrap().clone());
            api.post(URLS, link)
        });
    }
    api.post(URLS, json!({"long_url": "example.com", "custom_alias": "a"})).expect(201);
    api.post("/api/v1/campaigns", json!({"name": "c", "destination": "example.com"})).expect(201);
    let padded = |body: &str, bytes: usize| format!("{body}{}", " ".repeat(bytes - body.len()));
    let sheet = |file: String| api.send("POST", "/api/v1/campaigns/c/sheets?preview=true", &file);
    check(100, "100", &|n| api.patch("/api/v1/urls/a", json!({"aliases": many(n, &|n| json!(format!("b{n}")))})));
    check(1000, "1000", &|n| {
        api.post("/api/v1/actions", json!({"action": "archive", "codes": many(n, &|_| json!("a"))}))
    });
    check(1000, "1000", &|n| api.get(&format!("{URLS}?limit={n}")));
    check(12, "12", &|n| api.get(&format!("{URLS}?search={}", vec!["word"; n].join("+"))));
    check(2000, "2000", &|n| api.get(&format!("{URLS}?search={}", text(n))));
    check(4096, "4096", &|n| api.get(&format!("{URLS}/a/qr?size={n}")));
    check(255, "255", &|n| api.with("Idempotency-Key", &text(n)).post(URLS, json!({"long_url": "example.com"})));
    check(1 << 20, "1 MB", &|n| api.send("POST", URLS, &padded(r#"{"long_url": "example.com"}"#, n)));
    check(128 << 20, "128 MB", &|n| api.send("POST", "/api/v1/urls/bulk", &padded(r#"{"links": []}"#, n)));
    check(100_000, "100,000", &|n| {
        api.post("/api/v1/urls/bulk", json!({"links": many(n, &|_| json!({"long_url": ""}))}))
    });
    check(256 << 10, "256 KB", &|n| node.client.send("POST", "/app/do/shorten", &padded("long_url=example.com&x=", n)));
    check(500, "500", &|n| sheet(format!("{}\n1", Vec::from_iter((0..n).map(|n| format!("c{n}"))).join(","))));
    check(50, "50", &|n| {
        api.patch(
            "/api/v1/campaigns/c",
            json!({"destination": format!("example.com/{}", String::from_iter((0..n).map(|n| format!("{{c{n}}}"))))}),
        )
    });
    type Add<'a> = (usize, &'a str, &'a dyn Fn(usize) -> Value);
    let counts: [Add; 3] = [
        (10, "webhooks", &|_| json!({"url": "https://example.com", "events": ["link.deleted"], "enabled": false})),
        (100, "domains", &|n| json!({"host": format!("h{n}.example")})),
        (200, "workspace/invitations", &|_| json!({"role": "viewer"})),
    ];
    for (limit, path, body) in counts {
        let add = |n| api.post(&format!("/api/v1/{path}"), body(n));
        (1..limit).for_each(|n| _ = add(n).expect(201));
        check(limit, &limit.to_string(), &add);
    }
    check(128_000, "128 KB", &|n| {
        api.patch("/api/v1/domains/h1.example", json!({"apple_association": padded("{}", n)}))
    });
    assert!(
        node.client
            .with("X-Filler", &text(129 << 10))
            .try_send("GET", "/a", "")
            .map_or(true, |reply| reply.status == 431)
    );
    node.client.get("/a").expect(302);
    assert!(node.process.peak_memory() < 700_000, "{} KB", node.process.peak_memory());
}

#[test]
fn markup_and_formulas_stay_text_in_every_page_download_and_header() {
    let site = TestSite::start();
    let (admin, browser) = (site.admin(), site.signed_in(OWNER));
    let (url, name) = (format!("app:{HOSTILE}"), hopline_domain::links::code::as_segment(HOSTILE).to_string());
    let link = json!({"long_url": url, "custom_alias": HOSTILE, "title": HOSTILE, "tags": [HOSTILE], "campaign": HOSTILE, "reference": HOSTILE, "fallback_url": url,
    "rules": [{"long_url": url, "query": [&HOSTILE[1..]]}], "split": [{"long_url": url, "percent": 5}], "preview": {"title": HOSTILE, "description": HOSTILE}});
    site.create(link);
    site.owner.patch(&format!("{URLS}/{name}"), json!({"title": format!("{HOSTILE}2")})).expect(200);
    site.owner.patch("/api/v1/workspace", json!({"name": HOSTILE})).expect(200);
    site.owner
        .patch(
            &format!("/api/v1/campaigns/{name}"),
            json!({"destination": "example.com/{id}", "utm": {"source": HOSTILE}}),
        )
        .expect(200);
    let cell = format!("\"{}\"", HOSTILE.replace('"', "\"\""));
    site.owner
        .send(
            "POST",
            &format!("/api/v1/campaigns/{name}/sheets?file_name={name}"),
            &format!("id,{cell}\n{cell},{cell}"),
        )
        .expect(200);
    site.instance.run(&["key", "create", "--user", OWNER, "--name", HOSTILE]);
    site.instance.run(&["user", "create", "=a'&lt@example.com"]);
    let invitation = site.owner.post("/api/v1/workspace/invitations", json!({"role": "viewer"})).json();
    let shared = site.owner.post("/api/v1/shares", json!({"tag": HOSTILE})).json();
    site.visitor().with("User-Agent", HOSTILE).with("Referer", &format!("https://{HOSTILE}")).get(&format!("/{name}"));
    site.visitor().with("Referer", "https://-a.example/<x-y>").get(&format!("/{name}")).expect(302);
    site.visitor()
        .submit(
            "/app/report",
            "report-link",
            &[("short_url", &format!("/{name}")), ("reason", "Spam"), ("details", HOSTILE)],
        )
        .expect(303);
    site.settle();

    let check = |client: &Client, path: &str| {
        let reply = client.get(path);
        assert!(
            reply.status < 500 && !reply.text().contains("<x-y")
                || reply.header("content-type").starts_with("text/csv"),
            "{path}: {}",
            reply.text()
        );
        assert!(
            !["\n=1+1", ",=1+1", "\n\"=1+1", ",\"=1+1", "\"-a.example"]
                .iter()
                .any(|formula| reply.header("content-type").starts_with("text/csv") && reply.text().contains(formula)),
            "{path}"
        );
        assert!(!reply.header("content-disposition").contains(['<', '\'', '/']), "{path}");
        reply.text().contains("x-y")
    };
    let mut showing = 0;
    for path in hopline_app::paths().0 {
        let path = path.replace("{code}", &name).replace("{name}", &name).replace("{id}", "1");
        for query in [
            String::new(),
            format!(
                "?bots=include&search={name}&link={name}&tag={name}&next={name}&token={name}&url={name}&title={name}&device={name}"
            ),
        ] {
            showing += usize::from(check(
                if path.starts_with("/app/admin") { &admin } else { &browser },
                &format!("{path}{query}"),
            ));
        }
    }
    assert!(showing > 50, "only {showing} pages showed the text at all");
    act(&admin, "block-link", &[("id", "1"), ("reason", HOSTILE)]);
    assert!(check(&admin, "/app/admin/log") && check(&browser, &format!("/app/links/{name}")));
    act(&admin, "restore-link", &[("id", "1")]);
    for path in
        [path_of(text(&invitation["url"])), path_of(text(&shared["url"])), &format!("/{name}+"), &format!("/{name}")]
    {
        assert!(check(&site.visitor().with("User-Agent", "Twitterbot/1.0"), path), "{path}");
    }
}

#[test]
fn line_breaks_reach_no_header() {
    let site = TestSite::start();
    let broken = "a\r\nSet-Cookie: x=1";
    for field in ["custom_alias", "title", "campaign", "reference", "domain"] {
        site.owner.post(URLS, json!({"long_url": "example.com", field: broken})).expect(400);
    }
    assert!(
        !site
            .instance
            .command(&["user", "create", "a@example.com\r\nBcc: b@example.com"])
            .output()
            .unwrap()
            .status
            .success()
    );
    site.create(
        json!({"long_url": format!("https://example.com/{broken}"), "custom_alias": "a", "forward_path": true}),
    );
    for path in ["/a", "/a/%0d%0aSet-Cookie:x=1?%0d%0aSet-Cookie:x=1", "/app/links?x=%0d%0aSet-Cookie:x=1"] {
        let reply = site.visitor().get(path);
        assert!(matches!(reply.status, 302 | 303) && reply.header("set-cookie").is_empty(), "{path}");
    }
    assert_eq!(
        site.signed_in(OWNER).get("/app/sign-in?next=/app/%0d%0aSet-Cookie:x=1").expect(303).header("set-cookie"),
        ""
    );
}
