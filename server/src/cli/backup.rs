use std::{fs::File, io, path::Path};

use anyhow::{Result, anyhow, bail};
use hopline_domain::format::counted;
use hopline_service::{
    Hopline,
    operations::{Contents, is_backup},
};
use tempfile::NamedTempFile;

pub async fn back_up(hopline: &Hopline, file: &Path) -> Result<()> {
    let contents = match file == Path::new("-") {
        true if io::IsTerminal::is_terminal(&io::stdout()) => {
            bail!("a backup is not text, so send it to a file or a pipe")
        }
        true => hopline.back_up(&hopline.operator(), io::stdout()).await?,
        false => back_up_to_file(hopline, file).await?,
    };
    eprintln!("Backed up {}.", described(contents));
    Ok(())
}

/// The file is private, and takes its name only once it is whole.
async fn back_up_to_file(hopline: &Hopline, file: &Path) -> Result<Contents> {
    let unwritable = |cause| super::output::unwritable(file, cause);
    if let Ok(existing) = file.metadata()
        && !(existing.is_file() && (existing.len() == 0 || File::open(file).is_ok_and(is_backup)))
    {
        bail!("{} exists and is not a backup, so it was left alone", file.display());
    }
    let prefix = format!("{}.partial-", file.file_name().unwrap_or_default().display());
    let partial = NamedTempFile::with_prefix_in(prefix, file.parent().unwrap_or(Path::new(".")))
        .map_err(|cause| unwritable(cause.kind().into()))?;
    let contents = hopline.back_up(&hopline.operator(), partial.as_file()).await?;
    partial.as_file().sync_all().map_err(unwritable)?;
    partial.persist(file).map_err(|cause| unwritable(cause.error))?;
    Ok(contents)
}

pub async fn restore(hopline: &Hopline, file: &Path) -> Result<()> {
    let input: Box<dyn io::Read> = match file == Path::new("-") {
        true => Box::new(io::stdin()),
        false => Box::new(File::open(file).map_err(|cause| anyhow!("cannot read {}: {cause}", file.display()))?),
    };
    let contents = hopline.restore(&hopline.operator(), input).await?;
    hopline.db.close().await;
    eprintln!("Restored {}.", described(contents));
    Ok(())
}

fn described(Contents { users, links, clicks }: Contents) -> String {
    format!("{}, {} and {}", counted(users, "account"), counted(links, "link"), counted(clicks, "click"))
}
