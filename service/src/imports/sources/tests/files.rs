use hopline_domain::{ProblemCode, format::grouped};
use strum::VariantArray;

use super::*;
use crate::tables::XlsxWriter;

#[test]
fn every_sample_gives_what_is_expected() {
    let expected: BTreeMap<String, Value> = serde_json::from_slice(&sample("expected.json")).unwrap();
    for (name, expected) in expected {
        let Found { links, rejected, .. } = read(sample(&name));
        // Destinations are refused later, by the one validator.
        let (refused, links): (Vec<_>, Vec<_>) =
            links.iter().partition(|it| it.new.long_url.starts_with("javascript:"));
        assert_eq!(json!(Vec::from_iter(refused.iter().map(|link| link.row))), expected["rejected_rows"], "{name}");
        assert_eq!((links.len(), rejected), (expected["links"].as_array().unwrap().len(), vec![]), "{name}");
        for (link, wanted) in links.iter().zip(expected["links"].as_array().unwrap()) {
            let url = &link.new.long_url;
            let url = url::Url::parse(url).or_else(|_| format!("https://{url}").parse()).unwrap();
            let mut found = json!(link);
            (found["short_code"], found["click_count"]) = (json!(link.code), json!(link.total));
            found["long_url"] = url.as_str().into();
            for (key, value) in wanted.as_object().unwrap() {
                assert_eq!(found[key], *value, "{key} in {name}");
            }
            let aliases = expected["also_redirects"].as_object().into_iter().flat_map(|it| it.keys().cloned());
            assert_eq!((&link.aliases, link.lock, link.dropped.len()), (&aliases.collect(), None, 0), "{name}");
        }
    }
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let plain = String::from_utf8(sample("shlink.csv")).unwrap().replace("Spring, the", "Spring");
    let (header, rows) = plain.split_once('\n').unwrap();
    let mut workbook = XlsxWriter::new(Vec::new()).unwrap();
    plain.lines().for_each(|line| workbook.row(line.split(',').map(|cell| cell.trim_matches('"'))).unwrap());
    for saved in [
        workbook.finish().unwrap(),
        utf16(&plain.replace(',', "\t").replace('\n', "\r\n")),
        format!("Use these links\n\n{}\n\n{rows}", header.to_uppercase()).replace(',', ";").into(),
        format!("{plain}{header}\n").into(),
    ] {
        let found = read(saved);
        assert_eq!((said(&found.links), found.rejected), (said(&read(&plain).links), vec![]));
    }
}

#[test]
fn links_are_found_in_json_of_any_shape() {
    let (a, b) = (r#"{"code":"a","url":"https://example.com/é"}"#, r#"{"URL":"https://example.com","Code":"b"}"#);
    for text in [
        format!("[{a},{b}]"),
        format!("\n [\n{a},\n{b}\n]\n"),
        format!("{a}\r\n\r\n{b}"),
        format!(r#"{{"names":["code","url"],"url":"https://example.com/api","mine":[{a},{b}],"next":null}}"#),
        format!(r#"{{"shortUrls":{{"data":[{a},{b}],"pagination":{{"currentPage":1}}}}}}"#),
        format!(r#"{{"links":{{"link_1":{a},"link_2":{b}}},"stats":{{"total_links":"2"}}}}"#),
        format!(r#"[{{"data":[{a}]}},{{"data":[]}},{{"links":{{"link_1":{b}}}}}]"#),
        format!("{{\"data\":[{a}]}}\n{{\"data\":[{b}]}}\n"),
        format!("[{a}]\n[{b}]"),
    ] {
        for saved in [text.clone().into(), format!("\u{feff}{text}").into(), utf16(&text)] {
            let found = read(saved);
            assert_eq!((found.codes(), found.rejected.len()), (vec!["a", "b"], 0), "{text}");
            assert_eq!(found.links[0].new.long_url, "https://example.com/é");
        }
    }
    let alone = read(r#"{"longUrl":"https://example.com","tags":[{"name":"a|b"}],"meta":{"maxVisits":3}}"#);
    assert_eq!(
        said(&alone.links),
        json!([{"long_url": "https://example.com", "tags": ["a|b"], "max_clicks": 3, "uses": 0}])
    );
}

#[test]
fn saved_api_pages_keep_their_settings() {
    let dub = json!([{
        "domain": "S.example.net", "key": "app", "shortLink": "https://s.example.net/app", "url": "https://example.com",
        "password": "sesame", "expiresAt": "2030-01-01T00:00:00.000Z", "expiredUrl": "https://example.com/late",
        "ios": "https://example.com/ios", "android": null, "geo": {"DE": "https://example.de", "AT": "https://example.de"},
        "tags": [{"id": "tag_1", "name": "news"}], "clicks": 7, "archived": true, "testVariants": null,
    }]);
    let expected = json!([{
        "host": "s.example.net", "code": "app", "long_url": "https://example.com", "tags": ["news"], "total": 7,
        "password": "sesame", "expires_at": "2030-01-01T00:00:00Z", "fallback_url": "https://example.com/late",
        "archived": true, "rules": [
            {"long_url": "https://example.com/ios", "systems": ["iOS"]},
            {"long_url": "https://example.de", "countries": ["AT", "DE"]},
        ],
    }]);
    assert_eq!(said(&read(dub.to_string()).links), expected);

    let bitly = json!({"links": [{
        "id": "b.example/3x", "link": "https://b.example/3x", "long_url": "https://example.com", "deeplinks": [],
        "custom_bitlinks": ["https://s.example.net/caf%C3%A9"], "references": {"group": "https://b.example/g"},
    }]});
    let link = &read(bitly.to_string()).links[0];
    assert_eq!((link.code.as_deref(), &link.aliases[..], link.dropped.len()), (Some("3x"), &["café".into()][..], 1));
}

#[test]
fn a_column_means_what_its_neighbours_suggest() {
    for (table, host, code) in [
        ("Alias,Link\nv1.2/a,https://example.com", None, Some("v1.2/a")),
        ("Source,Address,URL\nmail,Elm Street,https://example.com", None, None),
        ("address,target\nab,https://example.com", None, Some("ab")),
        (
            "id,shortUrl,destination\n7f,S.example.net:81/a%2Bb/?x#y,https://example.com",
            Some("s.example.net:81"),
            Some("a+b"),
        ),
        (
            "domain,shortUrl,longUrl\nDEFAULT,https://s.example.net/Ab,https://example.com",
            Some("s.example.net"),
            Some("Ab"),
        ),
        ("Link,Custom Link,Long URL\n,s.example.net/menu,https://example.com", Some("s.example.net"), Some("menu")),
    ] {
        let link = &read(table).links[0];
        assert_eq!(
            (link.host.as_deref(), link.code.as_deref(), &*link.new.long_url),
            (host, code, "https://example.com")
        );
    }
    assert!(
        Field::VARIANTS.iter().all(|field| !field.label().is_empty() && field.names().all(|it| fields::key(it) == it))
    );
}

#[test]
fn columns_can_be_chosen_by_hand() {
    for text in
        ["Kurz,Ziel,Name\nab,https://example.com,Ann", r#"[{"Kurz":"ab","Name":"Ann","Ziel":"https://example.com"}]"#]
    {
        let found = layout(file(text), &Options::default()).unwrap();
        assert_eq!((found.columns.len(), json!(found.mapping)), (3, json!({"title": "Name"})));
        assert_eq!(refusal(text).field.as_deref(), Some("columns"));
        let options = |columns| serde_json::from_value(json!({"columns": columns})).unwrap();
        let found = read_with(text, &options(json!({"long_url": "ziel", "code": "Kurz", "title": ""}))).unwrap();
        assert_eq!(said(&found.links), json!([{"code": "ab", "long_url": "https://example.com"}]));
        assert!(read_with(text, &options(json!({"long_url": "Weg"}))).unwrap_err().detail.contains("“Weg”"));
    }
}

#[test]
fn a_closed_link_never_arrives_open() {
    let hash = format!("$2a$12${}", "x".repeat(53));
    let (protected, banned, rejected) = (Some(Some(Lock::Protected)), Some(Some(Lock::Banned)), None);
    for (column, value, expected) in [
        ("password", "TRUE", protected),
        ("password", &hash, protected),
        ("password", "****", protected),
        ("password", "false", Some(None)),
        ("Has password", "Yes", protected),
        ("Has password", "perhaps", rejected),
        ("banned", "1", banned),
        ("banned", "NULL", Some(None)),
        ("banned", "perhaps", rejected),
        ("disabledAt", "2025-01-01T00:00:00Z", banned),
        ("Status", "Blocked", banned),
        ("Status", "Under review", rejected),
        ("Active", "no", banned),
        ("Expires", "soon", rejected),
        ("Expires", "30", rejected),
        ("Valid from", "31/31/2030", rejected),
        ("Max visits", "1.5", rejected),
        ("Rules", "ask Ann", rejected),
    ] {
        let found = read(format!("url,{column}\nhttps://example.com,{value}\n"));
        assert_eq!(found.links.first().map(|link| link.lock), expected, "{column}: {value}");
        assert_eq!(found.rejected.len(), usize::from(expected.is_none()));
    }
    let late = format!(
        r#"[{}{{"url":"https://example.com","banned":true}}]"#,
        r#"{"url":"https://example.com"},"#.repeat(300)
    );
    assert_eq!(read(late).links[300].lock, Some(Lock::Banned));
    assert_eq!(read("url,visits,maxVisits\nhttps://example.com,9,5").links[0].uses, Some(5));
}

#[test]
fn a_bad_row_costs_only_itself() {
    let long = "é".repeat(600);
    let found = read(format!(
        "code,url,clicks,title\na,,1,\nb,https://example.com/x,y,1,B\nc,https://example.com,lots,\"a\n{long}\""
    ));
    assert_eq!((found.rejected_rows(), found.codes(), found.links[0].dropped.len()), (vec![2, 3], vec!["c"], 2));
    assert_eq!(found.links[0].new.title, Some(format!("a {}", &long[..996])));

    let good = r#"{"url":"https://example.com"}"#;
    let found = read(format!("{{\"url\":\n{good}\n\n{good}\n7\n{{\"url\":\"{}\"}}\n{good}", "x".repeat(8_000_000)));
    assert_eq!(
        (found.rejected_rows(), Vec::from_iter(found.links.iter().map(|it| it.row))),
        (vec![1, 5, 6], vec![2, 4, 7])
    );
    let found = read(format!(r#"[{good},null,{{"url":"\ud800"}},{good}]"#));
    assert_eq!((found.rejected_rows(), found.links[1].row), (vec![2, 3], 4));
}

#[test]
fn a_file_that_cannot_be_read_says_why() {
    assert!(refusal("[]").detail.contains("no links"));
    assert!(refusal("[{\"url\":\"https://example.com\"},\n{\"url\"").detail.contains("line 2"));
    assert_eq!(refusal(format!(r#"[{{"url":"{}"}}]"#, "x".repeat(8_100_000))).code, ProblemCode::TooLarge);
}

#[test]
fn a_problem_from_the_sink_ends_the_read() {
    for name in ["shlink.csv", "chhoto.json"] {
        let stop = |calls| ProblemCode::Conflict.because(grouped(calls));
        let mut calls = 0;
        let ended = read_file(file(sample(name)), &Options::default(), &mut |_| {
            calls += 1;
            Err(stop(calls))
        });
        assert_eq!((ended, calls), (Err(stop(1)), 1));
    }
}
