//! Moving links in from other shorteners, and out again.
//!
//! Whatever the source, it is first a file. A run reads that file to see what it holds, then for its links, then for its clicks.

mod arrival;
mod convert;
mod domains;
mod export;
mod history;
mod links;
mod manage;
mod run;
mod sources;
mod totals;

pub use manage::ImportSource;
pub use sources::{Field, Remote};
