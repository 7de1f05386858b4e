//! Rollups: clicks again, in a form that is fast to count.
//!
//! A rollup holds some of one workspace's clicks of one UTC day, and never changes. It has
//! - a *summary*, which answers an unfiltered question without touching a click, and
//! - its *cells*, one for each click, sorted by link and bit-packed by column, which answer any
//!   other. They are cut into *pieces*, so that a link's figures read only its own.
//!
//! Each stored batch adds a rollup, and small ones are merged as they come.

mod cells;
mod facets;
mod rollup;
mod summary;
mod upkeep;
mod write;

pub(crate) use cells::{Cell, Dimension, NOT_KEPT, Packed, country_code, country_key};
pub(crate) use facets::read_facets;
pub(crate) use rollup::{Piece, Rollup, read_pieces, read_summaries};
pub(crate) use summary::{Counts, SLOT, Summary};
pub(crate) use write::ClickWrite;

/// What stands in for a workspace's id in a campaign's own copy of its rollups.
pub(crate) fn campaign_scope(campaign_id: i64) -> i64 {
    -campaign_id
}

pub(crate) fn campaign_of(scope: i64) -> Option<i64> {
    (scope < 0).then_some(-scope)
}
