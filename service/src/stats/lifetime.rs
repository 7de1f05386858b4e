//! The clicks of all time on links and tags.

use foldhash::HashMap;
use hopline_domain::{accounts::Permission, links::Link};

use crate::{
    Actor, Hopline, Result,
    db::{Batch, Sql, sql},
};

/// In a row of `link_totals` or `link_groups`.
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
    pub async fn tag_totals(&self, actor: &Actor) -> Result<Vec<TagTotals>> {
        let select = format!(
            "SELECT name, links, coalesce(clicks, 0), coalesce({BOT_CLICKS}, 0) FROM tags
            LEFT JOIN link_groups ON link_groups.workspace_id = tags.workspace_id AND kind = 'tag' AND key = tags.id
            WHERE tags.workspace_id = $1 ORDER BY lower(name), name"
        );
        let rows = self.db.read().all(sql!(select, actor.require(Permission::Read)?.workspace_id)).await?;
        Ok(rows
            .into_iter()
            .map(|(name, links, clicks, bot_clicks)| TagTotals { name, links, clicks, bot_clicks })
            .collect())
    }
}
