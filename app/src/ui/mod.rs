//! Pieces that several pages use.

pub mod browser;
mod copy;
#[cfg(feature = "ssr")]
mod form;
#[cfg(feature = "ssr")]
mod frame;
pub mod icons;

pub use copy::CopyButton;
#[cfg(feature = "ssr")]
pub use {form::*, frame::*};
