//! Blocking links that exist, and lifting blocks whose cause has gone.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

use crate::{
    Hopline, Result,
    db::{Batch, Sql, sql},
    feed::Change,
    links::{COURSE, Course, CourseRow, StoredLink, shelf},
    off_thread,
};

const LINKS_A_READ: i64 = 5000;
/// By then, every write that was checked against the old lists has landed.
const SETTLED_AFTER: i64 = 3000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum BlockKind {
    List,
    Google,
    Admin,
    Suspension,
    Overruled,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Block {
    pub kind: BlockKind,
    pub reason: String,
}

impl Block {
    /// From its kind, a space and its reason.
    pub fn read(text: String) -> Option<Box<Self>> {
        let (kind, reason) = text.split_once(' ')?;
        Some(Box::new(Self { kind: kind.parse().unwrap_or(BlockKind::Admin), reason: reason.to_owned() }))
    }
}

fn fingerprint(link: &StoredLink) -> i64 {
    SipHasher13::new().hash(Vec::from_iter(link.destinations()).join(" ").as_bytes()) as i64
}

/// `None` lifts a link's block.
pub(crate) async fn save_blocks(change: &mut Change, blocks: &[(&StoredLink, Option<Block>)]) -> Result<()> {
    let ids = Vec::from_iter(blocks.iter().map(|(link, _)| link.id));
    Batch::of_ids(&ids).run(&change.db, "DELETE FROM blocks WHERE link_id IN (SELECT id FROM batch)").await?;
    let row = |(link, block): &(&StoredLink, Option<Block>)| {
        block.clone().map(|Block { kind, reason }| {
            [link.id.into(), <&str>::from(kind).into(), reason.into(), fingerprint(link).into()]
        })
    };
    Batch::new("link_id, kind, reason, destinations", Vec::from_iter(blocks.iter().filter_map(row)))
        .insert_into(&change.db, "blocks")
        .await?;
    change.outdated.families.extend(blocks.iter().flat_map(|(link, _)| link.codes().map(|code| link.key(code))));
    Ok(())
}

impl Hopline {
    /// Gives each link the block that it deserves now, and returns those that changed.
    /// `threats` are Safe Browsing's answers by link, if it was just asked.
    pub(crate) async fn settle_blocks(
        &self,
        change: &mut Change,
        links: &mut [StoredLink],
        threats: Option<&HashMap<i64, String>>,
    ) -> Result<u64> {
        let select =
            "SELECT link_id, kind || ' ' || reason, destinations FROM batch CROSS JOIN blocks WHERE link_id = batch.id";
        let rows: Vec<(i64, String, i64)> =
            Batch::of_ids(&Vec::from_iter(links.iter().map(|link| link.id))).all(&change.db, select).await?;
        let mut stored: HashMap<_, _> =
            rows.into_iter().filter_map(|(id, text, print)| Some((id, (*Block::read(text)?, print)))).collect();
        let (policy, mut changed) = (self.policy(), Vec::new());
        for link in links {
            let (old, print) = stored.remove(&link.id).unzip();
            let threat = match (&old, threats) {
                (Some(Block { kind: BlockKind::Admin, .. }), _) => continue,
                (Some(Block { kind: BlockKind::Overruled, .. }), _) if print == Some(fingerprint(link)) => continue,
                (_, Some(threats)) => {
                    threats.get(&link.id).map(|reason| Block { kind: BlockKind::Google, reason: reason.clone() })
                }
                (_, None) => old.clone().filter(|old| old.kind == BlockKind::Google && self.safe_browsing.is_some()),
            };
            let listed = || {
                link.destinations()
                    .find_map(|url| policy.objection(link.workspace_id, url))
                    .map(|reason| Block { kind: BlockKind::List, reason })
            };
            let new = threat.or_else(listed);
            if new != old {
                link.block = new.clone().map(Box::new);
                changed.push((&*link, new));
            }
        }
        save_blocks(change, &changed).await?;
        Ok(changed.len() as u64)
    }

    pub(super) async fn settle_blocks_of(&self, ids: &[i64], threats: Option<&HashMap<i64, String>>) -> Result<u64> {
        let mut changed = 0;
        for ids in ids.chunks(1000) {
            let mut change = self.begin_change(0).await?;
            let mut links = StoredLink::load(&change.db, &self.site, ids).await?;
            changed += self.settle_blocks(&mut change, &mut links, threats).await?;
            self.commit(change).await?;
        }
        Ok(changed)
    }

    /// Waits a moment, which is enough for all but a very large instance.
    pub(crate) async fn screen_links_briefly(self: &Arc<Self>) {
        let hopline = self.clone();
        let scan =
            off_thread(async move { hopline.stopping.run_until_cancelled(hopline.screen_links()).await.transpose() });
        let _ = tokio::time::timeout(Duration::from_secs(2), scan).await;
    }

    pub(crate) async fn screen_links_when_settled(&self) -> Result<u64> {
        self.follow_feed().await?;
        let left = self.policy().changed_at + SETTLED_AFTER - self.clock.now();
        tokio::time::sleep(Duration::from_millis(left.clamp(0, SETTLED_AFTER) as u64)).await;
        self.screen_links().await
    }

    /// Returns how many links it blocked or let go.
    async fn screen_links(&self) -> Result<u64> {
        let (mut after, mut changed, policy) = (0, 0, self.policy());
        if !policy.has_lists() {
            return self
                .settle_blocks_of(
                    &self.db.read().all(sql!("SELECT link_id FROM blocks WHERE kind IN ('list', 'google')")).await?,
                    None,
                )
                .await;
        }
        loop {
            let links = self.courses_after(after, LINKS_A_READ).await?;
            // A newer policy has started a scan of its own, or made the job due.
            let Some((_, last)) = links.last().filter(|_| self.policy().changed_at == policy.changed_at) else {
                return Ok(changed);
            };
            after = last.link_id;
            let is_in_doubt = |(workspace_id, course): &&(i64, Course)| {
                let objection = course.destinations().find_map(|url| policy.objection(*workspace_id, url));
                objection.as_ref()
                    != course
                        .block
                        .as_ref()
                        .filter(|block| matches!(block.kind, BlockKind::List | BlockKind::Google))
                        .map(|block| &block.reason)
            };
            changed += self
                .settle_blocks_of(
                    &Vec::from_iter(links.iter().filter(is_in_doubt).map(|(_, course)| course.link_id)),
                    None,
                )
                .await?;
        }
    }

    /// Each with its workspace.
    pub(super) async fn courses_after(&self, id: i64, limit: i64) -> Result<Vec<(i64, Course)>> {
        let next = "FROM (SELECT * FROM links WHERE id > $1 AND shelf <> $2 ORDER BY id LIMIT $3) AS links LEFT JOIN campaigns ON campaigns.id = links.campaign_id";
        let rows: Vec<(i64, CourseRow)> =
            self.db.read().packed(&format!("links.workspace_id, {COURSE}"), sql!(next, id, shelf::NONE, limit)).await?;
        let read = |(workspace_id, mut row)| Ok(Some(workspace_id).zip(Course::read(&mut row, &self.site)?));
        let mut courses = rows.into_iter().map(read).filter_map(Result::transpose).collect::<Result<Vec<_>>>()?;
        courses.sort_unstable_by_key(|(_, course)| course.link_id);
        Ok(courses)
    }
}
