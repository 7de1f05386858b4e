//! Deleting one's own account.

use std::sync::Arc;

use hopline_domain::{ProblemCode, text};
use sea_orm::EntityTrait;

use super::{Actor, rows::user};
use crate::{
    Hopline, Result,
    db::{Sql, sql},
};

/// One of a user's workspaces, as their leaving would find it.
struct Membership {
    workspace_id: i64,
    name: String,
    is_suspended: bool,
    links: i64,
    is_alone: bool,
    has_other_owner: bool,
}

impl Hopline {
    /// The workspaces that would be deleted with the account, each with its number of links.
    pub async fn lost_with_account(&self, actor: &Actor) -> Result<Vec<(String, i64)>> {
        let all = memberships(self.db.read(), actor.user()?.id).await?;
        Ok(all.into_iter().filter(|own| own.is_alone).map(|own| (own.name, own.links)).collect())
    }

    /// Also deletes each workspace that has no other member, with its links and clicks.
    /// An account without a password needs its address typed out as `confirmation`.
    pub async fn delete_account(self: &Arc<Self>, actor: &Actor, password: &str, confirmation: &str) -> Result<()> {
        let user = self.confirm_password(actor.user()?, password).await?;
        if user.password_hash.is_none() {
            text::confirm(&confirmation.to_lowercase(), &user.email)?;
        }
        let refuse = |why: String| Err(ProblemCode::Conflict.because(why).into());
        let mut change = self.begin_access_change().await?;
        let admins = sql!("SELECT id FROM users WHERE is_admin AND NOT is_suspended LIMIT 2");
        if change.db.all::<i64>(admins).await? == [user.id] {
            return refuse("You are the only admin. First make someone else one, under Admin → Accounts.".to_owned());
        }
        for own in memberships(&change.db, user.id).await? {
            let name = own.name;
            if own.is_alone && own.is_suspended {
                return refuse(format!("“{name}” is suspended, so it cannot be deleted. Ask an admin."));
            } else if own.is_alone {
                self.discard_workspace(&mut change, own.workspace_id).await?;
            } else if !own.has_other_owner {
                return refuse(format!(
                    "You are the only owner of “{name}”. Make another member an owner, or delete it, first."
                ));
            }
        }
        user::Entity::delete_by_id(user.id).exec(&change.db).await?;
        self.commit_discard(change).await
    }
}

async fn memberships(db: &impl Sql, user_id: i64) -> Result<Vec<Membership>> {
    let others = "SELECT 1 FROM members WHERE workspace_id = workspaces.id AND user_id <> $1";
    let select = format!(
        "SELECT workspaces.id, name, is_suspended,
            coalesce((SELECT links FROM link_counts WHERE workspace_id = workspaces.id), 0),
            NOT EXISTS ({others}), EXISTS ({others} AND role = 'owner')
        FROM members own JOIN workspaces ON workspaces.id = own.workspace_id WHERE own.user_id = $1 ORDER BY own.id"
    );
    let membership = |(workspace_id, name, is_suspended, links, is_alone, has_other_owner)| Membership {
        workspace_id,
        name,
        is_suspended,
        links,
        is_alone,
        has_other_owner,
    };
    Ok(db.all(sql!(select, user_id)).await?.into_iter().map(membership).collect())
}
