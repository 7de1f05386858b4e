//! Reading rollups and their pieces.

use std::ops::Range;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Cell, Packed, SLOT};
use crate::{
    Error, Result,
    db::{Batch, Query, Sql, Transaction},
};

pub(super) const PIECE_IDS: i64 = 4096;
/// Bounds the memory of one read, at about twelve bytes each.
const CELLS_A_READ: i64 = 200_000;

pub(crate) struct Rollup {
    pub id: i64,
    pub scope: i64,
    pub day: i64,
    pub first_at: i64,
    pub last_at: i64,
    pub cells: i64,
    pub has_detail: bool,
    pub pieces: Vec<Piece>,
    /// `None` unless asked for. Empty for a few cells, which are as quick to count themselves.
    pub summary: Option<Vec<u8>>,
}

/// An entry in a rollup's table of contents.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Piece {
    #[serde(skip)]
    pub id: i64,
    pub first_link_id: i64,
    pub last_link_id: i64,
    pub last_at: i64,
    pub cells: i64,
    /// It is one busy link's alone.
    pub has_summary: bool,
}

impl Piece {
    fn may_hold(&self, link_ids: &[i64]) -> bool {
        link_ids.get(link_ids.partition_point(|id| *id < self.first_link_id)).is_some_and(|id| *id <= self.last_link_id)
    }
}

pub(super) type Row = (i64, i64, i64, i64, i64, i64, bool, Vec<u8>, Option<Vec<u8>>);

impl Rollup {
    pub(super) fn columns(with_summary: bool) -> String {
        let summary = if with_summary { "rollups.summary" } else { "CAST(NULL AS BYTEA)" };
        format!(
            "rollups.id, rollups.scope, rollups.day, first_at, last_at, rollups.cells, has_detail, contents, {summary}"
        )
    }

    /// Those that could hold any of these sorted links.
    pub fn pieces_on<'a>(&'a self, link_ids: Option<&'a [i64]>) -> impl Iterator<Item = Piece> + 'a {
        self.pieces.iter().copied().filter(move |piece| link_ids.is_none_or(|ids| piece.may_hold(ids)))
    }

    pub fn is_copy(&self) -> bool {
        self.scope < 0
    }

    /// A cell without detail stands for its whole slot.
    pub fn times(&self) -> Range<i64> {
        self.first_at..self.last_at + if self.has_detail { 1 } else { SLOT }
    }

    /// `choice` is SQL to follow `FROM rollups`.
    pub async fn find(db: &impl Sql, with_summary: bool, choice: Query) -> Result<Vec<Self>> {
        let text = format!("SELECT {} FROM rollups {}", Self::columns(with_summary), choice.text);
        db.all(Query { text, ..choice }).await?.into_iter().map(Self::from_row).collect()
    }

    pub(super) fn from_row(row: Row) -> Result<Self> {
        let (id, scope, day, first_at, last_at, cells, has_detail, contents, summary) = row;
        let mut pieces: Vec<Piece> = postcard::from_bytes(&contents).map_err(Error::internal)?;
        pieces.iter_mut().zip(id * PIECE_IDS..).for_each(|(piece, id)| piece.id = id);
        Ok(Self { id, scope, day, first_at, last_at, cells, has_detail, pieces, summary })
    }
}

/// The summaries of busy links' pieces, each with the piece's id.
pub(crate) async fn read_summaries(db: &Transaction, piece_ids: Vec<i64>) -> Result<Vec<(i64, Vec<u8>)>> {
    let select = "SELECT batch.id, summary FROM batch CROSS JOIN rollup_pieces WHERE rollup_pieces.id = batch.id";
    Batch::of_ids(&piece_ids).all(db, select).await
}

/// Shows `visit` each piece's cells, with the id of its rollup.
pub(crate) async fn read_pieces(
    db: &Transaction,
    mut pieces: &[Piece],
    mut visit: impl FnMut(i64, &Packed) -> Result<()> + Send,
) -> Result<()> {
    while !pieces.is_empty() {
        let mut cells = 0;
        let taken = pieces.iter().take_while(|piece| {
            let has_room = cells < CELLS_A_READ;
            cells += piece.cells;
            has_room
        });
        let ids: Vec<_> = taken.map(|piece| piece.id).collect();
        pieces = &pieces[ids.len()..];
        let select = "SELECT batch.id, cells FROM batch CROSS JOIN rollup_pieces WHERE rollup_pieces.id = batch.id";
        for (id, bytes) in Batch::of_ids(&ids).all::<(i64, Vec<u8>)>(db, select).await? {
            visit(id / PIECE_IDS, &Packed::read(&bytes)?)?;
        }
    }
    Ok(())
}

/// The cells of these pieces, by the id of their rollup.
pub(super) async fn read_cells(db: &Transaction, pieces: Vec<Piece>) -> Result<HashMap<i64, Vec<Cell>>> {
    let mut sizes = HashMap::<_, usize>::default();
    pieces.iter().for_each(|piece| *sizes.entry(piece.id / PIECE_IDS).or_default() += piece.cells as usize);
    let mut cells = HashMap::<_, Vec<_>>::default();
    let unpack = |rollup_id, packed: &Packed| {
        cells
            .entry(rollup_id)
            .or_insert_with(|| Vec::with_capacity(sizes[&rollup_id]))
            .extend((0..packed.len).map(|index| packed.cell(index)));
        Ok(())
    };
    read_pieces(db, &pieces, unpack).await?;
    Ok(cells)
}
