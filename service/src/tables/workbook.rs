//! Streams the first visible worksheet of an xlsx file that holds more than cover notes.

use std::{fs::File, io::BufReader, iter};

use calamine::{Reader, SheetType, SheetVisible, Xlsx, XlsxCellReader};
use hopline_domain::Problem;
use self_cell::{MutBorrow, self_cell};

use super::{
    MAX_COLUMNS, MAX_ROW_BYTES, Row, Rows, cell, header, is_filled, not_a_table,
    package::{self, damaged},
    too_long, too_wide,
};

type Cells<'a> = XlsxCellReader<'a, BufReader<File>>;

self_cell!(
    /// The cell reader borrows its workbook, and a table has to own both.
    struct Sheet {
        owner: MutBorrow<Xlsx<BufReader<File>>>,
        #[not_covariant]
        dependent: Cells,
    }
);

pub(super) fn rows(file: File) -> Result<Rows, Problem> {
    package::check(&file)?;
    let mut workbook = Xlsx::new(BufReader::new(file)).map_err(|_| not_a_table())?;
    let sheets = workbook.sheets_metadata().to_vec();
    if sheets.is_empty() {
        return Err(not_a_table());
    }
    for listed in sheets.iter().filter(|it| it.visible == SheetVisible::Visible && it.typ == SheetType::WorkSheet) {
        let mut sheet =
            Sheet::try_new(MutBorrow::new(workbook), |owner| owner.borrow_mut().worksheet_cells_reader(&listed.name))
                .map_err(damaged)?;
        let mut ahead = sheet.next_value()?;
        let first = iter::from_fn(|| sheet.next_row(&mut ahead).transpose()).take(header::SAMPLE_ROWS);
        let first = first.collect::<Result<Vec<_>, _>>()?;
        if ahead.is_some() || !first.iter().all(header::is_note) {
            let rest = iter::from_fn(move || sheet.next_row(&mut ahead).transpose());
            return Ok(Box::new(first.into_iter().map(Ok).chain(rest)));
        }
        workbook = sheet.into_owner().into_inner();
    }
    Ok(Box::new(iter::empty()))
}

struct Value {
    row: u32,
    column: usize,
    text: String,
}

impl Sheet {
    /// A row ends only when a value of the next is seen, which then waits in `ahead`.
    fn next_row(&mut self, ahead: &mut Option<Value>) -> Result<Option<Row>, Problem> {
        let Some(number) = ahead.as_ref().map(|value| value.row) else { return Ok(None) };
        let (mut cells, mut bytes) = (Vec::new(), 0);
        while let Some(Value { column, text, .. }) = ahead.take_if(|value| value.row == number) {
            bytes += text.len();
            if column >= MAX_COLUMNS {
                return Err(too_wide(number));
            }
            if bytes > MAX_ROW_BYTES {
                return Err(too_long(number));
            }
            cells.resize(cells.len().max(column + 1), String::new());
            cells[column] = text;
            *ahead = self.next_value()?;
        }
        if ahead.as_ref().is_some_and(|next| next.row < number) {
            return Err(damaged("rows out of order"));
        }
        Ok(Some(Row { number, cells }))
    }

    fn next_value(&mut self) -> Result<Option<Value>, Problem> {
        self.with_dependent_mut(|_, cells| {
            while let Some((found, style)) = cells.next_cell_with_style_id().map_err(damaged)? {
                let format = cells.styles().get(style).and_then(|style| style.number_format.as_ref());
                let text = cell::text(found.get_value(), format.map_or("", |format| &format.format_code));
                if is_filled(&text) {
                    let (row, column) = found.get_position();
                    return Ok(Some(Value { row: row.saturating_add(1), column: column as usize, text }));
                }
            }
            Ok(None)
        })
    }
}
