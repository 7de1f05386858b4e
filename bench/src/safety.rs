//! What a large blocklist costs, and what a flood of sign-ins does to memory and redirects.

use std::time::Instant;

use anyhow::Result;
use serde_json::json;
use tempfile::NamedTempFile;

use crate::{
    Figure, Options,
    load::Load,
    median,
    rig::{Stores, Subject},
};

pub fn measure(options: &Options, stores: &Stores) -> Result<Vec<Figure>> {
    let list = NamedTempFile::new()?;
    std::fs::write(
        &list,
        String::from_iter((0..1_000_000).map(|n| format!("0.0.0.0 host{n}.bad{}.example\n", n % 977))),
    )?;
    let link = |n| json!({"long_url": format!("https://www.shop{n}.example.com/articles/{n}")});
    let bulk = json!({"links": Vec::from_iter((0..50_000).map(link))}).to_string();
    // Single creates, links in bulk and redirects, each a second.
    let rates = |flags: &[&str]| {
        let subject = Subject::start(options, stores, flags);
        let (codes, start) = (subject.add_links(0..10_000, link)?, Instant::now());
        subject.api.send("POST", "/api/v1/urls/bulk", &bulk).expect(200);
        let in_bulk = 50_000.0 / start.elapsed().as_secs_f64();
        subject.api.get("/api/v1/urls?search=warm").expect(200);
        let redirects = Load::visits(&subject.list(&codes)?, false).run(&subject.api.origin, options.seconds)?.rate();
        subject.wait_until_stored();
        anyhow::Ok([Load::creates(&subject.key).run(&subject.api.origin, options.seconds)?.rate(), in_bulk, redirects])
    };
    let flag = format!("--blocklists={}", list.path().display());
    let rounds = (0..options.rounds).map(|_| Ok((rates(&[&flag])?, rates(&[])?))).collect::<Result<Vec<_>>>()?;
    let ratio = |at: usize| format!("{:.2}×", median(rounds.iter().map(|(with, without)| with[at] / without[at])));

    let subject = Subject::start(options, stores, &["--rate-limits=on"]);
    let visits = Load::paced(&subject.list(&subject.add_links(0..1000, link)?)?, 2000);
    let visits = std::thread::scope(|scope| {
        let flood = scope.spawn(|| Load::sign_ins().run(&subject.api.origin, options.seconds));
        let visits = visits.run(&subject.api.origin, options.seconds);
        flood.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(visits)
    })?;
    let flood = format!("{} MB, p99 {:.1} ms", subject.node.process.peak_memory() / 1000, visits.p99_ms);
    Ok(vec![
        Figure::new("Single creates with a blocklist of 1,000,000, against none", ratio(0), "0.9× or more"),
        Figure::new("Bulk creates, the same", ratio(1), "0.9× or more"),
        Figure::new("Redirects, the same", ratio(2), "1×"),
        Figure::new("Peak memory and redirects under a flood of sign-ins", flood, "Bounded, and all answered"),
    ])
}
