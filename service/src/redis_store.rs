//! The Redis connection. Nothing depends on it: each caller has a way to go on without an answer.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use redis::{
    Client, RedisResult,
    aio::{ConnectionManager, ConnectionManagerConfig},
};

use crate::StartError;

pub(crate) const LOOKUP_DEADLINE: Duration = Duration::from_millis(50);
pub(crate) const COMMAND_DEADLINE: Duration = Duration::from_millis(500);
pub(crate) const BULK_DEADLINE: Duration = Duration::from_secs(3);

const FAILURES_BEFORE_REST: u32 = 3;
const REST: Duration = Duration::from_secs(1);

pub(crate) struct Redis {
    client: Client,
    shared: ConnectionManager,
    prefix: String,
    health: Mutex<Health>,
}

struct Health {
    failures: u32,
    last_failure: Instant,
}

impl Redis {
    pub fn client(url: &str) -> Result<Client, StartError> {
        Client::open(url).map_err(|_| StartError::setting("HOPLINE_REDIS_URL", "expected redis://host:port"))
    }

    pub fn new(client: Client, epoch: &str) -> Result<Self, StartError> {
        Ok(Self {
            shared: connect_lazily(&client).map_err(|cause| StartError::setting("HOPLINE_REDIS_URL", cause))?,
            client,
            prefix: format!("hopline:{epoch}"),
            health: Mutex::new(Health { failures: 0, last_failure: Instant::now() }),
        })
    }

    /// A connection of its own, for payloads that look-ups should not queue behind.
    pub fn separate_connection(&self) -> RedisResult<ConnectionManager> {
        connect_lazily(&self.client)
    }

    /// Keys name the database's epoch, so two instances or a restored one never share any.
    pub fn key(&self, purpose: &str, name: impl std::fmt::Display) -> String {
        format!("{}:{purpose}:{name}", self.prefix)
    }

    /// `None` if Redis fails or is late. After a few failures it is left alone for a moment.
    pub async fn attempt<T, F>(&self, deadline: Duration, call: impl FnOnce(ConnectionManager) -> F) -> Option<T>
    where
        F: Future<Output = RedisResult<T>>,
    {
        if self.is_resting() {
            return None;
        }
        let outcome = tokio::time::timeout(deadline, call(self.shared.clone())).await;
        let outcome = outcome.map_err(|_| "no answer in time".to_owned()).and_then(|r| r.map_err(|e| e.to_string()));
        let mut health = self.health.lock();
        match outcome {
            Ok(answer) => {
                if std::mem::take(&mut health.failures) >= FAILURES_BEFORE_REST {
                    tracing::info!("Redis is answering again");
                }
                Some(answer)
            }
            Err(cause) => {
                *health = Health { failures: health.failures.saturating_add(1), last_failure: Instant::now() };
                if health.failures == FAILURES_BEFORE_REST {
                    tracing::warn!("working without Redis until it answers: {cause}");
                }
                None
            }
        }
    }

    pub async fn is_answering(&self) -> bool {
        let ping = |mut redis| async move { redis::cmd("PING").exec_async(&mut redis).await };
        self.attempt(COMMAND_DEADLINE, ping).await.is_some()
    }

    fn is_resting(&self) -> bool {
        let health = self.health.lock();
        health.failures >= FAILURES_BEFORE_REST && health.last_failure.elapsed() < REST
    }
}

fn connect_lazily(client: &Client) -> RedisResult<ConnectionManager> {
    let config = ConnectionManagerConfig::new().set_number_of_retries(0).set_response_timeout(Some(BULK_DEADLINE));
    ConnectionManager::new_lazy_with_config(client.clone(), config)
}
