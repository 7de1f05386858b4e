//! Click totals.

use hopline_domain::{accounts::Permission, stats::Totals};
use jiff::Timestamp;

use crate::{
    Actor, Hopline, Result,
    db::{Sql, sql},
    links::LinkRef,
};

impl Hopline {
    /// The totals of one link, or of the whole workspace, from `from` until just before `to`.
    pub async fn totals(
        &self,
        actor: &Actor,
        link: Option<LinkRef<'_>>,
        from: Option<Timestamp>,
        to: Option<Timestamp>,
    ) -> Result<Totals> {
        let workspace_id = actor.require(Permission::Read)?.workspace_id;
        let (column, id) = match link {
            Some(name) => ("link_id", self.link_id(self.db.read(), workspace_id, name).await?),
            None => ("workspace_id", workspace_id),
        };
        let query = if from.is_none() && to.is_none() {
            let sum = |column| format!("CAST(coalesce(sum({column}), 0) AS BIGINT)");
            sql!(
                format!(
                    "SELECT {} FROM link_totals WHERE {column} = $1",
                    ["humans", "bots", "uniques"].map(sum).join(", ")
                ),
                id
            )
        } else {
            let count = format!(
                "SELECT count(*) FILTER (WHERE NOT is_bot), count(*) FILTER (WHERE is_bot), count(*) FILTER (WHERE is_unique)
                FROM link_totals JOIN clicks USING (link_id) WHERE {column} = $1 AND at >= $2 AND at < $3"
            );
            sql!(
                count,
                id,
                from.unwrap_or(Timestamp::MIN).as_millisecond(),
                to.unwrap_or(Timestamp::MAX).as_millisecond()
            )
        };
        let (human_clicks, bot_clicks, unique_clicks) = self.db.read().one(query).await?;
        Ok(Totals {
            click_count: human_clicks + bot_clicks,
            human_clicks,
            bot_clicks,
            imported_clicks: 0,
            unique_clicks,
        })
    }
}
