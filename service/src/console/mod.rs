//! What admins see and do across workspaces. Everything they change is in the audit log.

mod audit;
mod links;
mod people;
mod proxies;
mod reports;
mod sources;
mod workspaces;

pub use audit::AuditEntry;
use hopline_domain::text;
pub use links::{AnyLink, LinkChoice};
pub use people::{Account, WorkspacesAffected};
pub(crate) use proxies::StrayProxy;
pub use reports::{REPORT_REASONS, Report};
pub use sources::Source;
pub(crate) use sources::note_sources;
pub use workspaces::{AnyMember, Terms, WorkspaceSummary};

use crate::{
    Result,
    db::{Query, sql},
};

pub const PAGE_SIZE: usize = 50;

/// One page of a list, newest first.
#[derive(Clone, Default, serde::Deserialize)]
#[serde(default)]
pub struct Listing {
    pub search: String,
    /// The last id of the page before.
    pub before: Option<i64>,
}

impl Listing {
    /// `select` ends before its `WHERE`. `searched` is the text to look in.
    fn query(&self, select: &str, id: &str, searched: &str) -> Result<Query> {
        let wanted = text::optional_line("search", Some(&self.search), 300)?.unwrap_or_default();
        let pattern = format!("%{}%", wanted.replace('!', "!!").replace('%', "!%").replace('_', "!_"));
        let text = format!(
            "{select} WHERE {id} < $1 AND lower({searched}) LIKE lower($2) ESCAPE '!' ORDER BY {id} DESC LIMIT {PAGE_SIZE}"
        );
        Ok(sql!(text, self.before.unwrap_or(i64::MAX), pattern))
    }
}

fn verb(is_suspended: bool) -> &'static str {
    if is_suspended { "Suspended" } else { "Restored" }
}
