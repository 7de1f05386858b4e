//! Writing the messages for an event.

use foldhash::HashSet;
use hopline_domain::webhooks::Event;
use serde::Serialize;

use crate::{
    Error, Hopline, Result,
    db::{Batch, Sql, Transaction, sql},
    feed::Change,
    links::StoredLink,
    rollups::Cell,
    secret,
    stats::describe_clicks,
};

/// Keeps a message within what web frameworks take by default.
const ITEMS_A_MESSAGE: usize = 100;

#[derive(Serialize)]
struct Message<'a, T> {
    r#type: &'a str,
    timestamp: jiff::Timestamp,
    data: &'a T,
}

impl Hopline {
    pub(crate) async fn announce_links(&self, change: &Change, event: Event, links: &[StoredLink]) -> Result<()> {
        if !change.has_webhooks {
            return Ok(());
        }
        for (workspace_id, webhooks) in
            listeners(&change.db, event, links.iter().map(|link| link.workspace_id).collect()).await?
        {
            let own: Vec<_> =
                links.iter().filter(|link| link.workspace_id == workspace_id && !link.is_purged).collect();
            for links in own.chunks(ITEMS_A_MESSAGE) {
                let links: Vec<_> = links.iter().map(|link| (*link).clone().into_link(self)).collect();
                self.enqueue(&change.db, &webhooks, event.into(), &serde_json::json!({"links": links})).await?;
            }
        }
        Ok(())
    }

    /// The clicks' rows are written already. `firsts` are the ids of those that were a recipient's first.
    pub(crate) async fn announce_clicks(
        &self,
        db: &Transaction,
        cells: &[Cell],
        firsts: Vec<i64>,
        workspace_of: impl Fn(i64) -> i64,
    ) -> Result<()> {
        let workspaces: HashSet<_> =
            cells.chunk_by(|a, b| a.link_id == b.link_id).map(|cells| workspace_of(cells[0].link_id)).collect();
        let firsts: HashSet<_> = firsts.into_iter().collect();
        for event in [Event::LinkClicked].into_iter().chain((!firsts.is_empty()).then_some(Event::RecipientClicked)) {
            for (workspace_id, webhooks) in listeners(db, event, workspaces.clone()).await? {
                let is_wanted = |cell: &&Cell| {
                    workspace_of(cell.link_id) == workspace_id
                        && (event == Event::LinkClicked || firsts.contains(&cell.click_id))
                };
                let mut own: Vec<_> = cells.iter().filter(is_wanted).copied().collect();
                own.sort_unstable_by_key(|cell| cell.at);
                for cells in own.chunks(ITEMS_A_MESSAGE) {
                    let clicks = describe_clicks(db, cells.to_vec(), false).await?;
                    self.enqueue(db, &webhooks, event.into(), &serde_json::json!({"clicks": clicks})).await?;
                }
            }
        }
        Ok(())
    }

    pub(crate) async fn announce(
        &self,
        db: &Transaction,
        workspace_id: i64,
        event: Event,
        data: &impl Serialize,
    ) -> Result<()> {
        for (_, webhooks) in listeners(db, event, [workspace_id].into_iter().collect()).await? {
            self.enqueue(db, &webhooks, event.into(), data).await?;
        }
        Ok(())
    }

    /// Returns the id of the last delivery.
    pub(super) async fn enqueue(
        &self,
        db: &impl Sql,
        webhooks: &[i64],
        event: &str,
        data: &impl Serialize,
    ) -> Result<i64> {
        let body = serde_json::to_string(&Message { r#type: event, timestamp: self.clock.timestamp(), data })
            .map_err(Error::internal)?;
        let insert = "INSERT INTO deliveries (webhook_id, message_id, event, created_at, attempts, is_delivered, due_at, bytes, body)
            VALUES ($1, $2, $3, $4, 0, false, $4, $5, $6) RETURNING id";
        let mut last = 0;
        for id in webhooks {
            last = db
                .one(sql!(
                    insert,
                    *id,
                    format!("msg_{}", secret::random_text(24)),
                    event,
                    self.clock.now(),
                    body.len() as i64,
                    &body
                ))
                .await?;
        }
        Ok(last)
    }
}

/// The webhooks that want an event, by workspace.
async fn listeners(db: &Transaction, event: Event, workspaces: HashSet<i64>) -> Result<Vec<(i64, Vec<i64>)>> {
    let select = "SELECT workspace_id, webhooks.id, events FROM batch CROSS JOIN webhooks WHERE workspace_id = batch.id AND is_enabled";
    let mut found: Vec<(i64, i64, String)> = Batch::of_ids(&Vec::from_iter(workspaces)).all(db, select).await?;
    found.retain(|(.., events)| events.split(' ').any(|name| name == <&str>::from(event)));
    found.sort_unstable();
    Ok(found.chunk_by(|a, b| a.0 == b.0).map(|hooks| (hooks[0].0, hooks.iter().map(|hook| hook.1).collect())).collect())
}
