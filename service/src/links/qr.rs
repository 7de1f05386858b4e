//! QR codes. They carry a mark in their query, by which scans are counted apart.

use std::fmt::Write;

use hopline_domain::{Problem, links::forwarding::QR_MARK};
use qrcode::{Color, EcLevel, QrCode};
use serde::Deserialize;

use super::LinkRef;
use crate::{Actor, Error, Hopline, Result};

/// The blank modules that the standard asks for on each side.
const QUIET_ZONE: usize = 4;
const SIZES: std::ops::RangeInclusive<u32> = 64..=4096;

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum QrFormat {
    #[default]
    Svg,
    Png,
}

pub struct QrImage {
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
}

/// Rows of modules, dark where true, with the quiet zone around them.
struct Modules(Vec<Vec<bool>>);

impl Hopline {
    /// A square of `size` pixels, or of one pixel a module if that is more.
    pub async fn qr_code(
        &self,
        actor: &Actor,
        name: LinkRef<'_>,
        format: QrFormat,
        size: Option<u32>,
    ) -> Result<QrImage> {
        let workspace_id = match self.readable_workspace(actor).await? {
            Some(workspace_id) => workspace_id,
            None => actor.member()?.workspace_id,
        };
        let link = self.stored_link(self.db.read(), workspace_id, name).await?.into_link(self);
        let size = size.unwrap_or(512);
        if !SIZES.contains(&size) {
            return Err(
                Problem::invalid("size", format!("Choose a size from {} to {}.", SIZES.start(), SIZES.end())).into()
            );
        }
        qr_image(&link.short_url, format, size)
    }
}

pub(crate) fn qr_image(short_url: &str, format: QrFormat, size: u32) -> Result<QrImage> {
    let modules = Modules::of(&format!("{short_url}?{QR_MARK}"))?;
    Ok(match format {
        QrFormat::Svg => QrImage { media_type: "image/svg+xml", bytes: modules.svg(size).into_bytes() },
        QrFormat::Png => {
            QrImage { media_type: "image/png", bytes: modules.png(size as usize).map_err(Error::internal)? }
        }
    })
}

/// Of any text, without the mark.
pub(crate) fn qr_svg(text: &str) -> Result<String> {
    Ok(Modules::of(text)?.svg(200))
}

impl Modules {
    fn of(text: &str) -> Result<Self> {
        // The longest aliases only fit with the least error correction.
        let code = QrCode::new(text).or_else(|_| QrCode::with_error_correction_level(text, EcLevel::L));
        let code = code.map_err(Error::internal)?;
        let inside = |at: usize| at.checked_sub(QUIET_ZONE).filter(|at| *at < code.width());
        let is_dark = |x, y| inside(x).zip(inside(y)).is_some_and(|at| code[at] == Color::Dark);
        let side = code.width() + 2 * QUIET_ZONE;
        Ok(Self((0..side).map(|y| (0..side).map(|x| is_dark(x, y)).collect()).collect()))
    }

    fn svg(&self, size: u32) -> String {
        let (side, mut path) = (self.0.len(), String::new());
        for (y, row) in self.0.iter().enumerate() {
            let mut x = 0;
            for run in row.chunk_by(|a, b| a == b) {
                if run[0] {
                    let _ = write!(path, "M{x} {y}h{0}v1h-{0}z", run.len());
                }
                x += run.len();
            }
        }
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{size}" height="{size}" viewBox="0 0 {side} {side}" shape-rendering="crispEdges"><path fill="#fff" d="M0 0h{side}v{side}H0z"/><path d="{path}"/></svg>"##
        )
    }

    /// Modules are whole pixels, and what is left over widens the margin.
    fn png(&self, size: usize) -> Result<Vec<u8>, png::EncodingError> {
        let (side, size) = (self.0.len(), size.max(self.0.len()));
        let (scale, margin) = (size / side, size % side / 2);
        let module = |pixel: usize| (pixel.saturating_sub(margin) / scale).min(side - 1);
        let pack = |row: &Vec<bool>| -> Vec<u8> {
            let byte = |first: usize| (first..first + 8).fold(0, |bits, x| bits << 1 | u8::from(!row[module(x)]));
            (0..size).step_by(8).map(byte).collect()
        };
        let rows: Vec<_> = self.0.iter().map(pack).collect();
        let pixels: Vec<u8> = (0..size).flat_map(|y| &rows[module(y)]).copied().collect();
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, size as u32, size as u32);
        encoder.set_depth(png::BitDepth::One);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&pixels)?;
        writer.finish()?;
        Ok(bytes)
    }
}
