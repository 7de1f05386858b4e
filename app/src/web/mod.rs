//! How a request becomes a page or runs a server function.

mod caller;
mod cookies;
mod downloads;
mod forms;
mod page;
mod routes;
mod upload;

pub use caller::{Caller, caller};
pub use cookies::GUEST_COOKIE;
pub use forms::{Done, Notice, Posted, Submission, field, fingerprint, hidden_fields, once};
pub use page::{Assets, PageResult, download, status_of};
pub use routes::{paths, router};
