//! The scheduled jobs. Each works in short transactions, and is safe to cut off and to repeat.

use std::sync::Arc;

use strum::{EnumMessage, EnumString, IntoStaticStr, VariantArray};

use crate::{
    Hopline, Result,
    clock::{HOUR, MINUTE},
};

#[derive(Clone, Copy, Debug, PartialEq, EnumMessage, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Job {
    /// Purge expired links
    PurgeLinks,
    /// Merge past days' rollups
    MergeRollups,
    /// Delete old clicks
    DeleteClicks,
    /// Give large tags, domains and campaigns rollups of their own
    CopyGroups,
    /// Delete old salts and visitor hashes
    DeleteSalts,
    /// Delete ended sessions and one-time links
    DeleteSessions,
    /// Delete old idempotency records
    DeleteReceipts,
    /// Go on with unfinished sheets
    ResumeSheets,
    /// Delete unstarted sheets, and what deleted campaigns left
    DeleteSheets,
    /// Trim webhooks' delivery logs
    TrimDeliveries,
    /// Renew certificates
    RenewCertificates,
    /// Read blocklists that are due
    ReadBlocklists,
    /// Screen every link again
    ScreenLinks,
    /// Ask Safe Browsing about links
    AskSafeBrowsing,
    /// Delete old hashes of link makers' addresses, and reports of deleted links
    DeleteSources,
    /// Delete the files and reports of old imports
    DeleteImports,
    /// Trim the change feed
    TrimFeed,
}

impl Job {
    pub fn title(self) -> &'static str {
        self.get_documentation().unwrap_or_default()
    }

    /// Milliseconds from the end of one run to the next.
    pub fn pause(self) -> i64 {
        match self {
            Self::ResumeSheets => MINUTE / 2,
            Self::TrimDeliveries | Self::ReadBlocklists | Self::AskSafeBrowsing => MINUTE,
            Self::ScreenLinks => 24 * HOUR,
            Self::PurgeLinks | Self::MergeRollups | Self::CopyGroups | Self::DeleteSalts | Self::RenewCertificates => {
                10 * MINUTE
            }
            _ => HOUR,
        }
    }

    /// Returns how many things it dealt with.
    pub(super) async fn run(self, hopline: &Arc<Hopline>) -> Result<u64> {
        match self {
            Self::PurgeLinks => hopline.purge_expired_links().await,
            Self::MergeRollups => hopline.close_past_days().await,
            Self::DeleteClicks => hopline.forget_old_clicks().await,
            Self::CopyGroups => hopline.copy_busy_groups().await,
            Self::DeleteSalts => hopline.forget_salts_and_visitors().await,
            Self::DeleteSessions => hopline.forget_lapsed_access().await,
            Self::DeleteReceipts => Ok(hopline.forget_receipts().await? + hopline.forget_old_submissions().await?),
            Self::ResumeSheets => hopline.resume_sheets().await,
            Self::DeleteSheets => hopline.forget_campaign_leftovers().await,
            Self::TrimDeliveries => hopline.trim_deliveries().await,
            Self::RenewCertificates if hopline.settings.https_listen.is_none() => Ok(0),
            Self::RenewCertificates => hopline.renew_certificates().await,
            Self::ReadBlocklists => hopline.read_blocklists(false).await,
            Self::ScreenLinks => hopline.screen_links_when_settled().await,
            Self::AskSafeBrowsing => hopline.ask_safe_browsing().await,
            Self::DeleteSources => hopline.forget_sources().await,
            Self::DeleteImports => hopline.forget_imports().await,
            Self::TrimFeed => hopline.prune_feed().await,
        }
    }
}

impl Hopline {
    /// Runs every job now, whether or not it is due.
    pub async fn tidy(self: &Arc<Self>) -> Result<()> {
        self.renew_salts().await?;
        for job in Job::VARIANTS {
            job.run(self).await?;
        }
        Ok(())
    }
}
