use hopline_domain::links::code::as_segment;
use rand::{RngExt, SeedableRng, rngs::SmallRng, seq::IndexedRandom};
use serde_json::{Value, json};

use crate::support::{TestSite, URLS, text};

/// The codes on every page of a list.
fn listed(site: &TestSite, query: &str, limit: usize) -> Vec<String> {
    let (mut codes, mut cursor) = (Vec::new(), String::new());
    loop {
        let page = site.owner.get(&format!("{URLS}?{query}&limit={limit}{cursor}")).expect(200).json();
        codes.extend(page["items"].as_array().unwrap().iter().map(|link| text(&link["short_code"]).to_owned()));
        let Some(next) = page["next_cursor"].as_str() else { return codes };
        cursor = format!("&cursor={next}");
    }
}

#[test]
fn search_finds_any_part_of_any_text_as_it_is_now() {
    let site = TestSite::start();
    site.create(
        json!({"long_url": "https://shop.example/café?off=50%", "custom_alias": "Menu-2", "title": "Größe \"XL\" a_b"}),
    );
    site.create(json!({"long_url": "https://other.example/axb", "custom_alias": "plain", "reference": "row-77"}));
    site.stranger().post(URLS, json!({"long_url": "https://shop.example/"})).expect(201);
    let found = |words: &str| listed(&site, &format!("search={}", as_segment(words)), 10);
    let short_url = format!("{}/Menu-2", site.hopline.site.origin());
    for words in ["menu", "HOP.EX", "CAFÉ", "caf%C3%A9", "50%", "größe shop", "\"xl\"", "a_b", "é", &short_url] {
        assert_eq!(found(words), ["Menu-2"], "{words}");
    }
    assert_eq!(
        [found("w-77"), found("menu other"), found("' OR 1=1 --"), found("*")],
        [vec!["plain"], vec![], vec![], vec![]]
    );

    site.owner.patch("/api/v1/urls/plain", json!({"long_url": "moved.example", "aliases": ["second"]})).expect(200);
    site.owner.delete("/api/v1/urls/Menu-2").expect(204);
    assert_eq!([found("moved second"), found("other"), found("menu")], [vec!["plain"], vec![], vec![]]);
}

#[test]
fn every_filter_and_order_pages_through_exactly_its_links() {
    let site = TestSite::start();
    let mut random = SmallRng::seed_from_u64(3);
    // Enough that common filters have too many matches to sort, and rare ones do not.
    let mut links: Vec<Value> = (0..2600)
        .map(|n| {
            let mut pick = |choices: &[&'static str]| if random.random_bool(0.93) { choices[0] } else { choices[1] };
            json!({
                "long_url": format!("example.com/{}", pick(&["apple", "pear"])), "custom_alias": format!("l{n}"),
                "tags": [pick(&["common", "rare"])], "campaign": pick(&["big", "small"]), "clicks": 0, "archived": n % 50 == 7,
            })
        })
        .collect();
    let requests = links
        .iter()
        .map(|link| Value::from_iter(["long_url", "custom_alias", "tags", "campaign"].map(|f| (f, link[f].clone()))));
    site.owner.post("/api/v1/urls/bulk", json!({"links": requests.collect::<Vec<_>>()})).expect(200);
    let archived: Vec<_> =
        links.iter().filter(|link| link["archived"] == true).map(|link| &link["custom_alias"]).collect();
    site.owner.post("/api/v1/actions", json!({"action": "archive", "codes": archived})).expect(200);
    let visitor = site.visitor();
    for _ in 0..400 {
        let link = &mut links[random.random_range(0..200) * 13];
        visitor.get(&format!("/{}", text(&link["custom_alias"]))).expect(302);
        link["clicks"] = json!(link["clicks"].as_i64().unwrap() + 1);
    }
    site.settle();

    for round in 0..24 {
        let [search, tag, campaign, archived] = [
            ["", "", "apple", "pear"],
            ["", "", "common", "rare"],
            ["", "", "big", "small"],
            ["false", "false", "false", "true"],
        ]
        .map(|choices| *choices.choose(&mut random).unwrap());
        let sort = ["clicks", "newest", "clicks", "oldest"][round % 4];
        let passes = |link: &&Value| {
            text(&link["long_url"]).contains(search)
                && [(tag, &link["tags"][0]), (campaign, &link["campaign"])]
                    .iter()
                    .all(|(wanted, value)| wanted.is_empty() || value == wanted)
                && link["archived"] == (archived == "true")
        };
        let mut expected: Vec<_> = links.iter().filter(passes).collect();
        if sort == "clicks" {
            expected.sort_by_key(|link| link["clicks"].as_i64());
        }
        if sort != "oldest" {
            expected.reverse();
        }
        let query = format!("search={search}&tag={tag}&campaign={campaign}&archived={archived}&sort={sort}");
        let limit = if expected.len() > 300 { 120 + round * 30 } else { 7 };
        assert_eq!(
            listed(&site, &query, limit),
            expected.iter().map(|link| text(&link["custom_alias"])).collect::<Vec<_>>(),
            "{query}"
        );
    }
}

#[test]
fn a_list_that_cannot_be_given_names_the_parameter() {
    let site = TestSite::start();
    for (name, value) in [
        ("limit", "0"),
        ("limit", "1001"),
        ("limit", "x"),
        ("sort", "size"),
        ("cursor", "x"),
        ("tag", "%00"),
        ("search", "a%00"),
    ] {
        assert_eq!(site.owner.get(&format!("{URLS}?{name}={value}")).expect(400).json()["field"], name);
    }
}

#[test]
fn a_mistyped_filter_is_refused_and_not_passed_over() {
    let site = TestSite::start();
    for (path, name) in [("urls?tags=print", "tags"), ("stats?countries=FR", "countries")] {
        assert_eq!(site.owner.get(&format!("/api/v1/{path}")).expect(400).json()["field"], name);
    }
    site.owner.get("/api/v1/urls?tag=print&_=1").expect(200);
}

#[test]
fn search_tells_a_words_start_from_its_middle() {
    let site = TestSite::start();
    for (alias, path) in [("start", "p/47115"), ("middle", "p/94711"), ("other", "p/4712")] {
        site.create(json!({"long_url": format!("example.com/{path}"), "custom_alias": alias}));
    }
    let found =
        ["p/4711", "/47115", "4711", "p/471"].map(|words| listed(&site, &format!("search={words}"), 10).join(" "));
    assert_eq!(found, ["start", "start", "middle start", "other start"]);
}
