//! What each process can reach and how its clicks fare, for a load balancer and for the admin.

use std::sync::atomic::Ordering::Relaxed;

use crate::{
    Actor, Hopline, Result,
    clock::{DAY, MINUTE},
    db::{Sql, sql},
};

/// A process that has said nothing for this long is taken for dead.
pub(super) const SILENT_AFTER: i64 = MINUTE / 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
pub enum Role {
    #[strum(serialize = "Node and worker")]
    Both,
    Node,
    Worker,
}

#[derive(Debug)]
pub struct Readiness {
    /// Whether requests should be sent here.
    pub is_ready: bool,
    pub is_stopping: bool,
    pub database: bool,
    pub redis: Option<bool>,
    pub replica: Option<bool>,
    pub journal_bytes: u64,
    pub dropped_clicks: u64,
}

pub struct ProcessStatus {
    pub role: String,
    pub label: String,
    pub seen_at: i64,
    pub is_running: bool,
    pub journal_bytes: i64,
    pub dropped_clicks: i64,
}

/// Work that waits, by what it is.
pub type Backlog = Vec<(&'static str, i64)>;

impl Hopline {
    /// Tells load balancers to look elsewhere, while requests are still answered.
    pub fn begin_draining(&self) {
        self.is_draining.store(true, Relaxed);
    }

    pub fn is_draining(&self) -> bool {
        self.is_draining.load(Relaxed)
    }

    pub async fn readiness(&self) -> Readiness {
        let probe = self.db.lookups.one::<i64>(sql!("SELECT position FROM feed_head"));
        let probe = tokio::time::timeout(std::time::Duration::from_millis(500), self.db.unless_down(probe));
        let ping = futures_util::future::OptionFuture::from(self.redis.as_ref().map(|redis| redis.is_answering()));
        let (database, redis) = tokio::join!(probe, ping);
        // One that is only slow is not away.
        let database = database.map_or(!self.db.is_down(), |answer| answer.flatten().is_ok());
        let can_redirect = self.recorder.get().is_some() && (redis == Some(true) || self.directory.cached() > 0);
        let (journal_bytes, dropped_clicks) = self.journal_figures();
        Readiness {
            is_ready: !self.is_draining() && (database || can_redirect),
            is_stopping: self.is_draining(),
            replica: self.db.is_replica_current(),
            database,
            redis,
            journal_bytes,
            dropped_clicks,
        }
    }

    fn journal_figures(&self) -> (u64, u64) {
        self.recorder
            .get()
            .map_or((0, 0), |recorder| (recorder.journal.waiting_bytes(), recorder.journal.dropped_clicks()))
    }

    pub(crate) async fn report_process(&self, role: Role) -> Result<()> {
        let ((bytes, dropped), now) = (self.journal_figures(), self.clock.now());
        let host = gethostname::gethostname();
        let label =
            format!("{}, process {}, version {}", host.display(), std::process::id(), env!("CARGO_PKG_VERSION"));
        let report = "INSERT INTO processes VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
            ON CONFLICT (id)
            DO UPDATE SET seen_at = $4, is_running = $5, journal_bytes = $6, dropped_clicks = $7, stray_proxy = $8";
        let is_running = !self.stopping.is_cancelled();
        let report = sql!(
            report,
            &self.process_id,
            <&str>::from(role),
            label,
            now,
            is_running,
            bytes as i64,
            dropped as i64,
            self.stray_proxy.lately(now)
        );
        self.db.write().run(report).await?;
        let forget = "DELETE FROM processes WHERE seen_at < $1 OR (dropped_clicks = 0 AND (seen_at < $2 OR NOT is_running AND journal_bytes = 0))";
        self.db.write().run(sql!(forget, now - 90 * DAY, now - DAY)).await.map(drop)
    }

    /// Those that run, then those that went silent in the last day or dropped clicks in the last 90.
    pub async fn processes(&self, actor: &Actor) -> Result<Vec<ProcessStatus>> {
        actor.admin()?;
        let select = "SELECT role, label, seen_at, is_running AND seen_at > $1, journal_bytes, dropped_clicks
            FROM processes ORDER BY 4 DESC, role, label LIMIT 200";
        let status = |(role, label, seen_at, is_running, journal_bytes, dropped_clicks)| ProcessStatus {
            role,
            label,
            seen_at,
            is_running,
            journal_bytes,
            dropped_clicks,
        };
        Ok(self.db.read().all(sql!(select, self.clock.now() - SILENT_AFTER)).await?.into_iter().map(status).collect())
    }

    pub async fn backlog(&self, actor: &Actor) -> Result<Backlog> {
        actor.admin()?;
        let mut backlog = Vec::new();
        for (what, count) in [
            ("Links to index for search", sql!("SELECT last_link_id - searchable_through FROM feed_head")),
            (
                "Links to purge",
                sql!("SELECT count(*) FROM links WHERE grace_from <= $1", self.clock.now() - self.purge_grace()),
            ),
            (
                "Rows of sheets to make links for",
                sql!(
                    "SELECT CAST(coalesce(sum(row_count - rows_done), 0) AS BIGINT) FROM sheets WHERE state = 'running'"
                ),
            ),
            ("Links to ask Safe Browsing about", sql!("SELECT count(*) FROM unchecked_links")),
            ("Webhook messages to send", sql!("SELECT count(*) FROM deliveries WHERE due_at IS NOT NULL")),
            ("Deleted links whose clicks remain", sql!("SELECT count(*) FROM discarded_clicks WHERE scope >= 0")),
        ] {
            backlog.push((what, self.db.read().one(count).await?));
        }
        Ok(backlog)
    }
}
