use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::{
    Figure, Options,
    load::{Load, Outcome},
    median,
    rig::{Nginx, Stores, Subject},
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
    ])
}

fn round(options: &Options, stores: &Stores, is_crowd: bool) -> Result<Round> {
    let subject = Subject::start(options, stores, if is_crowd { &["--trusted-proxies=127.0.0.1"] } else { &[] });
    let codes = subject
        .add_links(0..10_000, |n| json!({"long_url": format!("https://example.com/articles/{n}?utm_source=bench")}))?;
    let load = Load::visits(&subject.list(&codes)?, is_crowd);
    let nginx = load.run(&Nginx::start()?.origin, options.seconds)?;

    let start = Instant::now();
    let hopline = load.run(&subject.api.origin, options.seconds)?;
    subject.wait_until_stored();
    let seconds = start.elapsed().as_secs_f64();
    let stored = subject.api.get("/api/v1/stats").json()["human_clicks"].as_f64().context("no totals")?;
    // wrk leaves one request on each connection unread.
    ensure!((0.0..=64.0).contains(&(stored - hopline.requests)), "{} answered but {stored} stored", hopline.requests);
    Ok(Round { nginx, hopline, stored_rate: stored / seconds })
}
