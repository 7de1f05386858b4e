//! Getting back into an account without its password.

use std::sync::Arc;

use hopline_domain::{ProblemCode, accounts::Email};
use sea_orm::ActiveValue::Set;

use super::{
    Actor, Browser, SecondStep, Visitor, keys::OF_THE_USER, passwords, profile::replace_password,
    register::user_by_email, rows::ticket, tickets::Purpose,
};
use crate::{
    Hopline, Result,
    clock::{DAY, HOUR},
    db::{Sql, sql},
    limits::Rule,
};

const REQUESTS_FROM_AN_ADDRESS: u32 = 10;
const MAILS_TO_AN_ACCOUNT: u32 = 3;

/// What a reset does besides setting the password.
pub struct ResetEffects {
    /// Whoever gave the account its address may not be that address's owner, and must keep no way in.
    pub disconnects_identity: bool,
    /// The API keys that it can revoke, or has revoked.
    pub keys: i64,
}

impl Hopline {
    pub fn sends_mail(&self) -> bool {
        self.mailer.is_some()
    }

    /// Answers the same, and as soon, whether or not the address has an account.
    pub async fn mail_reset_link(self: &Arc<Self>, visitor: &Visitor, email: &str) -> Result<()> {
        if !self.sends_mail() {
            return Err(ProblemCode::Forbidden
                .because("This instance sends no mail. Ask an admin for a reset link.")
                .into());
        }
        let email = Email::parse(email)?;
        let rule = |subject: String, limit| Rule { subject: format!("reset:{subject}"), limit, length: HOUR };
        let rules = [
            rule(self.limiter.address(visitor.address), REQUESTS_FROM_AN_ADDRESS),
            rule(self.limiter.pseudonym(email.as_str().as_bytes()), MAILS_TO_AN_ACCOUNT),
        ];
        self.spend(&rules, 1, "reset requests").await?;
        let hopline = self.clone();
        tokio::spawn(async move {
            if let Err(cause) = hopline.send_reset_mail(&email).await {
                tracing::error!("cannot mail a password reset: {cause}");
            }
        });
        Ok(())
    }

    /// For an admin to hand over.
    pub async fn reset_link(&self, actor: &Actor, email: &str) -> Result<String> {
        actor.admin()?;
        let email = Email::parse(email)?;
        let missing = || ProblemCode::NotFound.because(format!("{} has no account.", email.as_str())).on("email");
        let user = user_by_email(self.db.read(), &email).await?.ok_or_else(missing)?;
        if user.is_suspended {
            let why = format!("{} is suspended. Restore the account first.", user.email);
            return Err(ProblemCode::Conflict.because(why).into());
        }
        let link = self.issue_reset(user.id, DAY).await?;
        self.audit(self.db.write(), actor.admin()?, format!("Made a password link for {}", email.as_str())).await?;
        Ok(link)
    }

    pub async fn check_reset_link(&self, token: &str) -> Result<ResetEffects> {
        let ticket = self.find_ticket(self.db.read(), Purpose::Reset, token).await?;
        effects(self.db.read(), ticket.user_id.unwrap_or_default()).await
    }

    /// Sets the password, ends every session, and lets this browser in.
    pub async fn reset_password(
        &self,
        browser: &Browser,
        token: &str,
        password: &str,
        revoke_keys: bool,
    ) -> Result<(SecondStep, ResetEffects)> {
        self.check_reset_link(token).await?;
        let password_hash = passwords::hash_new(password).await?;
        let mut change = self.begin_change(0).await?;
        let ticket = self.redeem_ticket(&change, Purpose::Reset, token).await?;
        let user = replace_password(&change, ticket.user_id.unwrap_or_default(), password_hash).await?;
        let ResetEffects { disconnects_identity, keys } = effects(&change.db, user.id).await?;
        if disconnects_identity {
            change.db.run(sql!("DELETE FROM identities WHERE user_id = $1", user.id)).await?;
        }
        if revoke_keys {
            change.db.run(sql!(format!("DELETE FROM api_keys WHERE {OF_THE_USER}"), user.id)).await?;
            change.outdated.access = true;
        }
        self.commit(change).await?;
        let effects = ResetEffects { disconnects_identity, keys: if revoke_keys { keys } else { 0 } };
        Ok((self.let_in(browser, &user).await?, effects))
    }

    async fn send_reset_mail(&self, email: &Email) -> Result<()> {
        let Some((user, mailer)) = user_by_email(self.db.read(), email).await?.zip(self.mailer.as_ref()) else {
            return Ok(());
        };
        let link = self.issue_reset(user.id, HOUR).await?;
        let text = format!(
            "To choose a new password for {}, open this link within an hour:\n\n{link}\n\n\
            If you did not ask for this, ignore it. Your password stays as it is.\n",
            self.site.authority()
        );
        mailer.send(self, email.as_str(), "Reset your Hopline password", text).await
    }

    async fn issue_reset(&self, user_id: i64, lifetime: i64) -> Result<String> {
        let about = ticket::ActiveModel { user_id: Set(Some(user_id)), ..Default::default() };
        self.issue_ticket(Purpose::Reset, lifetime, about).await
    }
}

async fn effects(db: &impl Sql, user_id: i64) -> Result<ResetEffects> {
    let select = format!(
        "SELECT NOT is_email_vouched AND EXISTS (SELECT 1 FROM identities WHERE user_id = $1),
            (SELECT count(*) FROM api_keys WHERE {OF_THE_USER}) FROM users WHERE id = $1"
    );
    let (disconnects_identity, keys) = db.one(sql!(select, user_id)).await?;
    Ok(ResetEffects { disconnects_identity, keys })
}
