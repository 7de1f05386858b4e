//! Every account and workspace: finding, suspending and limiting them.

use std::sync::Arc;

use hopline_domain::{Problem, ProblemCode};

use super::Listing;
use crate::{
    Actor, Hopline, Result,
    db::{Query, Sql, sql},
    feed::Change,
    screening::List,
};

pub struct Account {
    pub id: i64,
    pub email: String,
    pub is_admin: bool,
    pub is_suspended: bool,
    pub has_second_factor: bool,
    pub created_at: i64,
}

pub struct WorkspaceSummary {
    pub id: i64,
    pub name: String,
    pub owner: String,
    pub is_suspended: bool,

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

    /// Also suspends or restores each workspace in which they are alone.
    pub async fn suspend_account(&self, actor: &Actor, id: i64, is_suspended: bool) -> Result<()> {
        let (mut change, email) = self.begin_account_change(actor, id).await?;
        change.db.run(sql!("UPDATE users SET is_suspended = $1 WHERE id = $2", is_suspended, id)).await?;
        crate::accounts::end_access(&change, id).await?;
        let alone = "id IN (SELECT workspace_id FROM members own WHERE user_id = $2
            AND NOT EXISTS (SELECT 1 FROM members WHERE workspace_id = own.workspace_id AND user_id <> $2))";
        suspend_workspaces(&mut change, sql!(alone, is_suspended, id)).await?;
        self.audit(&change.db, actor.admin()?, format!("{} the account {email}", verb(is_suspended))).await?;
        self.commit(change).await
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
        if admin.id == id || change.db.optional(is_still_admin).await? == Some(false) {
            return Err(ProblemCode::Conflict.because("Only another admin can do this to your account.").into());
        }
        let email = change.db.optional(sql!("SELECT email FROM users WHERE id = $1", id)).await?;
        Ok((change, email.ok_or_else(|| ProblemCode::NotFound.because("There is no such account."))?))
    }

    /// It searches names and members' addresses.
    pub async fn all_workspaces(&self, actor: &Actor, listing: &Listing) -> Result<Vec<WorkspaceSummary>> {
        actor.admin()?;
        let members = "FROM members JOIN users ON users.id = user_id WHERE workspace_id = workspaces.id";
        let select = format!(
            "SELECT id, name, coalesce((SELECT min(email) {members} AND role = 'owner'), ''), is_suspended,
            coalesce((SELECT links FROM link_counts WHERE workspace_id = workspaces.id), 0),
            links_per_minute, max_links, allowlist FROM workspaces"
        );
        // A browser's own workspace has no members, and so no text to match.
        let searched = format!("name || ' ' || (SELECT string_agg(email, ' ') {members})");
        let summary = |(id, name, owner, is_suspended, links, per_minute, most, allowlist): (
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
            WorkspaceSummary { id, name, owner, is_suspended, links, terms }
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

    /// Its links warn their visitors, and its members can only read.
    pub async fn suspend_workspace(&self, actor: &Actor, id: i64, is_suspended: bool) -> Result<()> {
        let name = self.workspace_summary(actor, id).await?.name;
        let mut change = self.begin_access_change().await?;
        suspend_workspaces(&mut change, sql!("id = $2", is_suspended, id)).await?;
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

/// `test` has the new state as its first value.
async fn suspend_workspaces(change: &mut Change, test: Query) -> Result<()> {
    let text = format!("UPDATE workspaces SET is_suspended = $1 WHERE is_suspended <> $1 AND {}", test.text);
    if change.db.run(Query { text, ..test }).await? > 0 {
        (change.outdated.all_links, change.outdated.held) = (true, true);
    }
    Ok(())
}

fn verb(is_suspended: bool) -> &'static str {
    if is_suspended { "Suspended" } else { "Restored" }
}
