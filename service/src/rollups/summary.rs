//! What some cells of one day add up to.

use foldhash::HashMap;
use hopline_domain::stats::BotReason;
use serde::{Deserialize, Serialize};

use super::Cell;
use crate::{
    Error, Result,
    clock::{DAY, MINUTE},
};

/// Every time zone's hours begin on a quarter of a UTC hour.
pub(crate) const SLOT: i64 = 15 * MINUTE;
const LISTED_LINKS: usize = 128;
/// Starts a summary that has scanners' clicks. Any other starts with its step, whose first byte is above 127.
const WITH_SCANNERS: u8 = 1;

/// Clicks for each of [`BotReason::OF_SCANNERS`].
type Scanners = [i64; 3];

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Counts {
    pub people: i64,
    pub bots: i64,
    pub uniques: i64,
    pub scans: i64,
    /// Part of `bots`. A summary stores these apart, since most steps have none.
    #[serde(skip)]
    pub scanners: Scanners,
}

impl Counts {
    #[inline]
    pub fn of(cell: &Cell) -> Self {
        let with = |flags: i64| cell.clicks * i64::from(cell.flags & (flags | Cell::BOT) == flags);
        let reason = cell.bot_reason();
        let scanners = BotReason::OF_SCANNERS.map(|counted| cell.clicks * i64::from(reason == Some(counted)));
        Self { people: with(0), bots: with(Cell::BOT), uniques: with(Cell::UNIQUE), scans: with(Cell::QR), scanners }
    }
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.people += other.people;
        self.bots += other.bots;
        self.uniques += other.uniques;
        self.scans += other.scans;
        self.scanners.iter_mut().zip(other.scanners).for_each(|(sum, more)| *sum += more);
    }
}

/// Stored as postcard: the step and the steps, then the people's ranking, then the bots'.
/// Before all that may come [`WITH_SCANNERS`] and their clicks, each with its place among the steps.
pub(crate) struct Summary {
    /// A minute or a [`SLOT`].
    pub step: i64,
    /// By their number in the day.
    steps: Vec<(u16, Counts)>,
    /// People's, then bots'.
    pub rankings: Vec<Ranking>,
}

/// Keys with their clicks.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Ranking {
    /// By dimension, and last by destination.
    pub keys: [Vec<(i64, i64)>; 4],
    /// Only the most clicked, since a day may see a million.
    pub links: Vec<(i64, i64)>,
    /// No link that is left out has more clicks than this.
    pub link_bound: i64,
}

impl Summary {
    /// `cells` are sorted by link.
    pub(super) fn encode<'a>(cells: impl Iterator<Item = &'a Cell> + Clone, step: i64) -> Result<Vec<u8>> {
        let mut steps = vec![Counts::default(); (DAY / step) as usize];
        cells
            .clone()
            .for_each(|cell| steps[(cell.at.rem_euclid(DAY) as u32 / step as u32) as usize] += Counts::of(cell));
        let steps: Vec<_> = (0_u16..).zip(steps).filter(|(_, counts)| *counts != Counts::default()).collect();
        let [people, bots] =
            [false, true].map(|is_bot| Ranking::of(cells.clone().filter(|cell| cell.is_bot() == is_bot)));
        let scanners = steps.iter().map(|(_, counts)| counts.scanners).enumerate();
        let scanners = Vec::from_iter(scanners.filter(|(_, clicks)| *clicks != Scanners::default()));
        let rest = (step, steps, people, bots);
        match scanners.is_empty() {
            true => postcard::to_stdvec(&rest),
            false => postcard::to_stdvec(&(WITH_SCANNERS, scanners, rest)),
        }
        .map_err(Error::internal)
    }

    /// Each step that has clicks, by its start.
    pub fn steps(&self, day: i64) -> impl Iterator<Item = (i64, Counts)> {
        self.steps.iter().map(move |(number, counts)| (day * DAY + i64::from(*number) * self.step, *counts))
    }

    /// Reads only as many rankings as are wanted.
    pub fn decode(bytes: &[u8], rankings: usize) -> Result<Self> {
        let (scanners, bytes): (Vec<(usize, Scanners)>, _) = match bytes {
            [WITH_SCANNERS, rest @ ..] => postcard::take_from_bytes(rest).map_err(Error::internal)?,
            _ => (Vec::new(), bytes),
        };
        let ((step, steps), mut rest) = postcard::take_from_bytes(bytes).map_err(Error::internal)?;
        let mut summary = Self { step, steps, rankings: Vec::new() };
        for (place, clicks) in scanners {
            summary.steps.get_mut(place).ok_or_else(|| Error::internal("a rollup is damaged"))?.1.scanners = clicks;
        }
        for _ in 0..rankings {
            let (ranking, after) = postcard::take_from_bytes(rest).map_err(Error::internal)?;
            summary.rankings.push(ranking);
            rest = after;
        }
        Ok(summary)
    }
}

impl Ranking {
    fn of<'a>(cells: impl Iterator<Item = &'a Cell>) -> Self {
        let mut keys: [HashMap<i64, i64>; 4] = Default::default();
        let mut links: Vec<(i64, i64)> = Vec::new();
        for cell in cells {
            cell.count_into(&mut keys);
            match links.last_mut() {
                Some((link_id, clicks)) if *link_id == cell.link_id => *clicks += cell.clicks,
                _ => links.push((cell.link_id, cell.clicks)),
            }
        }
        let mut link_bound = 0;
        if links.len() > LISTED_LINKS {
            link_bound = links.select_nth_unstable_by_key(LISTED_LINKS, |(_, clicks)| -clicks).1.1;
            links.truncate(LISTED_LINKS);
        }
        Self { keys: keys.map(Vec::from_iter), links, link_bound }
    }
}
