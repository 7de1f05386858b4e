//! Every workspace: finding, suspending, limiting and handing it over.

use std::sync::Arc;

use hopline_domain::{
    Problem, ProblemCode,
    accounts::{Email, Role},
};

use super::{Listing, verb};
use crate::{
    Actor, Hopline, Result,
    accounts::{parse_stored, user_by_email},
    db::{Query, Sql, sql},
    feed::Change,
    screening::List,
    workspaces::add_member,
};

pub struct WorkspaceSummary {
    pub id: i64,
    pub name: String,
    pub owner: String,
    pub is_suspended: bool,
    /// Restoring its owner's account would restore it.
    pub is_suspended_with_owner: bool,
    pub links: i64,
    pub terms: Terms,
}

/// What an admin allows a workspace. `None` is the instance's usual.
#[derive(Clone, Default)]
pub struct Terms {
    pub links_per_minute: Option<u32>,
    pub max_links: Option<u32>,
    pub allowlist: Option<String>,
}

/// A member of any workspace.
pub struct AnyMember {
    pub email: String,
    pub role: Role,
    pub is_suspended: bool,
}

impl AnyMember {
    pub fn is_active_owner(&self) -> bool {
        self.role == Role::Owner && !self.is_suspended
    }
}

impl Hopline {
    /// It searches names and members' addresses.
    pub async fn all_workspaces(&self, actor: &Actor, listing: &Listing) -> Result<Vec<WorkspaceSummary>> {
        actor.admin()?;
        let members = "FROM members JOIN users ON users.id = user_id WHERE workspace_id = workspaces.id";
        let select = format!(
            "SELECT id, name, coalesce((SELECT min(email) {members} AND role = 'owner'), ''), is_suspended,
            suspended_with IS NOT NULL,
            coalesce((SELECT links FROM link_counts WHERE workspace_id = workspaces.id), 0),
            links_per_minute, max_links, allowlist FROM workspaces"
        );
        // A browser's own workspace has no members, and so no text to match.
        let searched = format!("name || ' ' || (SELECT string_agg(email, ' ') {members})");
        let summary =
            |(id, name, owner, is_suspended, is_suspended_with_owner, links, per_minute, most, allowlist): (
                _,
                _,
                _,
                _,
                _,
                i64,
                Option<i64>,
                Option<i64>,
                _,
            )| {
                let terms = Terms {
                    links_per_minute: per_minute.map(|limit| limit as u32),
                    max_links: most.map(|limit| limit as u32),
                    allowlist,
                };
                WorkspaceSummary { id, name, owner, is_suspended, is_suspended_with_owner, links, terms }
            };
        Ok(self.db.read().all(listing.query(&select, "id", &searched)?).await?.into_iter().map(summary).collect())
    }

    pub async fn workspace_summary(&self, actor: &Actor, id: i64) -> Result<WorkspaceSummary> {
        let found =
            self.all_workspaces(actor, &Listing { before: Some(id.saturating_add(1)), ..Listing::default() }).await?;
        Ok(found
            .into_iter()
            .find(|workspace| workspace.id == id)
            .ok_or_else(|| ProblemCode::NotFound.because("There is no such workspace."))?)
    }

    pub async fn members_of(&self, actor: &Actor, id: i64) -> Result<Vec<AnyMember>> {
        actor.admin()?;
        members_of(self.db.read(), id).await
    }

    /// Makes an account an owner of a workspace whose owners are all suspended. It need not be a member yet.
    pub async fn hand_over_workspace(&self, actor: &Actor, id: i64, email: &str) -> Result<()> {
        let (name, email) = (self.workspace_summary(actor, id).await?.name, Email::parse(email)?);
        let change = self.begin_access_change().await?;
        if let Some(owner) = members_of(&change.db, id).await?.iter().find(|member| member.is_active_owner()) {
            let why = format!("{} is an owner and is not suspended, so they choose the other owners.", owner.email);
            return Err(ProblemCode::Conflict.because(why).into());
        }
        let unfit = |why| Problem::invalid("email", format!("{} {why}", email.as_str()));
        let user = user_by_email(&change.db, &email).await?;
        let user = user.ok_or_else(|| unfit("has no account. Add one under Accounts first."))?;
        if user.is_suspended {
            return Err(unfit("is suspended. Choose someone else, or restore that account.").into());
        }
        let promote = sql!("UPDATE members SET role = 'owner' WHERE workspace_id = $1 AND user_id = $2", id, user.id);
        if change.db.run(promote).await? == 0 {
            add_member(&change, id, user.id, Role::Owner, self.clock.now()).await?;
        }
        self.audit(&change.db, actor.admin()?, format!("Made {} an owner of workspace {id}, {name}", user.email))
            .await?;
        self.commit(change).await
    }

    /// Its links warn their visitors, and its members can only read. Restoring an account does not end this.
    pub async fn suspend_workspace(&self, actor: &Actor, id: i64, is_suspended: bool) -> Result<()> {
        let name = self.workspace_summary(actor, id).await?.name;
        let mut change = self.begin_access_change().await?;
        change_suspensions(
            &mut change,
            sql!("is_suspended = $1, suspended_with = NULL WHERE id = $2", is_suspended, id),
        )
        .await?;
        self.audit(&change.db, actor.admin()?, format!("{} workspace {id}, {name}", verb(is_suspended))).await?;
        self.commit(change).await
    }

    pub async fn set_terms(self: &Arc<Self>, actor: &Actor, id: i64, terms: Terms) -> Result<()> {
        let (old, Terms { links_per_minute, max_links, allowlist }) = (self.workspace_summary(actor, id).await?, terms);
        let allowlist = allowlist.filter(|text| !text.trim().is_empty());
        allowlist.as_deref().map(|text| List::typed("allowlist", text)).transpose()?;
        if links_per_minute.is_some_and(|limit| !(1..=i32::MAX as u32).contains(&limit)) {
            return Err(Problem::invalid("links_per_minute", "Allow at least one, or suspend the workspace.").into());
        }
        let change = self.begin_access_change().await?;
        let update = "UPDATE workspaces SET links_per_minute = $1, max_links = $2, allowlist = $3 WHERE id = $4";
        change
            .db
            .run(sql!(update, links_per_minute.map(i64::from), max_links.map(i64::from), allowlist.clone(), id))
            .await?;
        let [per_minute, most] =
            [links_per_minute, max_links].map(|limit| limit.map_or("as usual".to_owned(), |limit| limit.to_string()));
        let hosts = Vec::from_iter(allowlist.as_deref().unwrap_or("any").split_whitespace()).join(" ");
        self.audit(
            &change.db,
            actor.admin()?,
            format!(
                "Limited workspace {id}, {}: links a minute {per_minute}, links {most}, hosts {hosts:.500}",
                old.name
            ),
        )
        .await?;
        if allowlist == old.terms.allowlist { self.commit(change).await } else { self.commit_lists(change).await }
    }
}

/// Runs `UPDATE workspaces SET …`, and has every node take notice. Returns how many it changed.
pub(super) async fn change_suspensions(change: &mut Change, set: Query) -> Result<u64> {
    let changed = change.db.run(Query { text: format!("UPDATE workspaces SET {}", set.text), ..set }).await?;
    if changed > 0 {
        (change.outdated.all_links, change.outdated.held) = (true, true);
    }
    Ok(changed)
}

async fn members_of(db: &impl Sql, workspace_id: i64) -> Result<Vec<AnyMember>> {
    let select = "SELECT email, role, is_suspended FROM members JOIN users ON users.id = user_id
        WHERE workspace_id = $1 ORDER BY members.id";
    let member = |(email, role, is_suspended)| Ok(AnyMember { email, role: parse_stored(role)?, is_suspended });
    db.all(sql!(select, workspace_id)).await?.into_iter().map(member).collect()
}
