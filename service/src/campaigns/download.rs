//! A sheet with its short links, their QR codes, and the lists of who clicked and who did not.

use std::{io::Write, sync::Arc};

use hopline_domain::{ProblemCode, accounts::Permission};
use serde::Deserialize;
use tokio::runtime::Handle;
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use super::{
    rows::SheetRow,
    sheets::{Outcome, StoredSheet},
};
use crate::{
    Actor, Download, Error, Hopline, Result,
    clock::timestamp,
    db::{Sql, sql},
    links::{QrFormat, named_id, qr_image, shelf},
    tables::{CsvWriter, XlsxWriter},
};

pub(super) const LINK_COLUMN: &str = "short_url";
pub(super) const ERROR_COLUMN: &str = "short_url_error";
const QR_PIXELS: u32 = 400;
const LINKS_A_READ: i64 = 10_000;

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SheetFormat {
    #[default]
    Csv,
    Xlsx,
    /// A zip of QR codes.
    Png,
    Svg,
}

impl Hopline {
    pub async fn download_sheet(self: &Arc<Self>, actor: &Actor, id: i64, format: SheetFormat) -> Result<Download> {
        let (hopline, sheet) = (self.clone(), self.stored_sheet(self.db.read(), actor, id).await?);
        if sheet.rows_done < sheet.row_count {
            return Err(ProblemCode::Conflict.because("This sheet's links are not all made yet.").into());
        }
        let stem = file_stem(sheet.file_name.rsplit_once('.').map_or(&sheet.file_name, |(stem, _)| stem));
        let ending = match format {
            SheetFormat::Csv => "links.csv",
            SheetFormat::Xlsx => "links.xlsx",
            _ => "qr-codes.zip",
        };
        Download::start(
            format!("{}-{ending}", if stem.is_empty() { "sheet" } else { &stem }),
            move |runtime, output| match format {
                SheetFormat::Csv => {
                    let mut csv = CsvWriter::new(output)?;
                    hopline.write_sheet(runtime, &sheet, |row| csv.row(row))?;
                    Ok(csv.finish().map(drop)?)
                }
                SheetFormat::Xlsx => {
                    let mut workbook = XlsxWriter::new(output)?;
                    hopline.write_sheet(runtime, &sheet, |row| workbook.row(row))?;
                    Ok(workbook.finish().map(drop)?)
                }
                SheetFormat::Png => hopline.write_qr_codes(runtime, &sheet, (QrFormat::Png, "png"), output),
                SheetFormat::Svg => hopline.write_qr_codes(runtime, &sheet, (QrFormat::Svg, "svg"), output),
            },
        )
    }

    /// The links that a person has clicked, or the others.
    pub async fn download_recipients(
        self: &Arc<Self>,
        actor: &Actor,
        campaign: &str,
        have_clicked: bool,
    ) -> Result<Download> {
        let id = named_id(self.db.read(), "campaign", actor.require(Permission::Read)?.workspace_id, campaign).await?;
        let (hopline, name) = (
            self.clone(),
            format!("{}-{}.csv", file_stem(campaign), if have_clicked { "clicked" } else { "not-clicked" }),
        );
        let select = "SELECT id, code, reference, first_click_at, human_clicks, domain_id
            FROM links LEFT JOIN link_totals ON link_id = id
            WHERE campaign_id = $1 AND id > $2 AND shelf <> $3 ORDER BY id LIMIT $4";
        Download::start(name, move |runtime, output| {
            let (mut csv, mut after) = (CsvWriter::new(output)?, 0);
            csv.row(["reference", "short_url", "first_click_at", "human_clicks"])?;
            loop {
                type Recipient = (i64, String, Option<String>, Option<i64>, Option<i64>, i64);
                let links: Vec<Recipient> =
                    runtime.block_on(hopline.db.read().all(sql!(select, id, after, shelf::NONE, LINKS_A_READ)))?;
                let Some((last, ..)) = links.last() else { return Ok(csv.finish().map(drop)?) };
                after = *last;
                for (_, code, reference, first, clicks, domain_id) in
                    links.into_iter().filter(|link| link.3.is_some() == have_clicked)
                {
                    let first = first.map(|at| timestamp(at).to_string()).unwrap_or_default();
                    csv.row([
                        reference.unwrap_or_default(),
                        hopline.with_site(domain_id, |site| site.short_url(&code)),
                        first,
                        clicks.unwrap_or(0).to_string(),
                    ])?;
                }
            }
        })
    }

    fn write_sheet(
        &self,
        runtime: &Handle,
        sheet: &StoredSheet,
        mut write: impl FnMut(Vec<String>) -> std::io::Result<()>,
    ) -> Result<()> {
        let (columns, added) = (sheet.columns()?, if sheet.rows_rejected > 0 { 2 } else { 1 });
        let mut write_with = |mut cells: Vec<String>, own: [String; 2]| {
            cells.splice(columns.len()..columns.len(), own.into_iter().take(added));
            write(cells)
        };
        write_with(columns.clone(), [LINK_COLUMN, ERROR_COLUMN].map(str::to_owned))?;
        self.each_row(runtime, sheet, |row, outcome| {
            let own = outcome.map_or_else(
                |reason| [String::new(), reason],
                |code| [self.with_site(sheet.domain_id, |site| site.short_url(&code)), String::new()],
            );
            Ok(write_with(row.cells, own)?)
        })
    }

    /// Each is named by its row's number and its reference.
    fn write_qr_codes(
        &self,
        runtime: &Handle,
        sheet: &StoredSheet,
        (format, ending): (QrFormat, &str),
        output: impl Write,
    ) -> Result<()> {
        let mut zip = ZipWriter::new_stream(output);
        let packing = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        self.each_row(runtime, sheet, |row, outcome| {
            let Ok(code) = outcome else { return Ok(()) };
            let name = format!("{}-{}.{ending}", row.number, file_stem(&row.cells[sheet.reference as usize]));
            zip.start_file(name, packing).map_err(Error::internal)?;
            Ok(zip.write_all(
                &qr_image(&self.with_site(sheet.domain_id, |site| site.short_url(&code)), format, QR_PIXELS)?.bytes,
            )?)
        })?;
        zip.finish().map(drop).map_err(Error::internal)
    }

    fn each_row(
        &self,
        runtime: &Handle,
        sheet: &StoredSheet,
        mut visit: impl FnMut(SheetRow, Outcome) -> Result<()>,
    ) -> Result<()> {
        let mut start = 0;
        while start < sheet.row_count {
            let rows = runtime.block_on(sheet.part(self.db.read(), start))?;
            let select = sql!("SELECT results FROM sheet_results WHERE sheet_id = $1 AND start = $2", sheet.id, start);
            let outcomes: Vec<Outcome> =
                postcard::from_bytes(&runtime.block_on(self.db.read().one::<Vec<u8>>(select))?)
                    .map_err(Error::internal)?;
            start += rows.len() as i64;
            rows.into_iter().zip(outcomes).try_for_each(|(row, outcome)| visit(row, outcome))?;
        }
        Ok(())
    }
}

/// Safe in a header, in a zip and on any file system.
fn file_stem(text: &str) -> String {
    text.trim().chars().take(80).map(|c| if c.is_ascii_alphanumeric() || "@+-".contains(c) { c } else { '_' }).collect()
}
