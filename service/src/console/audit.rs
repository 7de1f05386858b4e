use super::Listing;
use crate::{
    Actor, Hopline, Result, User,
    db::{Sql, sql},
};

pub struct AuditEntry {
    pub id: i64,
    pub at: i64,
    pub actor: String,
    pub action: String,
}

impl Hopline {
    /// It names the admin as they were then, so that it outlasts their account.
    pub(crate) async fn audit(&self, db: &impl Sql, admin: &User, action: String) -> Result<()> {
        let actor = if admin.email.is_empty() { "The command line" } else { &admin.email };
        db.run(sql!("INSERT INTO audit_log (at, actor, action) VALUES ($1, $2, $3)", self.clock.now(), actor, action))
            .await
            .map(drop)
    }

    pub async fn audit_log(&self, actor: &Actor, listing: &Listing) -> Result<Vec<AuditEntry>> {
        actor.admin()?;
        let rows = self
            .db
            .read()
            .all(listing.query("SELECT id, at, actor, action FROM audit_log", "id", "actor || ' ' || action")?)
            .await?;
        Ok(rows.into_iter().map(|(id, at, actor, action)| AuditEntry { id, at, actor, action }).collect())
    }
}
