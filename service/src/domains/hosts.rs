//! Every custom domain, held in memory on each node and read again whenever one changes.

use std::sync::Arc;

use foldhash::HashMap;
use hopline_domain::{
    Problem,
    domains::{DomainOptions, parse_host},
    links::Site,
};
use parking_lot::RwLock;

use crate::{
    Error, Hopline, Result,
    db::{Sql, sql},
};

/// The `domain_id` of the base URL's host.
pub(crate) const BASE_DOMAIN: i64 = 0;

/// A domain that is verified, or once was.
pub struct Host {
    pub(crate) id: i64,
    pub(crate) workspace_id: i64,
    pub site: Site,
    /// False once it is removed. It then answers 410.
    pub is_live: bool,
    pub options: DomainOptions,
}

#[derive(Default)]
pub(crate) struct Hosts(RwLock<Known>);

#[derive(Default)]
struct Known {
    by_name: HashMap<String, Arc<Host>>,
    by_id: HashMap<i64, Arc<Host>>,
}

impl Hopline {
    pub(crate) async fn read_hosts(&self) -> Result<()> {
        // Anyone may claim any name, such as another of this instance, so a claim counts for nothing until it is proved.
        let mut known = Known::default();
        let select = "SELECT id, workspace_id, host, state = 'verified', options FROM domains WHERE state <> 'pending' ORDER BY 4";
        for (id, workspace_id, name, is_live, options) in
            self.db.promptly(self.db.read().all::<(_, _, String, _, String)>(sql!(select))).await?
        {
            let site = self.site.on_host(&name).ok_or_else(|| Error::internal("a domain has no valid host"))?;
            let host = Arc::new(Host {
                id,
                workspace_id,
                site,
                is_live,
                options: serde_json::from_str(&options).map_err(Error::internal)?,
            });
            known.by_id.insert(id, host.clone());
            // The base URL may have moved here since.
            known.by_name.extend((name != self.site.host()).then_some((name, host)));
        }
        *self.hosts.0.write() = known;
        self.certificates.forget();
        Ok(())
    }

    /// The custom domain that a `Host` header names. Any other host is the base URL's.
    pub fn host(&self, authority: &[u8]) -> Option<Arc<Host>> {
        let known = self.hosts.0.read();
        if known.by_name.is_empty() {
            return None;
        }
        let name = bare_name(authority)?;
        let lower =
            || name.bytes().any(|c| c.is_ascii_uppercase()).then(|| known.by_name.get(&name.to_ascii_lowercase()))?;
        known.by_name.get(name).or_else(lower).cloned()
    }

    pub(crate) fn host_by_id(&self, id: i64) -> Option<Arc<Host>> {
        (id != BASE_DOMAIN).then(|| self.hosts.0.read().by_id.get(&id).cloned())?
    }

    pub(crate) fn with_site<T>(&self, domain_id: i64, read: impl FnOnce(&Site) -> T) -> T {
        read(self.host_by_id(domain_id).as_ref().map_or(&self.site, |host| &host.site))
    }

    /// The hosts that a workspace can make links on, the instance's own first.
    pub fn link_hosts(&self, workspace_id: i64) -> Vec<String> {
        let known = self.hosts.0.read();
        let own = known.by_name.values().filter(|host| host.is_live && host.workspace_id == workspace_id);
        let mut hosts: Vec<_> = own.map(|host| host.site.authority().to_owned()).collect();
        hosts.sort();
        [vec![self.site.authority().to_owned()], hosts].concat()
    }

    /// Blank is the base URL's host.
    pub(crate) fn domain_id(&self, workspace_id: i64, name: Option<&str>) -> Result<i64, Problem> {
        let is_base = |name: &str| {
            name.is_empty()
                || [self.site.authority(), self.site.host()].iter().any(|base| base.eq_ignore_ascii_case(name))
        };
        let Some(name) = name.map(str::trim).filter(|name| !is_base(name)) else { return Ok(BASE_DOMAIN) };
        let host = self
            .host(parse_host(name).as_deref().unwrap_or(name).as_bytes())
            .filter(|host| host.is_live && host.workspace_id == workspace_id);
        let unknown = || {
            Problem::invalid(
                "domain",
                format!("This workspace's verified domains are {}.", self.link_hosts(workspace_id).join(", ")),
            )
        };
        host.map(|host| host.id).ok_or_else(unknown)
    }
}

fn bare_name(authority: &[u8]) -> Option<&str> {
    Some(str::from_utf8(authority).ok()?.split(':').next()?.trim_end_matches('.'))
}
