//! Throwaway Hopline processes on loopback, the stores and services that they use, and a client for them.
//!
//! This is test code: whatever goes wrong is a panic.
#![allow(clippy::unwrap_used)]

mod certificates;
mod client;
mod endpoint;
mod nginx;
mod node;
mod pebble;
mod pgbouncer;
mod postgres;
mod process;
mod redis;
mod renewal_info;
mod safe_browsing;
mod smtp;
mod stack;
mod tinyproxy;

use std::time::{Duration, Instant};

pub use client::{BROWSER, Client, Reply};
pub use node::{Instance, Node};
pub use process::{Process, command, free_port};
pub use {
    certificates::Certificates,
    endpoint::{Endpoint, Received},
    nginx::Nginx,
    pebble::{Dns, Pebble},
    pgbouncer::PgBouncer,
    postgres::{Postgres, psql},
    redis::Redis,
    renewal_info::RenewalInfo,
    safe_browsing::SafeBrowsing,
    smtp::{Smtp, SmtpTls},
    stack::Stack,
    tinyproxy::Tinyproxy,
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
