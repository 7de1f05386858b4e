//! Throwaway Hopline, PostgreSQL and Redis processes on loopback, and a client for them.
//!
//! This is test code: whatever goes wrong is a panic.
#![allow(clippy::unwrap_used)]

mod certificates;
mod client;
mod endpoint;
mod nginx;
mod node;
mod pebble;
mod postgres;
mod process;
mod redis;
mod stack;

use std::time::{Duration, Instant};

pub use client::{BROWSER, Client, Reply};
pub use node::{Instance, Node};
pub use process::{Process, command, free_port};
pub use {
    certificates::Certificates,
    endpoint::{Endpoint, Received},
    nginx::Nginx,
    pebble::{Dns, Pebble},
    postgres::{Postgres, psql},
    redis::Redis,
    stack::Stack,
};

/// Waits for `check` to yield a value. The deadline only ends a test that would hang.
#[track_caller]
pub fn eventually<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = check() {
            return value;
        }
        assert!(start.elapsed() < Duration::from_secs(180), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
