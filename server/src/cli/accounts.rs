use std::sync::Arc;

use anyhow::Result;
use clap::{
    Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use hopline_domain::accounts::Scope;
use hopline_service::{Hopline, accounts::NewKey};

#[derive(Subcommand)]
pub enum UserCommand {
    /// Make an account with its own workspace.
    Create {
        email: String,
        /// Let the account administer the instance.
        #[arg(long)]
        admin: bool,
        /// Read the password from the first line of standard input.
        #[arg(long)]
        password_stdin: bool,
    },
}

#[derive(Subcommand)]
pub enum KeyCommand {
    /// Make an API key, and print it alone on standard output.
    Create {
        /// Whose key it is.
        #[arg(long, value_name = "EMAIL")]
        user: String,
        /// What the key is for.
        #[arg(long)]
        name: String,
        /// What the key may do.
        #[arg(long, default_value = "full", value_parser = PossibleValuesParser::new(["full", "read", "create"]).try_map(|name| name.parse::<Scope>()))]
        scope: Scope,
    },
}

impl UserCommand {
    pub async fn run(self, hopline: &Arc<Hopline>) -> Result<()> {
        let Self::Create { email, admin, password_stdin } = self;
        let password =
            if password_stdin { Some(std::io::stdin().lines().next().transpose()?.unwrap_or_default()) } else { None };
        hopline.create_user(&email, password.as_deref(), admin).await?;
        eprintln!("Made an account for {email}.");
        Ok(())
    }
}

impl KeyCommand {
    pub async fn run(self, hopline: &Arc<Hopline>) -> Result<()> {
        let Self::Create { user, name, scope } = self;
        let actor = hopline.command_line_actor(&user).await?;
        println!("{}", hopline.create_key(&actor, NewKey { name: &name, scope, expires_at: None }).await?);
        Ok(())
    }
}
