//! Campaigns: their settings, their sheets of recipients, and how those responded.

mod counts;
mod download;
mod fill;
mod manage;
mod recipe;
mod rows;
mod sheets;
mod upload;

pub(crate) use counts::{Waits, count_deleted_links, count_new_links, move_link, response};
pub use download::SheetFormat;
pub(crate) use manage::has_expired;
pub(crate) use recipe::Recipe;
pub use upload::Upload;
