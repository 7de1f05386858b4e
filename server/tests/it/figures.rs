//! Every figure equals a plain count of the clicks, whatever is asked and however they arrived.

use std::collections::{BTreeMap, HashSet};

use hopline_domain::links::code::as_segment;
use hopline_domain::stats::BotReason;
use hopline_service::clicks::{Click, Traffic};
use hopline_testkit::eventually;
use jiff::{Timestamp, ZonedDateTime, tz::TimeZone};
use rand::{RngExt, SeedableRng, rngs::SmallRng, seq::IndexedRandom};
use serde_json::{Value, json};

use crate::support::{OWNER, TestSite, text};

const LINKS: i64 = 400;
const MINUTE: i64 = 60_000;
const DAY: i64 = 86_400_000;
/// Around the days on which the clocks of three of these zones change.
const DAYS: [&str; 7] =
    ["2026-10-03", "2026-10-04", "2026-10-24", "2026-10-25", "2026-10-26", "2026-10-31", "2026-11-01"];
const ZONES: [&str; 6] =
    ["UTC", "Asia/Kathmandu", "Europe/Paris", "America/New_York", "Australia/Lord_Howe", "Pacific/Kiritimati"];
const BREAKDOWNS: [(&str, &str); 5] = [
    ("country", "countries"),
    ("referrer", "referrers"),
    ("device", "devices"),
    ("browser", "browsers"),
    ("os", "systems"),
];

/// A row of `clicks`, with its values for each of [`BREAKDOWNS`].
struct Row {
    link_id: i64,
    at: i64,
    values: [String; 5],
    is_bot: bool,
    is_qr: bool,
    is_unique: bool,
}

fn instant(milliseconds: i64) -> Timestamp {
    Timestamp::from_millisecond(milliseconds).unwrap()
}

fn day_start(random: &mut SmallRng) -> i64 {
    format!("{}T00:00:00Z", DAYS.choose(random).unwrap()).parse::<Timestamp>().unwrap().as_millisecond()
}

/// Link `n` is `/ln`. Every third is tagged, and those from 5 to 59 are a campaign.
fn with_traffic(site: &TestSite, random: &mut SmallRng) {
    let link = |n: i64| {
        let (tags, campaign) = ((n % 3 == 1).then_some(["t"]), (5..60).contains(&n).then_some("c"));
        json!({"long_url": "example.com", "custom_alias": format!("l{n}"), "tags": tags, "campaign": campaign})
    };
    site.owner.post("/api/v1/urls/bulk", json!({"links": Vec::from_iter((1..=LINKS).map(link))})).expect(200);
    site.stranger().post("/api/v1/urls", json!({"long_url": "example.org"})).expect(201);
    // Two crowds with other favourites, so that a link can be busy on one day and quiet on the next.
    let crowds = [Traffic::new((1..=LINKS + 1).collect()), Traffic::new((1..=LINKS + 1).rev().collect())];
    let mut sent: Vec<Click<&str>> = Vec::new();
    for number in 1..=40 {
        let (start, size) = (day_start(random), *[1, 30, 300, 2500].choose(random).unwrap());
        let mut batch = crowds[(start / DAY % 2) as usize].clicks(number as u64, start - DAY / 8..start + DAY, size);
        // Returning visitors, some with a click from before the one that was stored first.
        batch.extend(sent.sample(random, 20).map(|click| Click { at: click.at - 1000, ..*click }));
        for (click, reason) in batch.iter_mut().step_by(17).zip(BotReason::ALL.into_iter().cycle()) {
            click.bot_reason = Some(reason);
        }
        site.add_clicks(number, batch.clone());
        site.add_clicks(random.random_range(1..=number), batch.clone());
        sent.extend(batch);
    }
    let people = sent.iter().filter(|click| click.user_agent.starts_with("Mozilla") && click.bot_reason.is_none());
    let visitors: HashSet<_> = people.map(|click| (click.at / DAY, click.visitor)).collect();
    assert_eq!(
        (site.count("clicks"), site.count("clicks WHERE is_unique")),
        (sent.len() as i64, visitors.len() as i64)
    );
}

fn rows(site: &TestSite) -> Vec<Row> {
    let select = format!(
        "SELECT link_id, at, coalesce(country, '(unknown)'), coalesce(host, '(direct)'), device, browser, os, clicks.is_bot, is_qr, is_unique
        FROM clicks JOIN agents ON agents.id = agent_id JOIN platforms ON platforms.id = coalesce(own_platform_id, platform_id)
        LEFT JOIN referrers ON referrers.id = referrer_id WHERE link_id <= {LINKS} ORDER BY at DESC, clicks.id DESC"
    );
    let row = |(link_id, at, a, b, c, d, e, is_bot, is_qr, is_unique)| Row {
        link_id,
        at,
        values: [a, b, c, d, e],
        is_bot,
        is_qr,
        is_unique,
    };
    site.rows(&select).into_iter().map(row).collect()
}

struct Question {
    links: Vec<i64>,
    times: std::ops::Range<i64>,
    filters: Vec<(usize, String)>,
    zone: &'static str,
    interval: &'static str,
    bots: &'static str,
    query: String,
}

impl Question {
    /// Without detail, a question keeps to what outlives single clicks.
    fn random(random: &mut SmallRng, site: &TestSite, rows: &[Row], with_detail: bool) -> Self {
        let link = rows.choose(random).unwrap().link_id;
        let (tagged, recipients) = ("id IN (SELECT link_id FROM link_tags)", "campaign_id IS NOT NULL");
        let (subject, test) = match random.random_range(0..9) {
            0 => (format!("link=l{link}"), format!("id = {link}")),
            1 | 2 => ("tag=t".into(), tagged.into()),
            3 => ("campaign=c".into(), recipients.into()),
            4 => ("campaign=c&tag=t".into(), format!("{tagged} AND {recipients}")),
            5 => (format!("domain={}", site.hopline.site.host()), "domain_id = 0".into()),
            _ => (String::new(), "true".into()),
        };
        let links = site.rows(&format!("SELECT id FROM links WHERE id <= {LINKS} AND {test} ORDER BY id"));
        let grain = if with_detail { *[1, MINUTE, 15 * MINUTE, DAY].choose(random).unwrap() } else { 15 * MINUTE };
        let mut edges = [0, 1].map(|_| (day_start(random) + random.random_range(-DAY..2 * DAY)) / grain * grain);
        edges.sort_unstable();
        let is_short = with_detail && edges[1] - edges[0] < 2 * DAY;
        let interval = *["hour", "day", "month", "minute"][..3 + usize::from(is_short)].choose(random).unwrap();
        let (zone, bots) =
            (*ZONES.choose(random).unwrap(), *["exclude", "exclude", "include", "only"].choose(random).unwrap());
        let (sample, count) =
            (rows.choose(random).unwrap(), if with_detail { *[0, 0, 0, 1, 2].choose(random).unwrap() } else { 0 });
        let filters: Vec<_> =
            [0, 1, 2, 3, 4].sample(random, count).map(|at| (*at, sample.values[*at].clone())).collect();
        let mut query = format!(
            "{subject}&from={}&to={}&timezone={zone}&interval={interval}&bots={bots}",
            instant(edges[0]),
            instant(edges[1])
        );
        filters.iter().for_each(|(at, value)| query += &format!("&{}={}", BREAKDOWNS[*at].0, as_segment(value)));
        Self { links, times: edges[0]..edges[1], filters, zone, interval, bots, query }
    }

    fn bucket_of(&self, time: &ZonedDateTime) -> String {
        let format = match self.interval {
            "minute" => "%F %H:%M %z",
            "hour" => "%F %H %z",
            "day" => "%F",
            _ => "%Y-%m",
        };
        time.strftime(format).to_string()
    }

    fn check(&self, site: &TestSite, rows: &[Row], with_detail: bool) {
        let (query, zone) = (&self.query, TimeZone::get(self.zone).unwrap());
        let passes = |row: &&Row| {
            self.times.contains(&row.at)
                && self.links.binary_search(&row.link_id).is_ok()
                && self.filters.iter().all(|(at, value)| row.values[*at] == *value)
        };
        let selected: Vec<_> = rows.iter().filter(passes).collect();
        let chosen: Vec<_> = selected
            .iter()
            .copied()
            .filter(|row| self.bots == "include" || row.is_bot == (self.bots == "only"))
            .collect();
        let stats = site.owner.get(&format!("/api/v1/stats?{query}")).expect(200).json();

        let people = |test: fn(&Row) -> bool| selected.iter().filter(|row| !row.is_bot && test(row)).count();
        let totals = ["click_count", "human_clicks", "bot_clicks", "unique_clicks", "qr_scans", "scanner_clicks"]
            .map(|name| &stats[name]);
        let counted = [
            selected.len(),
            people(|_| true),
            selected.len() - people(|_| true),
            people(|row| row.is_unique),
            people(|row| row.is_qr),
            selected.iter().filter(|row| row.values[3] == "Scanner").count(),
        ];
        assert_eq!(json!(totals), json!(counted), "{query}");
        if query.starts_with("campaign") {
            let clicked: HashSet<_> = selected.iter().filter(|row| !row.is_bot).map(|row| row.link_id).collect();
            assert_eq!(stats["links_clicked"], clicked.len(), "{query}");
        }

        let local = |at: i64| instant(at).to_zoned_datetime(zone.clone());
        let series = entries(&stats["series"], "start").filter(|(_, clicks)| *clicks > 0);
        let series = series.map(|(start, clicks)| {
            (self.bucket_of(&local(start.parse::<Timestamp>().unwrap().as_millisecond().max(self.times.start))), clicks)
        });
        // Where clocks go back half an hour, the repeated half belongs to the hour before.
        if self.zone != "Australia/Lord_Howe" || self.interval != "hour" {
            assert_eq!(
                BTreeMap::from_iter(series),
                count(chosen.iter().map(|row| self.bucket_of(&local(row.at)))),
                "{query}"
            );
        }
        assert_eq!(
            entries(&stats["series"], "start").map(|(_, clicks)| clicks).sum::<i64>(),
            chosen.len() as i64,
            "{query}"
        );
        let mut heat = [[0; 24]; 7];
        chosen
            .iter()
            .map(|row| local(row.at))
            .for_each(|time| heat[time.weekday().to_monday_zero_offset() as usize][time.hour() as usize] += 1);
        assert_eq!(stats["heat_map"], json!(heat), "{query}");

        let mut top = Vec::from_iter(count(chosen.iter().map(|row| row.link_id)));
        top.sort_by_key(|(_, clicks)| -clicks);
        let rest = top
            .iter()
            .skip(10)
            .map(|(_, clicks)| *clicks)
            .reduce(|a, b| a + b)
            .map(|clicks| ("(other)".to_owned(), clicks));
        let top = top.into_iter().take(10).map(|(id, clicks)| (format!("l{id}"), clicks)).chain(rest);
        assert_eq!(Vec::from_iter(entries(&stats["top_links"], "value")), Vec::from_iter(top), "{query}");
        for (at, (_, name)) in BREAKDOWNS.into_iter().enumerate() {
            let expected = count(chosen.iter().map(|row| if with_detail { &row.values[at] } else { "(not kept)" }));
            let (listed, rest): (Vec<_>, Vec<_>) =
                entries(&stats[name], "value").partition(|(value, _)| value != "(other)");
            assert!(
                listed.iter().all(|(value, clicks)| expected[&**value] == *clicks)
                    && listed.is_sorted_by_key(|(_, clicks)| -clicks),
                "{name}: {query}"
            );
            assert_eq!(listed.len(), expected.len().min(1000), "{name}: {query}");
            assert_eq!(
                listed.iter().chain(&rest).map(|(_, clicks)| clicks).sum::<i64>(),
                chosen.len() as i64,
                "{name}: {query}"
            );
        }

        if !with_detail {
            return;
        }
        let (mut listed, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(after) = cursor.filter(|_| listed.len() < 120) {
            let page = site.owner.get(&format!("/api/v1/clicks?{query}&limit=40&cursor={after}")).expect(200).json();
            listed.extend(
                page["items"].as_array().unwrap().iter().map(|click| json!([click["at"], click["short_code"]])),
            );
            cursor = page["next_cursor"].as_str().map(str::to_owned);
        }
        let newest = chosen.iter().take(120).map(|row| json!([instant(row.at), format!("l{}", row.link_id)]));
        assert_eq!(listed, Vec::from_iter(newest), "{query}");
    }
}

fn entries(list: &Value, key: &str) -> impl Iterator<Item = (String, i64)> {
    list.as_array().unwrap().iter().map(move |entry| (text(&entry[key]).to_owned(), entry["clicks"].as_i64().unwrap()))
}

fn count<K: Ord>(keys: impl Iterator<Item = K>) -> BTreeMap<K, i64> {
    let mut counts = BTreeMap::new();
    keys.for_each(|key| *counts.entry(key).or_default() += 1);
    counts
}

fn ask(site: &TestSite, random: &mut SmallRng, rows: &[Row], times: usize, with_detail: bool) {
    (0..times).for_each(|_| Question::random(random, site, rows, with_detail).check(site, rows, with_detail));
}

#[test]
fn every_figure_is_a_plain_count_before_and_after_merging_and_deleting() {
    let (site, random) = (TestSite::start(), &mut SmallRng::seed_from_u64(4));
    with_traffic(&site, random);
    let (open, mut rows) = (site.count("rollups"), rows(&site));
    ask(&site, random, &rows, 70, true);

    site.tidy();
    assert!(site.count("rollups") < open);
    ask(&site, random, &rows, 40, true);

    site.owner.post("/api/v1/actions", json!({"action": "delete", "codes": ["l1", "l77", "l399"]})).expect(200);
    eventually("their clicks are gone", || (site.count("discarded_clicks") == 0).then_some(()));
    rows.retain(|row| ![1, 77, 399].contains(&row.link_id));
    assert_eq!(site.count(&format!("clicks WHERE link_id <= {LINKS}")), rows.len() as i64);
    ask(&site, random, &rows, 20, true);
}

#[test]
fn one_filter_is_a_plain_count_on_busy_days_with_many_referrers() {
    let (site, random) = (TestSite::start(), &mut SmallRng::seed_from_u64(6));
    with_traffic(&site, random);
    let (traffic, hosts) =
        (Traffic::new((1..=LINKS).collect()), Vec::from_iter((0..700).map(|n| format!("r{n}.example"))));
    for number in 41..44 {
        let start = day_start(random);
        let mut clicks = traffic.clicks(number as u64, start..start + DAY, 6000);
        clicks.iter_mut().zip(&hosts).for_each(|(click, host)| click.referrer = Some(host));
        site.add_clicks(number, clicks);
    }
    site.tidy();
    let rows = rows(&site);
    assert!(site.count("rollup_facets") > 1000);
    let has_one_filter = |question: &Question| question.filters.len() == 1 && question.query.starts_with('&');
    let questions = std::iter::repeat_with(|| Question::random(random, &site, &rows, true)).filter(has_one_filter);
    questions.take(30).for_each(|question| question.check(&site, &rows, true));
    for host in ["r0.example", "r350.example", "r699.example", "never.example"] {
        let counted = rows.iter().filter(|row| row.values[1] == host).count();
        assert_eq!(site.owner.get(&format!("/api/v1/stats?referrer={host}")).json()["click_count"], counted, "{host}");
    }

    site.owner.delete("/api/v1/urls/l1").expect(204);
    eventually("its clicks are gone", || (site.count("discarded_clicks") == 0).then_some(()));
    assert_eq!(site.count("rollup_facets WHERE rollup_id NOT IN (SELECT id FROM rollups)"), 0);
}

/// Adds days that are busy enough for copies, and for facets by the quarter hour.
fn with_busy_days(site: &TestSite) {
    let traffic = Traffic::new((1..=LINKS).collect());
    for (number, day) in [(41, DAYS[2]), (42, DAYS[3])] {
        let start = format!("{day}T00:00:00Z").parse::<Timestamp>().unwrap().as_millisecond();
        site.add_clicks(number, traffic.clicks(number as u64, start..start + DAY, 33_000));
    }
}

fn wait_for_copies(site: &TestSite, count: i64) {
    eventually("the groups have copies", || {
        (site.tidy(), site.count("link_groups WHERE copy IS NOT NULL AND NOT is_unfinished") == count).1.then_some(())
    });
}

#[test]
fn groups_count_the_same_from_their_copies_while_links_come_and_go() {
    let (site, random) = (TestSite::start(), &mut SmallRng::seed_from_u64(7));
    with_traffic(&site, random);
    with_busy_days(&site);
    wait_for_copies(&site, 2);
    let start = day_start(random);
    site.add_clicks(43, Traffic::new((1..=LINKS).collect()).clicks(43, start..start + DAY, 500));
    ask(&site, random, &rows(&site), 15, true);

    site.owner.post("/api/v1/actions", json!({"action": "tag", "codes": ["l2", "l4"], "tags": ["t"]})).expect(200);
    site.owner.patch("/api/v1/urls/l7", json!({"tags": [], "campaign": null})).expect(200);
    assert_eq!(site.owner.get("/api/v1/stats?campaign=c&link=l7").json()["click_count"], 0);
    assert_eq!(site.count("link_groups WHERE copy IS NOT NULL AND NOT is_unfinished"), 1);
    ask(&site, random, &rows(&site), 8, true);

    wait_for_copies(&site, 2);
    site.owner.delete("/api/v1/urls/l10").expect(204);
    let shlink =
        site.visitor().with("X-Api-Key", &site.instance.run(&["key", "create", "--user", OWNER, "--name", "shlink"]));
    shlink.delete("/rest/v3/short-urls/l13/visits").expect(200);
    eventually("their clicks are gone", || (site.count("discarded_clicks") == 0).then_some(()));
    assert_eq!(site.count("link_groups WHERE copy IS NOT NULL AND NOT is_unfinished"), 2);
    let rows = rows(&site);
    ask(&site, random, &rows, 12, true);
    let tagged: Vec<i64> = site.rows("SELECT link_id FROM link_tags");
    let clicks = Vec::from_iter(rows.iter().filter(|row| tagged.contains(&row.link_id)));
    let tag = &shlink.get("/rest/v3/tags/stats").json()["tags"]["data"][0];
    assert_eq!(
        json!([tag["shortUrlsCount"], tag["visitsSummary"]["total"], tag["visitsSummary"]["bots"]]),
        json!([tagged.len(), clicks.len(), clicks.iter().filter(|row| row.is_bot).count()])
    );
    assert_eq!(site.owner.get("/api/v1/stats?tag=t").json()["click_count"], clicks.len());

    site.owner.delete("/api/v1/tags/t").expect(204);
    wait_for_copies(&site, 1);
    assert_eq!(site.count("(SELECT DISTINCT scope FROM rollups WHERE scope < 0) AS copies"), 1);
}

#[test]
fn a_range_that_cuts_a_busy_day_is_a_plain_count() {
    let (site, random) = (TestSite::start(), &mut SmallRng::seed_from_u64(8));
    with_traffic(&site, random);
    with_busy_days(&site);
    assert!(site.count("rollup_facets") > 2 * 96);
    let (rows, first) = (rows(&site), format!("{}T00:00:00Z", DAYS[2]).parse::<Timestamp>().unwrap().as_millisecond());
    let cuts_them = |question: &Question| {
        let is_inside =
            |edge: i64| (first..first + 2 * DAY).contains(&edge) && edge % DAY > 0 && edge % (15 * MINUTE) == 0;
        question.filters.is_empty()
            && question.query.starts_with('&')
            && (is_inside(question.times.start) || is_inside(question.times.end))
    };
    let questions = std::iter::repeat_with(|| Question::random(random, &site, &rows, true)).filter(cuts_them);
    questions.take(10).for_each(|question| question.check(&site, &rows, true));

    // The period before is cut at any minute.
    for _ in 0..20 {
        let [start, length] = [2 * DAY, DAY].map(|most| random.random_range(0..most) / MINUTE * MINUTE);
        let times = first + start..first + start + length;
        let totals = site.totals_before(instant(times.start)..instant(times.end));
        assert_eq!(totals.click_count, rows.iter().filter(|row| times.contains(&row.at)).count() as i64, "{times:?}");
    }
}

#[test]
fn clicks_that_are_stored_while_a_copy_is_made_are_in_it_once() {
    let site = TestSite::start();
    site.instance.run(&["domain", "add", "go.example.org", "--user", OWNER]);
    eventually("the domain is known", || {
        (site.owner.post("/api/v1/urls", json!({"long_url": "example.com", "domain": "go.example.org"})).status == 201)
            .then_some(())
    });
    site.link("plain");
    let (traffic, ids) =
        (Traffic::new(site.rows("SELECT id FROM links")), site.rows::<i64>("SELECT id FROM links WHERE domain_id > 0"));
    let now = site.hopline.clock.now();
    site.add_clicks(1, traffic.clicks(1, now - 30 * DAY..now, 50_000));
    std::thread::scope(|scope| {
        let copying = scope.spawn(|| wait_for_copies(&site, 2));
        for number in (2..30).take_while(|_| !copying.is_finished()) {
            site.add_clicks(number, traffic.clicks(number as u64, now - 3 * DAY..now, 20));
        }
    });
    let own = site.count(&format!("clicks WHERE link_id = {}", ids[0]));
    let counted = ["go.example.org", site.hopline.site.host()]
        .map(|host| site.owner.get(&format!("/api/v1/stats?domain={host}")).expect(200).json()["click_count"].clone());
    assert_eq!(counted, [own, site.count("clicks") - own]);
}

#[test]
fn totals_and_charts_outlive_single_clicks_and_a_filter_says_that_it_cannot() {
    let (site, random) = (TestSite::with(&["--keep-clicks-days=30"]), &mut SmallRng::seed_from_u64(5));
    with_traffic(&site, random);
    let rows = rows(&site);
    site.visit("/l1");
    site.settle();
    site.tidy();
    assert_eq!(site.count("clicks"), 1);
    ask(&site, random, &rows, 40, false);

    for query in [
        "country=US",
        "link=l1&referrer=never.example",
        "from=2026-10-25T12:00:01Z",
        "from=2026-10-25T12:00:00Z&to=2026-10-25T14:00:00Z&interval=minute",
    ] {
        assert_eq!(
            site.owner.get(&format!("/api/v1/stats?{query}")).expect(422).json()["code"],
            "detail_not_kept",
            "{query}"
        );
    }
    assert_eq!(
        site.owner.get("/api/v1/stats?from=2026-12-01T00:00:01Z&browser=firefox").expect(200).json()["human_clicks"],
        1
    );
    site.owner.get("/api/v1/clicks?to=2026-12-01T00:00:00Z&format=csv").expect(422);
    assert_eq!(site.owner.get("/api/v1/clicks").json()["kept_since"], "2026-11-02T00:00:00Z");
    let browser = site.signed_in(OWNER);
    assert!(
        browser
            .get("/app/analytics?period=all&country=US")
            .expect(200)
            .text()
            .contains("older than single clicks are kept")
    );
}

#[test]
fn a_tag_counts_no_link_whose_id_only_ends_like_one_of_its_own() {
    let site = TestSite::start();
    site.create(json!({"long_url": "example.com", "custom_alias": "tagged", "tags": ["t"]}));
    // Too many to be searched for one by one.
    site.owner
        .post("/api/v1/urls/bulk", json!({"links": vec![json!({"long_url": "example.com", "tags": ["t"]}); 20]}))
        .expect(200);
    site.rows::<i64>("UPDATE feed_head SET last_link_id = 65536");
    site.link("other");
    ["/tagged", "/other"].into_iter().for_each(|path| _ = site.visit(path));
    site.settle();
    assert_eq!(site.owner.get("/api/v1/stats?tag=t").json()["click_count"], 1);
}
