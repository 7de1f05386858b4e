use std::sync::atomic::{AtomicUsize, Ordering};

use hopline_domain::ProblemCode;
use hopline_testkit::{Endpoint, Received};

use super::*;

const KEY: &str = "invented-key";

async fn fetch(kind: Remote, url: &str) -> Result<Found, Problem> {
    let (client, mut found) = (GuardedClient::new(&["127.0.0.1/32".parse().unwrap()]), Found::default());
    let keep = async |items: Vec<Item>| {
        items.into_iter().for_each(|item| found.add(item));
        Ok(())
    };
    read_remote(&client, kind, url, KEY, keep).await?;
    Ok(found)
}

/// `answer` gets the path and the query of a request that has the key. Null is a 404.
fn server(answer: impl Fn(&str, &str) -> Value + Send + Sync + 'static) -> Endpoint {
    Endpoint::start(move |request: &Received| {
        assert_eq!((request.header("x-api-key"), request.header("accept")), (Some(KEY), Some("application/json")));
        let target = request.head.split(' ').nth(1).unwrap();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let body = answer(path, query);
        (if body.is_null() { "404 Not Found" } else { "200 OK" }.into(), body.to_string())
    })
}

fn page(data: Value, pages: u32, total: u32) -> Value {
    json!({"data": data, "pagination": {"pagesCount": pages, "totalItems": total}})
}

fn short_url(code: &str, more: Value) -> Value {
    let mut link = json!({
        "shortCode": code, "shortUrl": format!("https://s.example.net/{code}"), "longUrl": "https://example.com",
        "domain": null, "title": null, "tags": [], "meta": {"validSince": null, "validUntil": null, "maxVisits": null},
    });
    link.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    link
}

fn rule(priority: u32, conditions: &[[&str; 3]]) -> Value {
    let conditions =
        conditions.iter().map(|[kind, key, value]| json!({"type": kind, "matchKey": key, "matchValue": value}));
    json!({"longUrl": format!("https://example.com/{priority}"), "priority": priority, "conditions": Vec::from_iter(conditions)})
}

#[tokio::test]
async fn shlink_gives_each_link_and_visit_once_while_it_is_in_use() {
    let visit = |hour: u8| {
        json!({
            "date": format!("2024-05-04T0{hour}:00:00+00:00"), "referer": "https://news.example.org/a", "userAgent": null,
            "visitLocation": {"countryCode": "FR"}, "potentialBot": false,
        })
    };
    let quiet = short_url("a", json!({"visitsSummary": {"total": 0}, "hasRedirectRules": false}));
    let busy = short_url(
        "docs/é",
        json!({
            "domain": "b.example.net", "visitsSummary": {"total": 2}, "hasRedirectRules": false, "forwardQuery": false,
            "meta": {"validSince": "2024-01-01T01:00:00+01:00", "validUntil": "2030-01-01T00:00:00+00:00", "maxVisits": 3},
        }),
    );
    let shlink = server(move |path, query| match (path, query.starts_with("page=1&")) {
        ("/go/rest/v2/short-urls", true) => json!({"shortUrls": page(json!([quiet]), 2, 2)}),
        ("/go/rest/v2/short-urls", false) => json!({"shortUrls": page(json!([quiet, busy]), 2, 3)}),
        ("/go/rest/v2/short-urls/docs/%C3%A9/visits", is_first) if query.ends_with("&domain=b.example.net") => {
            let (hours, total) = if is_first { ([3, 2], 3) } else { ([2, 1], 4) };
            json!({"visits": page(json!(hours.map(visit)), 2, total)})
        }
        _ => Value::Null,
    });
    let found = fetch(Remote::Shlink, &format!("{}/go/rest/v3/", shlink.origin)).await.unwrap();
    let expected = json!([{"host": "s.example.net", "code": "a", "long_url": "https://example.com"}, {
        "host": "b.example.net", "code": "docs/é", "long_url": "https://example.com", "total": 3, "max_clicks": 3,
        "uses": 3, "starts_at": "2024-01-01T00:00:00Z", "expires_at": "2030-01-01T00:00:00Z", "forward_query": false,
    }]);
    assert_eq!((said(&found.links), found.links[1].row, shlink.received().len()), (expected, 2, 4));
    let click = |hour| {
        json!({
            "host": "b.example.net", "code": "docs/é", "at": format!("2024-05-04T0{hour}:00:00Z"), "country": "FR",
            "referrer": "news.example.org", "is_bot": false,
        })
    };
    assert_eq!(json!(found.clicks), json!([3, 2, 1].map(click)));
}

#[tokio::test]
async fn shlinks_rules_are_carried_whole_or_named_as_left_out() {
    let rules = json!({"redirectRules": [
        rule(2, &[["ip-address", "", "203.0.*.*"], ["query-param", "a", "b"], ["before-date", "", "2030-01-01T00:00:00+00:00"]]),
        rule(1, &[["device", "", "mobile"], ["geolocation-country-code", "", "fr"], ["browser", "", "edge"]]),
        rule(3, &[["device", "", "ios"], ["geolocation-city-name", "", "Lyon"]]),
        rule(4, &[["query-param", "a", "b"], ["any-value-query-param", "c", ""]]),
        rule(5, &[["ip-address", "", "203.*.113.*"]]),
        rule(6, &[]),
    ]});
    let links = json!([
        short_url("new", json!({"hasRedirectRules": true})),
        short_url(
            "old",
            json!({"visitsCount": 4, "deviceLongUrls": {"android": "https://example.com/a", "ios": null}})
        ),
        short_url("between", json!({})),
    ]);
    let shlink = server(move |path, _| match path {
        "/rest/v2/short-urls" => json!({"shortUrls": page(links.clone(), 1, 3)}),
        "/rest/v2/short-urls/new/redirect-rules" => rules.clone(),
        _ => Value::Null,
    });
    let [new, old, between] = &fetch(Remote::Shlink, &shlink.origin).await.unwrap().links[..] else { panic!() };
    let expected = json!([
        {"long_url": "https://example.com/1", "devices": ["Mobile", "Tablet"], "countries": ["FR"], "browsers": ["Edge"]},
        {"long_url": "https://example.com/2", "addresses": ["203.0.0.0/16"], "query": ["a=b"], "until": "2030-01-01T00:00:00Z"},
    ]);
    assert_eq!((json!(new.new.rules), new.dropped.len()), (expected, 4));
    assert!(new.dropped[0].starts_with("Rule 3") && new.dropped[0].contains("Lyon"));
    assert_eq!(json!(old.new.rules), json!([{"long_url": "https://example.com/a", "systems": ["Android"]}]));
    assert_eq!((old.total, old.dropped.len(), between.dropped.len()), (4, 1, 0));
}

#[tokio::test]
async fn kutt_gives_everyones_links_or_else_the_keys_own() {
    for route in ["/api/v2/links/admin", "/api/v2/links"] {
        let link = move |number: usize| {
            let url = format!("https://s.example.net/k{number}");
            json!({
                "address": format!("k{number}"), "target": "https://example.com", "description": "Menu", "domain": null,
                "link": if route.ends_with("admin") { json!({"url": url}) } else { json!(url) }, "visit_count": "1,234",
                "password": number == 1, "banned": u8::from(number == 2), "expire_in": "2030-01-01 00:00:00",
            })
        };
        let kutt = server(move |path, query| {
            let numbers = if query.contains("skip=0&") { 0..50 } else { 50..52 };
            if path == route { json!({"total": 52, "data": Vec::from_iter(numbers.map(link))}) } else { Value::Null }
        });
        let links = fetch(Remote::Kutt, &kutt.origin).await.unwrap().links;
        let first = json!({
            "host": "s.example.net", "code": "k0", "long_url": "https://example.com", "title": "Menu", "total": 1234,
            "expires_at": "2030-01-01T00:00:00Z",
        });
        assert_eq!((said(&links)[0].clone(), links[51].row), (first, 52));
        assert_eq!([links[1].lock, links[2].lock], [Some(Lock::Protected), Some(Lock::Banned)]);
    }
}

#[tokio::test]
async fn a_busy_server_is_asked_again() {
    let asked = AtomicUsize::new(0);
    let kutt = Endpoint::start(move |_| match asked.fetch_add(1, Ordering::Relaxed) {
        0 => ("429 Too Many Requests\r\nRetry-After: 0".into(), String::new()),
        _ => ("200 OK".into(), json!({"total": 0, "data": []}).to_string()),
    });
    assert!(fetch(Remote::Kutt, &kutt.origin).await.is_ok() && kutt.received().len() == 2);
}

#[tokio::test]
async fn a_failure_says_what_to_do_and_never_repeats_the_key() {
    for (status, body, words, requests) in [
        ("401 Unauthorized", KEY.into(), "refused the API key", 1),
        ("302 Found\r\nLocation: /elsewhere", KEY.into(), "redirects", 1),
        ("503 Service Unavailable\r\nRetry-After: 0", KEY.into(), "503", 5),
        ("200 OK", json!({"shortUrls": KEY}).to_string(), "does not answer as Shlink", 1),
        ("200 OK", json!({"shortUrls": page(json!([]), 1, 7)}).to_string(), "counts 7 links but listed 0", 1),
        ("200 OK", " ".repeat(33 << 20), "larger than", 1),
    ] {
        let shlink = Endpoint::start(move |_| (status.into(), body.clone()));
        let detail = fetch(Remote::Shlink, &shlink.origin).await.unwrap_err().detail;
        assert!(detail.contains(words) && !detail.contains(KEY), "{detail}");
        assert_eq!(shlink.received().len(), requests);
    }
}

#[tokio::test]
async fn a_private_address_is_not_asked_unless_it_is_admitted() {
    let kutt = server(|_, _| Value::Null);
    let problem =
        read_remote(&GuardedClient::new(&[]), Remote::Kutt, &kutt.origin, KEY, async |_| Ok(())).await.unwrap_err();
    assert_eq!((problem.code, kutt.received().len()), (ProblemCode::InvalidRequest, 0));
}
