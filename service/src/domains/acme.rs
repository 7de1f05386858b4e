//! Ordering one certificate by ACME. The challenge is kept in the database, so any node can answer it.

use std::time::Duration;

use instant_acme::{
    Account, AccountBuilder, AuthorizationStatus, ChallengeType, Identifier, NewAccount, NewOrder, OrderStatus,
    RetryPolicy,
};

use crate::{
    Error, Hopline, Result,
    db::{Sql, sql},
};

const POLLING: RetryPolicy = RetryPolicy::new().backoff(1.5).timeout(Duration::from_secs(60));

impl From<instant_acme::Error> for Error {
    fn from(error: instant_acme::Error) -> Self {
        Self::internal(error)
    }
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

    /// The key and then the chain, as PEM.
    pub(super) async fn order_certificate(&self, host: &str) -> Result<String> {
        let names = [Identifier::Dns(host.to_owned())];
        let mut order = self.acme_account().await?.new_order(&NewOrder::new(&names)).await?;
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

    /// One for each authority, kept under its directory's address.
    async fn acme_account(&self) -> Result<Account> {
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
        crate::outbound::choose_cryptography();
        Ok(self.settings.acme_ca_file.as_ref().map_or_else(Account::builder, Account::builder_with_root)?)
    }
}
