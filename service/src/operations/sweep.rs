//! Removing what deleted workspaces, campaigns, domains and links have left behind.

use std::{sync::Arc, time::Duration};

use crate::{Hopline, Result, off_thread};

impl Hopline {
    pub(crate) async fn sweep(self: Arc<Self>) -> Result<()> {
        // Whoever waits for their turn must not hold a thread meanwhile.
        let alone = self.sweeping.clone().lock_owned().await;
        off_thread(async move {
            let _alone = alone;
            self.db.unless_down(self.sweep_workspaces()).await??;
            self.db.unless_down(self.sweep_campaigns()).await??;
            self.db.unless_down(self.sweep_domains()).await??;
            self.db.unless_down(self.sweep_clicks()).await?
        })
        .await
    }

    /// Waits a moment for the sweep, so that figures are right at once unless the links were very busy.
    pub(crate) async fn sweep_briefly(self: &Arc<Self>) {
        let _ = tokio::time::timeout(Duration::from_millis(500), self.clone().sweep()).await;
    }
}
