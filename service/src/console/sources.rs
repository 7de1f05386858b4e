//! Noticing an address that makes many links to many hosts, as spammers do. Only a keyed hash of it is kept.

use hopline_domain::{network::MAX_HOST_BYTES, text};

use super::PAGE_SIZE;
use crate::{
    Actor, DAY, Hopline, Result,
    db::{Batch, Sql, Transaction, sql},
    links::StoredLink,
    screening::{Block, BlockKind, host_of},
};

const KEPT_FOR: i64 = 30 * DAY;
const WATCHED_FOR: i64 = 7 * DAY;
const MANY_LINKS: i64 = 30;
const MANY_HOSTS: i64 = 15;

pub struct Source {
    pub hash: String,
    pub links: i64,
    pub hosts: i64,
    pub blocked: i64,
    pub last_at: i64,
}

pub(crate) async fn note_sources(db: &Transaction, links: Vec<(&StoredLink, &str)>, now: i64) -> Result<()> {
    let row = |(link, source): (&StoredLink, &str)| {
        [
            link.id.into(),
            source.into(),
            format!("{:.MAX_HOST_BYTES$}", host_of(&link.settings.destination)).into(),
            now.into(),
        ]
    };
    Batch::new("link_id, source, host, at", Vec::from_iter(links.into_iter().map(row)))
        .insert_into(db, "link_sources")
        .await
        .map(drop)
}

impl Hopline {
    pub async fn flagged_sources(&self, actor: &Actor) -> Result<Vec<Source>> {
        actor.admin()?;
        let select = "SELECT source, count(*), count(DISTINCT host), count(kind), max(at) FROM link_sources LEFT JOIN blocks USING (link_id)
            WHERE at > $1 GROUP BY source HAVING count(*) >= $2 AND count(DISTINCT host) >= $3 ORDER BY 5 DESC LIMIT $4";
        let rows = self
            .db
            .read()
            .all(sql!(select, self.clock.now() - WATCHED_FOR, MANY_LINKS, MANY_HOSTS, PAGE_SIZE as i64))
            .await?;
        Ok(rows
            .into_iter()
            .map(|(hash, links, hosts, blocked, last_at)| Source { hash, links, hosts, blocked, last_at })
            .collect())
    }

    /// Blocks every link that is still known to come from it, and returns how many.
    pub async fn block_source(&self, actor: &Actor, source: &str) -> Result<usize> {
        let (admin, source) = (actor.admin()?, text::line("source", source, 100)?);
        let ids: Vec<i64> = self
            .db
            .read()
            .all(sql!("SELECT id FROM link_sources JOIN links ON id = link_id WHERE source = $1", source))
            .await?;
        for ids in ids.chunks(1000) {
            self.rule_on_links(
                admin,
                ids,
                Block { kind: BlockKind::Admin, reason: "An admin has blocked it as one of a flood.".to_owned() },
            )
            .await?;
        }
        Ok(ids.len())
    }

    pub(crate) async fn forget_sources(&self) -> Result<u64> {
        let forget =
            "DELETE FROM link_sources WHERE link_id IN (SELECT link_id FROM link_sources WHERE at < $1 LIMIT 5000)";
        let before = self.clock.now() - KEPT_FOR;
        Ok(self.db.run_until_done(sql!(forget, before)).await? + self.forget_reports(before).await?)
    }
}
