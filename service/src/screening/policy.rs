//! What admins have chosen, held in memory on each node, and the one check of a destination.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use hopline_domain::{
    Problem, ProblemCode,
    links::{Destination, Reach},
    network::MAX_HOST_BYTES,
};
use serde::{Deserialize, Serialize};

use super::{List, host_of};
use crate::{
    Actor, Error, Hopline, Result,
    accounts::has_admin,
    db::{Sql, sql},
    domains::Host,
    feed::Change,
    operations::{Job, make_due},
};

/// A switch that is `None` follows its setting.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    pub sign_up: Option<bool>,
    pub anonymous_links: Option<bool>,
    pub allowlist: String,
    pub blocklist: String,
}

#[derive(Default)]
pub(crate) struct Policy {
    choices: Choices,
    allowlist: List,
    blocklist: List,
    /// Each with its version and its label.
    feeds: Vec<(i64, String, Arc<List>)>,
    workspace_allowlists: HashMap<i64, List>,
    suspended: HashSet<i64>,
    has_admin: bool,
    pub(super) changed_at: i64,
}

impl Policy {
    pub fn has_lists(&self) -> bool {
        !(self.allowlist.is_empty()
            && self.blocklist.is_empty()
            && self.feeds.is_empty()
            && self.workspace_allowlists.is_empty())
    }

    pub fn is_blocked(&self, url: &str) -> bool {
        self.blocklist.holds(url) || self.feeds.iter().any(|(.., list)| list.holds(url))
    }

    /// Why a workspace's link may not lead to a serialised URL.
    pub fn objection(&self, workspace_id: i64, url: &str) -> Option<String> {
        let leaves_out = |list: &List| !list.is_empty() && !list.admits(url);
        let why = match () {
            () if self.blocklist.holds(url) => "is on this instance's blocklist".to_owned(),
            () if leaves_out(&self.allowlist) => "is not on this instance's allowlist".to_owned(),
            () if self.workspace_allowlists.get(&workspace_id).is_some_and(leaves_out) => {
                "is not on this workspace's allowlist".to_owned()
            }
            () => format!("is on the blocklist {}", self.feeds.iter().find(|(.., list)| list.holds(url))?.1),
        };
        Some(format!("This address at {:.MAX_HOST_BYTES$} {why}.", host_of(url)))
    }
}

impl Hopline {
    pub(crate) fn policy(&self) -> Arc<Policy> {
        self.policy.read().clone()
    }

    pub fn is_sign_up_open(&self) -> bool {
        self.policy.read().choices.sign_up.unwrap_or(self.settings.sign_up)
    }

    pub fn takes_anonymous_links(&self) -> bool {
        self.policy.read().choices.anonymous_links.unwrap_or(self.settings.anonymous_links)
    }

    /// Only for a first run: a proxy on the same machine can make anyone look local.
    pub fn trusts_local_visitors(&self) -> bool {
        self.settings.trust_local_visitors && !self.policy.read().has_admin
    }

    /// The one check of every address that a visitor can be sent to.
    pub(crate) fn destination(&self, input: &str, reach: Reach, workspace_id: i64) -> Result<String, Problem> {
        let destination = String::from(Destination::parse(input, reach, &self.site)?);
        let authority = destination
            .strip_prefix("https://")
            .or_else(|| destination.strip_prefix("http://"))
            .and_then(|rest| rest.split('/').next());
        if authority.and_then(|authority| self.host(authority.as_bytes())).is_some_and(|host| host.is_live) {
            return Err(ProblemCode::InvalidDestination
                .because("This is a domain of short links here. Use where it leads instead.")
                .on("long_url"));
        }
        let objection = self.policy.read().objection(workspace_id, &destination);
        objection.map_or(Ok(destination), |why| Err(ProblemCode::BlockedDestination.because(why).on("long_url")))
    }

    /// For a domain's own redirects, which no job screens again.
    pub fn may_lead(&self, host: &Host, url: &str) -> bool {
        let policy = self.policy.read();
        !policy.suspended.contains(&host.workspace_id) && policy.objection(host.workspace_id, url).is_none()
    }

    pub(crate) async fn read_policy(&self) -> Result<()> {
        let (db, before) = (self.db.read(), self.policy());
        let read = async {
            let (json, changed_at): (String, i64) = db.one(sql!("SELECT choices, changed_at FROM policy")).await?;
            let choices: Choices = serde_json::from_str(&json).map_err(Error::internal)?;
            let (allowlist, blocklist) = (List::saved(&choices.allowlist), List::saved(&choices.blocklist));
            let has_admin = has_admin(db).await?;
            let mut policy = Policy { choices, allowlist, blocklist, has_admin, changed_at, ..Policy::default() };
            let select =
                "SELECT id, is_suspended, allowlist FROM workspaces WHERE is_suspended OR allowlist IS NOT NULL";
            for (id, is_suspended, allowlist) in db.all::<(i64, bool, Option<String>)>(sql!(select)).await? {
                policy.suspended.extend(is_suspended.then_some(id));
                policy.workspace_allowlists.extend(allowlist.map(|text| (id, List::saved(&text))));
            }
            for (id, version, label) in db
                .all::<(i64, i64, String)>(sql!("SELECT id, version, label FROM blocklists WHERE entry_count > 0"))
                .await?
            {
                let list = match before.feeds.iter().find(|(known, ..)| *known == version) {
                    Some((.., list)) => list.clone(),
                    None => {
                        let bytes: Vec<u8> = db
                            .optional(sql!("SELECT entries FROM blocklists WHERE id = $1", id))
                            .await?
                            .unwrap_or_default();
                        tokio::task::spawn_blocking(move || List::from_bytes(&bytes))
                            .await
                            .map_err(Error::internal)?
                            .into()
                    }
                };
                policy.feeds.push((version, label, list));
            }
            Ok(policy)
        };
        *self.policy.write() = Arc::new(self.db.unless_silent(read).await?);
        Ok(())
    }

    pub fn choices(&self, actor: &Actor) -> Result<Choices> {
        actor.admin()?;
        Ok(self.policy().choices.clone())
    }

    pub async fn change_choices(self: &Arc<Self>, actor: &Actor, choose: impl FnOnce(&mut Choices)) -> Result<()> {
        let (admin, change) = (actor.admin()?, self.begin_held_change().await?);
        let old: Choices = serde_json::from_str(&change.db.one::<String>(sql!("SELECT choices FROM policy")).await?)
            .map_err(Error::internal)?;
        let mut new = old.clone();
        choose(&mut new);
        for (name, old, new) in [
            ("sign-up", old.sign_up, new.sign_up),
            ("links without an account", old.anonymous_links, new.anonymous_links),
        ] {
            let state = new.map_or("follow its setting", |is_on| if is_on { "on" } else { "off" });
            if old != new {
                self.audit(&change.db, admin, format!("Set {name} to {state}")).await?;
            }
        }
        let lists = [("allowlist", &old.allowlist, &new.allowlist), ("blocklist", &old.blocklist, &new.blocklist)];
        for (name, old, new) in lists.into_iter().filter(|(_, old, new)| old != new) {
            List::typed(name, new)?;
            self.audit(&change.db, admin, format!("Changed the {name}: {}", difference(old, new))).await?;
        }
        change
            .db
            .run(sql!("UPDATE policy SET choices = $1", serde_json::to_string(&new).map_err(Error::internal)?))
            .await?;
        if lists.iter().all(|(_, old, new)| old == new) {
            return self.commit(change).await;
        }
        self.commit_lists(change).await
    }

    /// Screens every link again now, and has the job do so once more, for writes that raced the change.
    pub(crate) async fn commit_lists(self: &Arc<Self>, mut change: Change) -> Result<()> {
        change.outdated.held = true;
        change.db.run(sql!("UPDATE policy SET changed_at = $1", self.clock.now())).await?;
        make_due(&change.db, Job::ScreenLinks).await?;
        self.commit(change).await?;
        self.screen_links_briefly().await;
        Ok(())
    }
}

fn difference(old: &str, new: &str) -> String {
    let (old, new) = (HashSet::from_iter(old.lines()), HashSet::from_iter(new.lines()));
    let lines =
        |sign, own: &HashSet<&str>, other| Vec::from_iter(own.difference(other).map(|line| format!("{sign}{line}")));
    format!("{:.500}", [lines('+', &new, &old), lines('−', &old, &new)].concat().join(" "))
}
