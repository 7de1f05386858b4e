//! Checking a password, slowly enough that it cannot be guessed.

use hopline_domain::{Problem, accounts::Email};
use sea_orm::EntityTrait;

use super::{Browser, User, passwords, register::user_by_email, rows::user};
use crate::{Error, Hopline, Result, clock::MINUTE, limits::Rule};

const WINDOW: i64 = 10 * MINUTE;
const FAILURES_FROM_AN_ADDRESS: u32 = 30;
const FAILURES_ON_AN_ACCOUNT: u32 = 20;
/// Below the account's limit, so that one stranger cannot shut its owner out.
const FAILURES_ON_AN_ACCOUNT_FROM_AN_ADDRESS: u32 = 8;

impl Hopline {
    /// An unknown address gets the same answer as a wrong password, in the same time and under the same limits.
    pub async fn sign_in(&self, browser: &Browser, email: &str, password: &str) -> Result<()> {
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
            Some(user) => self.start_session(browser, &user, None).await,
            None => Err(Problem::invalid("password", "The e-mail address or the password is wrong.").into()),
        }
    }

    /// For changes that a borrowed or stolen session must not be enough for.
    pub(super) async fn confirm_password(&self, user: &User, password: &str) -> Result<user::Model> {
        let rules = [rule(format!("user:{}", user.id), FAILURES_ON_AN_ACCOUNT_FROM_AN_ADDRESS)];
        let stored = user::Entity::find_by_id(user.id).one(self.db.read()).await?;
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

fn rule(subject: String, limit: u32) -> Rule {
    Rule { subject: format!("password:{subject}"), limit, length: WINDOW }
}
