use std::sync::Arc;

use anyhow::Result;
use clap::Subcommand;
use hopline_service::{FEED_INTERVAL, Hopline};

#[derive(Subcommand)]
pub enum DomainCommand {
    /// Give a workspace a domain, with no DNS record asked for.
    Add {
        host: String,
        /// Whose workspace. Needed only where there are several accounts.
        #[arg(long, value_name = "EMAIL")]
        user: Option<String>,
    },
}

impl DomainCommand {
    pub async fn run(self, hopline: &Arc<Hopline>) -> Result<()> {
        let Self::Add { host, user } = self;
        let owner = hopline.operator_as(user.as_deref()).await?;
        let domain = match hopline.domain(&owner, &host).await {
            Ok(known) => known,
            Err(_) => hopline.add_domain(&owner, &host).await?,
        };
        hopline.grant_domain(&hopline.operator(), domain.id, false).await?;
        // The next line of a script may use it, so a running server gets the time to hear of it.
        tokio::time::sleep(2 * FEED_INTERVAL).await;
        eprintln!("Links can now be made on {}.", domain.host);
        Ok(())
    }
}
