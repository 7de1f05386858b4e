use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use hopline_testkit::Client;
use serde_json::json;

use crate::{
    Figure, Options,
    load::{Load, Outcome},
    median,
    rig::{Stores, Subject, nginx},
};

struct Round {
    nginx: Outcome,
    hopline: Outcome,
    stored_rate: f64,
}

pub fn measure(options: &Options, stores: &Stores) -> Result<Vec<Figure>> {
    let rounds = |is_crowd| (0..options.rounds).map(|_| round(options, stores, is_crowd)).collect::<Result<Vec<_>>>();
    let (plain, crowd) = (rounds(false)?, rounds(true)?);
    let rate = |rounds: &[Round], of: fn(&Round) -> f64| {
        let ratio = median(rounds.iter().map(|round| of(round) / round.nginx.rate()));
        format!("{ratio:.2}× ({:.0}/s)", median(rounds.iter().map(of)))
    };
    let p99 = format!(
        "{:.1}× ({:.2} ms)",
        median(plain.iter().map(|round| round.hopline.p99_ms / round.nginx.p99_ms)),
        median(plain.iter().map(|round| round.hopline.p99_ms))
    );
    Ok(vec![
        Figure::new("Redirects, 10,000 links (× nginx)", rate(&plain, |round| round.hopline.rate()), "0.8× or more"),
        Figure::new("p99 under that load (× nginx's)", p99, "3× or less"),
        Figure::new(
            "Clicks stored, with the time to drain (× nginx)",
            rate(&plain, |round| round.stored_rate),
            "0.5× or more",
        ),
        Figure::new("Redirects, every visitor new (× nginx)", rate(&crowd, |round| round.hopline.rate()), ""),
        Figure::new("Clicks stored, every visitor new (× nginx)", rate(&crowd, |round| round.stored_rate), ""),
        live(options, stores)?,
    ])
}

fn round(options: &Options, stores: &Stores, is_crowd: bool) -> Result<Round> {
    let subject = Subject::start(options, stores, &[]);
    let codes = subject
        .add_links(0..10_000, |n| json!({"long_url": format!("https://example.com/articles/{n}?utm_source=bench")}))?;
    let load = Load::visits(&subject.list(&codes)?, is_crowd);
    let nginx = load.run(&nginx().origin, options.seconds)?;

    let (browser, is_over, start) = (subject.browser()?, AtomicBool::new(false), Instant::now());
    let (hopline, seconds) = std::thread::scope(|scope| {
        scope.spawn(|| keep_dashboard_open(&browser, &is_over));
        let hopline = load.run(&subject.api.origin, options.seconds);
        subject.wait_until_stored();
        is_over.store(true, Relaxed);
        (hopline, start.elapsed().as_secs_f64())
    });
    let hopline = hopline?;
    let stats = subject.api.get("/api/v1/stats").json();
    let stored = stats["human_clicks"].as_f64().context("no totals")?;
    ensure!(stats["bot_clicks"] == 0, "{} clicks were not counted as people's", stats["bot_clicks"]);
    // Only a public address has a country.
    let busiest = &stats["countries"][0]["value"];
    ensure!(busiest.as_str().is_some_and(|code| code.len() == 2), "most visitors came from {busiest}");
    // wrk leaves one request on each connection unread.
    ensure!((0.0..=64.0).contains(&(stored - hopline.requests)), "{} answered but {stored} stored", hopline.requests);
    Ok(Round { nginx, hopline, stored_rate: stored / seconds })
}

/// Asks for a fresh board every second, as an open page does. Returns when it saw each number of clicks.
fn keep_dashboard_open(browser: &Client, is_over: &AtomicBool) -> Vec<(Instant, u64)> {
    let (mut seen, mut version) = (Vec::new(), json!(null));
    while !is_over.load(Relaxed) {
        let start = Instant::now();
        let board = browser
            .post("/app/do/load-board", json!({"source": {"Workspace": 1}, "query": "", "seen": version}))
            .expect(200)
            .json();
        if let Some(clicks) = board["headlines"][0]["value"].as_u64() {
            seen.push((Instant::now(), clicks));
            version = board["version"].clone();
        }
        std::thread::sleep(Duration::from_secs(1).saturating_sub(start.elapsed()));
    }
    seen
}

/// The longest that any click took to show in any of a hundred dashboards, at 2,000 clicks a second.
fn live(options: &Options, stores: &Stores) -> Result<Figure> {
    let subject = Subject::start(options, stores, &[]);
    let codes = subject.add_links(0..1000, |n| json!({"long_url": format!("https://example.com/{n}")}))?;
    let (browser, is_over) = (subject.browser()?, AtomicBool::new(false));
    let (mut answered, mut longest) = (Vec::new(), Duration::ZERO);
    std::thread::scope(|scope| {
        let open = |number: u64| {
            std::thread::sleep(Duration::from_millis(number % 2 * 20));
            scope.spawn(|| keep_dashboard_open(&browser, &is_over))
        };
        let dashboards: Vec<_> = (0..100).map(open).collect();
        let start = Instant::now();
        for number in 0..options.seconds * 2000 {
            std::thread::sleep((Duration::from_micros(500) * number).saturating_sub(start.elapsed()));
            subject.api.get(&format!("/{}", codes[number as usize % codes.len()])).expect(302);
            answered.push(Instant::now());
        }
        let is_on_pace = start.elapsed().as_secs_f64() < f64::from(options.seconds) * 1.05;
        std::thread::sleep(Duration::from_secs(3));
        is_over.store(true, Relaxed);
        ensure!(is_on_pace, "the clicks fell behind 2,000 a second");
        for seen in dashboards.into_iter().map(|dashboard| dashboard.join().unwrap_or_default()) {
            ensure!(
                seen.last().is_some_and(|(_, clicks)| *clicks == answered.len() as u64),
                "a dashboard never showed every click"
            );
            // The click that waited longest for a board is the first that the board before lacked.
            let waits = seen
                .windows(2)
                .filter_map(|pair| Some(pair[1].0.saturating_duration_since(*answered.get(pair[0].1 as usize)?)));
            longest = longest.max(waits.max().unwrap_or_default());
        }
        Ok(Figure::new(
            "Longest wait for a click to show, 100 dashboards, 2,000 clicks/s",
            format!("{:.1} s", longest.as_secs_f64()),
            "2 s or less",
        ))
    })
}
