//! Filling the process cache from Redis and the database, many misses to a query.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use backon::{ConstantBuilder, Retryable};
use foldhash::{HashMap, HashSet};
use redis::AsyncCommands;
use tokio::task::JoinHandle;

use super::{Code, Family, FamilyKey};
use crate::{
    Error, Hopline, Result,
    clock::DAY,
    db::Batch,
    links::{COURSE, Course},
    redis_store::{BULK_DEADLINE, COMMAND_DEADLINE, LOOKUP_DEADLINE, Redis},
    screening::BLOCK,
};

pub(crate) const SHARED_ENTRY_LIFETIME: i64 = DAY;
/// Part of each Redis key. Raise it when [`Family`] changes shape.
const SHARED_FORMAT: u32 = 4;

type Families = HashMap<FamilyKey, Arc<Family>>;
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
        let (wanted, position, start) = (keys.iter().collect(), self.feed.position(), Instant::now());
        // Each of the pool's connections may turn out to have been closed by the server.
        let read = (|| self.db.promptly(self.read_stored(&wanted, position)))
            .retry(ConstantBuilder::new().with_delay(Duration::ZERO).with_max_times(2));
        let found = read.await;
        self.metrics.lookup_seconds.observe(start.elapsed().as_secs_f64());
        let found = found.inspect_err(|cause| self.directory.breaker.note_failure(cause))?;
        self.directory.breaker.note_success();
        for key in wanted.iter().filter(|key| !found.contains_key(key)) {
            self.directory.note_unknown(key, position, self.clock.now());
        }
        let answers = keys.iter().map(|key| found.get(key).cloned()).collect();
        self.warm(found.into_iter());
        Ok(answers)
    }

    async fn read_stored(&self, keys: &HashSet<&FamilyKey>, position: i64) -> Result<Families> {
        let keys: Vec<_> = keys.iter().map(|key| [key.domain_id.into(), key.fold.as_str().into()]).collect();
        let select = format!(
            "SELECT codes.domain_id, codes.fold, codes.code, codes.is_custom, {COURSE}, {BLOCK}
            FROM batch CROSS JOIN codes LEFT JOIN links ON links.id = codes.link_id
            LEFT JOIN campaigns ON campaigns.id = links.campaign_id
            WHERE codes.domain_id = batch.domain_id AND codes.fold = batch.fold"
        );
        let mut codes = HashMap::<_, Vec<_>>::default();
        for row in Batch::new("domain_id, fold", keys).rows(&self.db.lookups, &select).await? {
            let (domain_id, fold, text, is_custom): (_, _, String, _) = row.try_get_many_by_index()?;
            let target = Course::read(&row, 4, &self.site)?.map(Course::into_target);
            codes.entry(FamilyKey { domain_id, fold }).or_default().push(Code { text: text.into(), is_custom, target });
        }
        Ok(codes.into_iter().map(|(key, codes)| (key, Arc::new(Family { position, codes: codes.into() }))).collect())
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
