//! Sending messages, signed as Standard Webhooks specifies. Each endpoint has a task of its own.

use std::{sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use reqwest::{Method, StatusCode, header::CONTENT_TYPE};
use sha2::Sha256;
use tokio::sync::Semaphore;

use crate::{
    Error, Hopline, Result,
    clock::{DAY, HOUR, MINUTE},
    db::{Sql, sql},
    outbound::describe,
};

const SECRET_PREFIX: &str = "whsec_";
/// After each failed attempt. The last comes about three days after the first.
const RETRY_PAUSES: [i64; 9] = [5_000, MINUTE, 5 * MINUTE, 30 * MINUTE, 2 * HOUR, 5 * HOUR, 14 * HOUR, DAY, DAY];
const GIVEN_UP_AFTER: i64 = 3 * DAY;
/// Longer than an attempt can take.
const HELD_FOR: i64 = 30_000;

static ENDPOINTS: Semaphore = Semaphore::const_new(128);

pub(super) fn new_secret() -> String {
    format!("{SECRET_PREFIX}{}", BASE64_STANDARD.encode(rand::random::<[u8; 32]>()))
}

impl Hopline {
    /// Starts sending to each endpoint that has a message due and no sender.
    pub(crate) async fn dispatch_webhooks(self: Arc<Self>) -> Result<()> {
        let due = "SELECT id FROM webhooks WHERE is_enabled AND held_until <= $1
            AND EXISTS (SELECT 1 FROM deliveries WHERE webhook_id = webhooks.id AND due_at <= $1) ORDER BY failing_since IS NOT NULL, held_until";
        for id in self.db.unless_down(self.db.read().all::<i64>(sql!(due, self.clock.now()))).await?? {
            let Ok(place) = ENDPOINTS.try_acquire() else { break };
            let claim = sql!(
                "UPDATE webhooks SET held_until = $1 + $2 WHERE id = $3 AND held_until <= $1",
                self.clock.now(),
                HELD_FOR,
                id
            );
            if self.db.write().run(claim).await? > 0 {
                let hopline = self.clone();
                tokio::spawn(
                    async move { (hopline.stopping.run_until_cancelled(hopline.drain_webhook(id)).await, place) },
                );
            }
        }
        Ok(())
    }

    /// Oldest first, until one fails. The endpoint then rests, for longer the longer it has been failing.
    async fn drain_webhook(&self, id: i64) -> Result<()> {
        let next = "SELECT deliveries.id FROM deliveries JOIN webhooks ON webhooks.id = webhook_id
            WHERE webhook_id = $1 AND due_at <= $2 AND is_enabled ORDER BY due_at, deliveries.id LIMIT 1";
        while let Some(delivery) = self.db.read().optional(sql!(next, id, self.clock.now())).await?
            && self.attempt_delivery(delivery, HELD_FOR).await?
        {}
        let release = "UPDATE webhooks SET held_until = $1 + CASE WHEN $1 - failing_since > 600000 THEN 60000
            ELSE coalesce(($1 - failing_since) / 10, 0) END WHERE id = $2";
        self.db.write().run(sql!(release, self.clock.now(), id)).await.map(drop)
    }

    /// Says whether the endpoint took it. `hold` renews its sender's claim.
    pub(super) async fn attempt_delivery(&self, id: i64, hold: i64) -> Result<bool> {
        let select = "SELECT webhook_id, url, secret, message_id, body, attempts, due_at IS NOT NULL 
            FROM deliveries JOIN webhooks ON webhooks.id = webhook_id WHERE deliveries.id = $1";
        let (webhook_id, url, secret, message_id, body, attempts, is_pending): (
            i64,
            String,
            String,
            String,
            String,
            i64,
            bool,
        ) = self.db.read().one(sql!(select, id)).await?;
        let timestamp = (self.clock.now() / 1000).to_string();
        let signature = sign(&secret, &[&message_id, ".", &timestamp, ".", &body])?;
        let post = async {
            let request = self
                .outbound
                .request(Method::POST, &url)?
                .header(CONTENT_TYPE, "application/json")
                .header("webhook-id", message_id);
            let request =
                request.header("webhook-timestamp", timestamp).header("webhook-signature", signature).body(body);
            let mut reply = request.send().await.map_err(|cause| describe(&cause))?;
            // Reading a short answer lets the connection be used again.
            let _ = tokio::time::timeout(Duration::from_millis(100), reply.chunk()).await;
            Ok::<_, String>(reply.status())
        };
        let (status, now) = (post.await, self.clock.now());
        let (is_taken, is_gone) = (status.as_ref().is_ok_and(StatusCode::is_success), status == Ok(StatusCode::GONE));
        let pause = RETRY_PAUSES.get(attempts as usize).filter(|_| is_pending && !is_taken);
        let due_at = pause.map(|pause| now + pause + rand::random_range(0..=pause / 10));

        let db = self.db.begin().await?;
        let record = "UPDATE deliveries SET attempts = attempts + 1, is_delivered = is_delivered OR $1, due_at = $2, result = $3 WHERE id = $4";
        db.run(sql!(record, is_taken, due_at, status.map_or_else(|cause| cause, |status| status.to_string()), id))
            .await?;
        let judge = "UPDATE webhooks SET failing_since = CASE WHEN NOT $1 THEN coalesce(failing_since, $2) END,
                is_enabled = is_enabled AND ($1 OR NOT $3 AND coalesce(failing_since, $2) > $4),
                held_until = CASE WHEN $5 > $2 THEN $5 ELSE held_until END
            WHERE id = $6";
        // One that is sent by hand is not retried, so its failure would stand for ever.
        if is_taken || is_gone || hold > 0 {
            db.run(sql!(judge, is_taken, now, is_gone, now - GIVEN_UP_AFTER, now + hold, webhook_id)).await?;
        }
        db.commit().await?;
        Ok(is_taken)
    }
}

fn sign(secret: &str, parts: &[&str]) -> Result<String> {
    let key = BASE64_STANDARD.decode(secret.trim_start_matches(SECRET_PREFIX)).map_err(Error::internal)?;
    let mut mac = Hmac::<Sha256>::new_from_slice(&key).map_err(Error::internal)?;
    parts.iter().for_each(|part| mac.update(part.as_bytes()));
    Ok(format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes())))
}
