//! Every page, form, API call and command, on a small instance and on one 200 times its size.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use hopline_service::{DAY, clicks::Traffic};
use hopline_testkit::{Client, Instance};
use serde_json::json;

use crate::{
    Figure, Options, median,
    rig::{Stores, Subject},
};

const TIMES: usize = 7;
/// A request that takes less is instant, whatever its ratio.
const NOTICEABLE_MS: f64 = 10.0;

/// One on each line: who asks, then how. `#` is a number that differs each time. Later lines use what earlier ones made.
const REQUESTS: &str = include_str!("../requests.txt");

pub fn measure(options: &Options, stores: &Stores) -> Result<Vec<Figure>> {
    let (small, large) =
        (time_all(options, stores, 10_000, 100_000)?, time_all(options, stores, 2_000_000, 20_000_000)?);
    let mut pairs = Vec::from_iter(large.requests.iter().map(|(request, ms)| (request, small.requests[request], *ms)));
    pairs.sort_by(|a, b| (a.2 / a.1).total_cmp(&(b.2 / b.1)));
    pairs.iter().for_each(|(request, small, large)| eprintln!("{small:8.1} {large:8.1} ms  {request}"));
    let slower = pairs.iter().filter(|(_, small, large)| *large > 3.0 * small);
    let (noticeable, instant): (Vec<&_>, Vec<&_>) = slower.partition(|(.., large)| *large >= NOTICEABLE_MS);
    let whole = |at: usize, name: &str| {
        let (small, large) = (small.whole[at], large.whole[at]);
        Figure::new(
            format!("{name}, 200 times the data"),
            format!("{:.0}× ({small:.2} and {large:.0} s)", large / small),
            "",
        )
    };
    let waits = large.waits;
    Ok(vec![
        Figure::new(
            "Requests that cost over 3× as much on the large instance",
            format!("{} of {}, {} of them under 10 ms", noticeable.len() + instant.len(), pairs.len(), instant.len()),
            "None",
        ),
        Figure::new(
            "Longest create while a link with millions of clicks is deleted",
            format!("{:.0} ms", waits[0]),
            "No hold-up",
        ),
        Figure::new("The same for a campaign of 1,000,000 links", format!("{:.0} ms", waits[1]), "No hold-up"),
        whole(0, "Export as CSV"),
        whole(1, "Backup"),
        whole(2, "Restore"),
    ])
}

struct Times {
    /// Median milliseconds.
    requests: BTreeMap<&'static str, f64>,
    /// The seconds of an export, a backup and a restore.
    whole: [f64; 3],
    /// The milliseconds of the longest create during each deletion.
    waits: [f64; 2],
}

fn time_all(options: &Options, stores: &Stores, links: usize, clicks: usize) -> Result<Times> {
    let mut subject = Subject::start(options, stores, &[]);
    fill(&subject, links, clicks)?;
    let (browser, mut requests) = (subject.browser()?, BTreeMap::new());
    for request in REQUESTS.lines().filter(|line| !line.is_empty()) {
        let time = |number: usize| {
            let (line, start) = (request.replace('#', &(number + 1).to_string()), Instant::now());
            send(&subject, &browser, &line).map(|()| start.elapsed().as_secs_f64() * 1e3)
        };
        requests.insert(request, median((0..TIMES).map(time).collect::<Result<Vec<_>>>()?));
    }
    let file = subject.instance.data_dir().join("backup").display().to_string();
    let export = seconds(&subject.instance, &["export", "--format", "csv", "--user", "bench@example.com"]);
    let backup = seconds(&subject.instance, &["backup", &file]);
    let (runtime, hopline) = subject.open()?;
    let is_swept = || {
        runtime
            .block_on(hopline.backlog(&hopline.operator()))
            .is_ok_and(|backlog| backlog.iter().all(|(what, count)| !what.starts_with("Deleted") || *count == 0))
    };
    let waits = ["/api/v1/urls/busy", "/api/v1/campaigns/blast"].map(|path| {
        longest_create_while(&subject, || {
            subject.api.delete(path).expect(204);
            let start = Instant::now();
            while !is_swept() && start.elapsed() < Duration::from_secs(20) {
                std::thread::sleep(Duration::from_millis(200));
            }
        })
    });
    // Last, since its stores stay busy for a while afterwards. The node may still be deleting, on the same core.
    subject.node.process.stop();
    let restore = seconds(&stores.instance(options), &["restore", &file]);
    Ok(Times { requests, whole: [export, backup, restore], waits })
}

fn seconds(instance: &Instance, words: &[&str]) -> f64 {
    let start = Instant::now();
    instance.run(words);
    start.elapsed().as_secs_f64()
}

/// Half the links are one campaign's. A tenth of the others share a tag, and a hundredth are on a custom domain.
fn fill(subject: &Subject, links: usize, clicks: usize) -> Result<()> {
    subject.instance.run(&["domain", "add", "go.example.org"]);
    std::thread::sleep(Duration::from_secs(1));
    let link = |n: usize| {
        let long_url = format!("https://shop{}.example.com/products/{n}?ref=mail", n % 50);
        match n {
            0 => json!({"long_url": long_url, "custom_alias": "busy"}),
            5000 => json!({"long_url": long_url, "custom_alias": "quiet"}),
            _ if n % 2 == 1 => json!({"long_url": long_url, "campaign": "blast", "reference": n.to_string()}),
            _ => {
                json!({"long_url": long_url, "tags": if n % 20 == 2 { vec!["sale"] } else { vec![] }, "domain": (n % 200 == 4).then_some("go.example.org")})
            }
        }
    };
    subject.add_links(0..links, link)?;
    let (runtime, hopline) = subject.open()?;
    let (traffic, now) = (Traffic::new((1..=links as i64).collect()), hopline.clock.now());
    for day in 0..90 {
        let times = now - (90 - day) * DAY..now - (89 - day) * DAY;
        runtime.block_on(hopline.add_clicks(
            &hopline.operator(),
            "bench",
            day + 1,
            traffic.clicks(day as u64, times, clicks / 90),
        ))?;
    }
    runtime.block_on(hopline.tidy())?;
    subject.api.get("/api/v1/urls?search=warm").expect(200);
    subject.instance.analyze();
    Ok(())
}

fn send(subject: &Subject, browser: &Client, line: &str) -> Result<()> {
    let mut words = line.splitn(3, ' ');
    let [method, path, body] = [(); 3].map(|()| words.next().unwrap_or_default());
    let reply = match method {
        "RUN" => return Ok(_ = subject.instance.run(&Vec::from_iter(line.split(' ').skip(1)))),
        "DO" => browser.send("POST", &format!("/app/do/{path}"), body),
        "GUEST" => Client::new(&browser.origin).send("POST", &format!("/app/do/{path}"), body),
        _ if path == "/" || path.starts_with("/app") => browser.get(path),
        _ => subject.api.with("X-Api-Key", &subject.key).with("Content-Type", "application/json").send(
            method,
            &path.replace("KEY", &subject.key),
            &body.replace("\\n", "\n"),
        ),
    };
    ensure!(reply.status < 400, "{line}: {} {:.300}", reply.status, reply.text());
    Ok(())
}

fn longest_create_while(subject: &Subject, work: impl FnOnce() + Send) -> f64 {
    let (is_over, mut longest) = (AtomicBool::new(false), Duration::ZERO);
    std::thread::scope(|scope| {
        scope.spawn(|| (work(), is_over.store(true, Relaxed)));
        while !is_over.load(Relaxed) {
            let start = Instant::now();
            subject.api.post("/api/v1/urls", json!({"long_url": "example.com"})).expect(201);
            longest = longest.max(start.elapsed());
            std::thread::sleep(Duration::from_millis(10));
        }
    });
    longest.as_secs_f64() * 1e3
}
