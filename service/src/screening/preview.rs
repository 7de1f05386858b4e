//! What an allowlist would do to the links that exist, before it is saved.

use std::{cmp::Reverse, sync::Arc};

use foldhash::{HashMap, HashSet};

use super::{BlockKind, List, host_of};
use crate::{
    Actor, Hopline, Result,
    db::{Sql, sql},
    off_thread,
};

const LINKS_A_READ: i64 = 5000;
const HOSTS_NAMED: usize = 3;
/// Bounds the memory of the count by host.
const HOSTS_COUNTED: usize = 10_000;

#[derive(Default)]
pub struct WouldBlock {
    pub links: i64,
    /// The few that most of them lead to. An address without a host stands as its scheme.
    pub hosts: Vec<String>,
}

impl Hopline {
    /// For one workspace's allowlist, or the instance's. Links that are blocked already do not count.
    pub async fn preview_allowlist(
        self: &Arc<Self>,
        actor: &Actor,
        workspace_id: Option<i64>,
        allowlist: &str,
    ) -> Result<WouldBlock> {
        actor.admin()?;
        let (hopline, list) = (self.clone(), List::typed("allowlist", allowlist)?);
        if list.is_empty() {
            return Ok(WouldBlock::default());
        }
        off_thread(async move { hopline.count_left_out(workspace_id, &list).await }).await
    }

    async fn count_left_out(&self, workspace_id: Option<i64>, list: &List) -> Result<WouldBlock> {
        let overruled = sql!("SELECT link_id FROM blocks WHERE kind = 'overruled'");
        let overruled = HashSet::from_iter(self.db.read().all::<i64>(overruled).await?);
        let (mut after, mut links, mut by_host) = (0, 0, HashMap::<String, i64>::default());
        loop {
            let courses = self.courses_after(after, LINKS_A_READ).await?;
            let Some((_, last)) = courses.last() else { break };
            after = last.link_id;
            for (own_workspace, course) in &courses {
                let is_concerned = workspace_id.is_none_or(|id| id == *own_workspace)
                    && course.block.as_ref().is_none_or(|block| block.kind == BlockKind::Suspension)
                    && !overruled.contains(&course.link_id);
                if is_concerned && let Some(url) = course.destinations().find(|url| !list.admits(url)) {
                    links += 1;
                    let host = host_or_scheme(url);
                    if by_host.len() < HOSTS_COUNTED || by_host.contains_key(&host) {
                        *by_host.entry(host).or_default() += 1;
                    }
                }
            }
        }
        let mut hosts = Vec::from_iter(by_host.into_iter().map(|(host, links)| (Reverse(links), host)));
        hosts.sort_unstable();
        Ok(WouldBlock { links, hosts: hosts.into_iter().take(HOSTS_NAMED).map(|(_, host)| host).collect() })
    }
}

fn host_or_scheme(url: &str) -> String {
    match url.split_once(':') {
        Some((scheme, _)) if !matches!(scheme, "http" | "https") => format!("{scheme}:"),
        _ => host_of(url).into_owned(),
    }
}
