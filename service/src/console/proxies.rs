//! Remembering that a proxy is not set up right, so that the console can say how to mend it.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::{
    Actor, Hopline, Result,
    clock::{HOUR, MINUTE},
    db::{Sql, sql},
};

#[derive(Default)]
pub(crate) struct StrayProxy {
    seen_at: AtomicI64,
    advice: Mutex<String>,
}

impl StrayProxy {
    pub fn lately(&self, now: i64) -> Option<String> {
        (now - self.seen_at.load(Relaxed) < HOUR).then(|| self.advice.lock().clone())
    }
}

impl Hopline {
    /// For a request whose address is probably a proxy's. `advice` runs about once a minute, and is stored.
    pub fn note_proxy_advice(&self, advice: impl FnOnce() -> String) {
        let now = self.clock.now();
        if now - self.stray_proxy.seen_at.load(Relaxed) > MINUTE {
            *self.stray_proxy.advice.lock() = advice();
            self.stray_proxy.seen_at.store(now, Relaxed);
        }
    }

    /// What any node has noted in the last hour.
    pub async fn proxy_advice(&self, actor: &Actor) -> Result<Option<String>> {
        actor.admin()?;
        let now = self.clock.now();
        let others: Option<String> = self
            .db
            .read()
            .one(sql!("SELECT max(stray_proxy) FROM processes WHERE is_running AND seen_at > $1", now - MINUTE))
            .await?;
        Ok(self.stray_proxy.lately(now).or(others))
    }
}
