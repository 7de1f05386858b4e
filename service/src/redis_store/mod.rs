//! The Redis connection. Nothing depends on it: each caller has a way to go on without an answer.

mod locate;

use std::time::Duration;

pub(crate) use locate::Locator;
use redis::{
    Client, RedisResult,
    aio::{ConnectionManager, ConnectionManagerConfig},
};
use tokio::sync::watch;

use crate::{Error, Result, breaker::Breaker};

pub(crate) const LOOKUP_DEADLINE: Duration = Duration::from_millis(50);
pub(crate) const COMMAND_DEADLINE: Duration = Duration::from_millis(500);
pub(crate) const BULK_DEADLINE: Duration = Duration::from_secs(3);

pub(crate) struct Redis {
    locator: Locator,
    /// `None` until a Sentinel has named one.
    pub server: watch::Sender<Option<Server>>,
    prefix: String,
    breaker: Breaker,
}

#[derive(Clone)]
pub(crate) struct Server {
    client: Client,
    commands: ConnectionManager,
    /// For payloads that look-ups should not queue behind.
    pub bulk: ConnectionManager,
}

impl Redis {
    pub async fn connect(locator: Locator, epoch: &str) -> Self {
        let (server, breaker) = (watch::Sender::new(None), Breaker::new("Redis"));
        let redis = Self { locator, server, prefix: format!("hopline:{epoch}"), breaker };
        // A serving process goes on trying, and says why.
        let _ = redis.follow_master().await;
        redis
    }

    /// Connects anew if the master has moved or fallen silent, since a connection to a lost machine never ends by itself.
    pub async fn follow_master(&self) -> Result<()> {
        let client = self.locator.locate().await?;
        let address = |client: &Client| client.get_connection_info().addr().to_string();
        let before = self.server.borrow().as_ref().map(|server| address(&server.client));
        if before.as_ref() == Some(&address(&client)) && !self.breaker.is_open() {
            return Ok(());
        }
        if before.is_some_and(|before| before != address(&client)) {
            tracing::info!("the Redis master is now {}", address(&client));
        }
        let config = ConnectionManagerConfig::new().set_number_of_retries(0).set_response_timeout(Some(BULK_DEADLINE));
        let connect = || ConnectionManager::new_lazy_with_config(client.clone(), config.clone());
        let (commands, bulk) = (connect().map_err(Error::internal)?, connect().map_err(Error::internal)?);
        self.server.send_replace(Some(Server { client, commands, bulk }));
        Ok(())
    }

    /// Keys name the database's epoch, so two instances or a restored one never share any.
    pub fn key(&self, purpose: &str, name: impl std::fmt::Display) -> String {
        format!("{}:{purpose}:{name}", self.prefix)
    }

    /// `None` if Redis fails or is late.
    pub async fn attempt<T, F>(&self, deadline: Duration, call: impl FnOnce(ConnectionManager) -> F) -> Option<T>
    where
        F: Future<Output = RedisResult<T>>,
    {
        let pick = |server: &Server| if deadline < BULK_DEADLINE { &server.commands } else { &server.bulk }.clone();
        let connection = self.server.borrow().as_ref().filter(|_| !self.breaker.is_open()).map(pick)?;
        match tokio::time::timeout(deadline, call(connection)).await {
            Ok(Ok(answer)) => {
                self.breaker.note_success();
                return Some(answer);
            }
            // A full Redis refuses writes, but is still worth reading.
            Ok(Err(cause)) if cause.to_string().contains("OOM") => {}
            Ok(Err(cause)) => self.breaker.note_failure(cause),
            Err(_) => self.breaker.note_failure("no answer in time"),
        }
        None
    }

    pub async fn is_answering(&self) -> bool {
        let ping = |mut redis| async move { redis::cmd("PING").exec_async(&mut redis).await };
        self.attempt(COMMAND_DEADLINE, ping).await.is_some()
    }
}
