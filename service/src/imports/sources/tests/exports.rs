use super::*;
use crate::tables::CsvWriter;

fn link() -> Value {
    json!({
        "host": "s.example.net", "code": "v1.2/a", "aliases": ["a,b", "v2.0/c|d"], "long_url": "https://example.com",
        "title": "=1+1", "tags": ["[]", "a|b"], "campaign": "Spring", "reference": "007", "total": 9, "archived": true,
        "created_at": "2024-05-04T02:45:16.123Z", "expires_at": "2031-01-01T00:00:00Z", "max_clicks": 5, "uses": 3,
        "starts_at": "2030-01-01T00:00:00Z", "fallback_url": "https://example.com/late", "forward_query": false,
        "forward_path": true, "redirect_status": 308, "lock": "banned",
        "rules": [{"long_url": "https://example.de", "countries": ["DE"]}],
        "split": [{"long_url": "https://example.com/b", "percent": 50}],
        "preview": {"title": "Look", "description": null, "image_url": null},
    })
}

#[test]
fn json_lines_read_back_as_they_were_written() {
    let mut link = link();
    (link["is_custom"], link["password_hash"], link["destinations"]) =
        (json!(true), json!("$x"), json!(["https://example.de"]));
    let full = json!({
        "host": "s.example.net", "code": "a", "at": "2024-05-04T02:45:16.123Z", "country": "GB", "user_agent": "Agent",
        "referrer": "news.example.org", "is_qr": true, "is_unique": false, "is_bot": false, "destination": 1,
    });
    let (bare, mut text) = (json!({"code": "a", "at": "2024-05-04T02:45:16Z"}), export_header());
    for line in [json!({"link": link}), json!({"click": full}), json!({"click": bare})] {
        text += &(serde_json::to_string(&serde_json::from_value::<ExportLine>(line).unwrap()).unwrap() + "\r\n");
    }
    let found = read(utf16(&format!("{text}{{\"link\":{{\"code\":\"x\"}}}}\n{}", export_header())));
    assert_eq!((said(&found.links), json!(found.clicks)), (json!([link]), json!([full, bare])));
    assert_eq!((found.links[0].row, found.rejected_rows()), (2, vec![5]));
}

#[test]
fn a_newer_export_asks_for_an_upgrade() {
    assert!(refusal("{\"hopline_export\":2}\n").detail.contains("Upgrade"));
    assert!(read(export_header()).links.is_empty());
}

#[test]
fn the_csv_export_reads_back_with_all_its_settings() {
    let mut row = link();
    for (column, cell) in [
        ("short_code", "v1.2/a"),
        ("domain", "s.example.net"),
        ("tags", "[], a|b"),
        ("aliases", "a,b v2.0/c|d"),
        ("clicks_left", "2"),
        ("has_password", "true"),
        ("blocked", "no"),
        ("click_count", "9"),
        ("short_url", "https://s.example.net/v1.2/a"),
    ] {
        row[column] = cell.into();
    }
    let mut writer = CsvWriter::new(Vec::new()).unwrap();
    writer.row(CSV_HEADER).unwrap();
    writer.row(CSV_HEADER.map(|name| row[name].as_str().map_or_else(|| row[name].to_string(), str::to_owned))).unwrap();
    let mut expected = link();
    expected["password_hash"] = json!("");
    assert_eq!(said(&read(writer.finish().unwrap()).links), json!([expected]));
}
