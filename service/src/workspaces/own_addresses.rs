//! The addresses of a workspace's own offices and machines, whose clicks are not counted as people's.

use std::{
    net::IpAddr,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use foldhash::HashMap;
use hopline_domain::{Problem, accounts::Permission, network::parse_range};
use ipnet::IpNet;
use parking_lot::RwLock;

use crate::{
    Actor, Hopline, Result,
    db::{Sql, sql},
};

const FIELD: &str = "own_addresses";
const MAX_RANGES: usize = 100;

/// Addresses and ranges that were checked, each once and in its one spelling.
#[derive(Debug, Default, PartialEq)]
pub struct AddressList(Vec<IpNet>);

impl AddressList {
    pub fn parse<'a>(entries: impl IntoIterator<Item = &'a str>) -> Result<Self, Problem> {
        let mut ranges = Vec::new();
        for entry in entries.into_iter().map(str::trim).filter(|entry| !entry.is_empty()) {
            let refusal = |why: &str| Problem::invalid(FIELD, format!("“{entry:.60}” {why}"));
            let range =
                parse_range(entry).map_err(|_| refusal("is not an address, or a range such as 203.0.113.0/24."))?;
            let range = match (range.addr().to_canonical(), range) {
                // A visitor's address is never in this spelling.
                (IpAddr::V4(v4), IpNet::V6(_)) => {
                    return Err(refusal(&format!("is an IPv4 address. Write it as {v4}.")));
                }
                _ if range.prefix_len() == 0 => return Err(refusal("is every address, so nobody would be counted.")),
                _ => range.trunc(),
            };
            if !ranges.contains(&range) {
                ranges.push(range);
            }
            if ranges.len() > MAX_RANGES {
                return Err(Problem::invalid(FIELD, format!("Use at most {MAX_RANGES} addresses or ranges.")));
            }
        }
        Ok(Self(ranges))
    }

    /// A single address is written without a length.
    pub fn entries(&self) -> Vec<String> {
        let written = |range: &IpNet| match range.prefix_len() == range.max_prefix_len() {
            true => range.addr().to_string(),
            false => range.to_string(),
        };
        self.0.iter().map(written).collect()
    }
}

/// Every workspace's list, held in memory on each node.
#[derive(Default)]
pub(crate) struct OwnAddresses {
    /// Spares redirects the lock on an instance that has none.
    has_any: AtomicBool,
    by_workspace: RwLock<HashMap<i64, AddressList>>,
}

impl OwnAddresses {
    pub fn contains(&self, workspace_id: i64, address: IpAddr) -> bool {
        let holds = |list: &AddressList| list.0.iter().any(|range| range.contains(&address));
        self.has_any.load(Relaxed) && self.by_workspace.read().get(&workspace_id).is_some_and(holds)
    }
}

impl Hopline {
    pub async fn own_addresses(&self, actor: &Actor) -> Result<AddressList> {
        let select = sql!("SELECT own_addresses FROM workspaces WHERE id = $1", actor.member()?.workspace_id);
        let lines: Option<String> = self.db.read().one(select).await?;
        Ok(AddressList::parse(lines.unwrap_or_default().lines())?)
    }

    /// Clicks so far stay as they were counted.
    pub async fn set_own_addresses(&self, actor: &Actor, list: &AddressList) -> Result<()> {
        let workspace_id = actor.require(Permission::ManageWorkspace)?.workspace_id;
        if self.own_addresses(actor).await? == *list {
            return Ok(());
        }
        let lines = Some(list.entries().join("\n")).filter(|lines| !lines.is_empty());
        let change = self.begin_held_change().await?;
        change.db.run(sql!("UPDATE workspaces SET own_addresses = $1 WHERE id = $2", lines, workspace_id)).await?;
        self.commit(change).await
    }

    pub(crate) async fn read_own_addresses(&self) -> Result<()> {
        let select = sql!("SELECT id, own_addresses FROM workspaces WHERE own_addresses IS NOT NULL");
        let mut lists = HashMap::default();
        for (id, lines) in self.db.promptly(self.db.read().all::<(i64, String)>(select)).await? {
            lists.insert(id, AddressList::parse(lines.lines())?);
        }
        self.own_addresses.has_any.store(!lists.is_empty(), Relaxed);
        *self.own_addresses.by_workspace.write() = lists;
        Ok(())
    }
}
