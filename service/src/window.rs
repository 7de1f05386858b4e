//! Lists that are read by position and come with their total, for clients that know no cursors.

use hopline_domain::{Problem, ProblemCode, format::grouped};

/// Bounds the memory of one answer.
const MAX_ITEMS: i64 = 20_000;

/// A stretch of a list. It may reach past the list's end.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub skip: u64,
    pub take: u64,
}

/// What a [`Window`] shows of a list, and how long the whole list is.
pub struct Excerpt<T> {
    pub items: Vec<T>,
    pub total: i64,
}

impl Window {
    /// How many items it skips and takes of a list of `total`. Too many are refused, never cut short.
    pub(crate) fn within(self, total: i64) -> Result<(i64, i64), Problem> {
        let at_most = |wanted: u64, most: i64| i64::try_from(wanted).map_or(most, |wanted| wanted.min(most));
        let skip = at_most(self.skip, total);
        match at_most(self.take, total - skip) {
            take @ ..=MAX_ITEMS => Ok((skip, take)),
            _ => Err(ProblemCode::InvalidRequest
                .because(format!("One answer holds at most {} items. Ask for smaller pages.", grouped(MAX_ITEMS)))
                .on("limit")),
        }
    }
}
