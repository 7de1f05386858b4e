//! Certificates for built-in HTTPS: ordered at a host's first handshake, and kept in the database.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;
use parking_lot::RwLock;
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};

use crate::{
    Error, Hopline, Result,
    clock::{DAY, HOUR, MINUTE},
    db::{Sql, sql},
};

const ORDER_DEADLINE: Duration = Duration::from_secs(150);
/// Longer than an order can take.
const ORDER_HELD_FOR: i64 = 3 * MINUTE;
/// Let's Encrypt allows five failed validations of a name an hour.
const FIRST_RETRY_AFTER: i64 = HOUR / 4;
const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(30);

/// Each host's set-up, and whether a newer one may be in the database.
#[derive(Default)]
pub(crate) struct Certificates(RwLock<HashMap<String, (Arc<ServerConfig>, bool)>>);

impl Certificates {
    /// They stay at hand, for as long as the database cannot say otherwise.
    pub fn forget(&self) {
        self.0.write().values_mut().for_each(|(_, is_stale)| *is_stale = true);
    }
}

impl Hopline {
    /// Whether a certificate may be ordered for a host: the base URL's, or a verified domain.
    pub fn serves_host(&self, name: &str) -> bool {
        name.eq_ignore_ascii_case(self.site.host())
            || self.host(name.as_bytes()).is_some_and(|host| host.is_live) && !name.contains(':')
    }

    /// `None` for a host that is not served here, or whose certificate cannot be had.
    pub async fn tls_config(self: &Arc<Self>, name: &str) -> Option<Arc<ServerConfig>> {
        let host = Some(name.trim_end_matches('.').to_ascii_lowercase()).filter(|host| self.serves_host(host))?;
        let cached = self.certificates.0.read().get(&host).cloned();
        if let Some((config, false)) = cached {
            return Some(config);
        }
        let fresh = tokio::time::timeout(HANDSHAKE_PATIENCE, self.stored_or_ordered(&host))
            .await
            .ok()
            .and_then(Result::ok)
            .flatten();
        self.certificates.0.write().extend(fresh.clone().map(|config| (host, (config, false))));
        fresh.or(cached.map(|(config, _)| config))
    }

    async fn stored_or_ordered(self: &Arc<Self>, host: &str) -> Result<Option<Arc<ServerConfig>>> {
        loop {
            let select = sql!("SELECT secret, held_until, problem FROM certificates WHERE host = $1", host);
            match self.db.promptly(self.db.read().optional::<(Option<String>, i64, Option<String>)>(select)).await? {
                Some((Some(pem), ..)) => return server_config(&pem).map(Some),
                Some((None, held_until, Some(_))) if held_until > self.clock.now() => return Ok(None),
                Some((None, held_until, None)) if held_until > self.clock.now() => {
                    tokio::time::sleep(Duration::from_millis(200)).await
                }
                // It goes on even if this visitor gives up.
                _ => {
                    _ = tokio::spawn(self.clone().order_if_first(host.to_owned())).await.map_err(Error::internal)??
                }
            }
        }
    }

    /// Orders a certificate if one is due and no other process is at it. Says whether the host got one.
    pub(super) async fn order_if_first(self: Arc<Self>, host: String) -> Result<bool> {
        // Handshakes wait for a first order while it has no problem. A renewal's problem stays on show until it is solved.
        let claim = "INSERT INTO certificates (host, order_at, held_until) VALUES ($1, $2, $2 + $3)
            ON CONFLICT (host) DO UPDATE
            SET held_until = $2 + $3, problem = CASE WHEN certificates.secret IS NOT NULL THEN certificates.problem END
            WHERE certificates.held_until <= $2 AND (certificates.order_at <= $2 OR certificates.secret IS NULL)
            RETURNING secret, expires_at, failures";
        let claimed: Option<(Option<String>, Option<i64>, i64)> =
            self.db.write().optional(sql!(claim, &host, self.clock.now(), ORDER_HELD_FOR)).await?;
        let Some((old, expires_at, failures)) = claimed else { return Ok(false) };
        let ordered = tokio::time::timeout(ORDER_DEADLINE, self.order_certificate(&host, old.as_deref())).await;
        let ordered = ordered.unwrap_or_else(|_| Err(Error::internal("the authority did not finish in time")));
        match ordered.and_then(|pem| Ok((validity(&pem)?, pem))) {
            Ok(((start, end), pem)) => {
                let change = self.begin_held_change().await?;
                let save = "UPDATE certificates SET secret = $1, expires_at = $2, order_at = $3, held_until = $4,
                    challenge = NULL, problem = NULL, failures = 0, window_due_at = 0 WHERE host = $5";
                // An authority that wants every certificate renewed at once must not cause a stream of orders.
                let held_until = old.map_or(0, |_| self.clock.now() + FIRST_RETRY_AFTER.min((end - start) / 3));
                change.db.run(sql!(save, pem, end, end - (end - start) / 3, held_until, &host)).await?;
                self.commit(change).await?;
                tracing::info!("{host} has a new certificate");
                Ok(true)
            }
            Err(cause) => {
                tracing::warn!("cannot get a certificate for {host}: {cause}");
                let now = self.clock.now();
                let held_until = now + backoff(failures, expires_at.map_or(0, |at| at - now));
                let note =
                    "UPDATE certificates SET problem = $1, held_until = $2, failures = failures + 1, challenge = NULL
                    WHERE host = $3";
                self.db.write().run(sql!(note, cause.to_string(), held_until, host)).await?;
                Ok(false)
            }
        }
    }
}

/// The pause after a failed order. It doubles up to a day, but is shorter as the old certificate runs out.
fn backoff(earlier_failures: i64, life_left: i64) -> i64 {
    (FIRST_RETRY_AFTER << earlier_failures.clamp(0, 10)).min((life_left / 4).clamp(HOUR, DAY))
}

fn server_config(pem: &str) -> Result<Arc<ServerConfig>> {
    let chain = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<_, _>>().map_err(Error::internal)?;
    let key = PrivateKeyDer::from_pem_slice(pem.as_bytes()).map_err(Error::internal)?;
    let mut config = ServerConfig::builder_with_provider(crate::outbound::choose_cryptography().into())
        .with_safe_default_protocol_versions()
        .map_err(Error::internal)?
        .with_no_client_auth()
        .with_single_cert(chain, key)
        .map_err(Error::internal)?;
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(Arc::new(config))
}

/// Its first and its last moment.
pub(super) fn validity(pem: &str) -> Result<(i64, i64)> {
    let leaf = CertificateDer::from_pem_slice(pem.as_bytes()).map_err(Error::internal)?;
    let (_, certificate) = x509_parser::parse_x509_certificate(&leaf).map_err(Error::internal)?;
    Ok((certificate.validity().not_before.timestamp() * 1000, certificate.validity().not_after.timestamp() * 1000))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pause_doubles_up_to_a_day_and_shortens_as_the_certificate_runs_out() {
        let minutes = |failures, life_left| backoff(failures, life_left) / MINUTE;
        assert_eq!([0, 1, 2, 6, 7, 1000].map(|failures| minutes(failures, 30 * DAY)), [15, 30, 60, 960, 1440, 1440]);
        assert_eq!([DAY, HOUR, 0, -DAY].map(|life_left| minutes(1000, life_left)), [360, 60, 60, 60]);
    }
}
