//! Rollups: clicks again, in a form that is fast to count.
//!
//! A rollup holds some clicks of one UTC day and one *scope*, which is a workspace or a group's copy.
//! It never changes, and it has
//! - a *summary*, which answers an unfiltered question without touching a click, and
//! - its *cells*, one for each click, sorted by link and bit-packed by column, which answer any
//!   other. They are cut into *pieces*, so that a link's figures read only its own.
//!
//! Each stored batch adds a rollup, and small ones are merged as they come.

mod cells;
mod discard;
mod facets;
mod rollup;
mod summary;
mod upkeep;
mod write;

pub(crate) use cells::{Cell, Dimension, NOT_KEPT, Packed, country_code, country_key};
pub(crate) use discard::{discard_clicks, holds_discarded_clicks};
pub(crate) use facets::{Axis, read_facets};
pub(crate) use rollup::{Piece, Rollup, read_pieces, read_summaries};
pub(crate) use summary::{Counts, SLOT, Summary};
pub(crate) use write::{ClickWrite, Fresh};
