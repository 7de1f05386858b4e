//! The APIs of Shlink and YOURLS. Their published clients are tried in `end2end`.

use std::collections::BTreeSet;

use hopline_domain::links::code::as_segment;
use hopline_service::{DAY, clicks::Traffic};
use hopline_testkit::{Client, Reply};
use jiff::Timestamp;
use serde_json::{Value, json};

use self::Needs::*;
use crate::support::{OWNER, TestSite, URLS, text};

#[derive(Clone, Copy, PartialEq)]
enum Needs {
    AnyKey,
    Read,
    Create,
    Edit,
}

/// With the status that the owner's full key gets, in this order. `secret` is the name of the owner's things.
const SHLINK: &[(&str, &str, &str, Needs, u16)] = &[
    ("GET", "/mercure-info", "", AnyKey, 501),
    ("GET", "/short-urls", "", Read, 200),
    ("POST", "/short-urls", r#"{"longUrl": "example.com"}"#, Create, 200),
    ("GET", "/short-urls/shorten?longUrl=example.com", "", Create, 200),
    ("GET", "/short-urls/secret", "", Read, 200),
    ("PATCH", "/short-urls/secret", r#"{"title": "changed"}"#, Edit, 200),
    ("GET", "/short-urls/secret/redirect-rules", "", Read, 200),
    ("POST", "/short-urls/secret/redirect-rules", r#"{"redirectRules": []}"#, Edit, 200),
    ("GET", "/short-urls/secret/visits", "", Read, 200),
    ("GET", "/tags", "", Read, 200),
    ("GET", "/tags?withStats=true", "", Read, 200),
    ("GET", "/tags/stats", "", Read, 200),
    ("GET", "/tags/secret/visits", "", Read, 200),
    ("GET", "/domains", "", Read, 200),
    ("PATCH", "/domains/redirects", r#"{"domain": "secret.example", "baseUrlRedirect": "example.com"}"#, Edit, 200),
    ("GET", "/domains/secret.example/visits", "", Read, 200),
    ("GET", "/visits", "", Read, 200),
    ("GET", "/visits/non-orphan", "", Read, 200),
    ("GET", "/visits/orphan", "", Read, 200),
    ("DELETE", "/visits/orphan", "", Edit, 200),
    ("PUT", "/tags", r#"{"oldName": "secret", "newName": "other"}"#, Edit, 204),
    ("DELETE", "/tags?tags[]=secret", "", Edit, 204),
    ("DELETE", "/short-urls/secret/visits", "", Edit, 200),
    ("DELETE", "/short-urls/secret", "", Edit, 204),
];

const YOURLS: &[(&str, Needs)] = &[
    ("version", AnyKey),
    ("shorturl&url=example.com", Create),
    ("expand&shorturl=secret", Read),
    ("url-stats&shorturl=secret", Read),
    ("stats&limit=10", Read),
    ("db-stats", Read),
];

fn key(site: &TestSite, user: &str, scope: &str) -> String {
    site.instance.run(&["key", "create", "--user", user, "--name", "test", "--scope", scope])
}

/// Its paths follow `/rest/v3`.
fn shlink(site: &TestSite, key: &str) -> Client {
    let client = Client::new(&format!("{}/rest/v3", site.owner.origin));
    if key.is_empty() { client } else { client.with("x-api-key", key) }
}

fn yourls(site: &TestSite, key: &str, action: &str) -> Reply {
    site.visitor().get(&format!("/yourls-api.php?signature={key}&action={action}"))
}

fn started(flags: &[&str]) -> (TestSite, Client) {
    let site = TestSite::with(flags);
    let client = shlink(&site, &key(&site, OWNER, "full"));
    (site, client)
}

/// A link with a tag, a rule and a click, and a domain.
fn with_secrets() -> TestSite {
    let site = TestSite::with(&["--anonymous-links=on"]);
    let rules = json!([{"long_url": "example.com/private", "languages": ["de"]}]);
    site.create(
        json!({"long_url": "example.com/private", "custom_alias": "secret", "tags": ["secret"], "rules": rules}),
    );
    site.instance.run(&["domain", "add", "secret.example", "--user", OWNER]);
    hopline_testkit::eventually("the node knows the domain", || site.hopline.host(b"secret.example").map(drop));
    site.visit("/secret");
    site.settle();
    site
}

fn column(items: &Value, field: &str) -> Vec<Value> {
    items.as_array().unwrap_or_else(|| panic!("{items} is no list")).iter().map(|item| item[field].clone()).collect()
}

#[test]
fn each_key_gets_through_exactly_where_it_may() {
    let site = with_secrets();
    let keys: [(String, &[Needs]); 5] = [
        (String::new(), &[]),
        ("wrong".to_owned(), &[]),
        (key(&site, OWNER, "read"), &[AnyKey, Read]),
        (key(&site, OWNER, "create"), &[AnyKey, Create]),
        (key(&site, OWNER, "full"), &[AnyKey, Read, Create, Edit]),
    ];
    for (key, rights) in keys {
        for (action, needs) in YOURLS {
            let expected = if rights.contains(needs) { 200 } else { 403 };
            assert_eq!(yourls(&site, &key, action).status, expected, "{action}");
            let posted = site.visitor().send("POST", "/yourls-api.php", &format!("signature={key}&action={action}"));
            assert_eq!(posted.status, expected, "{action}");
        }
        shlink(&site, &key).get("/health").expect(200);
        for (method, path, body, needs, status) in SHLINK {
            let (reply, refusal) =
                (shlink(&site, &key).send(method, path, body), if rights.is_empty() { 401 } else { 403 });
            assert_eq!(
                reply.status,
                if rights.contains(needs) { *status } else { refusal },
                "{method} {path}: {}",
                reply.text()
            );
        }
    }
    let in_query = |path: &str| shlink(&site, "").get(&format!("{path}apiKey={}", key(&site, OWNER, "full"))).status;
    assert_eq!([in_query("/short-urls/shorten?longUrl=example.com&"), in_query("/short-urls?")], [200, 401]);
    site.signed_in(OWNER).get("/rest/v3/short-urls").expect(401);
}

#[test]
fn another_workspaces_key_can_see_and_change_nothing() {
    let site = with_secrets();
    let state = || [URLS, "/api/v1/tags", "/api/v1/domains", "/api/v1/clicks"].map(|path| site.owner.get(path).json());
    let (before, key) = (state(), site.instance.new_key("stranger@example.com"));
    for (method, path, body, ..) in SHLINK {
        let reply = shlink(&site, &key).send(method, path, body);
        if path.contains("/secret") || body.contains("secret") {
            assert_eq!(reply.status, 404, "{method} {path}");
        } else {
            assert!(
                ["secret", "Firefox", r#""total":1"#].iter().all(|own| !reply.text().contains(own)),
                "{method} {path}"
            );
        }
    }
    for (action, _) in YOURLS {
        let reply = yourls(&site, &key, action).expect(if action.contains("secret") { 404 } else { 200 });
        assert!(["secret", "private", "clicks>1"].iter().all(|own| !reply.text().contains(own)), "{action}");
    }
    assert_eq!(state(), before);
}

#[test]
fn each_version_refuses_in_its_own_shape() {
    let site = TestSite::start();
    site.link("taken");
    let client = site.visitor().with("x-api-key", &key(&site, OWNER, "full"));
    for (client, method, path, body, status, former, current) in [
        (&site.visitor(), "GET", "tags", "", 401, "INVALID_AUTHORIZATION", "missing-authentication"),
        (&client.with("x-api-key", "wrong"), "GET", "tags", "", 401, "INVALID_API_KEY", "invalid-api-key"),
        (&client, "GET", "short-urls/none", "", 404, "INVALID_SHORTCODE", "short-url-not-found"),
        (&client, "POST", "short-urls", "longUrl=example.com&customSlug=taken", 400, "INVALID_SLUG", "non-unique-slug"),
        (&client, "POST", "short-urls", "{", 400, "INVALID_ARGUMENT", "invalid-data"),
        (&client, "GET", "tags/none/visits", "", 404, "TAG_NOT_FOUND", "tag-not-found"),
        (&client, "GET", "domains/none.example/visits", "", 404, "DOMAIN_NOT_FOUND", "domain-not-found"),
        (&client, "GET", "mercure-info", "", 501, "MERCURE_NOT_CONFIGURED", "mercure-not-configured"),
        (&client, "GET", "nothing", "", 404, "NOT_FOUND", "not-found"),
        (&client, "POST", "visits", "", 405, "METHOD_NOT_ALLOWED", "method-not-allowed"),
    ] {
        let [v1, v2, v3] = [1, 2, 3].map(|version| {
            let reply = client.send(method, &format!("/rest/v{version}/{path}"), body).expect(status);
            assert_eq!(reply.header("content-type"), "application/problem+json");
            reply.json()
        });
        assert_eq!([&v1["error"], &v1["type"], &v2["type"]], [former; 3]);
        assert_eq!([&v1["message"], &v2["detail"]], [text(&v3["detail"]); 2]);
        assert_eq!(v3["type"], format!("https://shlink.io/api/error/{current}"));
        assert_eq!([&v2["error"], &v3["error"], &v3["status"]], [&Value::Null, &Value::Null, &json!(status)]);
    }
    for (field, value) in [
        ("longUrl", json!("javascript:alert(1)")),
        ("maxVisits", json!(0)),
        ("validUntil", json!("soon")),
        ("pathPrefix", json!("p/")),
        ("deviceLongUrls", json!({"ios": "example.com"})),
        ("domain", json!("none.example")),
    ] {
        let refusal = client.post("/rest/v3/short-urls", json!({"longUrl": "example.com", field: value})).expect(400);
        assert_eq!(refusal.json()["invalidElements"], json!([field]));
    }
    assert_eq!(site.count("links"), 1);
    assert_eq!(site.visitor().get("/rest/health").json()["status"], "pass");
}

#[test]
fn scripts_and_the_web_client_are_understood() {
    let (site, client) = started(&[]);
    let form = "longUrl=https%3A%2F%2Fexample.com%2F%3Fa%3D1&customSlug=a/b&tags[]=x&tags%5B%5D=y&maxVisits=3\
        &forwardQuery=false&validUntil=2100-01-01T02:00:00+02:00&title=";
    let made = client.with("content-type", "application/x-www-form-urlencoded").send("POST", "/short-urls", form);
    let made = made.expect(200).json();
    assert_eq!(
        json!(["longUrl", "tags", "forwardQuery", "title", "meta"].map(|field| &made[field])),
        json!(["https://example.com/?a=1", ["x", "y"], false, null,
            {"validSince": null, "validUntil": "2100-01-01T00:00:00+00:00", "maxVisits": 3}])
    );
    assert_eq!([client.get("/short-urls/a/b").json(), client.get("/short-urls/a%2Fb").json()], [made.clone(), made]);
    client.get("/short-urls/a/b/visits").expect(200);
    site.link("a/visits");
    assert_eq!(client.get("/short-urls/a%2Fvisits").json()["shortCode"], "a/visits");

    let part = |(name, value)| format!("--cut\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n");
    let fields = [
        ("signature", &*key(&site, OWNER, "create")),
        ("action", "shorturl"),
        ("url", "example.org"),
        ("format", "simple"),
    ]
    .map(part);
    let in_parts = site.visitor().with("content-type", "multipart/form-data; boundary=cut");
    let from_php = in_parts.send("POST", "/yourls-api.php", &format!("{}--cut--\r\n", fields.concat()));
    for reply in [from_php, client.get("/short-urls/shorten?longUrl=example.org&format=txt")] {
        assert!(reply.header("content-type").starts_with("text/plain"));
        assert_eq!(
            site.visit(&format!("/{}", reply.expect(200).text().rsplit('/').next().unwrap())),
            "https://example.org/"
        );
    }

    let from_afar = shlink(&site, "").with("origin", "https://app.example");
    let asked = from_afar.with("access-control-request-method", "PUT").send("OPTIONS", "/tags", "").expect(200);
    assert!(asked.header("access-control-allow-headers").contains("x-api-key"));
    assert!(asked.header("access-control-allow-methods").contains("PUT"));
    assert_eq!(from_afar.get("/tags").expect(401).header("access-control-allow-origin"), "*");
}

#[test]
fn saving_rules_keeps_those_a_client_cannot_see_in_their_place() {
    let (site, client) = started(&[]);
    let speaking = |name: &str| json!({"long_url": format!("https://example.com/{name}"), "languages": [name]});
    let hidden = [
        json!({"long_url": "https://example.com/weekend", "weekdays": ["Sat"], "systems": ["iOS"]}),
        json!({"long_url": "https://example.com/alps", "countries": ["AT", "CH"]}),
    ];
    let rules = json!([speaking("de"), hidden[0], speaking("fr"), hidden[1], speaking("it")]);
    site.create(json!({"long_url": "example.com", "custom_alias": "a"}));
    let path = "/short-urls/a/redirect-rules";
    for (sent, expected) in [
        ("de fr it", "de weekend fr alps it"),
        ("fr it", "weekend fr alps it"),
        ("es de fr it", "es de weekend fr alps it"),
        ("de pt it", "de weekend pt alps it"),
        ("it fr de", "weekend alps it fr de"),
        ("", "weekend alps"),
    ] {
        site.owner.patch("/api/v1/urls/a", json!({"rules": rules})).expect(200);
        assert_eq!(column(&client.get(path).json()["redirectRules"], "priority"), [1, 2, 3]);
        let rule = |name| json!({"longUrl": format!("example.com/{name}"), "conditions": [{"type": "language", "matchValue": name}]});
        client.post(path, json!({"redirectRules": Vec::from_iter(sent.split_whitespace().map(rule))})).expect(200);
        let saved = site.owner.get("/api/v1/urls/a").json()["rules"].take();
        let names =
            Vec::from_iter(column(&saved, "long_url").iter().map(|url| text(url).replace("https://example.com/", "")));
        assert_eq!(names.join(" "), expected);
        assert!(hidden.iter().all(|rule| saved.as_array().unwrap().contains(rule)));
    }

    let pair = |key| json!({"type": "query-param", "matchKey": key, "matchValue": "1"});
    for conditions in [
        json!([{"type": "geolocation-city-name", "matchValue": "Graz"}]),
        json!([{"type": "ip-address", "matchValue": "10.*.0.1"}]),
        json!([pair("a"), pair("b")]),
        json!([]),
    ] {
        client.post(path, json!({"redirectRules": [{"longUrl": "example.com", "conditions": conditions}]})).expect(400);
    }
    client.post(path, json!({})).expect(400);
    assert_eq!(site.owner.get("/api/v1/urls/a").json()["rules"], json!(hidden));
}

#[test]
fn lists_are_filtered_ordered_and_paged() {
    let (site, client) = started(&[]);
    let soon = Timestamp::from_millisecond(site.hopline.clock.now() + DAY).unwrap();
    site.create(
        json!({"long_url": "z.example/pear", "custom_alias": "a", "tags": ["x"], "title": "b", "max_clicks": 1}),
    );
    site.create(json!({"long_url": "y.example", "custom_alias": "B", "tags": ["x", "y"], "expires_at": soon}));
    site.advance(2 * 86_400);
    let between = site.hopline.clock.timestamp().strftime("%F");
    site.create(
        json!({"long_url": "x.example/pear", "custom_alias": "c", "tags": ["y"], "title": "A", "max_clicks": 9}),
    );
    site.link("d");
    site.owner.patch("/api/v1/urls/d", json!({"archived": true})).expect(200);
    ["/a", "/c", "/c"].iter().for_each(|path| _ = site.visit(path));
    (0..3).for_each(|_| _ = site.visitor().with("user-agent", "Googlebot/2.1").get("/d"));
    site.settle();
    for (query, expected, total) in [
        ("", "dcBa", 4),
        ("itemsPerPage=3&page=2", "a", 4),
        ("itemsPerPage=3&page=3", "", 4),
        ("itemsPerPage=-1&orderBy=dateCreated-ASC", "aBcd", 4),
        ("orderBy=shortCode-DESC&domain=DEFAULT", "dcBa", 4),
        ("orderBy=longUrl-ASC", "dcBa", 4),
        ("orderBy=title-DESC", "acdB", 4),
        ("orderBy=visits-DESC", "dcaB", 4),
        ("orderBy=visits-DESC&itemsPerPage=1&page=2", "c", 4),
        ("orderBy=visits-ASC", "Bacd", 4),
        ("orderBy=nonBotVisits-DESC", "cadB", 4),
        ("searchTerm=PEAR", "ca", 2),
        ("searchTerm=pear&tags[]=x", "a", 1),
        ("searchTerm=example&tags[]=x&tags[]=y&tagsMode=all", "B", 1),
        ("tags[]=x&tags[]=y&tags[]=none", "cBa", 3),
        ("tags[]=x&tags[]=y&tagsMode=all", "B", 1),
        ("excludeTags[]=x&excludeTags[]=y", "d", 1),
        ("excludeTags[]=x&excludeTags[]=y&excludeTagsMode=all", "dca", 3),
        ("tags[]=none", "", 0),
        ("excludeTags[]=none", "dcBa", 4),
        ("excludeMaxVisitsReached=true", "dcB", 3),
        ("excludePastValidUntil=true", "dca", 3),
        (&format!("startDate={between}"), "dc", 2),
        (&format!("endDate={between}"), "Ba", 2),
    ] {
        let list = client.get(&format!("/short-urls?{query}")).expect(200).json()["shortUrls"].take();
        let codes: String = column(&list["data"], "shortCode").iter().map(text).collect();
        assert_eq!((&*codes, &list["pagination"]["totalItems"]), (expected, &json!(total)), "{query}");
    }
    for query in ["orderBy=size-ASC", "itemsPerPage=0", "startDate=soon", "apiKeyName=test", "searchTerm=%00"] {
        client.get(&format!("/short-urls?{query}")).expect(400);
    }
    assert_eq!(client.get("/short-urls/d").json()["visitsSummary"], json!({"total": 3, "nonBots": 0, "bots": 3}));
    let tags = client.get("/tags/stats?orderBy=visits-DESC").json()["tags"]["data"].take();
    assert_eq!(
        json!(["tag", "shortUrlsCount", "visitsCount"].map(|field| column(&tags, field))),
        json!([["y", "x"], [2, 2], [2, 1]])
    );
}

#[test]
fn a_long_list_is_paged_and_never_cut_short() {
    let (site, client) = started(&[]);
    site.link("first");
    site.rows::<i64>(
        "WITH RECURSIVE numbers (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < 100010)
        INSERT INTO links (id, workspace_id, domain_id, code, is_custom, destination, written_at, forward_query, shelf,
            has_default_expiry, created_at)
        SELECT n, workspace_id, 0, 'n' || n, true, destination, 0, true, n % 3, false, created_at FROM numbers, links",
    );
    site.rows::<i64>("UPDATE link_counts SET links = 100010");
    let codes = |query| {
        column(&client.get(&format!("/short-urls?itemsPerPage=3&{query}")).json()["shortUrls"]["data"], "shortCode")
    };
    assert_eq!(codes("page=2"), ["n100007", "n100006", "n100005"]);
    assert_eq!(codes("orderBy=dateCreated-ASC"), ["first", "n2", "n3"]);
    assert_eq!(
        client.get("/short-urls?itemsPerPage=-1").expect(400).json()["invalidElements"],
        json!(["itemsPerPage"])
    );
}

#[test]
fn pages_of_visits_hold_each_kept_click_once() {
    let (site, client) = started(&["--keep-clicks-days=30"]);
    ["a", "b"].into_iter().for_each(|alias| _ = site.link(alias));
    let (traffic, now) = (Traffic::new(vec![1, 2]), site.hopline.clock.now());
    site.add_clicks(1, traffic.clicks(1, now - 60 * DAY..now - 59 * DAY, 50));
    site.add_clicks(2, traffic.clicks(2, now - 3 * DAY..now, 900));
    site.add_clicks(3, traffic.clicks(3, now - 2000..now, 300));
    site.tidy();
    let day_ago = Timestamp::from_second((now - DAY) / 1000).unwrap();
    for (path, test) in [
        ("/visits/non-orphan?", "true"),
        ("/short-urls/a/visits?excludeBots=true", "link_id = 1 AND NOT is_bot"),
        (&format!("/domains/DEFAULT/visits?endDate={day_ago}"), &format!("at / 1000 <= {}", day_ago.as_second())),
    ] {
        let times = site.rows::<i64>(&format!("SELECT at / 1000 FROM clicks WHERE {test} ORDER BY at DESC"));
        let whole = client.get(path).expect(200).json()["visits"].take();
        let listed = column(&whole["data"], "date")
            .into_iter()
            .map(|date| text(&date).parse::<Timestamp>().unwrap().as_second());
        assert_eq!((Vec::from_iter(listed), &whole["pagination"]["totalItems"]), (times.clone(), &json!(times.len())));
        let page = |page| client.get(&format!("{path}&itemsPerPage=97&page={page}")).json()["visits"]["data"].take();
        let paged = (1..=times.len() / 97 + 2).flat_map(|number| page(number).as_array().unwrap().clone());
        assert_eq!(Value::from_iter(paged), whole["data"], "{path}");
    }
    assert_eq!(client.get("/visits").json()["visits"]["nonOrphanVisits"]["total"], 1250);
}

#[test]
fn deleting_a_links_visits_leaves_every_figure_in_agreement() {
    let (site, client) = started(&[]);
    for alias in ["a", "b"] {
        site.create(json!({"long_url": "example.com", "custom_alias": alias, "campaign": "c"}));
    }
    let (traffic, now) = (Traffic::new(vec![1, 2]), site.hopline.clock.now());
    site.add_clicks(1, traffic.clicks(1, now - 3 * DAY..now, 2000));
    let own = site.count("clicks WHERE link_id = 1");
    assert_eq!(client.delete("/short-urls/a/visits").json(), json!({"deletedVisits": own}));
    let figures = || {
        let counts = ["urls/a", "urls/a/stats", "stats", "campaigns/c/stats"]
            .map(|path| site.owner.get(&format!("/api/v1/{path}")).json());
        json!([counts.each_ref().map(|count| &count["click_count"]), counts[3]["links_clicked"], site.count("clicks")])
    };
    let rest = 2000 - own;
    assert_eq!(figures(), json!([[0, 0, rest, rest], 1, rest]));
    site.visit("/a");
    site.settle();
    assert_eq!(figures(), json!([[1, 1, rest + 1, rest + 1], 2, rest + 1]));
}

#[test]
fn yourls_answers_keep_users_text_as_text() {
    let site = TestSite::start();
    let key = key(&site, OWNER, "full");
    let [url, title] =
        ["https://example.com/?a=1&b=2", "</title><b>&]]>\u{ffff}"].map(|text| as_segment(text).to_string());
    let made = yourls(&site, &key, &format!("shorturl&keyword=%3Ck%3E1&url={url}&title={title}")).expect(200);
    assert!(made.header("content-type").starts_with("application/xml"));
    for part in
        ["<title>&lt;/title&gt;&lt;b&gt;&amp;]]&gt;\u{fffd}</title>", "?a=1&amp;b=2</url>", "<keyword>&lt;k&gt;1<"]
    {
        assert!(made.text().contains(part), "{}", made.text());
    }
    let taken = yourls(&site, &key, "shorturl&keyword=%3Ck%3E1&url=example.org").expect(400).text();
    assert!(taken.contains("<code>error:keyword</code>") && !taken.contains("<k>"), "{taken}");

    let short_url = as_segment(&site.hopline.site.short_url("<k>1")).to_string();
    assert_eq!(
        yourls(&site, &key, &format!("expand&format=simple&shorturl={short_url}")).text(),
        "https://example.com/?a=1&b=2"
    );
    yourls(&site, &key, "expand&shorturl=https://other.example/%3Ck%3E1").expect(404);
    let script = yourls(&site, &key, "version&format=jsonp&callback=alert").expect(400);
    assert!(script.header("content-type") == "application/json" && !script.text().contains("alert"));
    assert!(yourls(&site, "0123abcd", "version&timestamp=1").expect(403).text().contains("timed signature"));

    let again = |_| yourls(&site, &key, "shorturl&url=example.net&format=simple").expect(200).text();
    assert_eq!(BTreeSet::from_iter((0..2).map(again)).len(), 1);
    (0..10).for_each(|number| _ = site.link(&format!("n{number}")));
    let listed = yourls(&site, &key, "stats&filter=last&limit=10&start=1").text();
    assert!(listed.contains("<link_1><keyword>n8<") && listed.contains("</link_9><link_10>"), "{listed}");
    assert_eq!(
        yourls(&site, &key, "stats&filter=rand&limit=3&format=json").json()["links"].as_object().unwrap().len(),
        3
    );
}

#[test]
fn an_imported_link_takes_its_place_by_its_date() {
    let (site, client) = started(&[]);
    site.create(json!({"long_url": "example.com", "custom_alias": "new", "tags": ["t"]}));
    site.owner.send("POST", "/api/v1/imports", "code,url,tags,created\nold,example.com,t,2020-01-01").expect(200);
    for query in ["", "tags[]=t"] {
        let listed = &client.get(&format!("/short-urls?{query}")).expect(200).json()["shortUrls"];
        assert_eq!(
            json!([column(&listed["data"], "shortCode"), listed["pagination"]["totalItems"]]),
            json!([["new", "old"], 2])
        );
    }
}
