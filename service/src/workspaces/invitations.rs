use hopline_domain::{
    ProblemCode,
    accounts::{PendingInvitation, Permission, Role},
};
use sea_orm::ActiveValue::Set;

use super::add_member;
use crate::{
    Actor, Hopline, Result,
    accounts::{Via, parse_stored, rows::ticket, tickets::Purpose},
    clock::{DAY, timestamp},
    db::{Sql, sql},
    feed::Change,
};

const LIFETIME: i64 = 7 * DAY;
const MAX_OPEN: usize = 200;

/// What the holder of an invitation is shown.
pub struct Invitation {
    pub workspace_id: i64,
    pub workspace_name: String,
    pub inviter: String,
    pub role: Role,
}

impl Hopline {
    /// Returns a link that lets one person in, within a week.
    pub async fn invite(&self, actor: &Actor, role: Role) -> Result<String> {
        let member = actor.require(Permission::ManageWorkspace)?;
        if self.pending_invitations(actor).await?.len() >= MAX_OPEN {
            return Err(ProblemCode::Conflict
                .because(format!("A workspace can have at most {MAX_OPEN} open invitations. Withdraw one."))
                .into());
        }
        let key_id = if let Via::Key { id, .. } = member.user.via { Some(id) } else { None };
        let key_expiry = sql!("SELECT expires_at FROM api_keys WHERE id = $1 AND expires_at IS NOT NULL", key_id);
        let lifetime = self
            .db
            .read()
            .optional::<i64>(key_expiry)
            .await?
            .map_or(LIFETIME, |at| LIFETIME.min(at - self.clock.now()));
        let (member_id, key_id) = (Set(Some(member.id)), Set(key_id));
        let about = ticket::ActiveModel {
            member_id,
            key_id,
            role: Set(Some(<&str>::from(role).to_owned())),
            ..Default::default()
        };
        self.issue_ticket(Purpose::Join, lifetime, about).await
    }

    pub async fn pending_invitations(&self, actor: &Actor) -> Result<Vec<PendingInvitation>> {
        let workspace_id = actor.require(Permission::ManageWorkspace)?.workspace_id;
        let select =
            "SELECT tickets.id, tickets.role, expires_at FROM tickets JOIN members ON members.id = tickets.member_id
            WHERE members.workspace_id = $1 AND expires_at > $2 ORDER BY tickets.id";
        let rows = self.db.read().all(sql!(select, workspace_id, self.clock.now())).await?;
        rows.into_iter()
            .map(|(id, role, expires_at)| {
                Ok(PendingInvitation { id, role: parse_stored(role)?, expires_at: timestamp(expires_at) })
            })
            .collect()
    }

    pub async fn withdraw_invitation(&self, actor: &Actor, id: i64) -> Result<()> {
        let workspace_id = actor.require(Permission::ManageWorkspace)?.workspace_id;
        let delete =
            "DELETE FROM tickets WHERE id = $1 AND member_id IN (SELECT id FROM members WHERE workspace_id = $2)";
        match self.db.write().run(sql!(delete, id, workspace_id)).await? {
            0 => Err(ProblemCode::NotFound.because("This workspace has no such invitation.").into()),
            _ => Ok(()),
        }
    }

    pub async fn invitation(&self, token: &str) -> Result<Invitation> {
        describe(self.db.read(), self.find_ticket(self.db.read(), Purpose::Join, token).await?).await
    }

    /// For someone who has an account already. Returns the workspace's id.
    pub async fn accept_invitation(&self, actor: &Actor, token: &str) -> Result<i64> {
        let user_id = actor.user()?.id;
        let change = self.begin_change(0).await?;
        let workspace_id = self.join_by_ticket(&change, user_id, token).await?;
        self.commit(change).await?;
        Ok(workspace_id)
    }

    pub(crate) async fn join_by_ticket(&self, change: &Change, user_id: i64, token: &str) -> Result<i64> {
        let Invitation { workspace_id, role, .. } =
            describe(&change.db, self.redeem_ticket(change, Purpose::Join, token).await?).await?;
        let existing = sql!("SELECT id FROM members WHERE workspace_id = $1 AND user_id = $2", workspace_id, user_id);
        if change.db.optional::<i64>(existing).await?.is_some() {
            return Err(ProblemCode::Conflict
                .because("You are in this workspace already. The link still works for someone else.")
                .into());
        }
        add_member(change, workspace_id, user_id, role, self.clock.now()).await?;
        Ok(workspace_id)
    }
}

async fn describe(db: &impl Sql, ticket: ticket::Model) -> Result<Invitation> {
    let select = "SELECT workspaces.id, workspaces.name, users.email FROM members
        JOIN workspaces ON workspaces.id = members.workspace_id JOIN users ON users.id = members.user_id
        WHERE members.id = $1";
    let (workspace_id, workspace_name, inviter) = db.one(sql!(select, ticket.member_id)).await?;
    Ok(Invitation { workspace_id, workspace_name, inviter, role: parse_stored(ticket.role.unwrap_or_default())? })
}
