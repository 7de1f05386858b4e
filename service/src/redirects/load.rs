//! Filling the process cache from Redis and the database, many misses to a query.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use backon::{ConstantBuilder, Retryable};

use redis::AsyncCommands;
use tokio::task::JoinHandle;

use super::{Code, Family, FamilyKey};
use crate::{
    Error, Hopline, Result,
    clock::DAY,
    db::{Batch, Flag},
    links::{COURSE, Course},
    redis_store::{BULK_DEADLINE, COMMAND_DEADLINE, LOOKUP_DEADLINE, Redis},
};

pub(crate) const SHARED_ENTRY_LIFETIME: i64 = DAY;
/// Part of each Redis key. Raise it when [`Family`] changes shape.
const SHARED_FORMAT: u32 = 5;

impl Hopline {
    pub(super) async fn load_family(self: &Arc<Self>, key: FamilyKey) -> Result<Option<Arc<Family>>> {
        // Two queues, so that what Redis has never waits behind a database that is away.
        if self.redis.is_some() {
            let hopline = self.clone();
            let shared = self.directory.shared_loads.submit(key.clone(), move |keys| hopline.clone().load_shared(keys));
            if let Some(family) = shared.await? {
                return Ok(Some(family));
            }
        }
        if self.directory.breaker.is_open() {
            return Err(Error::database_is_away());
        }
        let hopline = self.clone();
        let stored = self.directory.stored_loads.submit(key, move |keys| hopline.clone().load_stored(keys));
        tokio::time::timeout(self.lookup_deadline(), stored).await.map_err(|_| {
            self.directory.breaker.note_failure("no answer in time");
            Error::database_is_away()
        })?
    }

    /// A file on this machine is never away, only busy, so it gets longer.
    fn lookup_deadline(&self) -> Duration {
        Duration::from_millis(
            self.settings.database_deadline_ms.map_or(if self.db.is_sqlite() { 2000 } else { 200 }, u64::from),
        )
    }

    /// Goes on past the deadline, so that a slow answer still fills the cache for the next visitor.
    async fn load_stored(self: Arc<Self>, keys: Vec<FamilyKey>) -> Result<Vec<Option<Arc<Family>>>> {
        let (position, start) = (self.feed.position(), Instant::now());
        // Each of the pool's connections may turn out to have been closed by the server.
        let read = (|| self.db.promptly(self.read_stored(&keys, position)))
            .retry(ConstantBuilder::new().with_delay(Duration::ZERO).with_max_times(2));
        let found = read.await;
        self.metrics.lookup_seconds.observe(start.elapsed().as_secs_f64());
        let found = found.inspect_err(|cause| self.directory.breaker.note_failure(cause))?;
        self.directory.breaker.note_success();
        for (key, _) in keys.iter().zip(&found).filter(|(_, family)| family.is_none()) {
            match &self.sieve {
                Some(sieve) => sieve.note_miss(),
                None => self.directory.note_unknown(key, position, self.clock.now()),
            }
        }
        self.warm(keys.into_iter().zip(found.iter().cloned()).filter_map(|(key, family)| Some((key, family?))));
        Ok(found)
    }

    /// In the order of the keys.
    async fn read_stored(&self, keys: &[FamilyKey], position: i64) -> Result<Vec<Option<Arc<Family>>>> {
        let rows = Vec::from_iter(
            keys.iter().zip(0_i64..).map(|(key, at)| [at.into(), key.domain_id.into(), key.fold.as_str().into()]),
        );
        let source = "FROM batch CROSS JOIN codes LEFT JOIN links ON links.id = codes.link_id LEFT JOIN campaigns ON campaigns.id = links.campaign_id
            WHERE codes.domain_id = batch.domain_id AND codes.fold = batch.fold";
        let columns = format!("batch.at, codes.code, codes.is_custom, {COURSE}");
        let mut families = Vec::from_iter(keys.iter().map(|_| Vec::with_capacity(1)));
        for (at, text, Flag(is_custom), mut row) in Batch::new("at, domain_id, fold", rows)
            .packed::<(usize, _, _, _)>(&self.db.lookups, &columns, source)
            .await?
        {
            families[at].push(Code {
                text,
                is_custom,
                target: Course::read(&mut row, &self.site)?.map(Course::into_target),
            });
        }
        Ok(families
            .into_iter()
            .map(|codes| (!codes.is_empty()).then(|| Arc::new(Family { position, codes: codes.into() })))
            .collect())
    }

    async fn load_shared(self: Arc<Self>, keys: Vec<FamilyKey>) -> Result<Vec<Option<Arc<Family>>>> {
        let mut entries: Vec<Option<Vec<u8>>> = Vec::new();
        if let Some(redis) = &self.redis {
            let mut get = redis::cmd("MGET");
            keys.iter().fold(&mut get, |get, key| get.arg(shared_key(redis, key)));
            let get = |mut redis| async move { get.query_async(&mut redis).await };
            entries = redis.attempt(LOOKUP_DEADLINE, get).await.unwrap_or_default();
        }
        entries.resize(keys.len(), None);
        let current = |(key, entry): (&FamilyKey, Option<Vec<u8>>)| {
            let family = Arc::new(postcard::from_bytes(&entry?).ok()?);
            self.directory.admit(key, &family).then_some(family)
        };
        Ok(keys.iter().zip(entries).map(current).collect())
    }

    /// Caches families here at once, and in Redis by the time the task ends.
    pub(crate) fn warm(&self, families: impl Iterator<Item = (FamilyKey, Arc<Family>)>) -> Option<JoinHandle<()>> {
        let admitted = families.filter(|(key, family)| self.directory.admit(key, family));
        let families: Vec<_> = admitted.filter(|_| self.redis.is_some()).collect();
        let redis = self.redis.clone().filter(|_| !families.is_empty())?;
        Some(tokio::spawn(async move {
            for chunk in families.chunks(500) {
                let mut pipeline = redis::pipe();
                for (key, family) in chunk {
                    if let Ok(entry) = postcard::to_stdvec(family) {
                        pipeline.pset_ex(shared_key(&redis, key), entry, SHARED_ENTRY_LIFETIME as u64).ignore();
                    }
                }
                let send = |mut redis| async move { pipeline.exec_async(&mut redis).await };
                if redis.attempt(BULK_DEADLINE, send).await.is_none() {
                    return;
                }
            }
        }))
    }

    /// Only tidiness: no node trusts these entries any more.
    pub(crate) fn unshare(&self, keys: &[FamilyKey]) {
        let Some(redis) = self.redis.clone().filter(|_| !keys.is_empty()) else { return };
        let keys: Vec<_> = keys.iter().map(|key| shared_key(&redis, key)).collect();
        tokio::spawn(async move {
            redis.attempt(COMMAND_DEADLINE, |mut redis| async move { redis.del::<_, ()>(keys).await }).await
        });
    }
}

fn shared_key(redis: &Redis, key: &FamilyKey) -> String {
    redis.key("cache", format_args!("{SHARED_FORMAT}:{}:{}", key.domain_id, key.fold))
}
