//! Prints the table in `docs/performance.md`, which also gives the method.

mod analytics;
mod creates;
mod listing;
mod load;
mod redirects;
mod rig;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};

#[derive(Parser)]
pub struct Options {
    /// The parts to run. Without any, all of them.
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
    /// Leave out PostgreSQL and Redis.
    #[arg(long)]
    embedded_only: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Redirects,
    Creates,
    Listing,
    Analytics,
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
    for part in Part::value_variants().iter().filter(|part| options.parts.is_empty() || options.parts.contains(part)) {
        let measure = |is_scaled| {
            let stores = rig::Stores::start(is_scaled);
            match part {
                Part::Redirects => redirects::measure(&options, &stores),
                Part::Listing => listing::measure(&options, &stores),
                Part::Analytics => analytics::measure(&options, &stores),
                Part::Creates => creates::measure(&options, &stores),
            }
        };
        let embedded = measure(false)?;
        let scaled = if options.embedded_only { Vec::new() } else { measure(true)? };
        for (at, Figure { name, value, target }) in embedded.iter().enumerate() {
            println!("| {name} | {value} | {} | {target} |", scaled.get(at).map_or("", |figure| &figure.value));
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
