//! The command line. Commands work whether or not a server is running on the same data.

mod accounts;
mod backup;
mod campaign;
mod demo;
mod domain;
mod health;
mod import;
mod output;
mod reference;
mod serve;
mod shorten;

use std::{error::Error as _, io::IsTerminal, path::PathBuf, process::ExitCode};

use anyhow::{Result, anyhow};
use clap::{
    CommandFactory, FromArgMatches, Parser, Subcommand,
    error::{ContextKind, ErrorKind},
};
use hopline_service::{Clock, Hopline, Settings, db::Opening, operations::Role, settings::LogFormat};
pub use reference::settings_reference;
use tracing::Level;
use tracing_subscriber::{
    filter::{LevelFilter, Targets},
    prelude::*,
};

/// A self-hosted URL shortener that never loses a click.
#[derive(Parser)]
#[command(name = "hopline", version, args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the web app, the API and redirects. This is the default.
    Serve {
        /// Leave jobs to `hopline worker`. Needs Redis.
        #[arg(long)]
        no_workers: bool,
    },
    /// Store clicks and run jobs for the nodes, and serve nothing. Needs Redis.
    Worker,
    /// Serve a throwaway instance with two months of made-up traffic.
    Demo,
    /// Make a short link, and print it.
    Shorten(shorten::Shorten),
    /// Make a link for each row of a sheet.
    #[command(subcommand)]
    Campaign(campaign::CampaignCommand),
    /// Bring in links from a file, or from another shortener. Running it again adds only what is new.
    Import(import::ImportCommand),
    /// Write a workspace's links to standard output.
    Export(import::ExportCommand),
    /// Manage custom domains.
    #[command(subcommand)]
    Domain(domain::DomainCommand),
    /// Manage accounts.
    #[command(subcommand)]
    User(accounts::UserCommand),
    /// Manage API keys.
    #[command(subcommand)]
    Key(accounts::KeyCommand),
    /// Write one consistent snapshot of the instance, which may be serving.
    Backup {
        /// `-` for standard output.
        file: PathBuf,
    },
    /// Fill an empty, stopped instance from a backup of either database.
    Restore {
        /// `-` for standard input.
        file: PathBuf,
    },
    /// Succeed if the process with these settings is ready.
    Health,
}

pub fn run() -> Result<ExitCode> {
    let Cli { command, settings } = parse()?;
    start_log(settings.log_format);
    let outcome = tokio::runtime::Runtime::new()?.block_on(async {
        let open = || Hopline::open(settings.clone(), Clock::default());
        let open_as = |opening| Hopline::open_with(settings.clone(), Clock::default(), opening);
        // No server may have read the blocklists yet.
        let open_for_links = async || {
            let hopline = open().await?;
            hopline.read_blocklists(false).await.map(|_| hopline).map_err(anyhow::Error::from)
        };
        match command.unwrap_or(Command::Serve { no_workers: false }) {
            Command::Serve { no_workers } => {
                serve::run(settings.clone(), if no_workers { Role::Node } else { Role::Both }).await
            }
            Command::Worker => serve::run(settings.clone(), Role::Worker).await,
            Command::Backup { file } => backup::back_up(&*open_as(Opening::AsItIs).await?, &file).await,
            Command::Restore { file } => backup::restore(&*open().await?, &file).await,
            Command::Health => health::check(&settings).await,
            Command::Demo => demo::run(settings.clone()).await,
            Command::Shorten(command) => command.run(&open_for_links().await?).await,
            Command::Domain(command) => command.run(&open().await?).await,
            Command::Import(command) => command.run(&open_for_links().await?).await,
            Command::Export(command) => command.run(&open_as(Opening::Existing).await?).await,
            Command::User(command @ accounts::UserCommand::Create { .. }) => command.run(&open().await?).await,
            Command::User(command) => command.run(&open_as(Opening::Existing).await?).await,
            Command::Key(command) => command.run(&open().await?).await,
            Command::Campaign(command) => command.run(&open_for_links().await?).await,
        }
    });
    match outcome {
        Err(cause) if settings.log_format == LogFormat::Json => {
            tracing::error!("{cause}");
            Ok(ExitCode::FAILURE)
        }
        other => other.map(|()| ExitCode::SUCCESS),
    }
}

fn start_log(format: LogFormat) {
    let log = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let log = match format {
        LogFormat::Text => log.with_ansi(std::io::stderr().is_terminal()).boxed(),
        LogFormat::Json => log.json().flatten_event(true).boxed(),
    };
    let levels = Targets::new()
        .with_target("hopline", Level::INFO)
        .with_target("apalis", LevelFilter::OFF)
        .with_default(Level::ERROR);
    tracing_subscriber::registry().with(log).with(levels).init();
}

fn parse() -> Result<Cli> {
    let mut command = Cli::command().mut_args(|setting| {
        // Compose files and service units often pass an empty variable to mean none.
        let is_empty = setting.get_env().and_then(std::env::var_os).is_some_and(|value| value.is_empty());
        if is_empty { setting.env(None) } else { setting }.global(true)
    });
    match command.try_get_matches_from_mut(std::env::args_os()) {
        Ok(matches) => Ok(Cli::from_arg_matches(&matches)?),
        Err(error) => Err(wrong_setting(&command, &error).unwrap_or_else(|| error.exit())),
    }
}

/// Clap would name only the flag, though the value more often comes from the environment.
fn wrong_setting(command: &clap::Command, error: &clap::Error) -> Option<anyhow::Error> {
    let flag = error.get(ContextKind::InvalidArg).filter(|_| error.kind() == ErrorKind::ValueValidation)?.to_string();
    let setting = command.get_arguments().find(|setting| setting.to_string() == flag)?;
    let (name, value) = (setting.get_env()?.display(), error.get(ContextKind::InvalidValue)?);
    Some(anyhow!("{name} ({flag}) cannot be “{value}”: {}", error.source()?))
}
