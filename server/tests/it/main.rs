//! Tests through real sockets and real stores: SQLite, or PostgreSQL and Redis under `with-stores`.
#![allow(clippy::unwrap_used)]

mod clicks;
mod command_line;
mod create;
mod faults;
mod home;
mod limits;
mod redirects;
mod support;
