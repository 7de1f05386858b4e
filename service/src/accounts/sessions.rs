//! Browser sessions, kept in the database by the hash of their cookie.

use std::sync::Arc;

use hopline_domain::{ProblemCode, agent::Platform};
use serde::{Deserialize, Serialize};
use tower_sessions::{
    Session, SessionStore,
    cookie::time::OffsetDateTime,
    session::{Id, Record},
    session_store,
};

use super::{Actor, Member, User, Via, Visitor, rows::user};
use crate::{
    Error, Hopline, Result,
    clock::{DAY, MINUTE},
    db::{Sql, sql},
    secret,
};

/// How long a session lasts without being used.
pub const SESSION_DAYS: i64 = 30;
const RENEWED_EVERY: i64 = 5 * MINUTE;
const STATE: &str = "state";

/// The browser behind a request, signed in or not.
#[derive(Clone)]
pub struct Browser {
    pub visitor: Visitor,
    pub session: Session,
    pub user_agent: String,
}

#[derive(Serialize, Deserialize)]
struct State {
    user_id: i64,
    password_version: i64,
    workspace_id: Option<i64>,
    /// Such as `Firefox on Linux`. No address is kept.
    label: String,
    last_seen_at: i64,
}

pub struct SessionSummary {
    pub id: i64,
    pub label: String,
    pub created_at: i64,
    pub last_seen_at: i64,
    pub is_current: bool,
}

impl From<tower_sessions::session::Error> for Error {
    fn from(error: tower_sessions::session::Error) -> Self {
        sea_orm::DbErr::Custom(error.to_string()).into()
    }
}

impl Hopline {
    pub async fn browser_actor(&self, browser: &Browser) -> Result<Actor> {
        let visitor = Actor::Visitor(browser.visitor.clone());
        let Some((state, id)) = browser.session.get::<State>(STATE).await?.zip(browser.session.id()) else {
            return Ok(visitor);
        };
        // The version also ends a session whose sign-in raced a change of password.
        let select =
            "SELECT sessions.id, users.email, users.is_admin FROM sessions JOIN users ON users.id = sessions.user_id
            WHERE sessions.hash = $1 AND users.password_version = $2 AND NOT users.is_suspended";
        let Some((id, email, is_admin)) =
            self.db.read().optional(sql!(select, hash(&id), state.password_version)).await?
        else {
            return Ok(visitor);
        };
        let user = User { id: state.user_id, email, is_admin, via: Via::Session { id }, address: None };
        let choice = sql!(
            "WHERE users.id = $1 ORDER BY workspaces.id = $2 DESC, members.id",
            user.id,
            state.workspace_id.unwrap_or(0)
        );
        if self.clock.now() - state.last_seen_at > RENEWED_EVERY {
            browser.session.insert(STATE, State { last_seen_at: self.clock.now(), ..state }).await?;
        }
        Ok(Member::find(self.db.read(), user.via, choice)
            .await?
            .map_or(Actor::User(user), Actor::Member)
            .at(browser.visitor.address))
    }

    /// Always under a new id, so that a cookie planted beforehand is worth nothing.
    pub(super) async fn start_session(
        &self,
        browser: &Browser,
        user: &user::Model,
        workspace_id: Option<i64>,
    ) -> Result<()> {
        let Platform { browser: name, system, .. } = Platform::of(&browser.user_agent);
        let (label, last_seen_at) = (format!("{name} on {system}"), self.clock.now());
        let state =
            State { user_id: user.id, password_version: user.password_version, workspace_id, label, last_seen_at };
        browser.session.cycle_id().await?;
        Ok(browser.session.insert(STATE, state).await?)
    }

    pub async fn sign_out(&self, browser: &Browser) -> Result<()> {
        Ok(browser.session.flush().await?)
    }

    pub async fn switch_workspace(&self, actor: &Actor, browser: &Browser, workspace_id: i64) -> Result<()> {
        let is_own = self.workspaces(actor).await?.iter().any(|(id, _)| *id == workspace_id);
        match browser.session.get::<State>(STATE).await?.filter(|_| is_own) {
            Some(state) => {
                Ok(browser.session.insert(STATE, State { workspace_id: Some(workspace_id), ..state }).await?)
            }
            None => Err(ProblemCode::NotFound.because("You are not in that workspace.").into()),
        }
    }

    pub async fn sessions(&self, actor: &Actor) -> Result<Vec<SessionSummary>> {
        let user = actor.user()?;
        let select =
            "SELECT id, data, created_at FROM sessions WHERE user_id = $1 AND expires_at > $2 ORDER BY expires_at DESC";
        let rows: Vec<(i64, String, i64)> = self.db.read().all(sql!(select, user.id, self.clock.now())).await?;
        let summary = |(id, data, created_at): (i64, String, i64)| {
            let State { label, last_seen_at, .. } = serde_json::from_str(&data).map_err(Error::internal)?;
            Ok(SessionSummary { id, label, created_at, last_seen_at, is_current: user.via == Via::Session { id } })
        };
        rows.into_iter().map(summary).collect()
    }

    pub async fn end_session(&self, actor: &Actor, id: i64) -> Result<()> {
        self.db
            .write()
            .run(sql!("DELETE FROM sessions WHERE id = $1 AND user_id = $2", id, actor.user()?.id))
            .await
            .map(drop)
    }
}

fn hash(id: &Id) -> Vec<u8> {
    secret::hash(id.0.to_le_bytes())
}

#[derive(Clone)]
pub struct Sessions(pub Arc<Hopline>);

impl std::fmt::Debug for Sessions {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Sessions")
    }
}

fn backend(cause: impl std::fmt::Display) -> session_store::Error {
    session_store::Error::Backend(cause.to_string())
}

fn state_of(record: &Record) -> session_store::Result<&serde_json::Value> {
    record.data.get(STATE).ok_or_else(|| backend("a session has no user"))
}

#[async_trait::async_trait]
impl SessionStore for Sessions {
    async fn create(&self, record: &mut Record) -> session_store::Result<()> {
        let (state, now) = (state_of(record)?, self.0.clock.now());
        let insert = "INSERT INTO sessions (hash, user_id, data, created_at, expires_at) VALUES ($1, $2, $3, $4, $5)";
        let insert =
            sql!(insert, hash(&record.id), state["user_id"].as_i64(), state.to_string(), now, now + SESSION_DAYS * DAY);
        self.0.db.write().run(insert).await.map(drop).map_err(backend)
    }

    /// Never an upsert, which would revive a session that was ended meanwhile.
    async fn save(&self, record: &Record) -> session_store::Result<()> {
        let update = "UPDATE sessions SET data = $1, expires_at = $2 WHERE hash = $3";
        let update =
            sql!(update, state_of(record)?.to_string(), self.0.clock.now() + SESSION_DAYS * DAY, hash(&record.id));
        self.0.db.write().run(update).await.map(drop).map_err(backend)
    }

    async fn load(&self, id: &Id) -> session_store::Result<Option<Record>> {
        let select = sql!(
            "SELECT data, expires_at FROM sessions WHERE hash = $1 AND expires_at > $2",
            hash(id),
            self.0.clock.now()
        );
        let Some((data, expires_at)) = self.0.db.read().optional::<(String, i64)>(select).await.map_err(backend)?
        else {
            return Ok(None);
        };
        Ok(Some(Record {
            id: *id,
            data: [(STATE.to_owned(), serde_json::from_str(&data).map_err(backend)?)].into(),
            expiry_date: OffsetDateTime::from_unix_timestamp(expires_at / 1000).map_err(backend)?,
        }))
    }

    async fn delete(&self, id: &Id) -> session_store::Result<()> {
        self.0.db.write().run(sql!("DELETE FROM sessions WHERE hash = $1", hash(id))).await.map(drop).map_err(backend)
    }
}
