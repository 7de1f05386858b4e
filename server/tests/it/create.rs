use std::{
    collections::HashSet,
    io::{self, Write},
    net::TcpStream,
};

use serde_json::{Value, json};

use crate::support::{TestSite, URLS, at_once, text};

const TITLE: &str = r#"NULL, "quoted" {braced} back\slash\"#;
const BULK: &str = "/api/v1/urls/bulk";

#[test]
fn a_link_has_a_random_code_and_the_fields_it_was_given() {
    let site = TestSite::start();
    let given = json!({
        "long_url": "https://example.com/a", "title": "Spring", "tags": ["a", "b"], "reference": "row 7",
        "expires_at": "2999-01-01T00:00:00Z", "forward_query": false,
    });
    let link = site.create(given.clone());
    let code = text(&link["short_code"]);
    assert!(code.len() == 7 && code.bytes().all(|byte| byte.is_ascii_alphanumeric()), "{code}");
    assert_eq!(link["short_url"], format!("http://localhost:{}/{code}", site.hopline.settings.listen.port()));
    given.as_object().unwrap().iter().for_each(|(field, value)| assert_eq!(&link[field], value, "{field}"));
    assert_eq!(site.owner.get(&format!("{URLS}/{code}")).expect(200).json(), link);

    let in_campaign = site.create(json!({"long_url": "example.com", "campaign": "Spring"}));
    assert_eq!((text(&in_campaign["short_code"]).len(), &in_campaign["expires_at"]), (8, &Value::Null));
}

#[test]
fn bad_input_is_a_problem_that_names_its_field_and_stores_nothing() {
    let site = TestSite::start();
    for (field, value) in [
        ("custom_alias", json!("api")),
        ("custom_alias", json!("..")),
        ("custom_alias", json!("a?b")),
        ("title", json!("a\u{0}b")),
        ("title", json!("a".repeat(501))),
        ("tags", json!("not a list")),
        ("expires_at", json!("2001-01-01T00:00:00Z")),
        ("expires_at", json!("tomorrow")),
        ("domain", json!("other.example")),
        ("expiry", json!("a misspelt field")),
        ("long_url", json!(format!("{}/loop", site.owner.origin))),
    ] {
        let mut link = json!({"long_url": "example.com", "tags": ["new"]});
        link[field] = value;
        let reply = site.owner.post(URLS, link).expect(400);
        assert_eq!((reply.header("content-type"), text(&reply.json()["field"])), ("application/problem+json", field));
    }
    site.owner.send("POST", URLS, "{not json").expect(400);
    assert_eq!(site.count("links") + site.count("tags"), 0);
}

#[test]
fn racing_for_an_alias_and_a_new_tag_gives_one_link_on_any_node() {
    let site = TestSite::start();
    let sibling = site.instance.sibling();
    let other = sibling.serve(&[]);
    let mut clients = [site.owner.clone(), site.owner.clone()];
    clients[1].origin = other.client.origin.clone();
    let race = |link: Value| {
        let mut statuses = at_once(8, |number| clients[number % 2].post(URLS, link.clone()).status);
        statuses.sort_unstable();
        statuses
    };
    assert_eq!(
        race(json!({"long_url": "a.example", "custom_alias": "one", "tags": ["new"]})),
        [201, 409, 409, 409, 409, 409, 409, 409]
    );
    assert_eq!(
        race(json!({"long_url": "b.example", "reuse": true, "tags": ["new"]})),
        [200, 200, 200, 200, 200, 200, 200, 201]
    );
    assert_eq!((site.count("links"), site.count("tags")), (2, 1));
}

#[test]
fn a_stranger_can_take_neither_a_code_nor_its_near_misses() {
    let site = TestSite::start();
    site.link("wiki");
    let random = text(&site.create(json!({"long_url": "example.com"}))["short_code"]).to_owned();
    let stranger = site.stranger();
    for alias in ["wiki", "WIKI", "wiki.", "wiki/", "wiki+", &random.to_lowercase(), &format!("{random})")] {
        let reply = stranger.post(URLS, json!({"long_url": "example.org", "custom_alias": alias}));
        assert_eq!(reply.expect(409).json()["code"], "alias_taken", "{alias}");
    }
    stranger.get(&format!("{URLS}/wiki")).expect(404);
    stranger.get(&format!("{URLS}/wiki/stats")).expect(404);

    site.visitor().post(URLS, json!({"long_url": "example.org", "custom_alias": "open"})).expect(201);
    site.visitor().post(URLS, json!({"long_url": "example.org", "custom_alias": "Open"})).expect(409);
}

#[test]
fn reuse_returns_only_a_live_link_of_this_workspace_with_the_same_settings() {
    let site = TestSite::start();
    let first = site.create(json!({"long_url": "https://example.com/"}));
    let again = json!({"long_url": "EXAMPLE.com", "reuse": true});
    assert_eq!(site.owner.post(URLS, again.clone()).expect(200).json(), first);
    site.stranger().post(URLS, again.clone()).expect(201);

    let with = |field: &str, value: Value| {
        let mut link = again.clone();
        link[field] = value;
        [site.owner.post(URLS, link.clone()).status, site.owner.post(URLS, link).status]
    };
    assert_eq!(with("forward_query", json!(false)), [201, 200]);
    assert_eq!(with("tags", json!(["a"])), [201, 200]);
    assert_eq!(with("expires_at", json!("2999-01-01T00:00:00Z")), [201, 200]);
    assert_eq!(with("custom_alias", json!("mine")), [201, 200]);
    assert_eq!(with("campaign", json!("spring")), [201, 201]);
    assert_eq!(with("reuse", json!(false)), [201, 201]);
    for _ in 0..2 {
        site.visitor().post(URLS, again.clone()).expect(201);
    }
}

#[test]
fn a_bulk_call_answers_each_link_in_order() {
    let site = TestSite::start();
    let mut links = vec![
        json!({"long_url": "a.example", "custom_alias": "twice", "title": TITLE}),
        json!({"long_url": "b.example", "custom_alias": "twice"}),
        json!({"long_url": "javascript:void(0)"}),
        json!({"long_url": 7}),
        json!({"long_url": "c.example", "reuse": true}),
        json!({"long_url": "c.example", "reuse": true}),
    ];
    links.extend((0..1500).map(
        |number| json!({"long_url": format!("https://example.com/{number}"), "tags": [format!("t{}", number % 7)]}),
    ));
    let reply = site.owner.post(BULK, json!({"links": links})).expect(200).json();
    let results = reply["results"].as_array().unwrap();
    let problems: Vec<_> = results[..5].iter().map(|result| result["problem"]["code"].as_str()).collect();
    assert_eq!(problems, [None, Some("alias_taken"), Some("invalid_destination"), Some("invalid_request"), None]);
    assert_eq!(results[4], results[5]);
    assert_eq!(site.owner.get(&format!("{URLS}/twice")).json()["title"], TITLE);
    for (number, result) in results[6..].iter().enumerate() {
        assert_eq!(result["link"]["long_url"], format!("https://example.com/{number}"));
    }
    let codes: HashSet<_> = results[6..].iter().map(|result| text(&result["link"]["short_code"])).collect();
    assert_eq!((codes.len(), site.count("links"), site.count("link_tags")), (1500, 1502, 1500));
    assert_eq!(site.visit(&format!("/{}", text(&results[1505]["link"]["short_code"]))), "https://example.com/1499");
}

#[test]
fn more_bulk_calls_at_once_than_there_is_room_for_all_finish() {
    let site = TestSite::start();
    let body = json!({"links": [{"long_url": "example.com"}]}).to_string();
    let key = site.instance.new_key("many@example.com");
    let request = format!("POST {BULK} HTTP/1.0\r\nX-Api-Key: {key}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    // Two for each socket, within the usual limit of 1,024 open files.
    let mut sockets: Vec<_> = (0..300).map(|_| TcpStream::connect(site.hopline.settings.listen).unwrap()).collect();
    sockets.iter_mut().for_each(|socket| socket.write_all(request.as_bytes()).unwrap());
    sockets.into_iter().for_each(|socket| assert!(io::read_to_string(socket).unwrap().contains("short_code")));
}

#[test]
fn one_alias_has_a_bounded_number_of_spellings() {
    let site = TestSite::start();
    let links: Vec<_> = (0..33)
        .map(|dots| json!({"long_url": "example.com", "custom_alias": format!("a{}", "!".repeat(dots))}))
        .collect();
    let results = site.owner.post(BULK, json!({"links": links})).json();
    assert_eq!((site.count("links"), &results["results"][32]["problem"]["code"]), (32, &json!("alias_taken")));
}

#[test]
fn a_retry_with_its_idempotency_key_gets_the_first_answer_on_any_node() {
    let site = TestSite::with(&["--base-url=https://hop.example"]);
    let sibling = site.instance.sibling();
    let other = sibling.serve(&["--base-url=https://hop.example"]);
    for (path, body, status) in
        [(URLS, json!({"long_url": "a.example"}), 201), (BULK, json!({"links": [{"long_url": "b.example"}, {}]}), 200)]
    {
        let mut clients = [0, 1].map(|_| site.owner.with("Idempotency-Key", path));
        clients[1].origin = other.client.origin.clone();
        let replies = at_once(8, |number| clients[number % 2].post(path, body.clone()).expect(status));
        assert!(replies.iter().all(|reply| reply.body == replies[0].body));
        assert_eq!(replies.iter().filter(|reply| reply.header("idempotent-replayed") == "true").count(), 7);
    }
    assert_eq!(site.count("links"), 2);

    let changed = json!({"long_url": "c.example"});
    let retry = site.owner.with("Idempotency-Key", URLS);
    assert_eq!(retry.post(URLS, changed.clone()).expect(422).json()["code"], "idempotency_key_reused");
    site.stranger().with("Idempotency-Key", URLS).post(URLS, changed.clone()).expect(201);
    site.advance(86_401);
    retry.post(URLS, changed).expect(201);
    site.tidy();
    assert_eq!(site.count("receipts"), 1);
}

#[test]
fn only_a_visitor_on_the_machine_itself_may_shorten_without_a_key() {
    let link = json!({"long_url": "example.com"});
    let site = TestSite::start();
    let made = site.visitor().post(URLS, link.clone()).expect(201).json();
    let time = |field: &str| text(&made[field]).parse::<jiff::Timestamp>().unwrap();
    assert_eq!(time("expires_at").duration_since(time("created_at")).as_hours() / 24, 1826);
    site.owner.get(&format!("{URLS}/{}", text(&made["short_code"]))).expect(404);
    site.visitor().post(URLS, json!({"long_url": "mailto:a@example.com"})).expect(400);

    for (header, value) in [
        ("X-Forwarded-For", "127.0.0.1"),
        ("Forwarded", "for=127.0.0.1"),
        ("X-Real-IP", "127.0.0.1"),
        ("Host", "rebound.example"),
        ("Origin", "https://evil.example"),
        ("Origin", "null"),
        ("Authorization", "Bearer hop_wrong"),
        ("X-Api-Key", ""),
    ] {
        assert_eq!(site.visitor().with(header, value).post(URLS, link.clone()).status, 401, "{header}");
    }
    for flag in ["--base-url=https://hop.example", "--trust-local-visitors=off"] {
        TestSite::with(&[flag]).visitor().post(URLS, link.clone()).expect(401);
    }
    TestSite::with(&["--trust-local-visitors=off", "--anonymous-links=on"]).visitor().post(URLS, link).expect(201);
}

#[test]
fn a_receipt_holds_nothing_to_test_a_password_against() {
    let site = TestSite::start();
    for password in ["first secret", "second secret"] {
        site.owner
            .with("Idempotency-Key", password)
            .post(URLS, json!({"long_url": "a.example", "password": password}))
            .expect(201);
    }
    assert_eq!(site.rows::<Vec<u8>>("SELECT DISTINCT request_hash FROM receipts").len(), 1);
    site.owner.with("Idempotency-Key", "first secret").post(URLS, json!({"long_url": "a.example"})).expect(422);
}
