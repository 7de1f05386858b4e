use std::time::Instant;

use anyhow::Result;
use serde_json::json;

use crate::{
    Figure, Options,
    load::Load,
    median,
    rig::{Stores, Subject, nginx},
};

pub fn measure(options: &Options, stores: &Stores) -> Result<Vec<Figure>> {
    let links: Vec<_> = (0..50_000).map(|n| json!({"long_url": format!("https://example.com/articles/{n}")})).collect();
    let bulk = json!({"links": links}).to_string();
    let (mut ratios, mut rates, mut bulk_seconds) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..options.rounds {
        let subject = Subject::start(options, stores, &[]);
        let nginx = Load::visits(&subject.list(&["code".to_owned()])?, false).run(&nginx().origin, options.seconds)?;
        let creates = Load::creates(&subject.key).run(&subject.api.origin, options.seconds)?;
        ratios.push(creates.rate() / nginx.rate());
        rates.push(creates.rate());
        drop(subject);

        let (subject, start) = (Subject::start(options, stores, &["--rate-limits=on"]), Instant::now());
        subject.api.send("POST", "/api/v1/urls/bulk", &bulk).expect(200);
        bulk_seconds.push(start.elapsed().as_secs_f64());
    }
    let single = format!("{:.3}× ({:.0}/s)", median(ratios), median(rates));
    Ok(vec![
        Figure::new("Single creates, 16 connections (× nginx)", single, "0.1× or more"),
        Figure::new("50,000 links in one bulk call", format!("{:.2} s", median(bulk_seconds)), "0.21 s or less"),
    ])
}
