//! What rules cost a redirect.

use anyhow::Result;
use serde_json::{Value, json};

use crate::{
    Figure, Options,
    load::Load,
    median,
    rig::{Stores, Subject},
};

pub fn measure(options: &Options, stores: &Stores) -> Result<Vec<Figure>> {
    // Every rule is tried, since only the last fits the load's phones.
    let rules = json!([
        {"long_url": "https://example.com/print", "query": ["ref=print"]},
        {"long_url": "https://example.com/de", "languages": ["de", "fr"]},
        {"long_url": "https://example.com/ch", "countries": ["CH", "AT"]},
        {"long_url": "https://example.com/android", "systems": ["Android"]},
        {"long_url": "https://example.com/articles/ios?utm_source=bench", "systems": ["iOS"], "devices": ["Mobile"]},
    ]);
    let rate = |rules: &Value| {
        let subject = Subject::start(options, stores, &[]);
        let codes = subject.add_links(
            0..10_000,
            |n| json!({"long_url": format!("https://example.com/articles/{n}?utm_source=bench"), "rules": rules}),
        )?;
        anyhow::Ok(Load::visits(&subject.list(&codes)?, false).run(&subject.api.origin, options.seconds)?.rate())
    };
    let ratios = (0..options.rounds).map(|_| Ok(rate(&rules)? / rate(&Value::Null)?)).collect::<Result<Vec<_>>>()?;
    Ok(vec![Figure::new(
        "Redirects with five rules, against plain links",
        format!("{:.2}×", median(ratios)),
        "0.9× or more",
    )])
}
