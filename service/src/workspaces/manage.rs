use std::sync::Arc;

use hopline_domain::{
    Problem, ProblemCode,
    accounts::{Permission, Role},
    links::MAX_NAME_CHARS,
    text,
};
use sea_orm::{
    ActiveModelTrait,
    ActiveValue::{NotSet, Set},
    EntityTrait,
};

use super::add_member;
use crate::{
    Actor, Hopline, Member, Result,
    accounts::rows::workspace,
    db::{Sql, sql},
    feed::Change,
    off_thread,
};

/// Each workspace has a rate limit of its own, so their number needs one too.
const MAX_OWNED: i64 = 20;
const MAX_DEFAULT_EXPIRY_DAYS: i64 = 36_500;

impl Hopline {
    /// The ids and names of the user's workspaces.
    pub async fn workspaces(&self, actor: &Actor) -> Result<Vec<(i64, String)>> {
        let select =
            "SELECT workspaces.id, workspaces.name FROM members JOIN workspaces ON workspaces.id = members.workspace_id
            WHERE members.user_id = $1 ORDER BY members.id";
        self.db.read().all(sql!(select, actor.user()?.id)).await
    }

    /// Someone who was only invited may not, unless anyone could sign up anyway.
    pub async fn check_may_create_workspace(&self, db: &impl Sql, actor: &Actor) -> Result<()> {
        let user = actor.user()?;
        let owned: i64 =
            db.one(sql!("SELECT count(*) FROM members WHERE user_id = $1 AND role = 'owner'", user.id)).await?;
        let suspended = "SELECT count(*) FROM members JOIN workspaces ON workspaces.id = workspace_id WHERE user_id = $1 AND role = 'owner' AND is_suspended";
        let suspended: i64 = db.one(sql!(suspended, user.id)).await?;
        let why = match owned {
            _ if user.is_admin => return Ok(()),
            _ if suspended > 0 => "One of your workspaces is suspended. Ask an admin of this instance.".to_owned(),
            0 if !self.is_sign_up_open() => {
                "Here, only admins and owners can make a workspace. Ask one of them for an invitation.".to_owned()
            }
            MAX_OWNED.. => format!("An account can own at most {MAX_OWNED} workspaces."),
            _ => return Ok(()),
        };
        Err(ProblemCode::Forbidden.because(why).into())
    }

    pub async fn create_workspace(&self, actor: &Actor, name: &str) -> Result<i64> {
        let user = actor.user()?;
        let name = text::line("name", name, MAX_NAME_CHARS)?;
        let mut change = self.begin_change(0).await?;
        self.check_may_create_workspace(&change.db, actor).await?;
        let id = save_new(&change, None, name, !user.is_admin, self.clock.now()).await?;
        // Or making another would be a way round an admin's limits.
        let limited = "FROM members JOIN workspaces own ON own.id = workspace_id WHERE user_id = $2 AND role = 'owner'
            AND (own.links_per_minute IS NOT NULL OR own.max_links IS NOT NULL OR own.allowlist IS NOT NULL)";
        let inherit = format!("UPDATE workspaces SET (links_per_minute, max_links, allowlist) =
            (SELECT own.links_per_minute, own.max_links, own.allowlist {limited} ORDER BY own.id LIMIT 1) WHERE id = $1 AND EXISTS (SELECT 1 {limited})");
        change.outdated.held = !user.is_admin && change.db.run(sql!(inherit, id, user.id)).await? > 0;
        add_member(&change, id, user.id, Role::Owner, self.clock.now()).await?;
        self.commit(change).await?;
        Ok(id)
    }

    /// Changes what is given, and returns the actor's membership as it then is. A default expiry is for new links only.
    pub async fn update_workspace(
        &self,
        actor: &Actor,
        name: Option<&str>,
        default_expiry_days: Option<Option<i64>>,
    ) -> Result<Member> {
        let mut member = actor.require(Permission::ManageWorkspace)?.clone();
        if default_expiry_days.flatten().is_some_and(|days| !(1..=MAX_DEFAULT_EXPIRY_DAYS).contains(&days)) {
            return Err(Problem::invalid(
                "default_expiry_days",
                format!("Choose from 1 to {MAX_DEFAULT_EXPIRY_DAYS} days."),
            )
            .into());
        }
        let row = workspace::ActiveModel {
            id: Set(member.workspace_id),
            name: name.map(|name| text::line("name", name, MAX_NAME_CHARS)).transpose()?.map_or(NotSet, Set),
            default_expiry_days: default_expiry_days.map_or(NotSet, Set),
            ..Default::default()
        };
        let change = self.begin_access_change().await?;
        let saved = row.update(&change.db).await?;
        self.commit(change).await?;
        (member.workspace_name, member.default_expiry_days) = (saved.name, saved.default_expiry_days);
        Ok(member)
    }

    /// `confirmation` is the workspace's name, typed out.
    pub async fn delete_workspace(self: &Arc<Self>, actor: &Actor, confirmation: &str) -> Result<()> {
        actor.user()?;
        let member = actor.require(Permission::ManageWorkspace)?;
        text::confirm(confirmation, &member.workspace_name)?;
        let mut change = self.begin_access_change().await?;
        self.discard_workspace(&mut change, member.workspace_id).await?;
        self.commit_discard(change).await
    }

    /// Its members, keys and tags go with the row. Its links are left for the sweep.
    pub(crate) async fn discard_workspace(&self, change: &mut Change, id: i64) -> Result<()> {
        self.retire_domains(change, sql!("workspace_id = $1", id)).await?;
        workspace::Entity::delete_by_id(id).exec(&change.db).await?;
        change.db.run(sql!("DELETE FROM receipts WHERE subject = $1", format!("workspace:{id}"))).await?;
        let note = "INSERT INTO discarded_workspaces VALUES ($1, $2) ON CONFLICT DO NOTHING";
        change.db.run(sql!(note, id, self.clock.now())).await.map(drop)
    }

    /// Returns once no link of a discarded workspace redirects.
    pub(crate) async fn commit_discard(self: &Arc<Self>, change: Change) -> Result<()> {
        self.commit(change).await?;
        let hopline = self.clone();
        off_thread(async move { hopline.sweep_workspaces().await }).await?;
        self.sweep_briefly().await;
        Ok(())
    }
}

/// Makes a workspace, or names the one that a browser's links are already in.
pub(crate) async fn save_new(
    change: &Change,
    adopted: Option<i64>,
    name: String,
    is_self_registered: bool,
    now: i64,
) -> Result<i64> {
    let row = workspace::ActiveModel {
        id: adopted.map_or(NotSet, Set),
        name: Set(name),
        is_self_registered: Set(is_self_registered),
        created_at: Set(now),
        ..Default::default()
    };
    Ok(if adopted.is_some() { row.update(&change.db).await } else { row.insert(&change.db).await }?.id)
}
