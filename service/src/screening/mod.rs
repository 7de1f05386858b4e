//! Where links may lead: allowlists, blocklists and Safe Browsing, on each write and again afterwards.

mod blocks;
mod feeds;
mod list;
mod policy;
mod preview;
mod safe_browsing;

pub use blocks::BlockKind;
pub(crate) use blocks::{Block, save_blocks};
pub use feeds::Blocklist;
pub(crate) use list::{List, host_of};
pub use policy::Choices;
pub(crate) use policy::Policy;
pub use preview::WouldBlock;
pub(crate) use safe_browsing::SafeBrowsing;
