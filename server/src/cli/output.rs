use std::{fs::File, io::Write, path::Path};

use anyhow::{Result, anyhow};
use futures_util::TryStreamExt;
use hopline_service::Download;

/// To standard output, without a file.
pub async fn save(mut download: Download, file: Option<&Path>) -> Result<()> {
    let mut output: Box<dyn Write> = match file {
        Some(file) => Box::new(File::create(file).map_err(|cause| unwritable(file, cause))?),
        None => Box::new(std::io::stdout()),
    };
    while let Some(bytes) = download.body.try_next().await? {
        output.write_all(&bytes)?;
    }
    Ok(output.flush()?)
}

pub fn unwritable(file: &Path, cause: std::io::Error) -> anyhow::Error {
    anyhow!("cannot write {}: {cause}", file.display())
}
