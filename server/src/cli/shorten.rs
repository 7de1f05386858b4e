use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use hopline_domain::links::NewLink;
use hopline_service::Hopline;
use jiff::Timestamp;

#[derive(Args)]
pub struct Shorten {
    url: String,
    /// Whose link it is. Needed only where there are several accounts.
    #[arg(long, value_name = "EMAIL")]
    user: Option<String>,
    /// The code to use instead of a random one.
    #[arg(long)]
    alias: Option<String>,
    /// A custom domain of the workspace.
    #[arg(long, value_name = "HOST")]
    domain: Option<String>,
    #[arg(long)]
    title: Option<String>,
    /// May be given more than once.
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// When the link stops working, such as 2030-01-31T18:00:00Z.
    #[arg(long, value_name = "TIME")]
    expires_at: Option<Timestamp>,
    /// Print a live link with the same destination and settings, if there is one.
    #[arg(long)]
    reuse: bool,
}

impl Shorten {
    pub async fn run(self, hopline: &Arc<Hopline>) -> Result<()> {
        let actor = hopline.operator_as(self.user.as_deref()).await?;
        let new = NewLink {
            long_url: self.url,
            custom_alias: self.alias,
            title: self.title,
            domain: self.domain,
            tags: Some(self.tags),
            expires_at: self.expires_at,
            reuse: Some(self.reuse),
            ..NewLink::default()
        };
        println!("{}", hopline.create_link(&actor, new, None).await?.outcome.link.short_url);
        Ok(())
    }
}
