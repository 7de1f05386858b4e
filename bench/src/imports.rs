//! A million links in and out, while redirects go on.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;

use crate::{
    Figure, Options,
    load::Load,
    rig::{Stores, Subject},
};

const LINKS: usize = 1_000_000;

pub fn measure(options: &Options, stores: &Stores) -> Result<Vec<Figure>> {
    let url = |n: usize| format!("https://example.com/articles/{n}");
    let (subject, mut in_bulk) = (Subject::start(options, stores, &[]), 0.0);
    for first in (0..LINKS).step_by(50_000) {
        let (body, start) = (
            json!({"links": Vec::from_iter((first..first + 50_000).map(|n| json!({"long_url": url(n)})))}).to_string(),
            Instant::now(),
        );
        subject.api.send("POST", "/api/v1/urls/bulk", &body).expect(200);
        in_bulk += start.elapsed().as_secs_f64();
    }
    drop(subject);

    let subject = Subject::start(options, stores, &["--rate-limits=on"]);
    let visits = Load::paced(&subject.list(&subject.add_links(0..1000, |n| json!({"long_url": url(n)}))?)?, 500);
    let row = |n: usize| {
        format!(
            "{:x},{},2024-05-04T02:45:16Z,{}\n",
            (n as u32).wrapping_mul(2_654_435_761),
            url(n),
            if n.is_multiple_of(3) { n % 500 } else { 0 }
        )
    };
    let (file, start) =
        (format!("code,url,created,clicks\n{}", String::from_iter((0..LINKS).map(row))), Instant::now());
    let (report, importing, visits) = std::thread::scope(|scope| {
        let visits = scope.spawn(|| visits.run(&subject.api.origin, options.seconds));
        let mut report = subject.api.send("POST", "/api/v1/imports", &file).json();
        while report["state"] == "running" {
            std::thread::sleep(Duration::from_millis(100));
            report = subject.api.get(&format!("/api/v1/imports/{}", report["id"])).json();
        }
        (report, start.elapsed().as_secs_f64(), visits.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    ensure!(report["created"] == LINKS, "{report}");
    let memory = subject.node.process.peak_memory() / 1000;
    // Indexing would share the core, so it is let finish.
    subject.api.get("/api/v1/urls?search=warm").expect(200);
    let export = |format: &str| {
        let start = Instant::now();
        subject.api.get(&format!("/api/v1/export?format={format}")).expect(200);
        start.elapsed().as_secs_f64()
    };
    let exporting = export("csv").max(export("jsonl"));
    Ok(vec![
        Figure::new(
            "Importing 1,000,000 links, against the bulk API's rate",
            format!("{:.2}× ({importing:.1} and {in_bulk:.1} s)", in_bulk / importing),
            "0.5× or more",
        ),
        Figure::new(
            "Peak memory and redirects meanwhile",
            format!("{memory} MB, p99 {:.1} ms", visits?.p99_ms),
            "Bounded, and all answered",
        ),
        Figure::new(
            "Exporting them, against importing",
            format!("{:.2}× ({exporting:.1} s)", exporting / importing),
            "1× or less",
        ),
    ])
}
