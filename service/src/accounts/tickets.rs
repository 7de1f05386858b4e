//! Links that work once and expire: set-up, password reset, invitation and a sign-in's second step.

use hopline_domain::ProblemCode;
use sea_orm::{ActiveModelTrait, ActiveValue::Set, ColumnTrait, EntityTrait, QueryFilter};

use super::{has_admin, rows::ticket, sign_in::suspended};
use crate::{
    Hopline, Result,
    db::{Sql, sql},
    feed::Change,
    secret,
};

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

    pub(crate) async fn find_ticket(&self, db: &impl Sql, purpose: Purpose, token: &str) -> Result<ticket::Model> {
        let found = ticket::Entity::find().filter(ticket::Column::Hash.eq(secret::hash(token))).one(db).await?;
        let Some(ticket) = found.filter(|ticket| ticket.purpose == <&str>::from(purpose)) else {
            return Err(ProblemCode::Gone.because(why_unknown(db, purpose).await?).into());
        };
        if let Some(user_id) = ticket.user_id
            && db.optional(sql!("SELECT is_suspended FROM users WHERE id = $1", user_id)).await? == Some(true)
        {
            return Err(suspended().into());
        }
        if ticket.expires_at <= self.clock.now() {
            return Err(ProblemCode::Gone.because(why_expired(purpose)).into());
        }
        Ok(ticket)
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

/// Ends the reset links and unfinished sign-ins that would let someone in as this user.
pub(crate) async fn end_tickets(change: &Change, user_id: i64) -> Result<()> {
    change.db.run(sql!("DELETE FROM tickets WHERE user_id = $1", user_id)).await.map(drop)
}

fn why_expired(purpose: Purpose) -> &'static str {
    match purpose {
        Purpose::Setup => "This link has expired. Restart Hopline, and it prints a new one.",
        Purpose::Reset => "This link has expired. Ask for a new one.",
        Purpose::Join => "This invitation has expired. Ask for a new one.",
        Purpose::Code => "This sign-in took too long. Start it again.",
    }
}

/// A ticket that has ended leaves no row, so the ways in which it can end are all named.
async fn why_unknown(db: &impl Sql, purpose: Purpose) -> Result<&'static str> {
    Ok(match purpose {
        Purpose::Setup if has_admin(db).await? => "This instance has its first admin already. Sign in instead.",
        Purpose::Setup => "This link is incomplete, or has expired. Restart Hopline, and it prints a new one.",
        Purpose::Reset => {
            "This link was already used, has expired, or ended with a suspension or a change of password or address. \
            Ask for a new one."
        }
        Purpose::Join => {
            "This invitation was already used, was withdrawn, has expired, or ended with its sender's access. \
            Ask for a new one."
        }
        Purpose::Code => "This sign-in is finished already, or took too long. Start it again.",
    })
}
