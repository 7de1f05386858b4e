use anyhow::{Context, Result};
use rand::{RngExt, SeedableRng, rngs::SmallRng};
use serde_json::{Value, json};

use crate::{
    Figure, Options,
    rig::{self, Stores, Subject},
};

const SIZES: [usize; 2] = [10_000, 1_000_000];
const REQUESTS: usize = 101;
const TOPICS: [&str; 8] = ["spring", "launch", "pricing", "webinar", "careers", "report", "guide", "release"];

pub fn measure(options: &Options, stores: &Stores) -> Result<Vec<Figure>> {
    let (small, large) = (timings(options, stores, SIZES[0])?, timings(options, stores, SIZES[1])?);
    let figure = |((name, small), (_, large)): ((&str, f64), (&str, f64))| {
        let value = format!("{:.1}× ({small:.1} and {large:.1} ms)", large / small);
        Figure::new(format!("{name}, 1,000,000 links against 10,000"), value, "3× or less")
    };
    Ok(small.into_iter().zip(large).map(figure).collect())
}

fn timings(options: &Options, stores: &Stores, size: usize) -> Result<Vec<(&'static str, f64)>> {
    let subject = Subject::start(options, stores, &[]);
    let codes = subject.add_links(0..size, link)?;
    for code in codes.iter().step_by(size / 500) {
        subject.api.get(&format!("/{code}")).expect(302);
    }
    subject.wait_until_stored();
    // The first search waits for the index to catch up with the bulk load.
    subject.api.get("/api/v1/urls?search=warm").expect(200);
    subject.instance.analyze();
    let oldest = subject.api.get("/api/v1/urls?sort=oldest&limit=100").json();
    let late = oldest["next_cursor"].as_str().context("no cursor")?;

    let time = |query: &dyn Fn(usize) -> String| {
        let mut random = SmallRng::seed_from_u64(1);
        rig::time(&subject.api, (0..REQUESTS).map(|_| format!("/api/v1/urls?{}", query(random.random_range(0..size)))))
    };
    Ok(vec![
        ("First page", time(&|_| String::new())),
        ("Late page", time(&|_| format!("cursor={late}"))),
        ("Most clicked", time(&|_| "sort=clicks".into())),
        ("One tag", time(&|n| format!("tag=team{}", n % 20))),
        ("Search for a code", time(&|n| format!("search={}", codes[n]))),
        ("Search for a rare path", time(&|n| format!("search={}", slug(n)))),
        ("Search for a common word", time(&|n| format!("search={}", TOPICS[n % 8]))),
    ])
}

fn slug(number: usize) -> String {
    format!("{}-{}", TOPICS[number % 8], number * 7919 % 9_000_000 + 1_000_000)
}

fn link(number: usize) -> Value {
    json!({
        "long_url": format!("https://site{}.example.com/articles/{}?utm_source=mail", number % 300, slug(number)),
        "title": format!("The {} {} notes", TOPICS[number % 8], TOPICS[number / 8 % 8]),
        "tags": [format!("team{}", number % 20)],
    })
}
