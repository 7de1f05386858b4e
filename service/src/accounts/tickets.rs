//! Links that work once and expire: set-up, password reset, invitation and a sign-in's second step.

use hopline_domain::ProblemCode;
use sea_orm::{ActiveModelTrait, ActiveValue::Set, ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter};

use super::rows::ticket;
use crate::{Hopline, Result, db::sql, feed::Change, secret};

/// Each is also the name of the page that takes the ticket.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Purpose {
    Setup,
    Reset,
    Join,
    Code,
}

impl Hopline {
    /// Returns the link, which is built from the base URL and never from a request.
    pub(crate) async fn issue_ticket(
        &self,
        purpose: Purpose,
        lifetime: i64,
        about: ticket::ActiveModel,
    ) -> Result<String> {
        let (token, purpose) = (secret::token(), <&str>::from(purpose));
        let (hash, expires_at) = (Set(secret::hash(&token)), Set(self.clock.now() + lifetime));
        ticket::ActiveModel { hash, purpose: Set(purpose.to_owned()), expires_at, ..about }
            .insert(self.db.write())
            .await?;
        Ok(format!("{}/app/{purpose}?token={token}", self.site.origin()))
    }

    pub(crate) async fn find_ticket(
        &self,
        db: &impl ConnectionTrait,
        purpose: Purpose,
        token: &str,
    ) -> Result<ticket::Model> {
        let found = ticket::Entity::find().filter(ticket::Column::Hash.eq(secret::hash(token))).one(db).await?;
        let valid =
            found.filter(|ticket| ticket.purpose == <&str>::from(purpose) && ticket.expires_at > self.clock.now());
        Ok(valid.ok_or_else(|| {
            ProblemCode::Gone.because("This link has expired or was already used. Ask for a new one.")
        })?)
    }

    /// The change's lock lets only one of two who race use it.
    pub(crate) async fn redeem_ticket(&self, change: &Change, purpose: Purpose, token: &str) -> Result<ticket::Model> {
        let ticket = self.find_ticket(&change.db, purpose, token).await?;
        ticket::Entity::delete_by_id(ticket.id).exec(&change.db).await?;
        Ok(ticket)
    }

    pub(crate) async fn forget_lapsed_access(&self) -> Result<u64> {
        let mut forgotten = 0;
        for table in ["tickets", "sessions"] {
            let forget =
                format!("DELETE FROM {table} WHERE id IN (SELECT id FROM {table} WHERE expires_at < $1 LIMIT 1000)");
            forgotten += self.db.run_until_done(sql!(forget, self.clock.now())).await?;
        }
        Ok(forgotten)
    }
}
