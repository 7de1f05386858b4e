//! Making, finding, changing and deleting links.

mod codes;
mod counts;
mod course;
mod create;
mod delete;
mod draft;
mod draw;
mod edit;
mod excerpt;
mod guards;
mod guests;
mod history;
mod idempotency;
mod insert;
mod list;
mod names;
mod orders;
mod purge;
mod qr;
mod read;
mod repoints;
mod row_fingerprints;
mod search;
mod stored;
mod tags;

pub(crate) use create::CreateQueue;
pub use create::{Created, Creation, Outcomes};
pub use excerpt::{LinkFilter, LinkOrder, Tags};
pub(crate) use guests::adopt_guest_links;
pub use guests::new_guest_token;
pub use qr::{QrFormat, QrImage};
pub use read::LinkRef;
pub(crate) use {
    counts::note_backdated,
    course::{COURSE, Course, CourseRow},
    draft::{Author, Draft, Reuse},
    insert::{Insertion, Placed},
    list::parse_cursor,
    qr::{qr_image, qr_svg},
    read::no_such_link,
    row_fingerprints::{RowFingerprints, stable_hash},
    search::Search,
    stored::{StoredLink, shelf},
    tags::named_id,
};

/// The `workspace_id` of links that nobody can manage. It is a stranger even to itself.
const NO_WORKSPACE: i64 = 0;
