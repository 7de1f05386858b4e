//! Clicks as bit-packed columns.
//!
//! The format is a postcard header, with the number of cells and each column's least value and
//! width in bits, and then each column's differences from that value, little-endian.

use hopline_domain::stats::BotReason;

use crate::{Error, Result};

/// The key of every dimension once a click's detail is deleted. 0 is an absent country or referrer.
pub(crate) const NOT_KEPT: i64 = -1;

const COLUMNS: usize = 8;
/// Lets any value be read with one eight-byte load.
const PADDING: usize = 8;
/// Searching for each of these is quicker than testing every cell.
const FEW_LINKS: usize = 16;

#[derive(Clone, Copy)]
pub(crate) enum Dimension {
    Country,
    Referrer,
    Platform,
}

/// One click or, once their detail is deleted, several alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cell {
    pub link_id: i64,
    pub at: i64,
    pub flags: i64,
    pub click_id: i64,
    /// By [`Dimension`].
    pub keys: [i64; 3],
    pub clicks: i64,
}

impl Cell {
    pub const BOT: i64 = 1;
    pub const QR: i64 = 2;
    pub const UNIQUE: i64 = 4;

    /// The next eight bits hold the number of the destination that was chosen.
    pub const DESTINATION_SHIFT: u32 = 3;
    /// The rest hold a [`BotReason`], counted from 1.
    const REASON_SHIFT: u32 = Self::DESTINATION_SHIFT + u8::BITS;

    pub fn flags_for(reason: BotReason) -> i64 {
        Self::BOT | ((reason as i64 + 1) << Self::REASON_SHIFT)
    }

    #[inline]
    pub fn bot_reason(&self) -> Option<BotReason> {
        BotReason::ALL.get(((self.flags >> Self::REASON_SHIFT) as usize).checked_sub(1)?).copied()
    }

    pub fn destination(&self) -> i64 {
        (self.flags >> Self::DESTINATION_SHIFT) & i64::from(u8::MAX)
    }

    pub fn is_bot(&self) -> bool {
        self.flags & Self::BOT != 0
    }

    /// Adds its clicks under each of its keys, and last under its destination unless that is the link's own.
    #[inline]
    pub fn count_into(&self, clicks_by_key: &mut [foldhash::HashMap<i64, i64>; 4]) {
        let keys = self.keys.into_iter().chain(Some(self.destination()).filter(|number| *number > 0));
        clicks_by_key.iter_mut().zip(keys).for_each(|(clicks, key)| *clicks.entry(key).or_default() += self.clicks);
    }

    fn columns(&self) -> [i64; COLUMNS] {
        let [country, referrer, platform] = self.keys;
        [country, referrer, platform, self.link_id, self.at, self.flags, self.click_id, self.clicks]
    }
}

pub(crate) fn country_key(code: &[u8]) -> Option<i64> {
    let letter = |byte: &u8| byte.is_ascii_alphabetic().then(|| i64::from(byte.to_ascii_uppercase() - b'A'));
    let [first, second] = code else { return None };
    Some(letter(first)? * 26 + letter(second)? + 1)
}

pub(crate) fn country_code(key: i64) -> Option<String> {
    (key > 0).then(|| [(key - 1) / 26, (key - 1) % 26].iter().map(|letter| char::from(b'A' + *letter as u8)).collect())
}

pub(super) fn pack(cells: &[Cell]) -> Result<Vec<u8>> {
    let mut bounds = [(i64::MAX, i64::MIN); COLUMNS];
    for cell in cells {
        bounds
            .iter_mut()
            .zip(cell.columns())
            .for_each(|(bounds, value)| *bounds = (bounds.0.min(value), bounds.1.max(value)));
    }
    let layout = bounds.map(|(least, most)| (least, u64::BITS - most.abs_diff(least).leading_zeros()));
    let mut bytes = postcard::to_stdvec(&(cells.len(), layout)).map_err(Error::internal)?;
    for (column, (least, width)) in layout.into_iter().enumerate().filter(|(_, (_, width))| *width > 0) {
        let (mut pending, mut bits) = (0_u128, 0);
        for cell in cells {
            pending |= u128::from(cell.columns()[column].abs_diff(least)) << bits;
            bits += width;
            if bits >= 64 {
                bytes.extend((pending as u64).to_le_bytes());
                (pending, bits) = (pending >> 64, bits - 64);
            }
        }
        bytes.extend(&pending.to_le_bytes()[..bits.div_ceil(8) as usize]);
    }
    bytes.extend([0; PADDING]);
    Ok(bytes)
}

#[derive(Clone, Copy)]
struct Column<'a> {
    least: i64,
    width: usize,
    bytes: &'a [u8],
}

impl Column<'_> {
    /// Ids and times span less than 57 bits, so a value never leaves its load.
    #[inline]
    fn get(&self, index: usize) -> i64 {
        let bit = index * self.width;
        let word = self.bytes[bit / 8..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word));
        self.least + (word >> (bit % 8) & ((1 << self.width) - 1)) as i64
    }
}

/// Cells that are read where they lie, so that a filter touches only its own column.
pub(crate) struct Packed<'a> {
    pub len: usize,
    columns: [Column<'a>; COLUMNS],
}

impl<'a> Packed<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self> {
        let ((len, layout), rest): ((usize, [(i64, u32); COLUMNS]), _) =
            postcard::take_from_bytes(bytes).map_err(Error::internal)?;
        let mut offset = 0;
        let columns = layout.map(|(least, width)| {
            let column = Column { least, width: width as usize, bytes: rest.get(offset..).unwrap_or_default() };
            offset += (len * width as usize).div_ceil(8);
            column
        });
        if offset + PADDING != rest.len() {
            return Err(Error::internal("a rollup is damaged"));
        }
        Ok(Self { len, columns })
    }

    #[inline]
    fn link_id(&self, index: usize) -> i64 {
        self.columns[3].get(index)
    }

    #[inline]
    pub fn at(&self, index: usize) -> i64 {
        self.columns[4].get(index)
    }

    #[inline]
    pub fn cell(&self, index: usize) -> Cell {
        let [country, referrer, platform, link_id, at, flags, click_id, clicks] =
            std::array::from_fn(|column| self.columns[column].get(index));
        Cell { link_id, at, flags, click_id, keys: [country, referrer, platform], clicks }
    }

    /// The indexes of the cells that are on these sorted links, or on any.
    pub fn on_links(&self, link_ids: Option<&[i64]>) -> Vec<usize> {
        let Some(ids) = link_ids else { return Vec::from_iter(0..self.len) };
        let (first, last) = (self.link_id(0), self.link_id(self.len - 1));
        let ids = &ids[ids.partition_point(|id| *id < first)..ids.partition_point(|id| *id <= last)];
        let mut found = Vec::from_iter(0..self.len);
        if ids.len() <= FEW_LINKS {
            let start = |id: i64| found.partition_point(|index| self.link_id(*index) < id);
            return ids.iter().flat_map(|id| start(*id)..start(id + 1)).collect();
        }
        // The ends of the ids rule most cells out, and without a branch.
        let (mut endings, ending) = ([false; 1 << 13], |id: i64| id as usize % (1 << 13));
        ids.iter().for_each(|id| endings[ending(*id)] = true);
        keep(&mut found, |index| endings[ending(self.link_id(index))]);
        if last - first >= endings.len() as i64 {
            keep(&mut found, |index| ids.binary_search(&self.link_id(index)).is_ok());
        }
        found
    }

    /// Keeps the indexes of the cells whose key passes.
    pub fn narrow(&self, indexes: &mut Vec<usize>, dimension: Dimension, passes: impl Fn(i64) -> bool) {
        keep(indexes, |index| passes(self.columns[dimension as usize].get(index)));
    }
}

/// `retain` without a branch, which random data would mispredict.
fn keep(indexes: &mut Vec<usize>, mut passes: impl FnMut(usize) -> bool) {
    let mut kept = 0;
    for at in 0..indexes.len() {
        indexes[kept] = indexes[at];
        kept += usize::from(passes(indexes[at]));
    }
    indexes.truncate(kept);
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn cells_come_back_as_they_were_packed(widths in [(); COLUMNS].map(|()| 0..57_u32), rows in prop::collection::vec(any::<[u64; COLUMNS]>(), 1..40)) {
            let cell = |row: &[u64; COLUMNS]| {
                let [link_id, at, flags, click_id, a, b, c, clicks] = std::array::from_fn(|at| (row[at] % (1 << widths[at])) as i64 - 1);
                Cell { link_id, at, flags, click_id, keys: [a, b, c], clicks }
            };
            let cells: Vec<_> = rows.iter().map(cell).collect();
            let bytes = pack(&cells).unwrap();
            let packed = Packed::read(&bytes).unwrap();
            prop_assert_eq!((0..packed.len).map(|index| packed.cell(index)).collect::<Vec<_>>(), cells);
            prop_assert!(Packed::read(&bytes[..bytes.len() - 1]).is_err());
        }
    }
}
