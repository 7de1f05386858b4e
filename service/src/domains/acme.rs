//! Ordering one certificate by ACME. The challenge is kept in the database, so any node can answer it.

use std::{ops::Range, pin::Pin, time::Duration};

use bytes::Bytes;
use instant_acme::{
    Account, AccountBuilder, AuthorizationStatus, BodyWrapper, BytesResponse, CertificateIdentifier, ChallengeType,
    HttpClient, Identifier, NewAccount, NewOrder, Order, OrderStatus, RetryPolicy,
};
use rustls::pki_types::{CertificateDer, pem::PemObject};

use crate::{
    Error, Hopline, Result,
    db::{Sql, sql},
    outbound,
};

const REQUEST_DEADLINE: Duration = Duration::from_secs(30);
const UNKNOWN_ACCOUNT: &str = "urn:ietf:params:acme:error:accountDoesNotExist";
const POLLING: RetryPolicy = RetryPolicy::new().backoff(1.5).timeout(Duration::from_secs(60));

impl From<instant_acme::Error> for Error {
    fn from(error: instant_acme::Error) -> Self {
        Self::internal(error)
    }
}

/// In place of the library's own client, which takes no proxy and waits for ever.
struct Client(reqwest::Client);

impl HttpClient for Client {
    fn request(
        &self,
        request: http::Request<BodyWrapper<Bytes>>,
    ) -> Pin<Box<dyn Future<Output = Result<BytesResponse, instant_acme::Error>> + Send>> {
        let reply = request.map(reqwest::Body::wrap).try_into().map(|request| self.0.execute(request));
        Box::pin(async move {
            let reply = async { reply?.await }.await.map_err(|cause| {
                instant_acme::Error::Other(
                    format!("the authority cannot be reached: {}", outbound::describe(&cause)).into(),
                )
            })?;
            Ok(http::Response::from(reply).into())
        })
    }
}

/// When the authority wants a certificate renewed, and in how many milliseconds to ask again (ARI, RFC 9773).
/// `None` if it has no such service.
pub(super) async fn renewal_window(account: &Account, pem: &str) -> Result<Option<(Range<i64>, i64)>> {
    let (info, pause) = match account.renewal_info(&identifier(pem)?).await {
        Err(instant_acme::Error::Unsupported(_)) => return Ok(None),
        answer => answer?,
    };
    let window = info.suggested_window.start.unix_timestamp() * 1000..info.suggested_window.end.unix_timestamp() * 1000;
    if window.is_empty() {
        return Err(Error::internal("the window ends before it starts"));
    }
    Ok(Some((window, pause.as_millis().try_into().unwrap_or(i64::MAX))))
}

fn identifier(pem: &str) -> Result<CertificateIdentifier<'static>> {
    let leaf = CertificateDer::from_pem_slice(pem.as_bytes()).map_err(Error::internal)?;
    Ok(CertificateIdentifier::try_from(&leaf).map_err(Error::internal)?.into_owned())
}

impl Hopline {
    /// The answer to `/.well-known/acme-challenge/TOKEN`, while an order waits for it.
    pub async fn acme_answer(&self, host: &str, token: &str) -> Result<Option<String>> {
        if self.settings.https_listen.is_none() || !self.serves_host(host) {
            return Ok(None);
        }
        let select = sql!("SELECT challenge FROM certificates WHERE host = $1", host.to_ascii_lowercase());
        let answer = self.db.promptly(self.db.read().optional::<Option<String>>(select)).await?.flatten();
        Ok(answer.filter(|answer| answer.split('.').next() == Some(token)))
    }

    /// The key and then the chain, as PEM. So is `old`, the certificate that it replaces.
    pub(super) async fn order_certificate(&self, host: &str, old: Option<&str>) -> Result<String> {
        let mut order = self.new_order(host, old).await?;
        let mut authorizations = order.authorizations();
        while let Some(mut authorization) = authorizations.next().await.transpose()? {
            if authorization.status == AuthorizationStatus::Pending {
                let mut challenge = authorization
                    .challenge(ChallengeType::Http01)
                    .ok_or_else(|| Error::internal("the authority offers no HTTP challenge"))?;
                self.db
                    .write()
                    .run(sql!(
                        "UPDATE certificates SET challenge = $1 WHERE host = $2",
                        challenge.key_authorization().as_str(),
                        host
                    ))
                    .await?;
                challenge.set_ready().await?;
            }
        }
        if order.poll_ready(&POLLING).await? != OrderStatus::Ready {
            return Err(Error::internal("the authority could not reach this host on port 80"));
        }
        Ok(order.finalize().await? + &order.poll_certificate(&POLLING).await?)
    }

    async fn new_order(&self, host: &str, old: Option<&str>) -> Result<Order> {
        let (account, names) = (self.acme_account().await?, [Identifier::Dns(host.to_owned())]);
        // Naming the old one can lift rate limits. It fails without ARI, and if another order has named it.
        if let Some(old) = old.and_then(|pem| identifier(pem).ok())
            && let Ok(order) = account.new_order(&NewOrder::new(&names).replaces(old)).await
        {
            return Ok(order);
        }
        match account.new_order(&NewOrder::new(&names)).await {
            Err(instant_acme::Error::Api(problem)) if problem.r#type.as_deref() == Some(UNKNOWN_ACCOUNT) => {
                let forget = sql!("DELETE FROM certificates WHERE host = $1", &self.settings.acme_directory);
                self.db.write().run(forget).await?;
                Ok(self.acme_account().await?.new_order(&NewOrder::new(&names)).await?)
            }
            order => Ok(order?),
        }
    }

    /// One for each authority, kept under its directory's address.
    pub(super) async fn acme_account(&self) -> Result<Account> {
        let directory = &self.settings.acme_directory;
        let stored = self
            .db
            .read()
            .optional::<String>(sql!("SELECT secret FROM certificates WHERE host = $1", directory))
            .await?;
        if let Some(json) = stored {
            return Ok(self
                .acme_client()?
                .from_credentials(serde_json::from_str(&json).map_err(Error::internal)?)
                .await?);
        }
        let contact = self.settings.acme_email.as_ref().map(|email| format!("mailto:{email}"));
        let new = NewAccount {
            contact: &Vec::from_iter(contact.as_deref()),
            terms_of_service_agreed: true,
            only_return_existing: false,
        };
        let (account, credentials) = self.acme_client()?.create(&new, directory.clone(), None).await?;
        let save = "INSERT INTO certificates (host, secret, order_at) VALUES ($1, $2, 0) ON CONFLICT DO NOTHING";
        self.db
            .write()
            .run(sql!(save, directory, serde_json::to_string(&credentials).map_err(Error::internal)?))
            .await?;
        Ok(account)
    }

    fn acme_client(&self) -> Result<AccountBuilder> {
        let mut client = outbound::client_builder().https_only(true).timeout(REQUEST_DEADLINE);
        if let Some(path) = &self.settings.acme_ca_file {
            let unusable = |cause: &dyn std::fmt::Display| Error::internal(format!("HOPLINE_ACME_CA_FILE: {cause}"));
            let pem = std::fs::read(path).map_err(|cause| unusable(&cause))?;
            client =
                client.tls_certs_only(reqwest::Certificate::from_pem_bundle(&pem).map_err(|cause| unusable(&cause))?);
        }
        let client = client.build().map_err(|cause| Error::internal(outbound::describe(&cause)))?;
        Ok(Account::builder_with_http(Box::new(Client(client))))
    }
}
