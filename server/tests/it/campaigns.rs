use std::{collections::HashSet, fs};

use hopline_testkit::{Client, Stack, eventually};
use serde_json::{Value, json};

use crate::support::{OWNER, TestSite, URLS, at_once, instance, text};

const SPRING: &str = "/api/v1/campaigns/spring";
const SHEET: &str = "Spring list\n\nName;Customer ID;Phone\nZoë & co;1/a;+44 7700 900123\n=cmd();2;\ntoo;many;cells;here\nBo;3;+1 555 0100\n";

fn with_campaign(flags: &[&str]) -> TestSite {
    let site = TestSite::with(flags);
    let campaign =
        json!({"name": "spring", "destination": "example.com/c/{customer_id}?n={name}", "utm": {"source": "sms"}});
    site.owner.post("/api/v1/campaigns", campaign).expect(201);
    site
}

fn upload(api: &Client, file: &str) -> Value {
    api.send("POST", &format!("{SPRING}/sheets"), file).expect(200).json()
}

fn csv(api: &Client, path: &str) -> Vec<Vec<String>> {
    let file = api.get(path).expect(200).body;
    let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(&file[..]);
    reader.deserialize().map(Result::unwrap).collect()
}

fn downloaded(api: &Client, sheet: &Value) -> Vec<Vec<String>> {
    csv(api, &format!("/api/v1/sheets/{}/download", sheet["id"]))
}

fn path(short_url: &str) -> &str {
    &short_url[short_url.rfind('/').unwrap()..]
}

fn numbered(rows: usize) -> String {
    (0..rows).fold("name,customer id\n".to_owned(), |file, n| file + &format!("Person {n},{n}\n"))
}

#[test]
fn a_sheet_comes_back_as_it_was_with_a_link_or_a_reason_on_each_row() {
    let site = with_campaign(&[]);
    let preview = site.owner.send("POST", &format!("{SPRING}/sheets?preview=true"), SHEET).expect(200).json();
    let first = "https://example.com/c/1%2Fa?n=Zo%C3%AB%20%26%20co&utm_source=sms";
    assert_eq!(
        (text(&preview["preview"][0]["long_url"]), text(&preview["reference"]), site.count("links")),
        (first, "Customer ID", 0)
    );

    let sheet = upload(&site.owner, SHEET);
    assert_eq!(
        (&sheet["id"], &sheet["state"], &sheet["errors"][0]["row"]),
        (&preview["id"], &json!("done"), &json!(6))
    );
    let rows = downloaded(&site.owner, &sheet);
    assert_eq!(rows[0], ["Name", "Customer ID", "Phone", "short_url", "short_url_error"]);
    assert_eq!(rows[1][..3], ["Zoë & co", "1/a", "+44 7700 900123"]);
    assert_eq!((&*rows[2][0], &*rows[3][3], &*rows[3][5]), ("'=cmd()", "", "here"));
    let code = &path(&rows[1][3])[1..];
    assert!(code.len() == 8 && code.bytes().all(|byte| byte.is_ascii_alphanumeric()));
    assert_eq!(site.visit(path(&rows[1][3])), first);
    assert_eq!(site.owner.get(&format!("{URLS}/{code}")).json()["reference"], "1/a");
    let listed = ["", "?campaign=spring", "?search=example"]
        .map(|query| site.owner.get(&format!("{URLS}{query}")).json()["items"].as_array().unwrap().len());
    assert_eq!(listed, [0, 3, 3]);

    // The download itself is mended and sent again.
    let mended = site.owner.get(&format!("/api/v1/sheets/{}/download", sheet["id"])).text().replace(",\"here\"", "");
    let again = downloaded(&site.owner, &upload(&site.owner, &mended));
    assert_eq!((again[0].len(), &again[1][3], &again[2][3], site.count("links")), (4, &rows[1][3], &rows[2][3], 4));

    let zip = site.owner.get(&format!("/api/v1/sheets/{}/download?format=png", sheet["id"])).expect(200).body;
    let mut zip = zip::ZipArchive::new(std::io::Cursor::new(zip)).unwrap();
    let mut image = Vec::new();
    std::io::Read::read_to_end(&mut zip.by_name("4-1_a.png").unwrap(), &mut image).unwrap();
    assert_eq!((zip.len(), crate::qr::decode_png(&image).1), (3, format!("{}?_qr", rows[1][3])));
}

#[test]
fn a_file_that_cannot_work_is_refused_with_its_cause_and_leaves_nothing() {
    let site = with_campaign(&[]);
    for (file, cause) in [
        ("", "empty"),
        ("name,id\na,1", "No column fills {customer_id}"),
        ("name,customer id\n", "no rows"),
        ("name,customer id\na,1\n\"b,2\nc,3", "quote"),
    ] {
        let refusal = site.owner.send("POST", &format!("{SPRING}/sheets"), file).expect(400).json();
        assert!(text(&refusal["detail"]).contains(cause), "{refusal}");
    }
    assert_eq!(site.count("sheets") + site.count("sheet_parts") + site.count("links"), 0);
    let too_many = site.owner.post("/api/v1/urls/bulk", json!({"links": vec![json!({}); 100_001]})).expect(413);
    assert!(too_many.text().contains("100,000 links"));
}

#[test]
fn a_crash_and_racing_retries_neither_lose_nor_double_a_row() {
    let instance = instance(&Stack::from_env());
    let (key, file) = (instance.new_key(OWNER), numbered(60_000));
    instance.run(&["campaign", "create", "spring", "--destination=example.com/{customer id}"]);
    let mut node = instance.serve(&[]);
    let api = node.client.with_key(&key);
    std::thread::scope(|scope| {
        scope.spawn(|| api.try_send("POST", &format!("{SPRING}/sheets"), &file));
        eventually("some links are made", || (api.get(SPRING).json()["links"] != 0).then_some(()));
        node.process.kill();
    });
    let node = instance.serve(&[]);
    let api = node.client.with_key(&key);
    at_once(2, |_| api.send("POST", &format!("{SPRING}/sheets"), &file));
    let sheet =
        eventually("it is done", || Some(api.get("/api/v1/sheets/1").json()).filter(|sheet| sheet["state"] == "done"));
    let rows = downloaded(&api, &sheet);
    assert!(rows[1..].iter().enumerate().all(|(n, row)| row[1] == n.to_string()));
    assert_eq!(
        (rows[1..].iter().map(|row| &row[2]).collect::<HashSet<_>>().len(), &api.get(SPRING).json()["links"]),
        (60_000, &json!(60_000))
    );
    assert_eq!(node.client.get(path(&rows[60_000][2])).header("location"), "https://example.com/59999");
}

#[test]
fn a_sheet_past_the_rate_limit_waits_and_a_job_finishes_it() {
    let site = TestSite::with(&["--links-per-minute=40"]);
    site.owner.post("/api/v1/campaigns", json!({"name": "spring", "destination": "example.com"})).expect(201);
    let sheet = site.owner.send("POST", &format!("{SPRING}/sheets"), &numbered(70)).expect(202).json();
    assert_eq!(sheet["rows_done"], 40);
    site.owner.get("/api/v1/sheets/1/download").expect(409);
    site.advance(61);
    eventually("the window has passed", || {
        site.tidy();
        (site.owner.get("/api/v1/sheets/1").json()["state"] == "done").then_some(())
    });
    assert_eq!(site.count("links"), 70);
}

#[test]
fn the_command_line_reads_and_writes_workbooks() {
    let site = with_campaign(&[]);
    let [first, workbook] =
        ["in.csv", "out.xlsx"].map(|name| site.instance.data_dir().join(name).display().to_string());
    fs::write(&first, numbered(3)).unwrap();
    assert!(
        site.instance
            .run(&["campaign", "upload", "spring", &first, "--dry-run"])
            .starts_with("Row 2: https://example.com/c/0?")
    );
    site.instance.run(&["campaign", "upload", "spring", &first, "--reference=name", "--output", &workbook]);
    site.owner.patch(SPRING, json!({"destination": "{short url}"})).expect(200);
    let again = site.instance.run(&["campaign", "upload", "spring", &workbook, "--base-url=https://other.example"]);
    assert_eq!(
        again.lines().filter(|line| line.contains("//localhost:3000/") && line.contains("//other.example/")).count(),
        3,
        "{again}"
    );
    assert_eq!(site.count("links WHERE reference = 'Person 2'"), 1);
}

#[test]
fn one_action_repoints_pauses_or_expires_every_link_on_every_node() {
    let site = with_campaign(&[]);
    let (rows, other) = (downloaded(&site.owner, &upload(&site.owner, SHEET)), site.instance.sibling());
    let (node, [first, second]) = (other.serve(&[]), [path(&rows[1][3]), path(&rows[2][3])]);
    let gives = |patch: Value, expected: &str| {
        site.owner.patch(SPRING, patch).expect(200);
        assert_eq!(site.visit(first), expected);
        let there = || {
            Some(node.client.get(first))
                .filter(|reply| [reply.header("location"), &reply.status.to_string()].contains(&expected))
        };
        eventually("the other node follows", there);
    };
    gives(
        json!({"destination": "later.example/{name}"}),
        "https://example.com/c/1%2Fa?n=Zo%C3%AB%20%26%20co&utm_source=sms",
    );
    site.owner.patch(SPRING, json!({"destination": "new.example/{phone}", "repoint": true})).expect(400);
    let repointed = "https://new.example/1%2Fa?to=Zo%C3%AB%20%26%20co";
    gives(json!({"destination": "new.example/{reference}?to={Name}", "utm": null, "repoint": true}), repointed);
    assert_eq!(site.owner.patch(&format!("{URLS}{first}"), json!({"title": "Kept"})).json()["long_url"], repointed);
    site.owner.patch(&format!("{URLS}{second}"), json!({"long_url": "own.example"})).expect(200);
    assert_eq!(site.visit(second), "https://own.example/");
    gives(json!({"paused": true}), "503");
    gives(json!({"paused": false, "expires_at": "2001-01-01T00:00:00Z"}), "410");
    gives(json!({"expires_at": null}), repointed);

    gives(json!({"expires_at": "2001-01-01T00:00:00Z"}), "410");
    site.tidy();
    assert_eq!(site.count("links WHERE destination <> ''"), 3);
    site.advance(91 * 86_400);
    site.tidy();
    assert_eq!(site.count("links WHERE destination <> '' OR fields IS NOT NULL") + site.count("sheet_parts"), 0);
}

#[test]
fn only_people_count_as_recipients_and_the_counts_follow_moves_and_deletions() {
    let site = with_campaign(&[]);
    let rows = downloaded(&site.owner, &upload(&site.owner, &numbered(5)));
    let link = |row: usize| path(&rows[row][2]);
    for previewer in ["WhatsApp/2.25", "Mozilla/5.0 (Macintosh) facebookexternalhit/1.1 Facebot Twitterbot/1.0"] {
        (1..=5).for_each(|row| _ = site.visitor().with("User-Agent", previewer).get(link(row)).expect(302));
    }
    site.advance(3 * 3600);
    [1, 1, 2, 3].iter().for_each(|row| _ = site.visit(link(*row)));
    site.settle();
    let figures = |name: &str| {
        let [stats, ranged] = ["", "?from=2020-01-01T00:00:00Z"]
            .map(|query| site.owner.get(&format!("/api/v1/campaigns/{name}/stats{query}")).expect(200).json());
        assert_eq!(stats["links_clicked"], ranged["links_clicked"]);
        ["links", "links_clicked", "human_clicks", "bot_clicks"].map(|figure| stats[figure].as_i64().unwrap())
    };
    assert_eq!(figures("spring"), [5, 3, 4, 10]);
    let who = |clicked| {
        Vec::from_iter(
            csv(&site.owner, &format!("{SPRING}/recipients?clicked={clicked}"))[1..]
                .iter()
                .map(|row| format!("{}×{}", row[0], row[3])),
        )
    };
    assert_eq!([who(true), who(false)], [vec!["0×2", "1×1", "2×1"], vec!["3×0", "4×0"]]);

    site.owner.delete(&format!("{URLS}{}", link(2))).expect(204);
    eventually("its clicks are gone", || (site.count("discarded_clicks") == 0).then_some(()));
    assert_eq!(figures("spring"), [4, 2, 3, 8]);
    site.owner.patch(&format!("{URLS}{}", link(1)), json!({"campaign": "autumn"})).expect(200);
    site.visit(link(1));
    site.settle();
    assert_eq!([figures("spring"), figures("autumn")], [[3, 1, 1, 6], [1, 1, 3, 2]]);

    site.owner.delete(SPRING).expect(204);
    assert_eq!(site.visit(link(3)), "410");
    eventually("its links are gone", || {
        (site.count("clicks") == 5 && site.count("discarded_clicks") == 0).then_some(())
    });
    site.tidy();
    assert_eq!(["links", "rollups WHERE scope < 0", "sheet_parts"].map(|rows| site.count(rows)), [1, 0, 0]);
}

#[test]
fn a_repoint_uses_only_what_every_link_kept_and_reaches_sheets_that_are_not_started() {
    let site = TestSite::start();
    let (campaign, sheets) = ("/api/v1/campaigns/c", "/api/v1/campaigns/c/sheets");
    let point = |destination: &str, repoint: bool| {
        site.owner.patch(campaign, json!({"destination": destination, "repoint": repoint})).status
    };
    site.owner.post("/api/v1/campaigns", json!({"name": "c", "destination": "example.com/old/{id}"})).expect(201);
    site.owner.send("POST", sheets, "id,part\n1,a").expect(200);
    point("example.com/{part}/{id}", false);
    site.owner.send("POST", sheets, "id,part\n2,b").expect(200);
    let waiting = site.owner.send("POST", &format!("{sheets}?preview=true"), "id,part\n3,c").json();
    assert_eq!([point("example.com/{part}", true), point("example.com/new/{id}", true)], [400, 200]);
    site.owner.send("POST", &format!("/api/v1/sheets/{}/start", waiting["id"]), "").expect(200);
    let codes = site.rows::<String>("SELECT code FROM links ORDER BY id");
    assert_eq!(
        Vec::from_iter(codes.iter().map(|code| site.visit(&format!("/{code}")))),
        [1, 2, 3].map(|n| format!("https://example.com/new/{n}"))
    );

    site.owner.patch(&format!("{URLS}/{}", codes[0]), json!({"tags": ["vip"]})).expect(200);
    site.owner.send("POST", &format!("{sheets}?reference=part"), "id,part\n1,a\n4,d").expect(200);
    assert_eq!(site.count("links"), 4);
    site.create(json!({"long_url": "example.com", "campaign": "c"}));
    assert_eq!(point("example.com/{id}", true), 400);
}

#[test]
fn a_download_with_new_rows_and_columns_comes_back_with_one_column_of_links_and_twins_keep_theirs() {
    let site = with_campaign(&[]);
    let first = downloaded(&site.owner, &upload(&site.owner, "customer id,name\n1,A\n1,A\n"));
    assert_ne!(first[1][2], first[2][2]);
    let moved = format!("short_url,customer id,name\n,2,B\n{},1,A\n{},1,A\n", first[1][2], first[2][2]);
    let second = downloaded(&site.owner, &upload(&site.owner, &moved));
    assert_eq!((&second[0], &second[2..], site.count("links")), (&first[0], &first[1..], 3));

    let foreign = upload(&site.owner, "customer id,name,short_url\n3,C,https://old.example/c\n");
    assert_eq!(downloaded(&site.owner, &foreign)[1][2], "https://old.example/c");
}

#[test]
fn a_file_may_come_in_a_form_and_results_name_the_recipient() {
    let site = with_campaign(&[]);
    let api = site.owner.with("Content-Type", "multipart/form-data; boundary=edge");
    let part = |name: &str| {
        format!("--edge\r\nContent-Disposition: form-data; name=\"file\"{name}\r\n\r\n{}\r\n--edge--\r\n", numbered(2))
    };
    api.send("POST", &format!("{SPRING}/sheets"), &part("")).expect(400);
    let sheet = upload(&api, &part("; filename=\"people.csv\""));
    assert_eq!((&sheet["rows"], text(&sheet["file_name"])), (&json!(2), "people.csv"));
    site.visit(path(&downloaded(&site.owner, &sheet)[2][2]));
    site.settle();
    assert_eq!(site.owner.get(&format!("{SPRING}/stats")).json()["top_links"][0]["reference"], "1");
}

#[test]
fn search_finds_repointed_links_by_their_new_destination() {
    let site = with_campaign(&[]);
    upload(&site.owner, &numbered(450));
    let found =
        |words: &str| site.owner.get(&format!("{URLS}?search={words}")).json()["items"].as_array().unwrap().len();
    assert_eq!(found("example.com/c/449"), 1);
    site.owner.patch(SPRING, json!({"destination": "moved.example/{customer_id}", "repoint": true})).expect(200);
    eventually("the last link is indexed again", || (found("moved.example/449") == 1).then_some(()));
    assert_eq!(found("example.com/c/"), 0);
}

#[test]
fn an_expired_campaign_takes_no_link_and_holds_up_no_other() {
    let site = with_campaign(&[]);
    site.owner.patch(SPRING, json!({"expires_at": "2020-01-01T00:00:00Z"})).expect(200);
    let [late, other] = ["spring", "summer"].map(|name| json!({"long_url": "example.com", "campaign": name}));
    assert_eq!(site.owner.post(URLS, late.clone()).expect(409).json()["field"], "campaign");
    let results = &site.owner.post("/api/v1/urls/bulk", json!({"links": [late, other]})).expect(200).json()["results"];
    assert_eq!(json!([results[0]["problem"]["code"], results[1]["link"]["campaign"]]), json!(["conflict", "summer"]));
}

#[test]
fn the_column_that_names_recipients_shows_in_a_preview_and_is_fixed_by_the_start() {
    let site = with_campaign(&[]);
    let send = |query: &str| site.owner.send("POST", &format!("{SPRING}/sheets?{query}"), SHEET);
    send("preview=true&reference=nothing").expect(400);
    assert_eq!(send("preview=true&reference=phone").expect(200).json()["reference"], "Phone");
    assert_eq!(send("reference=name").expect(200).json()["reference"], "Name");
    send("reference=Name").expect(200);
    assert_eq!(send("reference=phone").expect(409).json()["field"], "reference");
}

#[test]
fn savings_count_the_codes_that_links_really_get() {
    let site = with_campaign(&["--code-length=12"]);
    let link =
        site.create(json!({"long_url": format!("https://example.com/{}", "a".repeat(200)), "campaign": "spring"}));
    let saved = text(&link["long_url"]).len() - text(&link["short_url"]).len();
    let page = site.signed_in(OWNER).get("/app/campaigns/spring/recipients").expect(200).text();
    assert!(page.contains(&format!("{saved} characters")), "{page}");
}

#[test]
fn no_edit_saves_a_link_from_its_campaigns_deletion() {
    let site = TestSite::start();
    site.create(json!({"long_url": "example.com", "custom_alias": "a", "campaign": "spring"}));
    // As it is until the sweep reaches the link.
    site.rows::<i64>("DELETE FROM campaigns");
    site.owner.patch("/api/v1/urls/a", json!({"title": "Kept"})).expect(404);
}
