//! API keys: shown once, stored as a hash, and checked from memory until the feed says otherwise.

use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering::SeqCst},
};

use hopline_domain::{
    ProblemCode,
    accounts::{Permission, Scope},
    links::MAX_NAME_CHARS,
    text,
};
use quick_cache::sync::Cache;
use sea_orm::{ActiveModelTrait, ActiveValue::Set, ColumnTrait, EntityTrait, QueryFilter};

use super::{
    Actor, Member,
    actor::{Via, parse_stored},
    rows::api_key,
};
use crate::{
    Hopline, Result,
    clock::MINUTE,
    db::{Sql, sql},
    secret,
};

/// Lets people and secret scanners recognise a key.
const PREFIX: &str = "hop_";
const MAX_KEYS: i64 = 100;

/// A test of `api_keys`: those that user `$1` has made, in any workspace.
pub(super) const OF_THE_USER: &str = "member_id IN (SELECT id FROM members WHERE user_id = $1)";

pub struct NewKey<'a> {
    pub name: &'a str,
    pub scope: Scope,
    pub expires_at: Option<i64>,
}

pub struct KeySummary {
    pub id: i64,
    pub name: String,
    pub hint: String,
    pub scope: Scope,
    pub maker: String,
    pub expires_at: Option<i64>,
    pub last_used_at: Option<i64>,
}

pub(crate) struct KeyCache {
    by_hash: Cache<Vec<u8>, Arc<KnownKey>>,
    last_change: AtomicI64,
}

struct KnownKey {
    id: i64,
    member: Member,
    expires_at: Option<i64>,
    /// The feed's position before this was read.
    position: i64,
    last_used_at: AtomicI64,
}

impl Default for KeyCache {
    fn default() -> Self {
        Self { by_hash: Cache::new(10_000), last_change: AtomicI64::new(0) }
    }
}

impl KeyCache {
    pub fn outdate(&self, position: i64) {
        self.last_change.fetch_max(position, SeqCst);
    }
}

impl Hopline {
    /// Returns the key, which cannot be read again.
    pub async fn create_key(&self, actor: &Actor, new: NewKey<'_>) -> Result<String> {
        actor.user()?;
        let member = actor.member()?;
        if self.db.read().one::<i64>(sql!("SELECT count(*) FROM api_keys WHERE member_id = $1", member.id)).await?
            >= MAX_KEYS
        {
            return Err(ProblemCode::Conflict
                .because(format!("A member can have at most {MAX_KEYS} keys. Revoke one."))
                .into());
        }
        let key = format!("{PREFIX}{}", secret::token());
        let row = api_key::ActiveModel {
            member_id: Set(member.id),
            name: Set(text::line("name", new.name, MAX_NAME_CHARS)?),
            hash: Set(secret::hash(&key)),
            hint: Set(key[key.len() - 4..].to_owned()),
            scope: Set(<&str>::from(new.scope).to_owned()),
            created_at: Set(self.clock.now()),
            expires_at: Set(new.expires_at),
            ..Default::default()
        };
        row.insert(self.db.write()).await?;
        Ok(key)
    }

    /// The actor's own keys in this workspace. An owner sees everyone's.
    pub async fn keys(&self, actor: &Actor) -> Result<Vec<KeySummary>> {
        actor.user()?;
        let member = actor.member()?;
        let select = "SELECT api_keys.id, api_keys.name, hint, scope, users.email, api_keys.expires_at, last_used_at
            FROM api_keys JOIN members ON members.id = api_keys.member_id JOIN users ON users.id = members.user_id
            WHERE members.workspace_id = $1 AND (members.id = $2 OR $3) ORDER BY api_keys.id DESC";
        let query = sql!(select, member.workspace_id, member.id, actor.may(Permission::ManageWorkspace));
        let summary = |(id, name, hint, scope, maker, expires_at, last_used_at)| {
            Ok(KeySummary { id, name, hint, scope: parse_stored(scope)?, maker, expires_at, last_used_at })
        };
        self.db.read().all(query).await?.into_iter().map(summary).collect()
    }

    pub async fn revoke_key(&self, actor: &Actor, id: i64) -> Result<()> {
        if !self.keys(actor).await?.iter().any(|key| key.id == id) {
            return Err(ProblemCode::NotFound.because("There is no such key.").into());
        }
        let change = self.begin_access_change().await?;
        api_key::Entity::delete_by_id(id).exec(&change.db).await?;
        self.commit(change).await
    }

    pub async fn key_actor(self: &Arc<Self>, key: &str, visitor: &super::Visitor) -> Result<Actor> {
        let hash = secret::hash(key);
        let cached = self.keys.by_hash.get(&hash).filter(|known| known.position >= self.keys.last_change.load(SeqCst));
        let known = match cached {
            Some(known) => Some(known),
            None => self.db.unless_silent(self.read_key(hash)).await?,
        };
        let now = self.clock.now();
        let known = known.filter(|known| known.expires_at.is_none_or(|expiry| expiry > now));
        let known =
            known.ok_or_else(|| ProblemCode::Unauthorized.because("This API key is wrong, expired or revoked."))?;
        if known.last_used_at.try_update(SeqCst, SeqCst, |last| (now - last > MINUTE).then_some(now)).is_ok() {
            let (hopline, note) =
                (self.clone(), sql!("UPDATE api_keys SET last_used_at = $1 WHERE id = $2", now, known.id));
            // A read should not wait behind a long write for this.
            tokio::spawn(async move { hopline.db.write().run(note).await });
        }
        Ok(Actor::Member(known.member.clone()).at(visitor.address))
    }

    async fn read_key(&self, hash: Vec<u8>) -> Result<Option<Arc<KnownKey>>> {
        let position = self.feed.position();
        let row = api_key::Entity::find().filter(api_key::Column::Hash.eq(hash.clone())).one(self.db.read()).await?;
        let Some(row) = row else { return Ok(None) };
        let via = Via::Key { id: row.id, scope: parse_stored(row.scope)? };
        // A key is deleted with its membership, so only a suspension hides its member.
        let member = Member::find(self.db.read(), via, sql!("WHERE members.id = $1", row.member_id)).await?;
        let member = member.ok_or_else(|| {
            ProblemCode::Unauthorized.because("This API key's account is suspended. Ask an admin of this instance.")
        })?;
        let last_used_at = row.last_used_at.unwrap_or(0).into();
        let known = Arc::new(KnownKey { id: row.id, member, expires_at: row.expires_at, position, last_used_at });
        self.keys.by_hash.insert(hash, known.clone());
        Ok(Some(known))
    }
}
