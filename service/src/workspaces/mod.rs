//! Workspaces, which own links and keys, and their members.

mod invitations;
mod manage;
mod members;

pub use invitations::Invitation;
pub(crate) use manage::save_new;

pub(crate) use members::add_member;
