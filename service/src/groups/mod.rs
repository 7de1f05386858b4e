//! The groups of links whose clicks are asked about together: a workspace, or one of its domains, campaigns or tags.
//!
//! Each keeps the sums of its links' totals, and may have a *copy* of its clicks in rollups of its own.
//! So its figures read no links, however many it has. Both are written under the clicks lock.

mod copies;
mod members;
mod sums;

pub(crate) use copies::abandon_unfinished_copies;
pub(crate) use members::{Kind, LinkGroup, Membership, memberships};
pub(crate) use sums::{ClickCounts, Regrouping, Sums, count_in_groups};
