//! Checking a password, slowly enough that it cannot be guessed.

use hopline_domain::{Problem, ProblemCode, accounts::Email};
use sea_orm::EntityTrait;
use sea_orm::Set;

use super::{Browser, User, Via, passwords, register::user_by_email, rows::ticket, rows::user, tickets::Purpose};
use crate::{
    Error, Hopline, Result,
    clock::MINUTE,
    db::{Sql, sql},
    limits::Rule,
};

const WINDOW: i64 = 10 * MINUTE;
const FAILURES_FROM_AN_ADDRESS: u32 = 30;
const FAILURES_ON_AN_ACCOUNT: u32 = 20;
/// Below the account's limit, so that one stranger cannot shut its owner out.
const FAILURES_ON_AN_ACCOUNT_FROM_AN_ADDRESS: u32 = 8;

/// How long after signing in a session counts as proof by itself.
const FRESH_FOR: i64 = 10 * MINUTE;

/// The path of the page that asks for a code, if the browser is not signed in yet.
pub type SecondStep = Option<String>;

impl Hopline {
    /// An unknown address gets the same answer as a wrong password, in the same time and under the same limits.
    pub async fn sign_in(&self, browser: &Browser, email: &str, password: &str) -> Result<SecondStep> {
        let email = Email::parse(email)?;
        let (address, account) =
            (self.limiter.address(browser.visitor.address), self.limiter.pseudonym(email.as_str().as_bytes()));
        let rules = [
            rule(format!("address:{address}"), FAILURES_FROM_AN_ADDRESS),
            rule(format!("account:{account}"), FAILURES_ON_AN_ACCOUNT),
            rule(format!("both:{address}:{account}"), FAILURES_ON_AN_ACCOUNT_FROM_AN_ADDRESS),
        ];
        let user = user_by_email(self.db.read(), &email).await?;
        match self.attempt(&rules, user, password).await? {
            Some(user) => self.let_in(browser, &user).await,
            None => Err(Problem::invalid("password", "The e-mail address or the password is wrong.").into()),
        }
    }

    /// Every way of signing in ends here, so that none skips a suspension or a second factor.
    pub(super) async fn let_in(&self, browser: &Browser, user: &user::Model) -> Result<SecondStep> {
        if user.is_suspended {
            return Err(suspended().into());
        }
        if self
            .db
            .read()
            .optional::<i64>(sql!("SELECT user_id FROM second_factors WHERE user_id = $1", user.id))
            .await?
            .is_none()
        {
            return self.start_session(browser, user, None).await.map(|()| None);
        }
        let link = self
            .issue_ticket(
                Purpose::Code,
                WINDOW,
                ticket::ActiveModel { user_id: Set(Some(user.id)), ..Default::default() },
            )
            .await?;
        Ok(Some(link[self.site.origin().len()..].to_owned()))
    }

    pub(super) async fn check_fresh(&self, user: &User) -> Result<()> {
        let id = if let Via::Session { id } = user.via { id } else { 0 };
        let fresh = self
            .db
            .read()
            .optional::<i64>(sql!(
                "SELECT id FROM sessions WHERE id = $1 AND created_at > $2",
                id,
                self.clock.now() - FRESH_FOR
            ))
            .await?;
        Ok(fresh
            .map(drop)
            .ok_or_else(|| ProblemCode::Conflict.because("To confirm that it is you, sign out and in again first."))?)
    }

    /// For changes that a borrowed or stolen session must not be enough for.
    pub(super) async fn confirm_password(&self, user: &User, password: &str) -> Result<user::Model> {
        let rules = [rule(format!("user:{}", user.id), FAILURES_ON_AN_ACCOUNT_FROM_AN_ADDRESS)];
        let stored = user::Entity::find_by_id(user.id).one(self.db.read()).await?;
        if let Some(stored) = stored.clone().filter(|stored| stored.password_hash.is_none()) {
            return self.check_fresh(user).await.map(|()| stored);
        }
        let wrong = || Error::from(Problem::invalid("current_password", "This is not your password."));
        self.attempt(&rules, stored, password).await?.ok_or_else(wrong)
    }

    /// Spends before it checks, so that guesses sent all at once are limited too.
    async fn attempt(&self, rules: &[Rule], user: Option<user::Model>, password: &str) -> Result<Option<user::Model>> {
        self.spend(rules, 1, "wrong passwords").await?;
        if !passwords::matches(password, user.as_ref().and_then(|user| user.password_hash.clone())).await? {
            return Ok(None);
        }
        self.refund(rules).await;
        Ok(user)
    }
}

pub(super) fn suspended() -> Problem {
    ProblemCode::Forbidden.because("This account is suspended. Ask an admin of this instance.")
}

fn rule(subject: String, limit: u32) -> Rule {
    Rule { subject: format!("password:{subject}"), limit, length: WINDOW }
}
