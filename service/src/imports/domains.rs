//! Which domain here takes the links of each old one.

use std::collections::BTreeMap;

use hopline_domain::{Problem, imports::Import};

use super::run::Run;

/// Stands for the old domain of links that name none.
pub(super) const NO_HOST: &str = "";

impl Run {
    /// Fills in the domains that were not given, or asks for them. `earlier` are the workspace's imports, newest first.
    pub fn settle_domains(&mut self, earlier: &[Import]) -> Result<(), Problem> {
        let given = self.given_domains()?;
        let hosts = &self.report.hosts;
        let is_only = match &hosts[..] {
            [_] => true,
            // In Hopline's own export, the links that name no domain are on the instance's.
            [first, _] => first == NO_HOST && !self.is_own_export,
            _ => false,
        };
        let (mut open, mut moved) = (Vec::new(), None);
        for host in hosts {
            let usual = match self.hopline.domain_id(self.workspace_id, Some(host)) {
                Ok(_) => Some(host.clone()),
                Err(_) => is_only.then(String::new),
            };
            let Some(new) = given.get(host).cloned().or(usual) else {
                open.push(host.as_str());
                continue;
            };
            let id_of = |name: &str| self.hopline.domain_id(self.workspace_id, Some(name));
            let id = id_of(&new).map_err(|problem| problem.on("domains"))?;
            let before = earlier
                .iter()
                .filter(|import| !import.options.dry_run && import.created > 0 && !given.contains_key(host))
                .find_map(|import| import.options.domains.get(host));
            moved = moved.or(before.filter(|name| id_of(name).is_ok_and(|other| other != id)).map(|name| (host, name)));
            self.report.options.domains.insert(host.clone(), new);
        }
        if let Some((host, name)) = moved {
            self.report.options.domains.insert(host.clone(), name.clone());
            let place = if name.is_empty() { self.hopline.site.authority() } else { name };
            return Err(asked(format!(
                "An earlier import put the links {} on {place}. Say which domain takes these. \
                On any other, those links and their clicks would be here twice.",
                described(host)
            )));
        }
        match open.is_empty() {
            true => Ok(()),
            false => Err(asked(format!(
                "The links are on several short domains. Say which domain here takes {:.500}.",
                open.join(", ")
            ))),
        }
    }

    /// The domain here for an old one. Blank is the instance's own.
    pub fn host_here(&self, host: Option<&str>) -> &str {
        self.report.options.domains.get(host.unwrap_or(NO_HOST)).map_or("", String::as_str)
    }

    fn given_domains(&mut self) -> Result<BTreeMap<String, String>, Problem> {
        let (given, hosts) = (std::mem::take(&mut self.report.options.domains), &self.report.hosts);
        // A dump does not say which domain it served, though its owner knows.
        let is_for_all = given.len() == 1 && *hosts == [NO_HOST];
        let known = |(old, new): (String, String)| match old.to_lowercase() {
            _ if is_for_all => Ok((NO_HOST.to_owned(), new)),
            old if hosts.contains(&old) => Ok((old, new)),
            old => Err(asked(format!("The source has no links {:.300}.", described(&old)))),
        };
        given.into_iter().map(known).collect()
    }
}

fn described(host: &str) -> String {
    if host == NO_HOST { "that name no domain".to_owned() } else { format!("of {host}") }
}

fn asked(question: String) -> Problem {
    Problem::invalid("domains", question)
}
