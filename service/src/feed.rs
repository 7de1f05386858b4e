//! The change feed, which keeps every node's caches true.
//!
//! A change takes the feed's lock first and holds it until it commits. So positions have no gaps,
//! become visible in order, and nothing that a change has read can move under it.

use std::sync::atomic::{AtomicI64, Ordering::SeqCst};

use serde::{Deserialize, Serialize};

use crate::{
    Error, Hopline, Result,
    clock::HOUR,
    db::{Database, Sql, Transaction, sql},
    redirects::{FamilyKey, SHARED_ENTRY_LIFETIME},
};

/// Longer than a Redis entry lives, so that a new node can judge every entry it finds.
const KEPT_FOR: i64 = 2 * SHARED_ENTRY_LIFETIME;
const PAGE: i64 = 5_000;

pub(crate) struct Feed {
    /// Every change up to here has been applied to this process's caches.
    followed: AtomicI64,
    /// Every change up to here is committed, so a read that starts now sees it.
    committed: AtomicI64,
}

/// The cached copies that a change makes wrong.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Outdated {
    pub families: Vec<FamilyKey>,
    pub all_links: bool,
    /// Keys, memberships or a workspace's settings.
    pub access: bool,
}

/// An open transaction that holds the feed's lock.
pub(crate) struct Change {
    pub db: Transaction,
    pub position: i64,
    pub has_new_codes: bool,
    pub outdated: Outdated,
    /// The link ids set aside for this change.
    pub link_ids: std::ops::RangeInclusive<i64>,
}

impl Feed {
    pub async fn at_head(db: &Database) -> Result<Self> {
        let head: i64 = db.read().one(sql!("SELECT position FROM feed_head")).await?;
        Ok(Self { followed: head.into(), committed: head.into() })
    }

    /// Take this before a read whose result is to be cached.
    pub fn position(&self) -> i64 {
        self.committed.load(SeqCst)
    }
}

impl Hopline {
    pub(crate) async fn begin_change(&self, new_links: usize) -> Result<Change> {
        let db = self.db.begin().await?;
        let advance = "UPDATE feed_head SET position = position + 1, last_link_id = last_link_id + $1
            RETURNING position, last_link_id";
        let (position, last): (i64, i64) = db.one(sql!(advance, new_links as i64)).await?;
        let link_ids = last - new_links as i64 + 1..=last;
        Ok(Change { db, position, has_new_codes: false, outdated: Outdated::default(), link_ids })
    }

    /// For a change to who may do what. It makes every node read its keys again.
    pub(crate) async fn begin_access_change(&self) -> Result<Change> {
        let mut change = self.begin_change(0).await?;
        change.outdated.access = true;
        Ok(change)
    }

    /// Commits, and puts the change in force on this node before returning.
    pub(crate) async fn commit(&self, change: Change) -> Result<()> {
        let Change { db, position, has_new_codes, outdated, .. } = change;
        let json = (outdated != Outdated::default()).then(|| serde_json::to_string(&outdated));
        let json = json.transpose().map_err(Error::internal)?;
        db.run(sql!("INSERT INTO feed VALUES ($1, $2, $3, $4)", position, self.clock.now(), has_new_codes, json))
            .await?;
        db.commit().await?;
        self.apply(position, has_new_codes, &outdated);
        self.unshare(&outdated.families);
        Ok(())
    }

    pub(crate) async fn follow_feed(&self) -> Result<()> {
        loop {
            let followed = self.feed.followed.load(SeqCst);
            let next =
                "SELECT position, has_new_codes, outdated FROM feed WHERE position > $1 ORDER BY position LIMIT $2";
            let changes: Vec<(i64, bool, Option<String>)> =
                self.db.unless_down(self.db.read().all(sql!(next, followed, PAGE))).await??;
            if let Some(&(first, ..)) = changes.first().filter(|(first, ..)| *first > followed + 1) {
                // This node was away for longer than the feed is kept.
                self.apply(first, true, &Outdated::everything());
            }
            for (position, has_new_codes, json) in &changes {
                self.apply(*position, *has_new_codes, &Outdated::read(json.as_deref()));
                self.feed.followed.store(*position, SeqCst);
            }
            if (changes.len() as i64) < PAGE {
                return Ok(());
            }
        }
    }

    /// Redis may have missed edits made before this node started.
    pub(crate) async fn recall_recent_edits(&self) -> Result<()> {
        if self.redis.is_none() {
            return Ok(());
        }
        let since = self.clock.now() - SHARED_ENTRY_LIFETIME - HOUR;
        let mut after = 0;
        loop {
            let next = "SELECT position, outdated FROM feed WHERE position > $1 AND at > $2 AND outdated IS NOT NULL
                ORDER BY position LIMIT $3";
            let edits: Vec<(i64, String)> = self.db.read().all(sql!(next, after, since, PAGE)).await?;
            let Some((last, _)) = edits.last() else { return Ok(()) };
            after = *last;
            edits.iter().for_each(|(position, json)| self.apply(*position, false, &Outdated::read(Some(json))));
        }
    }

    pub(crate) async fn prune_feed(&self) -> Result<u64> {
        // The newest row stays, so that a node which missed the others sees the gap.
        let prune = "DELETE FROM feed WHERE at < $1 AND position < (SELECT position FROM feed_head)
            AND position < (SELECT min(position) FROM feed) + $2";
        self.db.run_until_done(sql!(prune, self.clock.now() - KEPT_FOR, PAGE)).await
    }

    fn apply(&self, position: i64, has_new_codes: bool, outdated: &Outdated) {
        self.feed.committed.fetch_max(position, SeqCst);
        self.directory.apply(position, has_new_codes, outdated);
        if outdated.access {
            self.keys.outdate(position);
        }
    }
}

impl Outdated {
    pub fn everything() -> Self {
        Self { families: Vec::new(), all_links: true, access: true }
    }

    /// A change that this version cannot read might have outdated anything.
    fn read(json: Option<&str>) -> Self {
        json.map_or_else(Self::default, |json| serde_json::from_str(json).unwrap_or_else(|_| Self::everything()))
    }
}
