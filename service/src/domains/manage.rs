//! Adding, changing and removing a workspace's domains.

use std::sync::Arc;

use hopline_domain::{
    Problem, ProblemCode,
    accounts::Permission,
    domains::{Domain, DomainOptions, DomainPatch, MAX_CODE_LENGTH, parse_host},
    links::Reach,
};

use super::proof;
use crate::{
    Actor, Error, Hopline, Result,
    clock::timestamp,
    db::{Query, Sql, sql},
    feed::Change,
    secret,
};

const MAX_DOMAINS: usize = 100;
/// Apple's own limit.
const MAX_ASSOCIATION_BYTES: usize = 128_000;

impl Hopline {
    pub async fn domains(&self, actor: &Actor) -> Result<Vec<Domain>> {
        find(self.db.read(), sql!("workspace_id = $1", actor.require(Permission::Read)?.workspace_id)).await
    }

    pub async fn domain(&self, actor: &Actor, host: &str) -> Result<Domain> {
        named(self.db.read(), actor.require(Permission::Read)?.workspace_id, host).await
    }

    /// It is nobody's until it is verified, so several workspaces may ask for one host.
    pub async fn add_domain(&self, actor: &Actor, host: &str) -> Result<Domain> {
        let (workspace_id, host) = (actor.require(Permission::ManageWorkspace)?.workspace_id, parse_host(host)?);
        let refuse = |why: String| Err(ProblemCode::Conflict.because(why).on("host").into());
        if host == self.site.host() {
            return refuse(format!("{host} is this instance's own host. Every workspace can make links on it."));
        }
        let change = self.begin_change(0).await?;
        let own = find(&change.db, sql!("workspace_id = $1", workspace_id)).await?;
        if own.iter().any(|domain| domain.host == host) {
            return refuse(format!("This workspace has {host} already."));
        }
        if own.len() >= MAX_DOMAINS {
            return refuse(format!("A workspace can have at most {MAX_DOMAINS} domains."));
        }
        // A former domain comes back under its old id, and so with its tombstones.
        let add = "INSERT INTO domains (workspace_id, host, state, token, options, created_at) VALUES ($1, $2, 'pending', $3, '{}', $4)
            ON CONFLICT (workspace_id, host) DO UPDATE SET state = 'returning'";
        change.db.run(sql!(add, workspace_id, &host, secret::token(), self.clock.now())).await?;
        self.commit(change).await?;
        self.domain(actor, &host).await
    }

    pub async fn edit_domain(&self, actor: &Actor, host: &str, patch: DomainPatch) -> Result<Domain> {
        let workspace_id = actor.require(Permission::ManageWorkspace)?.workspace_id;
        let change = self.begin_held_change().await?;
        let mut domain = named(&change.db, workspace_id, host).await?;
        self.patch_options(workspace_id, &mut domain.options, patch)?;
        let options = serde_json::to_string(&domain.options).map_err(Error::internal)?;
        change.db.run(sql!("UPDATE domains SET options = $1 WHERE id = $2", options, domain.id)).await?;
        self.commit(change).await?;
        Ok(domain)
    }

    /// Its links stop at once, and are then deleted in steps with their clicks.
    pub async fn remove_domain(self: &Arc<Self>, actor: &Actor, host: &str) -> Result<()> {
        let workspace_id = actor.require(Permission::ManageWorkspace)?.workspace_id;
        let mut change = self.begin_change(0).await?;
        let id = named(&change.db, workspace_id, host).await?.id;
        self.retire_domains(&mut change, sql!("id = $1", id)).await?;
        self.commit(change).await?;
        self.sweep_briefly().await;
        Ok(())
    }

    pub(crate) async fn retire_domains(&self, change: &mut Change, test: Query) -> Result<()> {
        for statement in [
            "DELETE FROM domains WHERE state = 'pending'",
            "UPDATE domains SET state = 'removed', options = '{}' WHERE true",
        ] {
            change.outdated.held |=
                change.db.run(Query { text: format!("{statement} AND {}", test.text), ..test.clone() }).await? > 0;
        }
        Ok(())
    }

    pub(crate) async fn sweep_domains(&self) -> Result<()> {
        let left = "SELECT id FROM domains WHERE state <> 'verified' AND EXISTS (SELECT 1 FROM links WHERE domain_id = domains.id AND domain_id > 0)";
        for id in self.db.read().all::<i64>(sql!(left)).await? {
            self.delete_links_of("domain_id > 0 AND domain_id", id).await?;
        }
        Ok(())
    }

    fn patch_options(&self, workspace_id: i64, options: &mut DomainOptions, patch: DomainPatch) -> Result<(), Problem> {
        let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        for (field, new, url) in [
            ("root_url", patch.root_url, &mut options.root_url),
            ("not_found_url", patch.not_found_url, &mut options.not_found_url),
        ] {
            if let Some(new) = new {
                *url = given(new)
                    .map(|new| {
                        self.destination(&new, Reach::Anywhere, workspace_id).map_err(|problem| problem.on(field))
                    })
                    .transpose()?;
            }
        }
        for (field, new, file) in [
            ("apple_association", patch.apple_association, &mut options.apple_association),
            ("android_association", patch.android_association, &mut options.android_association),
        ] {
            let Some(new) = new.map(given) else { continue };
            if new.as_ref().is_some_and(|text| text.len() > MAX_ASSOCIATION_BYTES) {
                return Err(Problem::invalid(field, "The file may be at most 128 KB."));
            }
            if let Some(Err(cause)) = new.as_deref().map(serde_json::from_str::<serde::de::IgnoredAny>) {
                return Err(Problem::invalid(field, format!("This is not JSON: {cause}.")));
            }
            *file = new;
        }
        options.codes = patch.codes.unwrap_or(options.codes.take());
        if options
            .codes
            .as_ref()
            .and_then(|style| style.length)
            .is_some_and(|length| !(1..=MAX_CODE_LENGTH).contains(&length))
        {
            return Err(Problem::invalid("length", format!("Choose a length from 1 to {MAX_CODE_LENGTH}.")));
        }
        Ok(())
    }
}

pub(super) async fn named(db: &impl Sql, workspace_id: i64, host: &str) -> Result<Domain> {
    let found =
        find(db, sql!("workspace_id = $1 AND domains.host = $2", workspace_id, parse_host(host).unwrap_or_default()))
            .await?
            .pop();
    Ok(found.ok_or_else(|| ProblemCode::NotFound.because("This workspace has no such domain."))?)
}

async fn find(db: &impl Sql, test: Query) -> Result<Vec<Domain>> {
    let text = format!(
        "SELECT id, domains.host, state = 'verified', token, options, expires_at, problem FROM domains
        LEFT JOIN certificates ON certificates.host = domains.host AND state = 'verified'
        WHERE state <> 'removed' AND {} ORDER BY id",
        test.text
    );
    let domain = |(id, host, verified, token, options, expires_at, certificate_problem): (
        _,
        String,
        _,
        String,
        String,
        Option<i64>,
        _,
    )| {
        let ((record_name, record_value), options) =
            (proof::record(&host, &token), serde_json::from_str(&options).map_err(Error::internal)?);
        Ok(Domain {
            id,
            host,
            verified,
            record_name,
            record_value,
            options,
            certificate_expires_at: expires_at.map(timestamp),
            certificate_problem,
        })
    };
    db.all(Query { text, ..test }).await?.into_iter().map(domain).collect()
}
