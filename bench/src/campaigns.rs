//! Making a blast, redirecting meanwhile, and reading its page.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use hopline_service::{DAY, clicks::Traffic};
use serde_json::json;

use crate::{
    Figure, Options, median,
    rig::{self, Stores, Subject},
};

const CAMPAIGN: &str = "/api/v1/campaigns/blast";

pub fn measure(options: &Options, stores: &Stores) -> Result<Vec<Figure>> {
    let start = |flags| {
        let subject = Subject::start(options, stores, flags);
        subject.api.post("/api/v1/campaigns", json!({"name": "blast", "destination": "https://example.com/offer?customer={id}", "utm": {"source": "sms"}})).expect(201);
        subject
    };
    let small = median(
        (0..options.rounds).map(|_| upload(&start(&["--rate-limits=on"]), 0..50_000)).collect::<Result<Vec<_>>>()?,
    );
    let (subject, mut pages) = (start(&[]), Vec::new());
    let large = upload(&subject, 0..500_000)?;
    let memory = subject.node.process.peak_memory() / 1000;
    drop(subject);

    let subject = start(&[]);
    for links in [0..50_000, 50_000..2_000_000] {
        for first in links.clone().step_by(500_000) {
            upload(&subject, first..links.end.min(first + 500_000))?;
        }
        pages.push(page_time(&subject, links)?);
    }
    drop(subject);
    let [idle, busy] = redirect_delays(&start(&[]), options.seconds)?;
    Ok(vec![
        Figure::new("50,000 rows uploaded and downloaded", format!("{small:.2} s"), ""),
        Figure::new(
            "500,000 rows against 50,000",
            format!("{:.1}× ({large:.1} s, {memory} MB at most)", large / small),
            "10×",
        ),
        Figure::new(
            "p99 of 2,000 redirects a second during a blast, against idle",
            format!("{:.1}× ({idle:.2} and {busy:.2} ms)", busy / idle),
            "10× or less",
        ),
        Figure::new(
            "Campaign page, 2,000,000 links against 50,000",
            format!("{:.1}× ({:.1} and {:.1} ms)", pages[1] / pages[0], pages[0], pages[1]),
            "2× or less",
        ),
    ])
}

/// Seconds until the sheet is back with its links.
fn upload(subject: &Subject, rows: std::ops::Range<usize>) -> Result<f64> {
    let rows: String = rows.map(|n| format!("{n},Person {n},+4477009{n:05},person{n}@example.com\n")).collect();
    let (file, start) = (format!("id,name,phone,email\n{rows}"), Instant::now());
    let mut sheet = subject.api.send("POST", &format!("{CAMPAIGN}/sheets"), &file).json();
    let path = format!("/api/v1/sheets/{}", sheet["id"].as_i64().with_context(|| sheet.to_string())?);
    while sheet["state"] == "running" {
        std::thread::sleep(Duration::from_millis(100));
        sheet = subject.api.get(&path).json();
    }
    subject.api.get(&format!("{path}/download")).expect(200);
    Ok(start.elapsed().as_secs_f64())
}

/// One in five of the new recipients has clicked, over the last week.
fn page_time(subject: &Subject, links: std::ops::Range<usize>) -> Result<f64> {
    let (runtime, hopline) = subject.open()?;
    let (traffic, now, clicked) = (Traffic::new(vec![0]), hopline.clock.now(), Vec::from_iter(links.step_by(5)));
    for (day, links) in (0..).zip(clicked.chunks(clicked.len().div_ceil(7))) {
        let mut clicks = traffic.clicks(day as u64, now - (day + 1) * DAY..now - day * DAY, links.len());
        clicks.iter_mut().zip(links).for_each(|(click, link)| click.link_id = *link as i64 + 1);
        runtime.block_on(hopline.add_clicks(&hopline.operator(), "bench", links[0] as i64 + 1, clicks))?;
    }
    runtime.block_on(hopline.tidy())?;
    // Indexing would share the core, so it is let finish.
    subject.api.get("/api/v1/urls?search=warm").expect(200);
    subject.instance.analyze();
    Ok(rig::time(&subject.browser()?, std::iter::repeat_n("/app/campaigns/blast".to_owned(), 31)))
}

/// Milliseconds, idle and then while blasts of 50,000 are made one after another. A delay counts from when the request was due.
fn redirect_delays(subject: &Subject, seconds: u32) -> Result<[f64; 2]> {
    let codes = subject.add_links(0..1000, |n| json!({"long_url": format!("https://example.com/{n}")}))?;
    let links: Vec<_> =
        (0..50_000).map(|n| json!({"long_url": format!("https://example.com/{n}"), "campaign": "blast"})).collect();
    let (bulk, is_over) = (json!({"links": links}).to_string(), AtomicBool::new(false));
    let p99 = || {
        let start = Instant::now();
        let visit = |number: u32| {
            let due = Duration::from_micros(500) * number;
            std::thread::sleep(due.saturating_sub(start.elapsed()));
            subject.api.get(&format!("/{}", codes[number as usize % codes.len()])).expect(302);
            (start.elapsed() - due).as_secs_f64() * 1e3
        };
        let mut delays: Vec<_> = (0..seconds * 2000).map(visit).collect();
        delays.sort_by(f64::total_cmp);
        delays[delays.len() * 99 / 100]
    };
    subject.api.get("/api/v1/urls?search=warm").expect(200);
    let idle = p99();
    let busy = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                subject.api.send("POST", "/api/v1/urls/bulk", &bulk).expect(200);
            }
        });
        (p99(), is_over.store(true, Relaxed)).0
    });
    Ok([idle, busy])
}
