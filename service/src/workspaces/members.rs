use hopline_domain::{
    ProblemCode,
    accounts::{Colleague, Permission, Role},
};
use sea_orm::{ActiveValue::Set, EntityTrait};

use crate::{
    Actor, Hopline, Result,
    accounts::{parse_stored, rows::member},
    db::{Query, Sql, sql},
    feed::Change,
};

impl Hopline {
    pub async fn members(&self, actor: &Actor) -> Result<Vec<Colleague>> {
        let select =
            "SELECT members.id, users.email, members.role FROM members JOIN users ON users.id = members.user_id
            WHERE members.workspace_id = $1 ORDER BY members.id";
        let rows = self.db.read().all(sql!(select, actor.require(Permission::Read)?.workspace_id)).await?;
        rows.into_iter().map(|(id, email, role)| Ok(Colleague { id, email, role: parse_stored(role)? })).collect()
    }

    /// The member's keys follow their new role at once.
    pub async fn set_role(&self, actor: &Actor, member_id: i64, role: Role) -> Result<()> {
        let workspace_id = actor.require(Permission::ManageWorkspace)?.workspace_id;
        let update = "UPDATE members SET role = $1 WHERE id = $2 AND workspace_id = $3";
        self.change_members(workspace_id, sql!(update, <&str>::from(role), member_id, workspace_id)).await
    }

    /// Anyone may leave; only an owner removes others. The member's keys and invitations end too.
    pub async fn remove_member(&self, actor: &Actor, member_id: i64) -> Result<()> {
        let is_leaving = actor.member()?.id == member_id && actor.user().is_ok();
        let workspace_id =
            if is_leaving { actor.member()? } else { actor.require(Permission::ManageWorkspace)? }.workspace_id;
        self.change_members(
            workspace_id,
            sql!("DELETE FROM members WHERE id = $1 AND workspace_id = $2", member_id, workspace_id),
        )
        .await
    }

    async fn change_members(&self, workspace_id: i64, statement: Query) -> Result<()> {
        let change = self.begin_access_change().await?;
        if change.db.run(statement).await? == 0 {
            return Err(ProblemCode::NotFound.because("This workspace has no such member.").into());
        }
        let owners = "SELECT count(*) FROM members WHERE workspace_id = $1 AND role = 'owner'";
        if change.db.one::<i64>(sql!(owners, workspace_id)).await? == 0 {
            return Err(ProblemCode::Conflict
                .because("A workspace needs an owner. Make another member one first.")
                .into());
        }
        // Or a former owner could let themselves back in.
        let lapsed = "DELETE FROM tickets WHERE member_id IN (SELECT id FROM members WHERE workspace_id = $1
            AND role <> 'owner')";
        change.db.run(sql!(lapsed, workspace_id)).await?;
        self.commit(change).await
    }
}

pub(crate) async fn add_member(change: &Change, workspace_id: i64, user_id: i64, role: Role, now: i64) -> Result<()> {
    let row = member::ActiveModel {
        workspace_id: Set(workspace_id),
        user_id: Set(user_id),
        role: Set(<&str>::from(role).to_owned()),
        created_at: Set(now),
        ..Default::default()
    };
    member::Entity::insert(row).exec(&change.db).await?;
    Ok(())
}
