//! What some cells of one day add up to.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::Cell;
use crate::{
    Error, Result,
    clock::{DAY, MINUTE},
};

/// Every time zone's hours begin on a quarter of a UTC hour.
pub(crate) const SLOT: i64 = 15 * MINUTE;
const LISTED_LINKS: usize = 128;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Counts {
    pub people: i64,
    pub bots: i64,
    pub uniques: i64,
    pub scans: i64,
}

impl Counts {
    #[inline]
    pub fn of(cell: &Cell) -> Self {
        let with = |flags: i64| cell.clicks * i64::from(cell.flags & (flags | Cell::BOT) == flags);
        Self { people: with(0), bots: with(Cell::BOT), uniques: with(Cell::UNIQUE), scans: with(Cell::QR) }
    }
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.people += other.people;
        self.bots += other.bots;
        self.uniques += other.uniques;
        self.scans += other.scans;
    }
}

/// Stored as postcard: the slots, then the people's ranking, then the bots'.
#[derive(Default)]
pub(crate) struct Summary {
    /// By their number in the day.
    pub slots: Vec<(u8, Counts)>,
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
    pub(super) fn encode(cells: &[Cell]) -> Result<Vec<u8>> {
        let mut slots = [Counts::default(); (DAY / SLOT) as usize];
        cells.iter().for_each(|cell| slots[(cell.at.rem_euclid(DAY) / SLOT) as usize] += Counts::of(cell));
        let slots: Vec<_> = (0_u8..).zip(slots).filter(|(_, counts)| *counts != Counts::default()).collect();
        postcard::to_stdvec(&(slots, Ranking::of(cells, false), Ranking::of(cells, true))).map_err(Error::internal)
    }

    /// Reads only as many rankings as are wanted.
    pub fn decode(bytes: &[u8], rankings: usize) -> Result<Self> {
        let (slots, mut rest) = postcard::take_from_bytes(bytes).map_err(Error::internal)?;
        let mut summary = Self { slots, rankings: Vec::new() };
        for _ in 0..rankings {
            let (ranking, after) = postcard::take_from_bytes(rest).map_err(Error::internal)?;
            summary.rankings.push(ranking);
            rest = after;
        }
        Ok(summary)
    }
}

impl Ranking {
    fn of(cells: &[Cell], of_bots: bool) -> Self {
        let mut keys: [HashMap<i64, i64>; 4] = Default::default();
        let mut links: Vec<(i64, i64)> = Vec::new();
        for cell in cells.iter().filter(|cell| cell.is_bot() == of_bots) {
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
