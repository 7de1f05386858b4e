//! Every use case, with its storage, caches and jobs. No HTTP and no Leptos.
//!
//! A use case is a method of [`Hopline`] that takes an [`Actor`] and checks its rights.

pub mod accounts;
mod background;
mod batcher;
mod breaker;
pub mod campaigns;
pub mod clicks;
mod clock;
pub mod console;
pub mod db;
pub mod domains;
mod error;
mod feed;
mod files;
mod groups;
pub mod imports;
mod instance;
mod limits;
pub mod links;
pub mod operations;
pub mod outbound;
mod overload;
pub mod redirects;
mod redis_store;
mod rollups;
pub mod screening;
mod secret;
pub mod settings;
pub mod stats;
pub mod submissions;
mod tables;
mod webhooks;
mod window;
pub mod workspaces;

pub use accounts::{Actor, Member, User, Visitor};
pub use background::{Background, FEED_INTERVAL, off_thread};
pub use clock::{Clock, DAY};
pub use error::{Error, Result, StartError};
pub use files::Download;
pub use instance::Hopline;
pub use settings::Settings;
pub use window::{Excerpt, Window};
