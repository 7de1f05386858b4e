//! Read-only stats pages behind a secret address.

use hopline_domain::{
    ProblemCode,
    accounts::Permission,
    stats::{HIDDEN_LINK, StatsQuery},
};

use super::selection::Subject;
use crate::{
    Actor, Hopline, Result,
    db::{Query, Sql, sql},
    secret,
};

#[derive(Clone, Debug)]
pub struct Share {
    pub id: i64,
    pub url: String,
    /// What the page is about, in words.
    pub title: String,
    pub created_at: i64,
    pub(super) workspace_id: i64,
    pub(super) subject: Subject,
}

impl Share {
    pub fn is_of_one_link(&self) -> bool {
        self.subject.link_id.is_some()
    }
}

impl Hopline {
    /// Shares the query's link, tag and campaign, or with none the workspace. Sharing the same again gives the same page.
    pub async fn share_stats(&self, actor: &Actor, query: &StatsQuery) -> Result<Share> {
        let workspace_id = actor.require(Permission::EditLinks)?.workspace_id;
        let change = self.begin_change(0).await?;
        let subject = self.subject_ids(&change.db, workspace_id, query, true).await?;
        let existing = self.find_shares(&change.db, sql!("shares.workspace_id = $1", workspace_id)).await?;
        if let Some(share) = existing.into_iter().find(|share| share.subject == subject) {
            return Ok(share);
        }
        let (token, Subject { link_id, tag_id, campaign_id }) = (secret::token(), subject);
        let insert = "INSERT INTO shares (token, workspace_id, link_id, tag_id, campaign_id, created_at)
            VALUES ($1, $2, $3, $4, $5, $6)";
        change.db.run(sql!(insert, &token, workspace_id, link_id, tag_id, campaign_id, self.clock.now())).await?;
        self.commit(change).await?;
        self.shared_page(&token).await
    }

    pub async fn shares(&self, actor: &Actor) -> Result<Vec<Share>> {
        self.find_shares(
            self.db.read(),
            sql!("shares.workspace_id = $1", actor.require(Permission::EditLinks)?.workspace_id),
        )
        .await
    }

    pub async fn revoke_share(&self, actor: &Actor, id: i64) -> Result<()> {
        let workspace_id = actor.require(Permission::EditLinks)?.workspace_id;
        match self
            .db
            .write()
            .run(sql!("DELETE FROM shares WHERE id = $1 AND workspace_id = $2", id, workspace_id))
            .await?
        {
            0 => Err(ProblemCode::NotFound.because("This workspace has no such shared page.").into()),
            _ => Ok(()),
        }
    }

    pub async fn shared_page(&self, token: &str) -> Result<Share> {
        let token = token.replace(char::is_control, "?");
        let share = self.find_shares(self.db.read(), sql!("token = $1", token)).await?.pop();
        Ok(share.ok_or_else(|| ProblemCode::NotFound.because("These figures are not shared, or no longer are."))?)
    }

    async fn find_shares(&self, db: &impl Sql, mut test: Query) -> Result<Vec<Share>> {
        let (hidden, host) = (test.bind(HIDDEN_LINK), test.bind(format!("{}/", self.site.authority())));
        test.text = format!(
            "SELECT shares.id, token, shares.created_at, shares.workspace_id, link_id, tag_id, shares.campaign_id, coalesce(
                CASE WHEN links.campaign_id IS NULL AND links.reference IS NULL 
                THEN coalesce((SELECT host || '/' FROM domains WHERE id = links.domain_id), {host}) || links.code ELSE {hidden} END,
                'Tag: ' || tags.name, 'Campaign: ' || campaigns.name, workspaces.name)
            FROM shares JOIN workspaces ON workspaces.id = shares.workspace_id LEFT JOIN links ON links.id = link_id
            LEFT JOIN tags ON tags.id = tag_id LEFT JOIN campaigns ON campaigns.id = shares.campaign_id
            WHERE {} ORDER BY shares.id DESC",
            test.text
        );
        let share = |(id, token, created_at, workspace_id, link_id, tag_id, campaign_id, title): (
            _,
            String,
            _,
            _,
            _,
            _,
            _,
            _,
        )| {
            let url = format!("{}/app/shared/{token}", self.site.origin());
            Share { id, url, title, created_at, workspace_id, subject: Subject { link_id, tag_id, campaign_id } }
        };
        Ok(db.all(test).await?.into_iter().map(share).collect())
    }
}
