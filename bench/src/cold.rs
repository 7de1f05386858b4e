//! A million links straight after a restart, unknown codes, and memory at rest.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use crate::{
    Figure, Options,
    load::Load,
    median,
    rig::{Stores, Subject, nginx},
};

pub fn measure(options: &Options, stores: &Stores) -> Result<Vec<Figure>> {
    let mut subject = Subject::start(options, stores, &[]);
    let fresh = subject.node.process.memory() / 1000;
    let link = |n| json!({"long_url": format!("https://example.com/articles/{n}?utm_source=bench")});
    let (mut codes, browser) = (subject.add_links(0..100, link)?, subject.browser()?);
    for path in ["/", "/app/links", "/app/analytics"] {
        browser.get(path).expect(200);
    }
    codes.iter().for_each(|code| _ = subject.api.get(&format!("/{code}")).expect(302));
    std::thread::sleep(Duration::from_secs(15));
    let idle = subject.node.process.memory() / 1000;

    codes.extend(subject.add_links(100..1_000_000, link)?);
    // Random codes in their own order visit the links in none.
    codes.sort_unstable_by_key(|code| code.bytes().rev().collect::<Vec<_>>());
    subject.api.get("/api/v1/urls?search=warm").expect(200);
    subject.instance.analyze();
    let (list, mut rounds) = (subject.list(&codes)?, Vec::new());
    for _ in 0..options.rounds {
        let yardstick = Load::visits(&list, false).run(&nginx().origin, options.seconds)?.rate();
        subject.restart(stores);
        let cold = Load::visits(&list, false).run(&subject.api.origin, options.seconds)?.rate();
        subject.wait_until_stored();
        let memory = subject.node.process.peak_memory() as f64 / 1000.0;
        rounds.push([
            cold / yardstick,
            cold,
            memory,
            Load::unknown_codes().run(&subject.api.origin, options.seconds)?.rate() / yardstick,
        ]);
    }
    let [ratio, rate, memory, unknown] = [0, 1, 2, 3].map(|at| median(rounds.iter().map(|round| round[at])));
    Ok(vec![
        Figure::new("Redirects, 1,000,000 links, cold (× nginx)", format!("{ratio:.2}× ({rate:.0}/s)"), "0.4× or more"),
        Figure::new("Peak memory meanwhile", format!("{memory:.0} MB"), "256 MB or less"),
        Figure::new("Unknown codes among them (× nginx)", format!("{unknown:.2}×"), "0.8× or more"),
        Figure::new("Memory at rest: after the start; after light use", format!("{fresh}; {idle} MB"), "Under 50 MB"),
    ])
}
