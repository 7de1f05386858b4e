//! Following a short link: process cache, then Redis, then the database.

mod directory;
mod family;
mod load;

use std::{net::IpAddr, sync::Arc};

use bytes::Bytes;
pub(crate) use directory::Directory;
pub(crate) use family::{Code, Family, FamilyKey, Group, Target};
use hopline_domain::links::{code, forwarding};
pub(crate) use load::SHARED_ENTRY_LIFETIME;

use crate::{Hopline, Result};

/// A request for a short link.
pub struct Visit<'a> {
    /// As sent, without the leading slash.
    pub path: &'a str,
    pub query: &'a str,
    pub address: IpAddr,
    pub user_agent: &'a str,
    pub referrer: &'a str,
    /// False for HEAD and prefetch requests, which nobody has clicked yet.
    pub is_click: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Followed {
    Redirect(Bytes),
    Unknown,
    Expired,
    Deleted,
    Paused,
}

impl Hopline {
    /// Says where a visit leads. Its click is in the journal when this returns.
    pub async fn follow(self: &Arc<Self>, visit: &Visit<'_>) -> Result<Followed> {
        let followed = self.lead(visit).await;
        self.metrics.count_visit(&followed);
        followed
    }

    async fn lead(self: &Arc<Self>, visit: &Visit<'_>) -> Result<Followed> {
        let Some(asked) = code::from_path(visit.path) else { return Ok(Followed::Unknown) };
        let now = self.clock.now();
        let key = FamilyKey::of(&asked);
        let family = match self.directory.get(&key, now) {
            Some(family) => family,
            // Boxed, so that every hit does not carry the room that a miss needs.
            None => Box::pin(self.load_family(key)).await?,
        };
        let Some(found) = family.as_ref().and_then(|family| code::resolve(&asked, &family.codes)) else {
            return Ok(Followed::Unknown);
        };
        let Some(target) = &found.target else { return Ok(Followed::Deleted) };
        if target.expires_at.is_some_and(|expiry| expiry <= now) {
            return Ok(Followed::Expired);
        }
        if target.is_paused {
            return Ok(Followed::Paused);
        }
        let forwarded = target.forward_query.then(|| forwarding::forward_query(&target.destination, visit.query));
        let location = forwarded.flatten().unwrap_or_else(|| target.destination.to_string());
        if let Some(recorder) = self.recorder.get().filter(|_| visit.is_click) {
            recorder.record(visit, target.link_id, now).await;
        }
        Ok(Followed::Redirect(location.into()))
    }
}
