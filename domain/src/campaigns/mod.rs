//! Campaigns: a link for each recipient, made from a template and a sheet.

mod campaign;
mod sheet;
pub mod sms;
mod template;

pub use campaign::*;
pub use sheet::*;
pub use template::{Template, field_key};
