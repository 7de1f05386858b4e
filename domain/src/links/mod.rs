//! Links: what they hold, how they are named and where they may lead.

mod behaviour;
pub mod code;
mod destination;
mod edit;
pub mod forwarding;
mod link;
mod listing;
pub mod pasted;
mod rules;
pub mod shlink;
mod site;
mod tester;
pub mod utm;

pub use behaviour::*;
pub use code::ShortCode;
pub use destination::{Destination, MAX_DESTINATION_BYTES, Reach, is_web, trim_address};
pub use edit::*;
pub use link::*;
pub use listing::*;
pub use rules::*;
pub use site::Site;
pub use tester::{Imagined, Route};
