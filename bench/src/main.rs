//! Prints the table in `docs/performance.md`, which also gives the method.

mod analytics;
mod campaigns;
mod cold;
mod creates;
mod imports;
mod listing;
mod load;
mod peer;
mod redirects;
mod rig;
mod rules;
mod safety;
mod soak;
mod sweep;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};

#[derive(Parser)]
pub struct Options {
    /// The parts to run. Without any, all but `soak` and `peer`.
    parts: Vec<Part>,
    /// The binary to measure.
    #[arg(long, default_value = "target/release/hopline")]
    binary: PathBuf,
    /// The length of each load.
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=120))]
    seconds: u32,
    /// How often each figure is measured, for its median.
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..=9))]
    rounds: u32,
    /// Measure one stack only.
    #[arg(long)]
    only: Option<Stack>,
    #[command(flatten)]
    peer: peer::Peer,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Stack {
    Embedded,
    Scaled,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Redirects,
    Rules,
    Cold,
    Creates,
    Listing,
    Analytics,
    Campaigns,
    Safety,
    Imports,
    Sweep,
    Soak,
    Peer,
}

/// One figure on one stack.
pub struct Figure {
    name: String,
    value: String,
    target: &'static str,
}

fn main() -> Result<()> {
    let options = Options::parse();
    println!("| | SQLite | PostgreSQL and Redis | Target on SQLite |\n|---|---|---|---|");
    let is_asked = |part: &&Part| {
        options.parts.contains(part) || (options.parts.is_empty() && !matches!(part, Part::Soak | Part::Peer))
    };
    for part in Part::value_variants().iter().filter(is_asked) {
        let measure = |is_scaled| {
            let stores = rig::Stores::start(is_scaled);
            match part {
                Part::Redirects => redirects::measure(&options, &stores),
                Part::Rules => rules::measure(&options, &stores),
                Part::Safety => safety::measure(&options, &stores),
                Part::Imports => imports::measure(&options, &stores),
                Part::Cold => cold::measure(&options, &stores),
                Part::Sweep => sweep::measure(&options, &stores),
                Part::Peer => peer::measure(&options),
                Part::Listing => listing::measure(&options, &stores),
                Part::Analytics => analytics::measure(&options, &stores),
                Part::Campaigns => campaigns::measure(&options, &stores),
                Part::Soak => soak::measure(&options, &stores),
                Part::Creates => creates::measure(&options, &stores),
            }
        };
        let on = |stack| {
            if options.only.or((*part == Part::Peer).then_some(Stack::Embedded)).is_none_or(|only| only == stack) {
                measure(stack == Stack::Scaled)
            } else {
                Ok(Vec::new())
            }
        };
        let columns = [on(Stack::Embedded)?, on(Stack::Scaled)?];
        for (at, Figure { name, target, .. }) in columns[usize::from(columns[0].is_empty())].iter().enumerate() {
            let [embedded, scaled] = columns.each_ref().map(|column| column.get(at).map_or("", |figure| &figure.value));
            println!("| {name} | {embedded} | {scaled} | {target} |");
        }
    }
    Ok(())
}

impl Figure {
    fn new(name: impl Into<String>, value: String, target: &'static str) -> Self {
        Self { name: name.into(), value, target }
    }
}

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
