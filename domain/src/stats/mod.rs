//! Click figures: what can be asked, and what is answered.

mod bot_reason;
mod figures;
mod interval;
mod query;

pub use bot_reason::BotReason;
pub use figures::*;
pub use interval::Interval;
pub use query::{Bots, StatsQuery};

/// The English name of a two-letter country code.
pub fn country_name(code: &str) -> Option<&'static str> {
    include_str!("../../data/countries.tsv").lines().find_map(|line| line.strip_prefix(code)?.strip_prefix('\t'))
}

/// The flag emoji, which is the code spelled in regional indicator symbols.
pub fn country_flag(code: &str) -> Option<String> {
    country_name(code)?;
    code.chars().map(|letter| char::from_u32(u32::from(letter) - u32::from('A') + u32::from('🇦'))).collect()
}
