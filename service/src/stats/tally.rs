//! Adding up a selection: from summaries where they answer it, from cells where not.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use hopline_domain::stats::{Bots, Totals};

use super::selection::{Selection, no_longer_kept};
use crate::{
    Result,
    clock::{DAY, MINUTE, utc_day},
    db::Transaction,
    rollups::{Axis, Cell, Counts, Packed, Rollup, SLOT, Summary, read_facets, read_pieces, read_summaries},
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Depth {
    Totals,
    /// Also breakdowns, and what the summaries know of links.
    Breakdowns,
    /// With every link counted exactly.
    EveryLink,
}

/// What is known of one link's clicks.
#[derive(Clone, Copy, Default)]
pub(super) struct LinkCount {
    pub clicks: i64,
    /// The share of [`Tally::link_bound`] that comes from summaries which did list this link.
    pub listed: i64,
    pub is_clicked_by_person: bool,
}

pub(super) struct Tally {
    step: i64,
    depth: Depth,
    bots: Bots,
    /// For each UTC day, its counts at every step.
    days: HashMap<i64, Vec<Counts>>,
    /// By dimension and last by destination, clicks by key.
    pub keys: [HashMap<i64, i64>; 4],
    pub links: HashMap<i64, LinkCount>,
    /// The most clicks that a link could have in summaries without being listed in any.
    pub link_bound: i64,
}

impl Tally {
    /// `step` is a minute or a [`SLOT`].
    pub async fn of(db: &Transaction, selection: &Selection, step: i64, depth: Depth) -> Result<Self> {
        let mut tally = Self {
            step,
            depth,
            bots: selection.bots,
            days: HashMap::default(),
            keys: Default::default(),
            links: HashMap::default(),
            link_bound: 0,
        };
        let takes_whole_rollups = step == SLOT && selection.link_ids.is_none() && depth != Depth::EveryLink;
        let mut rollups = selection.rollups(db, takes_whole_rollups && !selection.is_filtered()).await?;
        rollups.retain(|rollup| selection.times.start < rollup.times().end && rollup.first_at < selection.times.end);
        let facets =
            if takes_whole_rollups { facets(db, selection, depth, &rollups).await? } else { HashMap::default() };
        let (mut scanned, mut summarised, mut without_detail) = (Vec::new(), HashMap::default(), HashSet::default());
        for rollup in rollups {
            let fits_summaries = step == SLOT && summaries_fit(selection, depth, &rollup);
            let own = rollup.summary.as_ref().filter(|summary| fits_summaries && !summary.is_empty());
            match own.map(std::slice::from_ref).or(facets.get(&rollup.id).map(Vec::as_slice)) {
                Some(summaries) => {
                    summaries.iter().try_for_each(|summary| tally.add_summary(selection, rollup.day, summary))?
                }
                None => selection.pieces(&rollup).for_each(|piece| {
                    match fits_summaries && piece.has_summary && !selection.is_filtered() {
                        true => _ = summarised.insert(piece.id, rollup.day),
                        false => scanned.push(piece),
                    }
                }),
            }
            without_detail.extend((!rollup.has_detail).then_some(rollup.id));
        }

        for (id, summary) in read_summaries(db, summarised.keys().copied().collect()).await? {
            tally.add_summary(selection, summarised[&id], &summary)?;
        }
        let scan = |rollup_id, packed: &Packed| {
            if without_detail.contains(&rollup_id) {
                check_answerable(selection, packed, step)?;
            }
            tally.add_cells(selection, packed);
            Ok(())
        };
        read_pieces(db, &scanned, scan).await?;
        Ok(tally)
    }

    /// Each step that has clicks, by its start, in no order.
    pub fn steps(&self) -> impl Iterator<Item = (i64, Counts)> {
        let of_day = |(day, steps): (&i64, &Vec<Counts>)| (day * DAY..).step_by(self.step as usize).zip(steps.clone());
        self.days.iter().flat_map(of_day).filter(|(_, counts)| counts.people + counts.bots > 0)
    }

    /// Those of `counts` that the series and breakdowns count.
    pub fn chosen(&self, counts: Counts) -> i64 {
        counts.people * i64::from(self.bots.counts(false)) + counts.bots * i64::from(self.bots.counts(true))
    }

    pub fn sum(&self) -> Counts {
        let mut sum = Counts::default();
        self.days.values().flatten().for_each(|counts| sum += *counts);
        sum
    }

    pub fn totals(&self) -> Totals {
        let Counts { people, bots, uniques, scans, scanners } = self.sum();
        Totals {
            click_count: people + bots,
            human_clicks: people,
            bot_clicks: bots,
            scanner_clicks: scanners.iter().sum(),
            unique_clicks: uniques,
            qr_scans: scans,
            ..Totals::default()
        }
    }

    fn take_day(&mut self, day: i64) -> Vec<Counts> {
        self.days.remove(&day).unwrap_or_else(|| vec![Counts::default(); (DAY / self.step) as usize])
    }

    fn add_summary(&mut self, selection: &Selection, day: i64, bytes: &[u8]) -> Result<()> {
        let rankings = if self.depth == Depth::Totals { 0 } else { 1 + usize::from(self.bots.counts(true)) };
        let (summary, mut steps) = (Summary::decode(bytes, rankings)?, self.take_day(day));
        for (start, counts) in summary.steps(day) {
            if start < selection.times.end && selection.times.start < start + summary.step {
                steps[((start - day * DAY) / SLOT) as usize] += counts;
            }
        }
        self.days.insert(day, steps);
        for (ranking, is_bot) in summary.rankings.into_iter().zip([false, true]) {
            let weight = i64::from(self.bots.counts(is_bot));
            for (clicks_by_key, keys) in self.keys.iter_mut().zip(ranking.keys).filter(|_| weight > 0) {
                keys.into_iter().for_each(|(key, clicks)| *clicks_by_key.entry(key).or_default() += clicks);
            }
            self.link_bound += ranking.link_bound * weight;
            for (link_id, clicks) in ranking.links {
                let link = self.links.entry(link_id).or_default();
                link.clicks += clicks * weight;
                link.listed += ranking.link_bound * weight;
                link.is_clicked_by_person |= !is_bot;
            }
        }
        Ok(())
    }

    fn add_cells(&mut self, selection: &Selection, packed: &Packed) {
        let day = utc_day(packed.at(0));
        let mut steps = self.take_day(day);
        let in_range =
            selection.matching(packed).into_iter().filter(|index| selection.times.contains(&packed.at(*index)));
        let cells: Vec<Cell> = in_range.map(|index| packed.cell(index)).collect();
        cells
            .iter()
            .for_each(|cell| steps[((cell.at - day * DAY) as u32 / self.step as u32) as usize] += Counts::of(cell));
        self.days.insert(day, steps);
        for of_link in cells.chunk_by(|a, b| a.link_id == b.link_id).filter(|_| self.depth != Depth::Totals) {
            let link = self.links.entry(of_link[0].link_id).or_default();
            link.is_clicked_by_person |= of_link.iter().any(|cell| !cell.is_bot());
            for cell in of_link.iter().filter(|cell| self.bots.counts(cell.is_bot())) {
                link.clicks += cell.clicks;
                cell.count_into(&mut self.keys);
            }
        }
    }
}

/// Whether summaries of its whole day answer for the part of it that is in range.
fn summaries_fit(selection: &Selection, depth: Depth, rollup: &Rollup) -> bool {
    let is_whole = selection.times.start <= rollup.first_at && rollup.times().end <= selection.times.end;
    is_whole || (depth == Depth::Totals && is_cut_between(SLOT, selection, rollup))
}

fn is_cut_between(steps: i64, selection: &Selection, rollup: &Rollup) -> bool {
    [selection.times.start, selection.times.end].iter().all(|edge| edge % steps == 0 || !rollup.times().contains(edge))
}

/// By rollup, the facets that add up to its part of the selection: those of its one filter, or of its slots in range.
async fn facets(
    db: &Transaction,
    selection: &Selection,
    depth: Depth,
    rollups: &[Rollup],
) -> Result<HashMap<i64, Vec<Vec<u8>>>> {
    let (fitting, mut cut): (Vec<_>, Vec<_>) =
        rollups.iter().partition(|rollup| summaries_fit(selection, depth, rollup));
    let ids = |rollups: &[&Rollup]| Vec::from_iter(rollups.iter().map(|rollup| rollup.id));
    if let Some((dimension, keys)) = selection.only_filter() {
        return read_facets(db, &ids(&fitting), Axis::Of(dimension), &keys).await;
    }
    let grain = if depth == Depth::Totals { MINUTE } else { SLOT };
    cut.retain(|rollup| !selection.is_filtered() && is_cut_between(grain, selection, rollup));
    let slots = |rollup: &&Rollup| {
        rollup.first_at.max(selection.times.start) / SLOT..=rollup.last_at.min(selection.times.end - 1) / SLOT
    };
    let slots = BTreeSet::from_iter(cut.iter().flat_map(slots));
    read_facets(db, &ids(&cut), Axis::Slot, &Vec::from_iter(slots)).await
}

/// Cells without detail know their link and their slot, and nothing finer.
fn check_answerable(selection: &Selection, packed: &Packed, step: i64) -> Result<()> {
    let (times, needs_detail) = (&selection.times, selection.is_filtered() || step < SLOT);
    let is_in_doubt = |start: i64| {
        let (overlaps, is_whole) =
            (start < times.end && times.start < start + SLOT, times.start <= start && start + SLOT <= times.end);
        overlaps && (needs_detail || !is_whole)
    };
    if selection.on_links(packed).into_iter().any(|index| is_in_doubt(packed.at(index))) {
        return Err(no_longer_kept().into());
    }
    Ok(())
}
