//! Every account: finding and suspending them, and making admins.

use hopline_domain::ProblemCode;

use super::{Listing, verb, workspaces::change_suspensions};
use crate::{
    Actor, Hopline, Result,
    accounts::{end_access, tickets::end_tickets},
    db::{Sql, sql},
    feed::Change,
};

pub struct Account {
    pub id: i64,
    pub email: String,
    pub is_admin: bool,
    pub is_suspended: bool,
    pub has_second_factor: bool,
    pub created_at: i64,
}

/// What a suspension or a restoration did to an account's workspaces.
pub struct WorkspacesAffected {
    pub changed: u64,
    /// The names of those that are suspended in their own right.
    pub suspended_separately: Vec<String>,
}

impl Hopline {
    pub async fn accounts(&self, actor: &Actor, listing: &Listing) -> Result<Vec<Account>> {
        actor.admin()?;
        let select = "SELECT id, email, is_admin, is_suspended, EXISTS (SELECT 1 FROM second_factors WHERE user_id = id), created_at FROM users";
        let account = |(id, email, is_admin, is_suspended, has_second_factor, created_at)| Account {
            id,
            email,
            is_admin,
            is_suspended,
            has_second_factor,
            created_at,
        };
        Ok(self.db.read().all(listing.query(select, "id", "email")?).await?.into_iter().map(account).collect())
    }

    /// Each workspace in which they are alone is suspended with them, and restored with them.
    pub async fn suspend_account(&self, actor: &Actor, id: i64, is_suspended: bool) -> Result<WorkspacesAffected> {
        let (mut change, email) = self.begin_account_change(actor, id).await?;
        change.db.run(sql!("UPDATE users SET is_suspended = $1 WHERE id = $2", is_suspended, id)).await?;
        let set = if is_suspended {
            end_access(&change, id).await?;
            "is_suspended = true, suspended_with = $1 WHERE NOT is_suspended
            AND id IN (SELECT workspace_id FROM members own WHERE user_id = $1
                AND NOT EXISTS (SELECT 1 FROM members WHERE workspace_id = own.workspace_id AND user_id <> $1))"
        } else {
            // Their reset links were kept only to tell their holder of the suspension. An intruder may hold one.
            end_tickets(&change, id).await?;
            "is_suspended = false, suspended_with = NULL WHERE suspended_with = $1"
        };
        let changed = change_suspensions(&mut change, sql!(set, id)).await?;
        let separate = "SELECT name FROM members JOIN workspaces ON workspaces.id = workspace_id
            WHERE user_id = $1 AND is_suspended AND coalesce(suspended_with, 0) <> $1 ORDER BY members.id";
        let suspended_separately = change.db.all(sql!(separate, id)).await?;
        self.audit(&change.db, actor.admin()?, format!("{} the account {email}", verb(is_suspended))).await?;
        self.commit(change).await?;
        Ok(WorkspacesAffected { changed, suspended_separately })
    }

    pub async fn set_admin(&self, actor: &Actor, id: i64, is_admin: bool) -> Result<()> {
        let (change, email) = self.begin_account_change(actor, id).await?;
        change.db.run(sql!("UPDATE users SET is_admin = $1 WHERE id = $2", is_admin, id)).await?;
        self.audit(
            &change.db,
            actor.admin()?,
            format!("Made {email} {}", if is_admin { "an admin" } else { "no longer an admin" }),
        )
        .await?;
        self.commit(change).await
    }

    /// Admins cannot change themselves, nor each other at once, so one always remains.
    async fn begin_account_change(&self, actor: &Actor, id: i64) -> Result<(Change, String)> {
        let (admin, change) = (actor.admin()?, self.begin_access_change().await?);
        let is_still_admin = sql!("SELECT is_admin AND NOT is_suspended FROM users WHERE id = $1", admin.id);
        if change.db.optional(is_still_admin).await? != Some(true) {
            return Err(ProblemCode::Forbidden.because("You are no longer an admin.").into());
        }
        if admin.id == id {
            return Err(ProblemCode::Conflict.because("Only another admin can do this to your account.").into());
        }
        let email = change.db.optional(sql!("SELECT email FROM users WHERE id = $1", id)).await?;
        Ok((change, email.ok_or_else(|| ProblemCode::NotFound.because("There is no such account."))?))
    }
}
