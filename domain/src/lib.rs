//! Types and pure rules that the server and the browser share. No I/O.

pub mod accounts;
pub mod agent;
pub mod campaigns;
pub mod domains;
pub mod format;
pub mod imports;
pub mod links;
pub mod network;
pub mod problem;
pub mod proxies;
pub mod stats;
pub mod text;
pub mod webhooks;
mod zone;

pub use problem::{Allowance, Problem, ProblemCode};
pub use zone::parse_zone;

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
