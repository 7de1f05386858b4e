//! Renewing certificates when their authority suggests, and saying when that fails.

use std::{ops::Range, sync::Arc};

use hopline_domain::ProblemCode;
use siphasher::sip::SipHasher13;

use super::{acme::renewal_window, certificates::validity};
use crate::{
    Actor, Error, Hopline, Result,
    clock::{DAY, HOUR, MINUTE},
    db::{Sql, sql},
    operations::{Job, make_due},
};

/// RFC 9773's pause after an answer that cannot be used.
const WINDOW_RETRIED_AFTER: i64 = 6 * HOUR;
/// Several turns of the job.
const OVERDUE_AFTER: i64 = HOUR;

pub struct CertificateStatus {
    pub host: String,
    /// `None` until it has had one.
    pub expires_at: Option<i64>,
    pub next_order_at: i64,
    pub problem: Option<String>,
}

impl Hopline {
    /// Orders those that are due, and deletes those of hosts that are no longer served.
    /// It fails for as long as any host's last order has failed, also while that host waits for its next.
    pub(crate) async fn renew_certificates(self: &Arc<Self>) -> Result<u64> {
        let gone =
            "DELETE FROM certificates WHERE host IN (SELECT host FROM domains WHERE state <> 'pending') AND host <> $1
            AND host NOT IN (SELECT host FROM domains WHERE state = 'verified')";
        self.db.write().run(sql!(gone, self.site.host())).await?;
        self.follow_renewal_windows().await?;
        let mut renewed = 0;
        for status in self.certificates(&self.operator()).await? {
            if status.next_order_at <= self.clock.now() {
                renewed += u64::from(self.clone().order_if_first(status.host).await?);
            }
        }
        let statuses = self.certificates(&self.operator()).await?;
        let mut failures = statuses.into_iter().filter_map(|status| Some((status.host, status.problem?)));
        match (failures.next(), failures.count()) {
            (None, _) => Ok(renewed),
            (Some((host, problem)), 0) => Err(Error::internal(format!("{host}: {problem}"))),
            (Some((host, problem)), more) => Err(Error::internal(format!("{host} and {more} more: {problem}"))),
        }
    }

    /// Moves each renewal into the authority's window. Without an answer, it stays where it was.
    async fn follow_renewal_windows(&self) -> Result<()> {
        let due =
            "SELECT host, secret FROM certificates WHERE window_due_at <= $1 AND expires_at > $1 AND problem IS NULL";
        let mut due: Vec<(String, String)> = self.db.read().all(sql!(due, self.clock.now())).await?;
        due.retain(|(host, _)| self.serves_host(host));
        if due.is_empty() {
            return Ok(());
        }
        let account = self.acme_account().await;
        for (host, pem) in due {
            let answer = async { renewal_window(account.as_ref().map_err(Error::clone)?, &pem).await }.await;
            let (order_at, pause) = match answer {
                Ok(Some((window, pause))) => (Some(renewal_time(window, &pem)?), pause.clamp(MINUTE, DAY)),
                Ok(None) => (None, DAY),
                Err(cause) => {
                    tracing::warn!("cannot ask when to renew the certificate for {host}: {cause}");
                    (None, if account.is_ok() { WINDOW_RETRIED_AFTER } else { HOUR })
                }
            };
            let save = "UPDATE certificates SET order_at = coalesce($1, order_at), window_due_at = $2
                WHERE host = $3 AND secret = $4";
            self.db.write().run(sql!(save, order_at, self.clock.now() + pause, host, pem)).await?;
        }
        Ok(())
    }

    /// Those of the hosts that built-in HTTPS serves, the soonest to expire first.
    pub async fn certificates(&self, actor: &Actor) -> Result<Vec<CertificateStatus>> {
        actor.admin()?;
        if self.settings.https_listen.is_none() {
            return Ok(Vec::new());
        }
        let select = "SELECT host, expires_at, order_at, held_until, problem FROM certificates
            ORDER BY coalesce(expires_at, 0), host";
        type Row = (String, Option<i64>, i64, i64, Option<String>);
        let rows: Vec<Row> = self.db.read().all(sql!(select)).await?;
        let status = |(host, expires_at, order_at, held_until, problem): Row| {
            let next_order_at = order_at.max(held_until);
            let overdue = (next_order_at + OVERDUE_AFTER < self.clock.now())
                .then(|| "its order is overdue, so no worker with HOPLINE_HTTPS_LISTEN is running".to_owned());
            CertificateStatus { host, expires_at, next_order_at, problem: problem.or(overdue) }
        };
        Ok(rows.into_iter().filter(|(host, ..)| self.serves_host(host)).map(status).collect())
    }

    /// Ends the pause after a failed order, for an admin who has mended its cause.
    pub async fn retry_certificate(&self, actor: &Actor, host: &str) -> Result<()> {
        if !self.certificates(actor).await?.iter().any(|status| status.host == host && status.problem.is_some()) {
            return Err(ProblemCode::NotFound.because("This host has no failed order.").into());
        }
        let end_pause = "UPDATE certificates SET order_at = $1, held_until = 0 WHERE host = $2 AND problem IS NOT NULL";
        self.db.write().run(sql!(end_pause, self.clock.now(), host)).await?;
        make_due(self.db.write(), Job::RenewCertificates).await
    }
}

/// A moment in the window that is random, but the same each time it is asked. A tenth of the life is left for retries.
fn renewal_time(window: Range<i64>, pem: &str) -> Result<i64> {
    let (start, end) = validity(pem)?;
    let offset = SipHasher13::new().hash(pem.as_bytes()) % window.end.abs_diff(window.start);
    Ok((window.start + offset as i64).min(end - (end - start) / 10))
}
