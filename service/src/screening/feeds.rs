//! Keeping the last good copy of each file or URL in `HOPLINE_BLOCKLISTS`, until an admin removes it.

use std::{
    path::Path,
    sync::Arc,
    time::{Duration, UNIX_EPOCH},
};

use hopline_domain::ProblemCode;
use reqwest::redirect::Policy;
use siphasher::sip::SipHasher13;

use super::{List, host_of};
use crate::{
    Actor, Error, Hopline, Result,
    clock::{HOUR, MINUTE},
    db::{Sql, sql},
    outbound,
};

const MAX_BYTES: usize = 256 << 20;
const DOWNLOAD_DEADLINE: Duration = Duration::from_secs(120);
const START_PATIENCE: Duration = Duration::from_secs(10);

pub struct Blocklist {
    pub id: i64,
    /// Whether this process's setting has it. Another's may.
    pub is_named: bool,
    pub label: String,
    pub entries: i64,
    pub read_at: Option<i64>,
    pub problem: Option<String>,
}

struct Source<'a>(&'a str);

impl Source<'_> {
    fn id(&self) -> i64 {
        SipHasher13::new().hash(self.0.as_bytes()) as i64
    }

    fn is_url(&self) -> bool {
        self.0.starts_with("https://") || self.0.starts_with("http://")
    }

    /// Owners see it, so it holds no folder and no key.
    fn label(&self) -> String {
        if self.is_url() {
            format!("from {}", host_of(self.0))
        } else {
            Path::new(self.0).file_name().unwrap_or_default().display().to_string()
        }
    }

    fn is_due(&self, tried_at: i64, has_failed: bool, now: i64) -> bool {
        let modified = || {
            Some(std::fs::metadata(self.0).ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_millis() as i64)
        };
        now - tried_at >= if has_failed { 5 * MINUTE } else { HOUR }
            || !self.is_url() && modified().is_some_and(|at| at >= tried_at)
    }

    async fn read(&self) -> Result<(List, i64), String> {
        let bytes = match self.is_url() {
            true => self.download().await?,
            false => tokio::fs::read(self.0).await.map_err(|cause| cause.to_string())?,
        };
        let parse = move || List::published(&encoding_rs::UTF_8.decode(&bytes).0);
        tokio::task::spawn_blocking(parse)
            .await
            .ok()
            .flatten()
            .ok_or_else(|| "it is empty, or is no list of hosts or addresses".to_owned())
    }

    /// The operator named it, so it may be a private address.
    async fn download(&self) -> Result<Vec<u8>, String> {
        let client = outbound::client_builder().redirect(Policy::limited(5)).timeout(DOWNLOAD_DEADLINE).build();
        let reply = client.map_err(|cause| outbound::describe(&cause))?.get(self.0).send().await;
        outbound::body(reply, MAX_BYTES).await
    }
}

impl Hopline {
    pub async fn blocklists(&self, actor: &Actor) -> Result<Vec<Blocklist>> {
        actor.admin()?;
        let select = "SELECT id, label, entry_count, read_at, problem FROM blocklists ORDER BY label, id";
        let list = |(id, label, entries, read_at, problem)| Blocklist {
            id,
            is_named: self.names_blocklist(id),
            label,
            entries,
            read_at,
            problem,
        };
        Ok(self.db.read().all(sql!(select)).await?.into_iter().map(list).collect())
    }

    /// Lifts its blocks. Nothing else removes a list, since a process may have been started with the wrong settings.
    pub async fn remove_blocklist(self: &Arc<Self>, actor: &Actor, id: i64) -> Result<()> {
        let admin = actor.admin()?;
        if self.names_blocklist(id) {
            let why = "HOPLINE_BLOCKLISTS still names this list, so it would be read again. Take it out there first.";
            return Err(ProblemCode::Conflict.because(why).into());
        }
        let change = self.begin_change(0).await?;
        let label: Option<String> =
            change.db.optional(sql!("DELETE FROM blocklists WHERE id = $1 RETURNING label", id)).await?;
        let label = label.ok_or_else(|| ProblemCode::NotFound.because("There is no such list."))?;
        self.audit(&change.db, admin, format!("Removed the published list {label}")).await?;
        self.commit_lists(change).await
    }

    /// Reads them all, since any may have changed while nothing ran. A slow download goes on after the start.
    pub(crate) async fn start_blocklists(self: &Arc<Self>) -> Result<()> {
        let hopline = self.clone();
        let read = tokio::spawn(async move {
            hopline.stopping.run_until_cancelled(hopline.read_blocklists(true)).await.transpose()
        });
        if let Ok(read) = tokio::time::timeout(START_PATIENCE, read).await {
            read.map_err(Error::internal)??;
        }
        Ok(())
    }

    /// Reads those that are due, or all. Returns how many had changed.
    pub async fn read_blocklists(self: &Arc<Self>, all: bool) -> Result<u64> {
        let mut changed = 0;
        for source in self.sources() {
            let (id, now) = (source.id(), self.clock.now());
            let known: Option<(i64, i64, bool)> = self
                .db
                .read()
                .optional(sql!("SELECT version, tried_at, problem IS NOT NULL FROM blocklists WHERE id = $1", id))
                .await?;
            if !all && known.is_some_and(|(_, tried_at, has_failed)| !source.is_due(tried_at, has_failed, now)) {
                continue;
            }
            let read = source.read().await.map(|(list, count)| (list.to_bytes(), count));
            let problem = read.as_ref().err().inspect(|cause| {
                tracing::warn!("cannot read the blocklist {}, so its last good copy stays: {cause}", source.label())
            });
            let change = self.begin_change(0).await?;
            let note = "INSERT INTO blocklists VALUES ($1, $2, 0, 0, $3, $4, $5, $6)
                ON CONFLICT (id) DO UPDATE SET read_at = coalesce($3, blocklists.read_at), tried_at = $4, problem = $5";
            change
                .db
                .run(sql!(
                    note,
                    id,
                    source.label(),
                    problem.is_none().then_some(now),
                    now,
                    problem.cloned(),
                    Vec::<u8>::new()
                ))
                .await?;
            let versioned =
                read.ok().map(|(entries, count)| (SipHasher13::new().hash(&entries) as i64, count, entries));
            match versioned.filter(|(version, ..)| known.is_none_or(|(known, ..)| known != *version)) {
                Some((version, count, entries)) => {
                    change
                        .db
                        .run(sql!(
                            "UPDATE blocklists SET version = $1, entry_count = $2, entries = $3 WHERE id = $4",
                            version,
                            count,
                            entries,
                            id
                        ))
                        .await?;
                    self.commit_lists(change).await?;
                    changed += 1;
                }
                None => self.commit(change).await?,
            }
        }
        Ok(changed)
    }

    fn names_blocklist(&self, id: i64) -> bool {
        self.sources().any(|source| source.id() == id)
    }

    fn sources(&self) -> impl Iterator<Item = Source<'_>> {
        self.settings.blocklists.iter().map(|source| Source(source.trim())).filter(|source| !source.0.is_empty())
    }
}
