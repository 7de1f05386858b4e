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
    /// The page's heading, which anyone with its address reads.
    pub title: String,
    /// All that decides which links it counts, such as `the tag “spring”`. For members only.
    pub description: String,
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
        let host = test.bind(self.site.authority().to_owned());
        test.text = format!(
            "SELECT shares.id, token, shares.created_at, shares.workspace_id, link_id, tag_id, shares.campaign_id,
                coalesce((SELECT host FROM domains WHERE id = links.domain_id), {host}) || '/' || links.code,
                links.campaign_id IS NOT NULL OR links.reference IS NOT NULL, tags.name, campaigns.name, workspaces.name
            FROM shares JOIN workspaces ON workspaces.id = shares.workspace_id LEFT JOIN links ON links.id = link_id
            LEFT JOIN tags ON tags.id = tag_id LEFT JOIN campaigns ON campaigns.id = shares.campaign_id
            WHERE {} ORDER BY shares.id DESC",
            test.text
        );
        let share = |row: (_, String, _, _, _, _, _, _, _, _, _, _)| {
            let (
                id,
                token,
                created_at,
                workspace_id,
                link_id,
                tag_id,
                campaign_id,
                link,
                is_hidden,
                tag,
                campaign,
                workspace,
            ) = row;
            let names = Names { link, is_hidden, tag, campaign, workspace };
            Share {
                id,
                url: format!("{}/app/shared/{token}", self.site.origin()),
                title: names.title(),
                description: names.description(),
                created_at,
                workspace_id,
                subject: Subject { link_id, tag_id, campaign_id },
            }
        };
        Ok(db.all(test).await?.into_iter().map(share).collect())
    }
}

/// The names of what a page is about.
struct Names {
    link: Option<String>,
    /// The link is one recipient's, so its code is a secret.
    is_hidden: bool,
    tag: Option<String>,
    campaign: Option<String>,
    workspace: String,
}

impl Names {
    fn title(&self) -> String {
        match self {
            Self { is_hidden: true, .. } => HIDDEN_LINK.to_owned(),
            Self { link: Some(link), .. } => link.clone(),
            Self { tag: Some(tag), .. } => format!("Tag: {tag}"),
            Self { campaign: Some(campaign), .. } => format!("Campaign: {campaign}"),
            Self { workspace, .. } => workspace.clone(),
        }
    }

    fn description(&self) -> String {
        let named = [("link", &self.link), ("tag", &self.tag), ("campaign", &self.campaign)];
        let parts = named.into_iter().filter_map(|(kind, name)| Some(format!("the {kind} “{}”", name.as_ref()?)));
        parts
            .reduce(|narrower, wider| format!("{narrower}, only within {wider}"))
            .unwrap_or_else(|| format!("the whole workspace “{}”", self.workspace))
    }
}
