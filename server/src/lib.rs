//! The `hopline` binary: the redirect route, the REST API and the command line. They only translate.

mod api;
pub mod cli;
mod compat;
mod http;
mod server;

pub use server::Server;
