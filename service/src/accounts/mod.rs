//! Users, their workspaces and their keys.

mod actor;
mod keys;
mod passwords;
pub(crate) mod rows;
mod users;

pub(crate) use actor::Via;
pub use actor::{Actor, Member, Visitor};
pub(crate) use keys::KeyCache;
pub use keys::NewKey;
