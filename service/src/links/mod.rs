//! Making and reading links.

mod codes;
mod create;
mod draft;
mod guests;
mod idempotency;
mod insert;
mod names;
mod qr;
mod read;
mod stored;

pub(crate) use create::CreateQueue;
pub use create::{Created, Creation, check_bulk_size};
pub use guests::new_guest_token;
pub use qr::{QrFormat, QrImage};
pub use read::LinkRef;

/// The `domain_id` of the base URL's host.
pub(crate) const BASE_DOMAIN: i64 = 0;
/// The `workspace_id` of links that nobody can manage. It is a stranger even to itself.
const NO_WORKSPACE: i64 = 0;
