use clap::CommandFactory;

use super::Cli;

const INTRODUCTION: &str = "# Settings

<!-- Generated from service/src/settings.rs by `make docs`. -->

Each setting is an environment variable and a flag: `HOPLINE_DATA_DIR` is `--data-dir`. A flag wins over its
variable, and an empty variable counts as unset. Give every command the same settings as the server.

| Variable | Default | Meaning |
|---|---|---|
";

/// The text of `docs/settings.md`.
pub fn settings_reference() -> String {
    let command = Cli::command();
    let row = |setting: &clap::Arg| {
        let default = setting.get_default_values().first().map(|value| format!("`{}`", value.display()));
        Some(format!(
            "| `{}` | {} | {}. |\n",
            setting.get_env()?.display(),
            default.unwrap_or_default(),
            setting.get_help()?
        ))
    };
    command.get_arguments().filter_map(row).fold(INTRODUCTION.to_owned(), |text, row| text + &row)
}
