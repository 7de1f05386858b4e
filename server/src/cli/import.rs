use std::{fs::File, io::Write, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Result, anyhow, bail};
use clap::Args;
use hopline_domain::{
    format::{counted, grouped},
    imports::{ClickTally, ExportFormat, Import, ImportOptions, ImportState, pairs},
};
use hopline_service::{
    Actor, Hopline,
    imports::{ImportSource, Remote},
};
use indicatif::ProgressBar;

#[derive(Args)]
pub struct ImportCommand {
    /// CSV, xlsx, JSON, JSON Lines or a YOURLS dump. With --from, the other shortener's address.
    file: PathBuf,
    /// Whose workspace takes the links. Needed only where there are several accounts.
    #[arg(long, value_name = "EMAIL")]
    user: Option<String>,
    /// Read a running `shlink` or `kutt`. Its API key is the first line of standard input.
    #[arg(long, value_name = "KIND")]
    from: Option<Remote>,
    /// Report what would happen, and change nothing.
    #[arg(long)]
    dry_run: bool,
    /// Print the report as JSON.
    #[arg(long)]
    json: bool,
    /// The column for a field that is not recognised, such as long_url=Target. May be repeated.
    #[arg(long, value_name = "FIELD=COLUMN")]
    column: Vec<String>,
    /// The host here for an old short domain. Nothing after the sign is the instance's own, and nothing before it is for
    /// links that name no domain. May be repeated.
    #[arg(long, value_name = "OLD=NEW")]
    domain: Vec<String>,
    /// `day-first` or `month-first`, where the dates leave it open.
    #[arg(long, value_name = "ORDER")]
    date_order: Option<String>,
    /// Of times that name no zone. Without it, UTC.
    #[arg(long, value_name = "ZONE")]
    timezone: Option<String>,
}

#[derive(Args)]
pub struct ExportCommand {
    /// Whose workspace. Needed only where there are several accounts.
    #[arg(long, value_name = "EMAIL")]
    user: Option<String>,
    /// `csv`, or `jsonl`, which also holds the clicks.
    #[arg(long, default_value = "csv")]
    format: ExportFormat,
}

impl ExportCommand {
    pub async fn run(self, hopline: &Arc<Hopline>) -> Result<()> {
        super::output::save(hopline.export(&hopline.operator_as(self.user.as_deref()).await?, self.format)?, None).await
    }
}

impl ImportCommand {
    pub async fn run(self, hopline: &Arc<Hopline>) -> Result<()> {
        let Self { file, user, from, dry_run, json, column, domain, date_order, timezone } = self;
        let (actor, stop) = (hopline.operator_as(user.as_deref()).await?, super::serve::stop_signal()?);
        let options = ImportOptions {
            dry_run,
            columns: pairs("column", column)?,
            domains: pairs("domain", domain)?,
            date_order,
            timezone,
        };
        let source = match from {
            Some(kind) => ImportSource::Server {
                kind,
                url: file.display().to_string(),
                api_key: std::io::stdin().lines().next().transpose()?.unwrap_or_default(),
            },
            None => ImportSource::File {
                name: file.file_name().unwrap_or_default().display().to_string(),
                file: File::open(&file).map_err(|cause| anyhow!("cannot read {}: {cause}", file.display()))?,
            },
        };
        let (id, progress, stopping) =
            (hopline.start_import(&actor, source, options).await?, ProgressBar::new(100), hopline.clone());
        // It then ends after its turn, and leaves the workspace free for another run.
        tokio::spawn(async move { (stop.await, stopping.begin_draining()).1 });
        let import = loop {
            match hopline.awaited_import(&actor, id, Duration::from_millis(300)).await? {
                Import { state: ImportState::Running, percent_done, .. } => progress.set_position(percent_done.into()),
                over => break over,
            }
        };
        progress.finish_and_clear();
        if let Some(problem) = &import.problem {
            let flag = match import.problem_field.as_deref() {
                Some("columns") => " Use --column FIELD=COLUMN",
                Some("domains") => " Use --domain OLD=NEW",
                Some("date_order") => " Use --date-order",
                _ => "",
            };
            bail!("{problem}{flag}");
        }
        report(hopline, &actor, &import, json).await
    }
}

async fn report(hopline: &Hopline, actor: &Actor, import: &Import, json: bool) -> Result<()> {
    let (Import { created, unchanged, rows_rejected, clicks, .. }, mut output) =
        (import, std::io::BufWriter::new(std::io::stdout()));
    if json {
        write!(output, r#"{{"created":{created},"unchanged":{unchanged},"clicks":{}"#, serde_json::to_string(clicks)?)?;
    }
    for (name, is_rejected) in [("notes", false), ("rejected", true)] {
        if json {
            write!(output, r#","{name}":["#)?;
        }
        let mut written = 0;
        while let remarks @ [_, ..] = &hopline.import_remarks(actor, import.id, is_rejected, written).await?[..] {
            for remark in remarks {
                match json {
                    true => write!(output, "{}{}", if written > 0 { "," } else { "" }, serde_json::to_string(remark)?)?,
                    false => writeln!(
                        output,
                        "Row {}{}: {}",
                        remark.row,
                        if is_rejected { " is rejected" } else { "" },
                        remark.reason
                    )?,
                }
                written += 1;
            }
        }
        if json {
            write!(output, "]")?;
        }
    }
    let ClickTally { in_source, added, here_already, on_rejected_rows, history_in_source, .. } = *clicks;
    let [created, unchanged, rejected, added, known, lost] =
        [*created, *unchanged, *rows_rejected, added, here_already, on_rejected_rows].map(grouped);
    match json {
        true => writeln!(output, "}}")?,
        false => {
            writeln!(
                output,
                "{}: {created} new, {unchanged} here already, {rejected} rejected.",
                counted(import.rows, "row")
            )?;
            writeln!(
                output,
                "{} ({} with their detail): {added} new, {known} here already, {lost} on rejected rows.",
                counted(in_source, "click"),
                grouped(history_in_source)
            )?;
            if import.options.dry_run {
                writeln!(output, "This was a dry run, and changed nothing.")?;
            }
        }
    }
    Ok(output.flush()?)
}
