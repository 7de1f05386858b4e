use hopline_domain::{
    Problem, ProblemCode,
    accounts::Permission,
    links::{Link, MAX_SELECTED_LINKS, code},
};

use super::stored::StoredLink;
use crate::{
    Actor, Hopline, Result,
    db::{Sql, sql},
    redirects::FamilyKey,
};

/// Names a link by any one of its codes, spelled exactly. The code may carry its host, as `//host/code`.
#[derive(Clone, Copy)]
pub struct LinkRef<'a> {
    pub code: &'a str,
    pub domain: Option<&'a str>,
}

impl<'a> From<&'a str> for LinkRef<'a> {
    fn from(code: &'a str) -> Self {
        Self { code, domain: None }
    }
}

impl Hopline {
    pub async fn link(&self, actor: &Actor, name: LinkRef<'_>) -> Result<Link> {
        let workspace_id = actor.require(Permission::Read)?.workspace_id;
        Ok(self.stored_link(self.db.read(), workspace_id, name).await?.into_link(self))
    }

    pub async fn links_named(&self, actor: &Actor, codes: &[String]) -> Result<Vec<Link>> {
        let links = self.stored_links(self.db.read(), actor.require(Permission::Read)?.workspace_id, codes).await?;
        Ok(links.into_iter().map(|link| link.into_link(self)).collect())
    }

    pub(crate) async fn stored_link(&self, db: &impl Sql, workspace_id: i64, name: LinkRef<'_>) -> Result<StoredLink> {
        let id = self.link_id(db, workspace_id, name).await?;
        Ok(StoredLink::load(db, &self.site, &[id]).await?.pop().ok_or_else(no_such_link)?)
    }

    /// The links that these codes name, each once. Fails if any is not the workspace's.
    pub(super) async fn stored_links(
        &self,
        db: &impl Sql,
        workspace_id: i64,
        codes: &[String],
    ) -> Result<Vec<StoredLink>> {
        if !(1..=MAX_SELECTED_LINKS).contains(&codes.len()) {
            return Err(Problem::invalid("codes", format!("Select from 1 to {MAX_SELECTED_LINKS} links.")).into());
        }
        let mut ids = Vec::new();
        for code in codes {
            ids.push(self.link_id(db, workspace_id, code.as_str().into()).await?);
        }
        StoredLink::load(db, &self.site, &ids).await
    }

    /// Another workspace's link looks the same as none.
    pub(crate) async fn link_id(&self, db: &impl Sql, workspace_id: i64, name: LinkRef<'_>) -> Result<i64> {
        let (host, code) = code::split_name(name.code);
        let domain_id = self.domain_id(workspace_id, host.or(name.domain)).map_err(|_| no_such_link())?;
        let code = code::normalized(code.into()).ok_or_else(no_such_link)?;
        let key = FamilyKey::of(domain_id, &code);
        let select = "SELECT link_id FROM codes
            WHERE domain_id = $1 AND fold = $2 AND code = $3 AND workspace_id = $4 AND link_id IS NOT NULL";
        let id = db.optional(sql!(select, key.domain_id, key.fold, code.as_ref(), workspace_id)).await?;
        Ok(id.ok_or_else(no_such_link)?)
    }
}

pub(crate) fn no_such_link() -> Problem {
    ProblemCode::NotFound.because("This workspace has no link with that code.")
}
