//! Workspaces, which own links and keys, and their members.

mod invitations;
mod manage;
mod members;
mod own_addresses;

pub use invitations::Invitation;
pub(crate) use manage::save_new;

pub(crate) use members::add_member;
pub use own_addresses::AddressList;
pub(crate) use own_addresses::OwnAddresses;
