//! Hopline's pages, and the server functions behind their forms.
//!
//! Pages are rendered on the server and work without JavaScript. Only their islands are compiled
//! to wasm and hydrated.

// `cargo install --git` builds without `erase_components`, and then the types of views nest deeply.
#![recursion_limit = "512"]

#[cfg(feature = "ssr")]
mod accounts;
#[cfg(feature = "ssr")]
mod campaigns;
#[cfg(feature = "ssr")]
mod console;
mod failure;
mod home;
#[cfg(feature = "ssr")]
mod imports;
mod links;
#[cfg(feature = "ssr")]
mod report;
#[cfg(feature = "ssr")]
mod settings;
mod stats;
mod ui;
#[cfg(feature = "ssr")]
mod web;

#[cfg(feature = "ssr")]
pub use web::{Assets, download, field::TOKEN as TOKEN_FIELD, once, paths, router, status_of};
