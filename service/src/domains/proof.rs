//! How a domain becomes a workspace's: by a DNS record, or by an admin's word.

use hickory_resolver::{
    Resolver,
    config::{NameServerConfig, ResolverConfig},
    net::runtime::TokioRuntimeProvider,
    proto::rr::RData,
};
use hopline_domain::{ProblemCode, accounts::Permission, domains::Domain};

use crate::{
    Actor, Error, Hopline, Result,
    clock::MINUTE,
    db::{Sql, sql},
    limits::Rule,
};

const CHECKS_A_MINUTE: u32 = 20;

/// The TXT record's name and value.
pub(super) fn record(host: &str, token: &str) -> (String, String) {
    (format!("_hopline.{host}"), format!("hopline-verification={token}"))
}

impl Hopline {
    pub async fn verify_domain(&self, actor: &Actor, host: &str) -> Result<Domain> {
        let (workspace_id, domain) =
            (actor.require(Permission::ManageWorkspace)?.workspace_id, self.domain(actor, host).await?);
        if !domain.verified {
            self.spend(
                &[Rule { subject: format!("dns:{workspace_id}"), limit: CHECKS_A_MINUTE, length: MINUTE }],
                1,
                "checks",
            )
            .await?;
            let found = self.txt_records(&domain.record_name).await?;
            if !found.contains(&domain.record_value) {
                let state =
                    if found.is_empty() { "has no TXT record yet" } else { "has TXT records, but not this value" };
                return Err(ProblemCode::Conflict
                    .because(format!("{} {state}. A new record can take some minutes to show.", domain.record_name))
                    .into());
            }
            self.mark_verified(domain.id, false).await?;
        }
        self.domain(actor, host).await
    }

    /// Every workspace's that waits for proof, with its id, its host, the workspace's name and whether another has it.
    pub async fn pending_domains(&self, actor: &Actor) -> Result<Vec<(i64, String, String, bool)>> {
        actor.admin()?;
        let select = "SELECT domains.id, host, name,
            EXISTS (SELECT 1 FROM domains held WHERE held.host = domains.host AND held.state = 'verified')
            FROM domains JOIN workspaces ON workspaces.id = workspace_id
            WHERE state IN ('pending', 'returning') ORDER BY domains.id DESC LIMIT 200";
        self.db.read().all(sql!(select)).await
    }

    /// Needs no DNS record. A workspace that has the host loses it, with its links there.
    pub async fn grant_domain(&self, actor: &Actor, id: i64, may_take: bool) -> Result<()> {
        let admin = actor.admin()?;
        self.mark_verified(id, may_take).await?;
        let (host, workspace_id): (String, i64) =
            self.db.read().one(sql!("SELECT host, workspace_id FROM domains WHERE id = $1", id)).await?;
        self.audit(self.db.write(), admin, format!("Granted {host} to workspace {workspace_id}")).await
    }

    /// Takes a domain that waits for proof off its workspace's list.
    pub async fn reject_domain(&self, actor: &Actor, id: i64) -> Result<()> {
        let (admin, mut change) = (actor.admin()?, self.begin_change(0).await?);
        let select = "SELECT host, workspace_id FROM domains WHERE id = $1 AND state IN ('pending', 'returning')";
        let claim: Option<(String, i64)> = change.db.optional(sql!(select, id)).await?;
        let (host, workspace_id) =
            claim.ok_or_else(|| ProblemCode::NotFound.because("This domain no longer waits for proof."))?;
        self.retire_domains(&mut change, sql!("id = $1", id)).await?;
        self.audit(&change.db, admin, format!("Rejected workspace {workspace_id}'s claim to {host}")).await?;
        self.commit(change).await
    }

    async fn mark_verified(&self, id: i64, may_take: bool) -> Result<()> {
        // Links from before a removal must not come back with it.
        self.sweep_domains().await?;
        let mut change = self.begin_held_change().await?;
        let holder = "SELECT id FROM domains WHERE state = 'verified' AND id <> $1 AND host = (SELECT host FROM domains WHERE id = $1)";
        match change.db.optional::<i64>(sql!(holder, id)).await? {
            Some(holder) if may_take => self.retire_domains(&mut change, sql!("id = $1", holder)).await?,
            Some(_) => {
                let why = "Another workspace has this domain. \
                    An admin can move it, which deletes that workspace's links on it.";
                return Err(ProblemCode::Conflict.because(why).into());
            }
            None => {}
        }
        if change.db.run(sql!("UPDATE domains SET state = 'verified' WHERE id = $1 AND state <> 'removed'", id)).await?
            == 0
        {
            return Err(ProblemCode::NotFound.because("There is no such domain.").into());
        }
        // The codes of its earlier holders stay theirs.
        let inherit = "INSERT INTO codes SELECT $1, fold, code, workspace_id, NULL, is_custom, false FROM codes
            WHERE domain_id IN (SELECT id FROM domains WHERE id <> $1 AND host = (SELECT host FROM domains WHERE id = $1))
            ON CONFLICT DO NOTHING";
        change.outdated.all_links = change.db.run(sql!(inherit, id)).await? > 0;
        change.has_new_codes = change.outdated.all_links;
        self.commit(change).await
    }

    /// A new resolver each time, so that no earlier "not there" is remembered.
    async fn txt_records(&self, name: &str) -> Result<Vec<String>> {
        let builder = match self.settings.dns_server {
            None => Resolver::builder_tokio().map_err(Error::internal)?,
            Some(address) => {
                let mut server = NameServerConfig::udp_and_tcp(address.ip());
                server.connections.iter_mut().for_each(|connection| connection.port = address.port());
                Resolver::builder_with_config(
                    ResolverConfig::from_name_servers(vec![server]),
                    TokioRuntimeProvider::default(),
                )
            }
        };
        let text = |data: &RData| if let RData::TXT(text) = data { Some(text.to_string()) } else { None };
        match builder.build().map_err(Error::internal)?.txt_lookup(format!("{name}.")).await {
            Ok(found) => Ok(found.answers().iter().filter_map(|record| text(&record.data)).collect()),
            Err(cause) if cause.is_no_records_found() => Ok(Vec::new()),
            Err(cause) => {
                Err(ProblemCode::Conflict.because(format!("The record could not be looked up: {cause}.")).into())
            }
        }
    }
}
