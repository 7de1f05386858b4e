//! Links: what they hold, how they are named and where they may lead.

pub mod code;
mod destination;
mod edit;
pub mod forwarding;
mod link;
mod listing;
mod site;
pub mod utm;

pub use code::ShortCode;
pub use destination::{Destination, MAX_DESTINATION_BYTES, Reach};
pub use edit::*;
pub use link::*;
pub use listing::*;
pub use site::Site;
