//! Pieces that several pages use.

pub mod browser;
mod copy;
#[cfg(feature = "ssr")]
mod current_form;
#[cfg(feature = "ssr")]
mod fields;
#[cfg(feature = "ssr")]
mod form;
#[cfg(feature = "ssr")]
mod frame;
pub mod icons;
mod inputs;
mod place;
#[cfg(feature = "ssr")]
mod sections;
mod shortcuts;
#[cfg(feature = "ssr")]
mod times;

pub use copy::CopyButton;
pub use inputs::{Confirm, choices, hidden, options};
#[cfg(feature = "ssr")]
pub use {
    copy::Copy,
    place::Place,
    shortcuts::{Shortcuts, ZONE_COOKIE},
};
#[cfg(feature = "ssr")]
pub use {
    fields::*,
    form::*,
    frame::*,
    inputs::{named, parse_number},
    sections::*,
    times::*,
};
