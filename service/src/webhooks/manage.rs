//! What a workspace's owners do with webhooks.

use hopline_domain::{
    Problem, ProblemCode,
    accounts::Permission,
    text,
    webhooks::{Delivery, Event, Webhook, WebhookSettings},
};
use strum::VariantArray;

use super::send::new_secret;
use crate::{
    Actor, Hopline, Result,
    clock::{MINUTE, timestamp},
    db::{Query, Sql, sql},
    limits::Rule,
};

const MAX_WEBHOOKS: usize = 10;
const LISTED_DELIVERIES: i64 = 100;
const SENDS_BY_HAND_A_MINUTE: u32 = 60;

impl Hopline {
    pub async fn webhooks(&self, actor: &Actor) -> Result<Vec<Webhook>> {
        webhooks_of(self.db.read(), actor).await
    }

    pub async fn webhook(&self, actor: &Actor, id: i64) -> Result<Webhook> {
        let found = self.webhooks(actor).await?.into_iter().find(|webhook| webhook.id == id);
        Ok(found.ok_or_else(|| ProblemCode::NotFound.because("This workspace has no such webhook."))?)
    }

    pub async fn create_webhook(&self, actor: &Actor, settings: WebhookSettings) -> Result<Webhook> {
        let workspace_id = actor.require(Permission::ManageWorkspace)?.workspace_id;
        let (url, events, secret) = (
            self.endpoint(&settings.url.unwrap_or_default())?,
            event_names(&settings.events.unwrap_or_default())?,
            new_secret(),
        );
        let change = self.begin_change(0).await?;
        if webhooks_of(&change.db, actor).await?.len() >= MAX_WEBHOOKS {
            return Err(ProblemCode::Conflict
                .because(format!("A workspace can have at most {MAX_WEBHOOKS} webhooks."))
                .into());
        }
        let insert = "INSERT INTO webhooks (workspace_id, url, events, secret, is_enabled, held_until, dropped)
            VALUES ($1, $2, $3, $4, $5, 0, 0) RETURNING id";
        let id =
            change.db.one(sql!(insert, workspace_id, url, events, &secret, settings.enabled != Some(false))).await?;
        self.commit(change).await?;
        Ok(Webhook { secret: Some(secret), ..self.webhook(actor, id).await? })
    }

    pub async fn edit_webhook(&self, actor: &Actor, id: i64, settings: WebhookSettings) -> Result<Webhook> {
        let Webhook { url, events, enabled, .. } = self.webhook(actor, id).await?;
        let (url, events) = (
            settings.url.map_or(Ok(url), |url| self.endpoint(&url))?,
            event_names(&settings.events.unwrap_or(events))?,
        );
        let update = "UPDATE webhooks SET url = $1, events = $2, is_enabled = $3, failing_since = NULL WHERE id = $4";
        self.db.write().run(sql!(update, url, events, settings.enabled.unwrap_or(enabled), id)).await?;
        self.webhook(actor, id).await
    }

    pub async fn delete_webhook(&self, actor: &Actor, id: i64) -> Result<()> {
        self.webhook(actor, id).await?;
        self.db.write().run(sql!("DELETE FROM webhooks WHERE id = $1", id)).await.map(drop)
    }

    /// The newest hundred.
    pub async fn deliveries(&self, actor: &Actor, id: i64) -> Result<Vec<Delivery>> {
        self.find_deliveries(sql!("webhook_id = $1", self.webhook(actor, id).await?.id)).await
    }

    /// Sends a message of type `test` now, once.
    pub async fn test_webhook(&self, actor: &Actor, id: i64) -> Result<Delivery> {
        self.webhook(actor, id).await?;
        self.spend_send(actor).await?;
        let db = self.db.begin().await?;
        let delivery = self.enqueue(&db, &[id], "test", &serde_json::json!({})).await?;
        db.run(sql!("UPDATE deliveries SET due_at = NULL WHERE id = $1", delivery)).await?;
        db.commit().await?;
        self.send_now(delivery).await
    }

    /// Sends the same message again now.
    pub async fn resend(&self, actor: &Actor, id: i64) -> Result<Delivery> {
        let own = "id = $1 AND webhook_id IN (SELECT id FROM webhooks WHERE workspace_id = $2)";
        self.find_delivery(sql!(own, id, actor.require(Permission::ManageWorkspace)?.workspace_id)).await?;
        self.spend_send(actor).await?;
        self.send_now(id).await
    }

    async fn spend_send(&self, actor: &Actor) -> Result<()> {
        let rule = Rule {
            subject: format!("webhooks:{}", actor.member()?.workspace_id),
            limit: SENDS_BY_HAND_A_MINUTE,
            length: MINUTE,
        };
        Ok(self.spend(&[rule], 1, "tests and resends").await.map(drop)?)
    }

    async fn send_now(&self, id: i64) -> Result<Delivery> {
        self.attempt_delivery(id, 0).await?;
        self.find_delivery(sql!("id = $1", id)).await
    }

    fn endpoint(&self, input: &str) -> Result<String, Problem> {
        let refuse =
            |why: &dyn std::fmt::Display| Problem::invalid("url", format!("Hopline cannot send there: {why}."));
        let url = url::Url::parse(&text::line("url", hopline_domain::links::trim_address(input), 2000)?)
            .map_err(|_| refuse(&"enter a whole address, starting with https://"))?;
        self.outbound.check(&url).map_err(|why| refuse(&why))?;
        Ok(url.into())
    }

    async fn find_delivery(&self, test: Query) -> Result<Delivery> {
        Ok(self
            .find_deliveries(test)
            .await?
            .pop()
            .ok_or_else(|| ProblemCode::NotFound.because("This workspace has no such delivery."))?)
    }

    async fn find_deliveries(&self, test: Query) -> Result<Vec<Delivery>> {
        let text = format!(
            "SELECT id, message_id, event, created_at, attempts, is_delivered, due_at, result FROM deliveries
            WHERE {} ORDER BY id DESC LIMIT {LISTED_DELIVERIES}",
            test.text
        );
        let delivery = |(id, message_id, event, created_at, attempts, delivered, due_at, result): (
            _,
            _,
            _,
            _,
            _,
            _,
            Option<i64>,
            _,
        )| Delivery {
            id,
            message_id,
            event,
            created_at: timestamp(created_at),
            attempts,
            delivered,
            next_attempt_at: due_at.map(timestamp),
            result,
        };
        Ok(self.db.read().all(Query { text, ..test }).await?.into_iter().map(delivery).collect())
    }
}

async fn webhooks_of(db: &impl Sql, actor: &Actor) -> Result<Vec<Webhook>> {
    let select =
        "SELECT id, url, events, is_enabled, failing_since, dropped FROM webhooks WHERE workspace_id = $1 ORDER BY id";
    let webhook = |(id, url, events, enabled, failing_since, dropped): (_, _, String, _, Option<i64>, _)| {
        let events = events.split(' ').filter_map(|name| name.parse().ok()).collect();
        Webhook { id, url, events, enabled, failing_since: failing_since.map(timestamp), dropped, secret: None }
    };
    Ok(db
        .all(sql!(select, actor.require(Permission::ManageWorkspace)?.workspace_id))
        .await?
        .into_iter()
        .map(webhook)
        .collect())
}

fn event_names(events: &[Event]) -> Result<String, Problem> {
    let names: Vec<&str> = Event::VARIANTS.iter().filter(|event| events.contains(event)).map(Into::into).collect();
    Some(names.join(" "))
        .filter(|names| !names.is_empty())
        .ok_or_else(|| Problem::invalid("events", "Choose at least one event."))
}
