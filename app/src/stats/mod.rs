//! The analytics dashboard. The server words everything; the island only draws it.

mod board;
#[cfg(feature = "ssr")]
mod build;
mod cards;
mod chart;
#[cfg(feature = "ssr")]
mod controls;
mod dashboard;
#[cfg(feature = "ssr")]
mod pages;
#[cfg(feature = "ssr")]
mod params;
mod row_order;

#[cfg(feature = "ssr")]
pub use pages::{analytics_page, campaign_dashboard, clicks_csv, figures_csv, shared_page};

/// The dashboard of one `link`, `tag` or `campaign`.
pub fn analytics_path(kind: &str, name: &str) -> String {
    format!("/app/analytics?{kind}={}", hopline_domain::links::code::as_segment(name))
}
