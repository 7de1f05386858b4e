//! Every workspace's links: finding, blocking and restoring them.

use std::sync::Arc;

use hopline_domain::{ProblemCode, format::counted, links::Link, text};

use super::{Listing, PAGE_SIZE};
use crate::{
    Actor, Hopline, Result, User,
    db::{Batch, Query, Sql, sql},
    links::{Search, StoredLink, shelf},
    screening::{Block, BlockKind, save_blocks},
};

#[derive(Clone, Default, serde::Deserialize)]
#[serde(default)]
pub struct LinkChoice {
    pub blocked: bool,
    pub workspace: Option<i64>,
    pub source: Option<String>,
}

pub struct AnyLink {
    pub link: Link,
    pub destinations: Vec<String>,
    /// `None` for a link that was made without an account.
    pub workspace: Option<(i64, String)>,
    pub block: Option<BlockKind>,
}

impl Hopline {
    /// A pasted short link finds the very link.
    pub async fn all_links(
        self: &Arc<Self>,
        actor: &Actor,
        listing: &Listing,
        choice: &LinkChoice,
    ) -> Result<Vec<AnyLink>> {
        actor.admin()?;
        if listing.search.contains('/')
            && let Some((id, ..)) = self.link_at(&listing.search).await?
        {
            return self.any_links(&[id]).await;
        }
        let (mut query, is_sqlite, mut tables) = (Query::default(), self.db.is_sqlite(), Vec::new());
        let mut tests = vec![format!("shelf <> {}", shelf::NONE)];
        tests.extend(choice.workspace.map(|id| format!("links.workspace_id = {id}")));
        if let Some(source) = text::optional_line("source", choice.source.as_deref(), 100)? {
            tables.push(("link_sources", "link_id"));
            tests.push(format!("source = {}", query.bind(source)));
        }
        if choice.blocked {
            tables.push(("blocks", "link_id"));
        }
        if let Some(mut search) = Search::parse(Some(&listing.search), &[])? {
            self.prepare_search(&mut search).await?;
            tests.extend(tables.is_empty().then(|| search.narrowing(&mut query, is_sqlite, choice.workspace)));
            tests.push(search.condition(&mut query, is_sqlite));
            tables.push(("link_search", "rowid"));
        }
        tests.extend(tables.iter().map(|(table, key)| format!("{table}.{key} = links.id")));
        tables.push(("links", "id"));
        let (id, from) = (
            format!("{}.{}", tables[0].0, tables[0].1),
            Vec::from_iter(tables.iter().map(|(table, _)| *table)).join(" CROSS JOIN "),
        );
        let before = query.bind(listing.before.unwrap_or(i64::MAX));
        let newest = |also: &str| {
            format!(
                "SELECT {id} AS id FROM {from} WHERE {} AND {also} AND {id} < {before} ORDER BY {id} DESC LIMIT {PAGE_SIZE}",
                tests.join(" AND ")
            )
        };
        query.text = match choice.workspace.filter(|_| tables.len() == 1) {
            // A workspace's index is in order only within each shelf.
            Some(_) => {
                let shelves = (0..shelf::NONE)
                    .map(|shelf| format!("SELECT id FROM ({}) AS shelved", newest(&format!("shelf = {shelf}"))));
                format!("{} ORDER BY id DESC LIMIT {PAGE_SIZE}", Vec::from_iter(shelves).join(" UNION ALL "))
            }
            None => newest("true"),
        };
        self.any_links(&self.db.read().all(query).await?).await
    }

    pub(super) async fn any_links(&self, ids: &[i64]) -> Result<Vec<AnyLink>> {
        let select = "SELECT links.id, workspaces.name, kind FROM batch CROSS JOIN links
            LEFT JOIN workspaces ON workspaces.id = workspace_id AND guest_hash IS NULL LEFT JOIN blocks ON link_id = links.id
            WHERE links.id = batch.id";
        let rows: Vec<(i64, Option<String>, Option<String>)> = Batch::of_ids(ids).all(self.db.read(), select).await?;
        let any = |link: StoredLink| {
            let (_, name, kind) = rows.iter().find(|(id, ..)| *id == link.id).cloned().unwrap_or_default();
            AnyLink {
                destinations: link.destinations().map(str::to_owned).collect(),
                workspace: Some(link.workspace_id).zip(name),
                block: kind.and_then(|kind| kind.parse().ok()),
                link: link.into_link(self),
            }
        };
        Ok(StoredLink::load(self.db.read(), &self.site, ids).await?.into_iter().map(any).collect())
    }

    /// Its owner sees the reason, and cannot lift the block.
    pub async fn block_link(&self, actor: &Actor, id: i64, reason: &str) -> Result<()> {
        let (admin, reason) = (actor.admin()?, text::optional_line("reason", Some(reason), 500)?);
        let reason =
            reason.map_or("An admin has blocked it.".to_owned(), |reason| format!("An admin has blocked it: {reason}"));
        self.rule_on_links(admin, &[id], Block { kind: BlockKind::Admin, reason }).await
    }

    /// No list blocks it again, until its destinations change. Returns whether its workspace is still suspended.
    pub async fn restore_link(&self, actor: &Actor, id: i64) -> Result<bool> {
        self.rule_on_links(actor.admin()?, &[id], Block { kind: BlockKind::Overruled, reason: String::new() }).await?;
        let select =
            "SELECT is_suspended FROM links JOIN workspaces ON workspaces.id = workspace_id WHERE links.id = $1";
        Ok(self.db.read().optional(sql!(select, id)).await? == Some(true))
    }

    /// It settles their reports too.
    pub(super) async fn rule_on_links(&self, admin: &User, ids: &[i64], block: Block) -> Result<()> {
        let mut change = self.begin_change(0).await?;
        let links = StoredLink::load(&change.db, &self.site, ids).await?;
        let subject = match &links[..] {
            [] => return Err(ProblemCode::NotFound.because("There is no such link.").into()),
            [link] => {
                format!("{}, leading to {:.200}", link.clone().into_link(self).label(), link.settings.destination)
            }
            _ => counted(links.len() as i64, "link"),
        };
        // Undoing one's own block must not exempt a link from lists that never objected to it.
        let policy = self.policy();
        let is_plain = |link: &StoredLink| {
            block.kind == BlockKind::Overruled
                && link.is_blocked_by_an_admin()
                && link.destinations().all(|url| policy.objection(link.workspace_id, url).is_none())
        };
        save_blocks(
            &mut change,
            &Vec::from_iter(links.iter().map(|link| (link, (!is_plain(link)).then(|| block.clone())))),
        )
        .await?;
        super::reports::close_reports(&change.db, ids).await?;
        let verb = if block.kind == BlockKind::Admin { "Blocked" } else { "Restored" };
        self.audit(&change.db, admin, format!("{verb} {subject}. {}", block.reason)).await?;
        self.commit(change).await
    }
}
