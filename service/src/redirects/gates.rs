//! What may stand between a visitor and a destination: a password, a click limit, or a preview.

use std::{
    collections::BTreeMap,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use hopline_domain::{Problem, ProblemCode};

use super::{Followed, Page, PageKind, Smart, Visit};
use crate::{
    Hopline, Result,
    accounts::passwords,
    batcher::Batcher,
    clicks::is_previewer,
    clock::MINUTE,
    db::{Sql, sql},
    limits::Rule,
};

/// Only addresses are limited, so that no stranger can lock a link for its real visitors.
const GUESSES_ON_A_LINK: u32 = 10;
const GUESSES_ON_ANY: u32 = 60;

/// A link and its limit, answered by whether a use was left.
pub(crate) struct UseQueue(Batcher<(i64, u32), bool>);

impl Default for UseQueue {
    fn default() -> Self {
        Self(Batcher::new(1))
    }
}

impl Hopline {
    /// `None` lets the visitor through, and has then spent a use.
    pub(super) async fn pass_gates(
        self: &Arc<Self>,
        visit: &Visit<'_>,
        link_id: i64,
        smart: &Smart,
        location: &str,
    ) -> Result<Option<Followed>> {
        let behaviour = &smart.behaviour;
        let page = |kind| Ok(Some(Followed::Page(Box::new(Page { kind, preview: behaviour.preview.clone() }))));
        let is_preview = visit.submitted.is_none() && is_previewer(visit.user_agent);
        if !behaviour.is_guarded() {
            return if is_preview { page(PageKind::Social(location.to_owned())) } else { Ok(None) };
        }
        let is_asked_first = visit.submitted.is_none()
            && (behaviour.password_hash.is_some() || is_preview || !visit.is_click || self.scanners.suspects(visit));
        if let Some(limit) = behaviour.max_clicks
            && (smart.is_spent.load(Relaxed) || is_asked_first && self.uses_of(link_id).await? >= limit.into())
        {
            return Ok(Some(Followed::Spent));
        }
        if is_asked_first {
            return page(if behaviour.password_hash.is_some() { PageKind::Password(None) } else { PageKind::Continue });
        }
        if let Some(hash) = &behaviour.password_hash
            && let Some(refusal) = self.check_link_password(visit, link_id, hash).await?
        {
            return page(PageKind::Password(Some(refusal)));
        }
        let Some(limit) = behaviour.max_clicks else { return Ok(None) };
        let hopline = self.clone();
        let spend = move |wanted| {
            let hopline = hopline.clone();
            async move { hopline.db.unless_down(hopline.spend_uses(wanted)).await? }
        };
        let is_granted = self.uses.0.submit((link_id, limit), spend).await?;
        smart.is_spent.fetch_or(!is_granted, Relaxed);
        Ok((!is_granted).then_some(Followed::Spent))
    }

    async fn check_link_password(&self, visit: &Visit<'_>, link_id: i64, hash: &str) -> Result<Option<Problem>> {
        let address = self.limiter.address(visit.address);
        let rules =
            [(link_id.to_string(), GUESSES_ON_A_LINK), ("any".to_owned(), GUESSES_ON_ANY)].map(|(link, limit)| Rule {
                subject: format!("link-password:{address}:{link}"),
                limit,
                length: 10 * MINUTE,
            });
        if let Err(refusal) = self.spend(&rules, 1, "wrong passwords").await {
            return Ok(Some(refusal));
        }
        if !passwords::matches(visit.submitted.unwrap_or_default(), Some(hash.to_owned())).await? {
            return Ok(Some(ProblemCode::Forbidden.because("That is not the password.")));
        }
        self.refund(&rules).await;
        Ok(None)
    }

    async fn uses_of(&self, link_id: i64) -> Result<i64> {
        Ok(self
            .db
            .promptly(self.db.lookups.optional(sql!("SELECT used FROM link_uses WHERE link_id = $1", link_id)))
            .await?
            .unwrap_or(0))
    }

    /// Committed before anyone is sent on, so a crash can waste a use and never grant one twice.
    async fn spend_uses(&self, wanted: Vec<(i64, u32)>) -> Result<Vec<bool>> {
        // In order, so that two nodes never wait for each other's rows.
        let (db, mut used) = (self.db.begin().await?, BTreeMap::from_iter(wanted.iter().map(|(id, _)| (*id, 0_i64))));
        for (id, used) in &mut used {
            *used = db.one(sql!("INSERT INTO link_uses VALUES ($1, 0) ON CONFLICT (link_id) DO UPDATE SET used = link_uses.used RETURNING used", *id)).await?;
        }
        let grant = |(id, limit): (i64, u32)| {
            used.get_mut(&id).filter(|used| **used < limit.into()).map(|used| *used += 1).is_some()
        };
        let granted = wanted.into_iter().map(grant).collect();
        for (id, used) in used {
            db.run(sql!("UPDATE link_uses SET used = $1 WHERE link_id = $2", used, id)).await?;
        }
        db.commit().await?;
        Ok(granted)
    }
}
