//! Ten minutes of redirects and edits, watching for anything that grows.

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::{
    Figure, Options,
    load::Load,
    rig::{Stores, Subject},
};

const MINUTES: usize = 10;

pub fn measure(options: &Options, stores: &Stores) -> Result<Vec<Figure>> {
    let subject = Subject::start(options, stores, &[]);
    let codes = subject.add_links(0..10_000, |n| json!({"long_url": format!("https://example.com/{n}")}))?;
    let (mut samples, mut answered) = (Vec::new(), 0);
    let load = Load::paced(&subject.list(&codes)?, 10_000);
    for code in &codes[..MINUTES * 6] {
        answered += load.run(&subject.api.origin, 10)?.requests as u64;
        let journal = subject.api.get("/api/ready").json()["journal_bytes"].as_u64().context("no journal size")?;
        let redis = stores.0.as_ref().map(|(_, redis)| redis.ask(&["INFO", "memory"])).unwrap_or_default();
        let redis = redis.lines().find_map(|line| line.strip_prefix("used_memory:")?.trim().parse().ok());
        samples.push([subject.node.process.memory() << 10, redis.unwrap_or(0), journal]);
        subject.api.patch(&format!("/api/v1/urls/{code}"), json!({"title": "Edited"})).expect(200);
        subject.api.get("/api/v1/stats").expect(200);
    }
    subject.wait_until_stored();
    let stored = subject.api.get("/api/v1/stats").json()["click_count"].as_u64().context("no totals")?;
    ensure!(stored >= answered, "{answered} answered but {stored} stored");
    let figure = |(at, name): (usize, &str)| {
        let most = |minutes: std::ops::Range<usize>| {
            samples[minutes.start * 6..minutes.end * 6].iter().map(|sample| sample[at]).max()
        };
        let [early, middle, late] = [1..4, 4..7, 7..10].map(|minutes| most(minutes).unwrap_or(0) as f64 / 1e6);
        Figure::new(
            format!("Soak, most in minutes 2–4, 5–7 and 8–10: {name}"),
            format!("{early:.1}, {middle:.1}, {late:.1} MB"),
            "Flat",
        )
    };
    let mut figures =
        vec![Figure::new("Soak: clicks a second, none lost", (answered / (MINUTES as u64 * 60)).to_string(), "")];
    figures.extend(["Hopline's memory", "Redis's memory", "the journal"].into_iter().enumerate().map(figure));
    Ok(figures)
}
