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
        /// Read the password from the first line of standard input. Without this, a link that sets one is printed.
        #[arg(long)]
        password_stdin: bool,
    },
    /// Print a link that sets an account's password, once and within a day.
    ResetLink { email: String },
    /// Turn off two-factor sign-in for someone who is locked out.
    ResetTwoFactor { email: String },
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
        #[arg(
            long,
            default_value = "full",
            value_parser = PossibleValuesParser::new(["full", "read", "create"]).try_map(|name| name.parse::<Scope>()),
        )]
        scope: Scope,
    },
}

impl UserCommand {
    pub async fn run(self, hopline: &Arc<Hopline>) -> Result<()> {
        let link = match self {
            Self::Create { email, admin, password_stdin } => {
                let password =
                    password_stdin.then(|| std::io::stdin().lines().next().unwrap_or(Ok(String::new()))).transpose()?;
                let link = hopline.create_user(&hopline.operator(), &email, password.as_deref(), admin).await?;
                eprintln!("Made an account for {email}.");
                link
            }
            Self::ResetTwoFactor { email } => {
                hopline.reset_second_factor(&hopline.operator(), &email).await?;
                eprintln!("{email} now signs in without a code.");
                None
            }
            Self::ResetLink { email } => Some(hopline.reset_link(&hopline.operator(), &email).await?),
        };
        if let Some(link) = link {
            eprintln!("This link sets its password, once and within a day:");
            println!("{link}");
        }
        Ok(())
    }
}

impl KeyCommand {
    pub async fn run(self, hopline: &Arc<Hopline>) -> Result<()> {
        let Self::Create { user, name, scope } = self;
        let actor = hopline.operator_as(Some(&user)).await?;
        println!("{}", hopline.create_key(&actor, NewKey { name: &name, scope, expires_at: None }).await?);
        Ok(())
    }
}
