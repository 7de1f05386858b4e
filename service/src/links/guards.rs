//! Setting a link's password, start and click limit.

use foldhash::HashMap;
use hopline_domain::{
    Problem, ProblemCode,
    accounts::{MAX_PASSWORD_BYTES, Permission},
};

use super::{LinkRef, draft::Draft, stored::StoredLink};
use crate::{
    Actor, Hopline, Result,
    accounts::passwords,
    db::{Sql, Transaction, sql},
};

/// Each takes a core for some tens of milliseconds.
const MAX_PASSWORDS_A_CALL: usize = 100;

/// Stands in until the password is hashed. No password matches it.
pub(super) fn pending_hash(password: &str) -> Result<String, Problem> {
    match password.len() {
        ..=MAX_PASSWORD_BYTES => Ok(String::new()),
        _ => Err(Problem::invalid("password", format!("Use at most {MAX_PASSWORD_BYTES} bytes."))),
    }
}

/// Links with the same password share its hash.
pub(super) async fn hash_passwords(drafts: &mut [Result<Draft, Problem>]) -> Result<()> {
    let mut hashes: HashMap<_, _> =
        drafts.iter().flatten().filter_map(|draft| Some((draft.password.clone()?, String::new()))).collect();
    if hashes.len() > MAX_PASSWORDS_A_CALL {
        return Err(ProblemCode::TooLarge
            .because(format!("A call takes at most {MAX_PASSWORDS_A_CALL} different passwords. Split it."))
            .into());
    }
    for (password, hash) in &mut hashes {
        *hash = passwords::hash(password).await?;
    }
    for draft in drafts.iter_mut().flatten() {
        if let Some((password, behaviour)) = draft.password.take().zip(draft.link.settings.behaviour.as_mut()) {
            behaviour.password_hash = Some(hashes[&password].clone());
        }
    }
    Ok(())
}

pub(super) fn check_times(link: &StoredLink) -> Result<(), Problem> {
    match link.behaviour().starts_at.zip(link.expires_at()) {
        Some((start, expiry)) if start.as_millisecond() >= expiry => {
            Err(Problem::invalid("starts_at", "The link would expire before it starts."))
        }
        _ => Ok(()),
    }
}

/// What counts against its limit. One that is set later starts from the link's clicks so far, without those of bots.
async fn uses(db: &impl Sql, link: &StoredLink) -> Result<i64> {
    if link.behaviour().max_clicks.is_some() {
        return Ok(link.uses);
    }
    let so_far = sql!("SELECT human_clicks + imported_clicks FROM link_totals WHERE link_id = $1", link.id);
    Ok(link.uses.max(db.optional(so_far).await?.unwrap_or(0)))
}

impl Hopline {
    /// A limit of this many, or fewer, would be spent as soon as it was set.
    pub async fn link_uses(&self, actor: &Actor, name: LinkRef<'_>) -> Result<i64> {
        let workspace_id = actor.require(Permission::Read)?.workspace_id;
        uses(self.db.read(), &self.stored_link(self.db.read(), workspace_id, name).await?).await
    }
}

pub(super) async fn start_limit(db: &Transaction, before: &StoredLink, link: &mut StoredLink) -> Result<()> {
    link.uses = uses(db, before).await?;
    db.run(sql!(
        "INSERT INTO link_uses VALUES ($1, $2) ON CONFLICT (link_id) DO UPDATE SET used = $2",
        link.id,
        link.uses
    ))
    .await
    .map(drop)
}
