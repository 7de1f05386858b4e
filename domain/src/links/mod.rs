//! Links: what they hold, how they are named and where they may lead.

pub mod code;
mod destination;
pub mod forwarding;
mod link;
mod site;

pub use code::ShortCode;
pub use destination::{Destination, MAX_DESTINATION_BYTES, Reach};
pub use link::*;
pub use site::Site;
