//! Certificates for built-in HTTPS: ordered at a host's first handshake, kept in the database, renewed by a job.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;
use parking_lot::RwLock;
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};

use crate::{
    Error, Hopline, Result,
    clock::{HOUR, MINUTE},
    db::{Sql, sql},
};

/// Longer than an order can take.
const ORDER_HELD_FOR: i64 = 3 * MINUTE;
/// Let's Encrypt allows five failed validations of a name an hour.
const RETRIED_AFTER: i64 = HOUR / 4;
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
            let select = sql!("SELECT secret, order_at, problem FROM certificates WHERE host = $1", host);
            match self.db.promptly(self.db.read().optional::<(Option<String>, i64, Option<String>)>(select)).await? {
                Some((Some(pem), ..)) => return server_config(&pem).map(Some),
                Some((None, order_at, Some(_))) if order_at > self.clock.now() => return Ok(None),
                Some((None, order_at, None)) if order_at > self.clock.now() => {
                    tokio::time::sleep(Duration::from_millis(200)).await
                }
                // It goes on even if this visitor gives up.
                _ => {
                    _ = tokio::spawn(self.clone().order_if_first(host.to_owned())).await.map_err(Error::internal)??
                }
            }
        }
    }

    /// Renews those past two thirds of their life, and deletes those of hosts that are no longer served.
    pub(crate) async fn renew_certificates(self: &Arc<Self>) -> Result<u64> {
        let gone =
            "DELETE FROM certificates WHERE host IN (SELECT host FROM domains WHERE state <> 'pending') AND host <> $1
            AND host NOT IN (SELECT host FROM domains WHERE state = 'verified')";
        self.db.write().run(sql!(gone, self.site.host())).await?;
        let due =
            sql!("SELECT host FROM certificates WHERE order_at <= $1 AND expires_at IS NOT NULL", self.clock.now());
        let due: Vec<String> = self.db.read().all(due).await?;
        let mut failure = None;
        for host in due.iter().filter(|host| self.serves_host(host)) {
            failure =
                self.clone().order_if_first(host.clone()).await?.map(|cause| format!("{host}: {cause}")).or(failure);
        }
        failure.map_or(Ok(due.len() as u64), |cause| Err(Error::internal(cause)))
    }

    /// Returns why the authority gave none, if it was asked.
    async fn order_if_first(self: Arc<Self>, host: String) -> Result<Option<String>> {
        let claim = "INSERT INTO certificates (host, order_at) VALUES ($1, $2 + $3)
            ON CONFLICT (host) DO UPDATE SET order_at = $2 + $3, problem = NULL WHERE certificates.order_at <= $2";
        if self.db.write().run(sql!(claim, &host, self.clock.now(), ORDER_HELD_FOR)).await? == 0 {
            return Ok(None);
        }
        let ordered = tokio::time::timeout(Duration::from_secs(150), self.order_certificate(&host)).await;
        match ordered.map_err(Error::internal).flatten().and_then(|pem| Ok((validity(&pem)?, pem))) {
            Ok(((start, end), pem)) => {
                let change = self.begin_held_change().await?;
                let save = "UPDATE certificates SET secret = $1, expires_at = $2, order_at = $3, challenge = NULL WHERE host = $4";
                change.db.run(sql!(save, pem, end, end - (end - start) / 3, &host)).await?;
                self.commit(change).await?;
                tracing::info!("{host} has a new certificate");
                Ok(None)
            }
            Err(cause) => {
                tracing::warn!("cannot get a certificate for {host}: {cause}");
                let note = "UPDATE certificates SET problem = $1, order_at = $2, challenge = NULL WHERE host = $3";
                self.db.write().run(sql!(note, cause.to_string(), self.clock.now() + RETRIED_AFTER, host)).await?;
                Ok(Some(cause.to_string()))
            }
        }
    }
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
fn validity(pem: &str) -> Result<(i64, i64)> {
    let leaf = CertificateDer::from_pem_slice(pem.as_bytes()).map_err(Error::internal)?;
    let (_, certificate) = x509_parser::parse_x509_certificate(&leaf).map_err(Error::internal)?;
    Ok((certificate.validity().not_before.timestamp() * 1000, certificate.validity().not_after.timestamp() * 1000))
}
