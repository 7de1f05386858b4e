use std::{
    fs::File,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Result, anyhow, bail};
use clap::Subcommand;
use hopline_domain::{
    campaigns::{CampaignSettings, RowError, RowPreview, SheetState, Utm},
    format::counted,
};
use hopline_service::{
    Hopline,
    campaigns::{SheetFormat, Upload},
};
use indicatif::ProgressBar;
use jiff::Timestamp;

use super::output::{save, unwritable};

#[derive(Subcommand)]
pub enum CampaignCommand {
    /// Make a campaign.
    Create {
        name: String,
        /// An address with {column} placeholders.
        #[arg(long)]
        destination: String,
        /// A custom domain of the workspace.
        #[arg(long, value_name = "HOST")]
        domain: Option<String>,
        #[arg(long)]
        utm_source: Option<String>,
        #[arg(long)]
        utm_medium: Option<String>,
        #[arg(long)]
        utm_campaign: Option<String>,
        /// When its links stop working, such as 2030-01-31T18:00:00Z.
        #[arg(long, value_name = "TIME")]
        expires_at: Option<Timestamp>,
        /// Whose it is. Needed only where there are several accounts.
        #[arg(long, value_name = "EMAIL")]
        user: Option<String>,
    },
    /// Make a link for each row of a CSV or xlsx file, and write the sheet with them. Running it again doubles none.
    Upload {
        name: String,
        file: PathBuf,
        /// The column that names each recipient.
        #[arg(long, value_name = "COLUMN")]
        reference: Option<String>,
        /// A .csv or .xlsx file. Without it, CSV goes to standard output.
        #[arg(long, value_name = "FILE")]
        output: Option<PathBuf>,
        /// Also write a zip of PNG QR codes.
        #[arg(long, value_name = "FILE")]
        qr: Option<PathBuf>,
        /// Show where the first rows would lead, and make no link.
        #[arg(long)]
        dry_run: bool,
        /// Whose campaign it is. Needed only where there are several accounts.
        #[arg(long, value_name = "EMAIL")]
        user: Option<String>,
    },
}

impl CampaignCommand {
    pub async fn run(self, hopline: &Arc<Hopline>) -> Result<()> {
        match self {
            Self::Create {
                name,
                destination,
                domain,
                utm_source: source,
                utm_medium: medium,
                utm_campaign: campaign,
                expires_at,
                user,
            } => {
                let utm = Some(Some(Utm { source, medium, campaign, ..Utm::default() }));
                let settings = CampaignSettings {
                    name: Some(name),
                    domain: Some(domain),
                    destination: Some(Some(destination)),
                    utm,
                    expires_at: Some(expires_at),
                    ..CampaignSettings::default()
                };
                eprintln!(
                    "Made the campaign “{}”.",
                    hopline.create_campaign(&hopline.operator_as(user.as_deref()).await?, settings).await?.name
                );
            }
            Self::Upload { name, file, reference, output, qr, dry_run, user } => {
                let actor = hopline.operator_as(user.as_deref()).await?;
                let format = match output.as_deref().and_then(Path::extension).map(|ending| ending.to_ascii_lowercase())
                {
                    Some(ending) if ending == "xlsx" => SheetFormat::Xlsx,
                    Some(ending) if ending != "csv" => bail!("--output writes a .csv or an .xlsx file"),
                    _ => SheetFormat::Csv,
                };
                let file_name = file.file_name().unwrap_or_default().display().to_string();
                let file = File::open(&file).map_err(|cause| anyhow!("cannot read {}: {cause}", file.display()))?;
                let mut sheet = hopline.upload_sheet(&actor, &name, Upload { file, file_name }).await?;
                if dry_run {
                    let sheet = hopline.preview_sheet(&actor, sheet.id, reference.as_deref()).await?;
                    for RowPreview { row, long_url, error, .. } in sheet.preview {
                        println!("Row {row}: {}", long_url.or(error).unwrap_or_default());
                    }
                    eprintln!("It has {}, named by the column “{}”.", counted(sheet.rows, "row"), sheet.reference);
                    return Ok(());
                }
                // Before any link is made. It empties no file, since one may be the sheet itself.
                for path in output.iter().chain(&qr) {
                    File::options().append(true).create(true).open(path).map_err(|cause| unwritable(path, cause))?;
                }
                let (progress, pause) = (ProgressBar::new(sheet.rows as u64), Duration::from_millis(100));
                let running = hopline.start_sheet(&actor, sheet.id, reference.as_deref(), Duration::MAX);
                let (id, mut running) = (sheet.id, std::pin::pin!(running));
                sheet = loop {
                    match tokio::time::timeout(pause, &mut running).await {
                        Ok(sheet) => break sheet?,
                        Err(_) => progress.set_position(hopline.sheet(&actor, id).await?.rows_done as u64),
                    }
                };
                // A server on the same data may have taken it over.
                while sheet.state == SheetState::Running {
                    progress.set_position(sheet.rows_done as u64);
                    sheet = hopline.start_sheet(&actor, id, None, Duration::MAX).await?;
                    tokio::time::sleep(pause).await;
                }
                progress.finish_and_clear();
                if sheet.state != SheetState::Done {
                    bail!("{}", sheet.note.unwrap_or_default());
                }
                sheet.errors.iter().for_each(|RowError { row, reason }| eprintln!("Row {row}: {reason}"));
                save(hopline.download_sheet(&actor, id, format).await?, output.as_deref()).await?;
                if qr.is_some() {
                    save(hopline.download_sheet(&actor, id, SheetFormat::Png).await?, qr.as_deref()).await?;
                }
                eprintln!(
                    "{} of {} got a link.",
                    hopline_domain::format::grouped(sheet.rows - sheet.rows_rejected),
                    counted(sheet.rows, "row")
                );
            }
        }
        Ok(())
    }
}
