//! The clicks of all time on links and tags, from each link's totals.

use std::sync::Arc;

use foldhash::HashMap;
use hopline_domain::{accounts::Permission, links::Link};

use crate::{
    Actor, Hopline, Result,
    db::{Batch, Sql, sql},
};

/// In a row of `link_totals`.
pub(crate) const BOT_CLICKS: &str = "clicks - human_clicks - imported_clicks";

pub struct TagTotals {
    pub name: String,
    pub links: i64,
    pub clicks: i64,
    /// Of `clicks`.
    pub bot_clicks: i64,
}

impl Hopline {
    /// How much of each link's count is bots'. Any member who was handed the link may ask.
    pub async fn bot_clicks(&self, actor: &Actor, links: &[Link]) -> Result<Vec<i64>> {
        let select = format!(
            "SELECT batch.id, {BOT_CLICKS} FROM batch CROSS JOIN link_totals
            WHERE link_id = batch.id AND workspace_id = {}",
            actor.member()?.workspace_id
        );
        let clicked = Vec::from_iter(links.iter().filter(|link| link.click_count > 0).map(|link| link.id));
        let bots = HashMap::<i64, i64>::from_iter(Batch::of_ids(&clicked).all(self.db.read(), &select).await?);
        // More may have been stored since the link was read.
        Ok(links.iter().map(|link| bots.get(&link.id).map_or(0, |bots| link.click_count.min(*bots))).collect())
    }

    /// Every tag, by name.
    pub async fn tag_totals(self: &Arc<Self>, actor: &Actor) -> Result<Vec<TagTotals>> {
        self.report_in_turn(actor.require(Permission::Read)?.workspace_id, |_, db, workspace_id| async move {
            let select = format!(
                "SELECT name, count(link_tags.link_id), CAST(coalesce(sum(clicks), 0) AS BIGINT),
                    CAST(coalesce(sum({BOT_CLICKS}), 0) AS BIGINT)
                FROM tags LEFT JOIN link_tags ON link_tags.tag_id = tags.id
                LEFT JOIN link_totals ON link_totals.link_id = link_tags.link_id
                WHERE tags.workspace_id = $1 GROUP BY name ORDER BY lower(name), name"
            );
            let totals = |(name, links, clicks, bot_clicks)| TagTotals { name, links, clicks, bot_clicks };
            Ok(db.all(sql!(select, workspace_id)).await?.into_iter().map(totals).collect())
        })
        .await
    }
}
