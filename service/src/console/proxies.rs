//! Noticing a proxy that `HOPLINE_TRUSTED_PROXIES` does not name.

use std::{
    net::IpAddr,
    sync::atomic::{AtomicI64, Ordering::Relaxed},
};

use hopline_domain::network::is_private;
use parking_lot::Mutex;

use crate::{
    Actor, Hopline, Result,
    clock::{HOUR, MINUTE},
    db::{Sql, sql},
};

#[derive(Default)]
pub(crate) struct StrayProxy {
    seen_at: AtomicI64,
    /// Empty for a public one, which could be a visitor's.
    address: Mutex<String>,
}

impl StrayProxy {
    pub fn lately(&self, now: i64) -> Option<String> {
        (now - self.seen_at.load(Relaxed) < HOUR).then(|| self.address.lock().clone())
    }
}

impl Hopline {
    /// For a request that has forwarding headers, from a peer that is not trusted.
    pub fn note_stray_proxy(&self, peer: IpAddr) {
        let now = self.clock.now();
        if now - self.stray_proxy.seen_at.load(Relaxed) > MINUTE {
            *self.stray_proxy.address.lock() = if is_private(peer) { peer.to_string() } else { String::new() };
            self.stray_proxy.seen_at.store(now, Relaxed);
        }
    }

    /// One that any node has met in the last hour: its address, or nothing if that is public.
    pub async fn stray_proxy(&self, actor: &Actor) -> Result<Option<String>> {
        actor.admin()?;
        let now = self.clock.now();
        let others: Option<String> = self
            .db
            .read()
            .one(sql!("SELECT max(stray_proxy) FROM processes WHERE is_running AND seen_at > $1", now - MINUTE))
            .await?;
        Ok(others.max(self.stray_proxy.lately(now)))
    }
}
