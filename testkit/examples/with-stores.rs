//! `with-stores COMMAND…` runs tests against a throwaway PostgreSQL and Redis.

use std::process::{Command, ExitCode};

use hopline_testkit::{Postgres, Redis, Stack};

fn main() -> std::io::Result<ExitCode> {
    let mut words = std::env::args_os().skip(1);
    let mut command = Command::new(words.next().expect("usage: with-stores COMMAND…"));
    let (postgres, redis) = (Postgres::start(None), Redis::start(None));
    Stack::of(&postgres, &redis).pass_to(command.args(words));
    Ok(if command.status()?.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
