//! Adding and replacing rollups.

use foldhash::HashMap;
use sea_orm::Value;

use super::{
    Axis, Cell, Piece, Rollup, SLOT, Summary,
    cells::pack,
    facets::{self, FACETED_CELLS},
    rollup::{PIECE_IDS, read_cells},
};
use crate::{
    Error, Result,
    clock::utc_day,
    db::{Batch, Database, Sql, Transaction, sql},
};

/// Bounds how long one merge holds the lock.
pub(super) const MAX_CELLS: usize = 1 << 18;
const PIECE_CELLS: usize = 1024;
/// From this many cells, a summary is quicker to read than they are.
const SUMMARISED_CELLS: usize = 256;

/// A transaction that holds the clicks lock, so that no other writes clicks or rollups on any node.
pub(crate) struct ClickWrite {
    pub db: Transaction,
    pub last_click_id: i64,
    last_rollup_id: i64,
}

/// One scope's cells of one day, on their way to becoming rollups.
pub(crate) struct Fresh {
    pub scope: i64,
    pub cells: Vec<Cell>,
    pub is_open: bool,
    pub has_detail: bool,
}

impl ClickWrite {
    pub async fn begin(db: &Database) -> Result<Self> {
        let db = db.begin().await?;
        let (last_click_id, last_rollup_id) =
            db.one(sql!("UPDATE click_head SET id = id RETURNING last_click_id, last_rollup_id")).await?;
        Ok(Self { db, last_click_id, last_rollup_id })
    }

    /// Takes the lock within a change. The feed's lock always comes first.
    pub async fn lock(db: &Transaction) -> Result<()> {
        db.run(sql!("UPDATE click_head SET id = id")).await.map(drop)
    }

    pub async fn commit(self) -> Result<()> {
        let save = sql!(
            "UPDATE click_head SET last_click_id = $1, last_rollup_id = $2",
            self.last_click_id,
            self.last_rollup_id
        );
        self.db.run(save).await?;
        Ok(self.db.commit().await?)
    }

    /// Adds runs of cells, each with its scope.
    ///
    /// They swallow their day's newest rollups for as long as those are not much larger, so a day
    /// has a few rollups and each cell is rewritten a few times.
    pub async fn add(&mut self, runs: Vec<(i64, &[Cell])>) -> Result<()> {
        let mut days = HashMap::<_, Vec<_>>::default();
        for (scope, cells) in runs {
            cells.iter().for_each(|cell| days.entry((scope, utc_day(cell.at))).or_default().push(*cell));
        }
        let keys: Vec<_> = days.keys().map(|(scope, day)| [(*scope).into(), (*day).into()]).collect();
        let select = format!(
            "SELECT {} FROM batch CROSS JOIN rollups WHERE rollups.scope = batch.scope
            AND rollups.day = batch.day
            AND is_open ORDER BY rollups.id DESC",
            Rollup::columns(false)
        );
        let mut sizes: HashMap<_, _> = days.iter().map(|(key, cells)| (*key, cells.len())).collect();
        let mut swallowed = Vec::new();
        for row in Batch::new("scope, day", keys).all(&self.db, &select).await? {
            let rollup = Rollup::from_row(row)?;
            let (size, other) = (sizes.entry((rollup.scope, rollup.day)).or_default(), rollup.cells as usize);
            if other <= SUMMARISED_CELLS.max(*size * 2) && *size + other <= MAX_CELLS {
                *size += other;
                swallowed.push(rollup);
            }
        }
        days.iter_mut().for_each(|(key, cells)| cells.reserve_exact(sizes[key] - cells.len()));
        let mut taken = self.take(&swallowed).await?;
        for rollup in &swallowed {
            days.entry((rollup.scope, rollup.day)).or_default().extend(taken.remove(&rollup.id).unwrap_or_default());
        }
        let fresh = |((scope, _), cells)| Fresh { scope, cells, is_open: true, has_detail: true };
        self.put(days.into_iter().map(fresh).collect()).await
    }

    /// Removes rollups, and returns their cells by their id. One that is already gone has none.
    pub async fn take(&self, rollups: &[Rollup]) -> Result<HashMap<i64, Vec<Cell>>> {
        let pieces: Vec<_> = rollups.iter().flat_map(|rollup| rollup.pieces.clone()).collect();
        let (piece_ids, ids): (Vec<_>, Vec<_>) =
            (pieces.iter().map(|piece| piece.id).collect(), rollups.iter().map(|rollup| rollup.id).collect());
        let cells = read_cells(&self.db, pieces).await?;
        Batch::of_ids(&piece_ids).run(&self.db, "DELETE FROM rollup_pieces WHERE id IN (SELECT id FROM batch)").await?;
        let faceted = Vec::from_iter(
            rollups.iter().filter(|rollup| rollup.cells as usize >= FACETED_CELLS).map(|rollup| rollup.id),
        );
        Batch::of_ids(&faceted)
            .run(&self.db, "DELETE FROM rollup_facets WHERE rollup_id IN (SELECT id FROM batch)")
            .await?;
        Batch::of_ids(&ids).run(&self.db, "DELETE FROM rollups WHERE id IN (SELECT id FROM batch)").await?;
        Ok(cells)
    }

    pub async fn put(&mut self, fresh: Vec<Fresh>) -> Result<()> {
        let (mut rollups, mut pieces, mut facets) = (Vec::new(), Vec::new(), Vec::new());
        for Fresh { scope, mut cells, is_open, has_detail } in fresh {
            // Stable, since that is the sort which merges runs that are already in order.
            cells.sort_by_key(|cell| (cell.link_id, cell.at));
            for cells in cells.chunks(MAX_CELLS) {
                self.last_rollup_id += 1;
                let contents = cut(cells, self.last_rollup_id, &mut pieces)?;
                let (first_at, last_at) = cells
                    .iter()
                    .fold((i64::MAX, i64::MIN), |(first, last), cell| (first.min(cell.at), last.max(cell.at)));
                for axis in Axis::worth_keeping(cells.len(), first_at..=last_at, is_open).filter(|_| has_detail) {
                    facets.extend(facets::rows(self.last_rollup_id, axis, cells)?);
                }
                rollups.push([
                    self.last_rollup_id.into(),
                    scope.into(),
                    utc_day(first_at).into(),
                    first_at.into(),
                    last_at.into(),
                    (cells.len() as i64).into(),
                    is_open.into(),
                    has_detail.into(),
                    postcard::to_stdvec(&contents).map_err(Error::internal)?.into(),
                    summary(cells)?.into(),
                ]);
            }
        }
        let columns = "id, scope, day, first_at, last_at, cells, is_open, has_detail, contents, summary";
        Batch::new(columns, rollups).insert_into(&self.db, "rollups").await?;
        Batch::new("rollup_id, axis, key, summary", facets).insert_into(&self.db, "rollup_facets").await?;
        Batch::new("id, summary, cells", pieces).insert_into(&self.db, "rollup_pieces").await.map(drop)
    }
}

/// Empty for a few cells.
fn summary(cells: &[Cell]) -> Result<Vec<u8>> {
    if cells.len() < SUMMARISED_CELLS { Ok(Vec::new()) } else { Summary::encode(cells.iter(), SLOT) }
}

/// Cuts cells between links into rows of `rollup_pieces`. A busy link gets a piece of its own.
fn cut(mut cells: &[Cell], rollup_id: i64, rows: &mut Vec<[Value; 3]>) -> Result<Vec<Piece>> {
    let mut contents = Vec::new();
    while !cells.is_empty() {
        let mut runs = cells.chunk_by(|a, b| a.link_id == b.link_id).map(<[Cell]>::len);
        let mut length = runs.next().unwrap_or_default();
        let has_summary = length >= SUMMARISED_CELLS;
        while !has_summary
            && length < PIECE_CELLS
            && let Some(run @ ..SUMMARISED_CELLS) = runs.next()
        {
            length += run;
        }
        let (own, rest) = cells.split_at(length);
        let id = rollup_id * PIECE_IDS + contents.len() as i64;
        rows.push([id.into(), summary(if has_summary { own } else { &[] })?.into(), pack(own)?.into()]);
        contents.push(Piece {
            id,
            first_link_id: own[0].link_id,
            last_link_id: own[length - 1].link_id,
            last_at: own.iter().fold(i64::MIN, |last, cell| last.max(cell.at)),
            cells: length as i64,
            has_summary,
        });
        cells = rest;
    }
    Ok(contents)
}
