//! Listing, making, changing and deleting links.

#[cfg(feature = "ssr")]
mod actions;
#[cfg(feature = "ssr")]
mod detail;
#[cfg(feature = "ssr")]
mod editor;
#[cfg(feature = "ssr")]
mod link_form;
mod list;
#[cfg(feature = "ssr")]
mod list_page;
#[cfg(feature = "ssr")]
mod questions;
mod row;
#[cfg(feature = "ssr")]
mod rule_form;
#[cfg(feature = "ssr")]
mod rules;
#[cfg(feature = "ssr")]
mod tester;
#[cfg(feature = "ssr")]
mod tracking;

pub use row::{LinkRow, Rows};
#[cfg(feature = "ssr")]
pub use {
    actions::{ActOnLinks, delete_page},
    detail::{Made, link_page, qr_code},
    editor::new_page,
    list_page::list_page,
    rules::rules_page,
};

pub fn link_path(code: &str) -> String {
    format!("/app/links/{}", hopline_domain::links::code::as_segment(code))
}
