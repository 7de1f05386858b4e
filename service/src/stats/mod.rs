//! Figures about clicks. Every one equals a plain count, and is read from the rollups.

mod download;
mod excerpt;
mod lifetime;
mod live;
mod names;
mod report;
mod selection;
mod shares;
mod single;
mod sparklines;
mod tally;
mod top_links;
mod turns;

pub(crate) use lifetime::BOT_CLICKS;
pub use lifetime::TagTotals;
pub(crate) use live::LiveReports;
pub use report::{Overview, Question};
pub use selection::Reader;
pub use shares::Share;
pub(crate) use single::describe as describe_clicks;
pub use sparklines::SPARKLINE_DAYS;
