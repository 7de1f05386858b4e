//! The start page: one field, one button, and the links made with them.

#[cfg(feature = "ssr")]
mod page;
mod recent;

#[cfg(feature = "ssr")]
pub use page::page;
