//! The change feed, which keeps every node's caches true.
//!
//! A change takes the feed's lock first and holds it until it commits. So positions have no gaps,
//! become visible in order, and nothing that a change has read can move under it.

use std::{
    sync::atomic::{AtomicI64, Ordering::SeqCst},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::{
    Error, Hopline, Result,
    clock::HOUR,
    db::{Database, Sql, Transaction, sql},
    redirects::{FamilyKey, Group, SHARED_ENTRY_LIFETIME},
};

/// Longer than a Redis entry lives, so that a new node can judge every entry it finds.
const KEPT_FOR: i64 = 2 * SHARED_ENTRY_LIFETIME;
const PAGE: i64 = 5_000;

/// Further than a lost stretch of history could have gone, in positions and in link ids.
const LEAP: i64 = 100_000_000;

/// A position, and the time in its row if there is one. Another time there means another history.
type Mark = (i64, Option<i64>);

pub(crate) struct Feed {
    /// Every change up to here has been applied to this process's caches.
    followed: Mutex<Mark>,
    /// When it last found no change left to follow.
    caught_up_at: Mutex<Instant>,
    following: tokio::sync::Mutex<()>,
    /// Every change up to here is committed, so a read that starts now sees it.
    committed: AtomicI64,
    /// The position of the last change to what is held in memory.
    held_changed: AtomicI64,
    /// That as it was before the last read. The lock keeps an older read from replacing a newer one.
    held_read: tokio::sync::Mutex<i64>,
}

/// The cached copies that a change makes wrong.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Outdated {
    pub families: Vec<FamilyKey>,
    pub groups: Vec<Group>,
    pub all_links: bool,
    /// Keys, memberships or a workspace's settings.
    pub access: bool,
    /// What every node holds in memory: custom domains, certificates, workspaces' own addresses and the policy.
    pub held: bool,
}

/// An open transaction that holds the feed's lock.
pub(crate) struct Change {
    pub db: Transaction,
    pub position: i64,
    pub has_new_codes: bool,
    /// Whether any workspace has one. It spares most instances a query.
    pub has_webhooks: bool,
    pub outdated: Outdated,
    /// The link ids set aside for this change.
    pub link_ids: std::ops::RangeInclusive<i64>,
}

impl Feed {
    pub async fn at_head(db: &Database) -> Result<Self> {
        let head: Mark =
            db.read().one(sql!("SELECT position, at FROM feed_head LEFT JOIN feed USING (position)")).await?;
        Ok(Self {
            followed: head.into(),
            caught_up_at: Instant::now().into(),
            following: Default::default(),
            committed: head.0.into(),
            held_changed: 0.into(),
            held_read: 0.into(),
        })
    }

    /// For how long others' changes may have gone unnoticed.
    pub fn age(&self) -> Duration {
        self.caught_up_at.lock().elapsed()
    }

    /// Take this before a read whose result is to be cached.
    pub fn position(&self) -> i64 {
        self.committed.load(SeqCst)
    }
}

impl Hopline {
    pub(crate) async fn begin_change(&self, new_links: usize) -> Result<Change> {
        let (known, db) = (self.feed.position(), self.db.begin().await?);
        let advance = "UPDATE feed_head SET position = position + 1, last_link_id = last_link_id + $1,
            last_edit = CASE WHEN $1 = 0 THEN position + 1 ELSE last_edit END
            RETURNING position, last_link_id, EXISTS (SELECT 1 FROM webhooks)";
        let (position, last, has_webhooks): (i64, i64, bool) = db.one(sql!(advance, new_links as i64)).await?;
        let link_ids = last - new_links as i64 + 1..=last;
        let mut change =
            Change { db, position, has_new_codes: false, has_webhooks, outdated: Outdated::default(), link_ids };
        if position <= known {
            change.leap_past(known).await?;
        }
        Ok(change)
    }

    /// For a change to who may do what. It makes every node read its keys again.
    pub(crate) async fn begin_access_change(&self) -> Result<Change> {
        let mut change = self.begin_change(0).await?;
        change.outdated.access = true;
        Ok(change)
    }

    pub(crate) async fn begin_held_change(&self) -> Result<Change> {
        let mut change = self.begin_change(0).await?;
        change.outdated.held = true;
        Ok(change)
    }

    async fn read_held_if_outdated(&self) -> Result<()> {
        let mut read = self.feed.held_read.lock().await;
        let changed = self.feed.held_changed.load(SeqCst);
        if *read < changed {
            self.read_held().await?;
            *read = changed;
        }
        Ok(())
    }

    pub(crate) async fn read_held(&self) -> Result<()> {
        self.read_hosts().await?;
        self.read_own_addresses().await?;
        self.read_policy().await
    }

    /// Commits, and puts the change in force on this node before returning.
    pub(crate) async fn commit(&self, change: Change) -> Result<()> {
        let Change { db, position, has_new_codes, outdated, .. } = change;
        let json = (outdated != Outdated::default()).then(|| serde_json::to_string(&outdated));
        let json = json.transpose().map_err(Error::internal)?;
        db.run(sql!("INSERT INTO feed VALUES ($1, $2, $3, $4)", position, self.clock.now(), has_new_codes, json))
            .await?;
        db.commit().await?;
        self.sieve.iter().filter(|_| has_new_codes).for_each(|sieve| sieve.signal_new_codes(position));
        self.apply(position, has_new_codes, &outdated);
        self.unshare(&outdated.families);
        // If this fails, following the feed tries again.
        if outdated.held {
            let _ = self.read_held_if_outdated().await;
        }
        Ok(())
    }

    pub(crate) async fn follow_feed(&self) -> Result<()> {
        let _alone = self.feed.following.lock().await;
        loop {
            let (followed, stamp) = *self.feed.followed.lock();
            let next = "SELECT position, at, has_new_codes, outdated FROM feed WHERE position >= $1 ORDER BY position LIMIT $2";
            let changes: Vec<(i64, i64, bool, Option<String>)> =
                self.db.promptly(self.db.read().all(sql!(next, followed, PAGE))).await?;
            let has_leapt = changes.last().is_some_and(|(last, ..)| *last >= followed + LEAP);
            if stamp.is_some()
                && !has_leapt
                && changes.first().is_none_or(|(position, at, ..)| (*position, Some(*at)) != (followed, stamp))
            {
                let mut change = self.db.promptly(self.begin_change(0)).await?;
                if !change.outdated.all_links {
                    change.leap_past(self.feed.position()).await?;
                }
                self.commit(change).await?;
            }
            let mut previous = followed;
            for (position, at, has_new_codes, json) in changes.iter().filter(|(position, ..)| *position > followed) {
                // After a gap, anything may have changed.
                match std::mem::replace(&mut previous, *position) + 1 == *position {
                    true => self.apply(*position, *has_new_codes, &Outdated::read(json.as_deref())),
                    false => self.apply(*position, true, &Outdated::everything()),
                }
                *self.feed.followed.lock() = (*position, Some(*at));
            }
            if (changes.len() as i64) < PAGE {
                *self.feed.caught_up_at.lock() = Instant::now();
                return self.read_held_if_outdated().await;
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
        self.sieve.iter().for_each(|sieve| sieve.apply(has_new_codes, outdated));
        self.directory.apply(position, has_new_codes, outdated);
        if outdated.held {
            self.feed.held_changed.fetch_max(position, SeqCst);
        }
        if outdated.access {
            self.keys.outdate(position);
        }
    }
}

impl Change {
    /// The database has gone back in time, as after a failover to a standby that lagged. Caches and journals still
    /// hold positions and link ids from the lost stretch, so none of those may be given out again.
    async fn leap_past(&mut self, known: i64) -> Result<()> {
        tracing::warn!("the database has lost its latest changes, so every cached link is read again");
        self.position = self.position.max(known) + LEAP;
        self.db
            .run(sql!("UPDATE feed_head SET position = $1, last_link_id = last_link_id + $2", self.position, LEAP))
            .await?;
        self.link_ids = self.link_ids.start() + LEAP..=self.link_ids.end() + LEAP;
        (self.outdated, self.has_new_codes) = (Outdated::everything(), true);
        Ok(())
    }
}

impl Outdated {
    pub fn everything() -> Self {
        Self { all_links: true, access: true, held: true, ..Self::default() }
    }

    /// A change that this version cannot read might have outdated anything.
    fn read(json: Option<&str>) -> Self {
        json.map_or_else(Self::default, |json| serde_json::from_str(json).unwrap_or_else(|_| Self::everything()))
    }
}
