//! Links made in a browser without an account. They live in a workspace that has no members yet.

use hopline_domain::links::Link;

use super::stored::{StoredLink, shelf};
use crate::{
    Actor, Hopline, Result, Visitor,
    db::{Sql, sql},
    feed::Change,
    redirects::FamilyKey,
    secret,
};

pub fn new_guest_token() -> String {
    secret::token()
}

impl Hopline {
    /// The newest links of the actor's workspace, or of their browser if they have no account.
    pub async fn recent_links(&self, actor: &Actor, limit: u16) -> Result<Vec<Link>> {
        let Some(workspace_id) = self.readable_workspace(actor).await? else { return Ok(Vec::new()) };
        let newest = "SELECT id FROM links WHERE workspace_id = $1 AND shelf = $2 ORDER BY id DESC LIMIT $3";
        let ids = self.db.read().all(sql!(newest, workspace_id, shelf::MAIN, i64::from(limit))).await?;
        Ok(StoredLink::load(self.db.read(), &self.site, &ids)
            .await?
            .into_iter()
            .map(|link| link.into_link(self))
            .collect())
    }

    /// `None` for a visitor whose browser has made no link.
    pub(super) async fn readable_workspace(&self, actor: &Actor) -> Result<Option<i64>> {
        match (actor, guest_hash(actor)) {
            (Actor::Member(_), _) => Ok(Some(actor.require(hopline_domain::accounts::Permission::Read)?.workspace_id)),
            (_, Some(hash)) => {
                self.db.read().optional(sql!("SELECT id FROM workspaces WHERE guest_hash = $1", hash)).await
            }
            (_, None) => Ok(None),
        }
    }

    pub(super) async fn make_guest_workspace(&self, actor: &Actor) -> Result<Option<i64>> {
        let Some(hash) = guest_hash(actor) else { return Ok(None) };
        let make = "INSERT INTO workspaces (name, is_self_registered, guest_hash, created_at) VALUES ('', true, $1, $2)
            ON CONFLICT (guest_hash) DO UPDATE SET guest_hash = $1 RETURNING id";
        self.db.write().optional(sql!(make, hash, self.clock.now())).await
    }
}

/// Turns a browser's workspace, if it has one, into a new user's. Its links stop being anonymous.
pub(crate) async fn adopt_guest_links(change: &mut Change, visitor: &Visitor, user_id: i64) -> Result<Option<i64>> {
    let Some(token) = &visitor.guest_token else { return Ok(None) };
    let adopt = "UPDATE workspaces SET guest_hash = NULL WHERE guest_hash = $1 RETURNING id";
    let Some(workspace_id) = change.db.optional::<i64>(sql!(adopt, secret::hash(token))).await? else {
        return Ok(None);
    };
    let claim = "UPDATE links SET created_by = $1, has_default_expiry = false,
            expires_at = CASE WHEN has_default_expiry THEN NULL ELSE expires_at END,
            grace_from = CASE WHEN has_default_expiry THEN NULL ELSE grace_from END
        WHERE workspace_id = $2 RETURNING code";
    let codes: Vec<String> = change.db.all(sql!(claim, user_id, workspace_id)).await?;
    change.outdated.families.extend(codes.iter().map(|code| FamilyKey::of(crate::domains::BASE_DOMAIN, code)));
    Ok(Some(workspace_id))
}

fn guest_hash(actor: &Actor) -> Option<Vec<u8>> {
    let Actor::Visitor(visitor) = actor else { return None };
    visitor.guest_token.as_ref().map(secret::hash)
}
