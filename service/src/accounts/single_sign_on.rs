//! Which account an identity at the OpenID Connect provider signs in to.

use hopline_domain::{Problem, ProblemCode, accounts::Email};
use sea_orm::EntityTrait;

use super::{
    Actor, Browser, Callback, Departure, Provider, SecondStep, keys::OF_THE_USER, provider::Identity,
    register::user_by_email, rows::user,
};
use crate::{
    Error, Hopline, Result,
    clock::MINUTE,
    db::{Sql, sql},
    feed::Change,
    limits::Rule,
};

const STEPS_A_MINUTE: u32 = 120;
const CONNECT_INSTEAD: &str = "Sign in with its password, or reset that, and connect single sign-on under Account.";

pub struct SignedOn {
    pub second_step: SecondStep,
    /// An account was made, and has used up the invitation.
    pub has_joined: bool,
}

impl Hopline {
    pub fn has_single_sign_on(&self) -> bool {
        self.provider.is_some()
    }

    /// Where to send the browser.
    pub async fn leave_for_provider(&self, browser: &Browser) -> Result<(String, Departure)> {
        Ok(self.provider_for(browser).await?.authorization_url(&self.site).await?)
    }

    /// Signs the browser in or, if it is already, joins the identity to its account. An `invitation` admits a newcomer.
    pub async fn return_from_provider(
        &self,
        actor: &Actor,
        browser: &Browser,
        departure: Departure,
        callback: Callback,
        invitation: Option<&str>,
    ) -> Result<SignedOn> {
        let provider = self.provider_for(browser).await?;
        let (identity, issuer) = (provider.identity(&self.site, departure, callback).await?, provider.issuer.as_str());
        let signed_in = actor.user().ok();
        if let Some(user) = signed_in {
            self.check_fresh(user).await?;
        }
        let mut change = self.begin_change(0).await?;
        let known =
            sql!("SELECT user_id FROM identities WHERE issuer = $1 AND subject = $2", issuer, &identity.subject);
        let (user_id, joined) = match (change.db.optional::<i64>(known).await?, signed_in.map(|user| user.id)) {
            (Some(known), Some(own)) if known != own => {
                return Err(refusal("That identity belongs to another account."));
            }
            (Some(id), _) | (None, Some(id)) => (id, None),
            (None, None) => {
                let email = self.believed_address(&identity)?;
                match user_by_email(&change.db, email).await? {
                    Some(user) => (claim_account(&change, user, issuer, identity.is_verified).await?, None),
                    None => self.admit_newcomer(&mut change, browser, email, identity.is_verified, invitation).await?,
                }
            }
        };
        let connect = "INSERT INTO identities VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        change.db.run(sql!(connect, issuer, identity.subject, user_id)).await?;
        let user = user::Entity::find_by_id(user_id).one(&change.db).await?;
        let user = user.ok_or_else(|| Error::internal("an identity has no account"))?;
        self.commit(change).await?;
        let second_step = match (signed_in, joined) {
            (Some(_), _) => None,
            (None, Some(_)) => self.start_session(browser, &user, joined).await.map(|()| None)?,
            (None, None) => self.let_in(browser, &user).await?,
        };
        Ok(SignedOn { second_step, has_joined: joined.is_some() })
    }

    async fn provider_for(&self, browser: &Browser) -> Result<&Provider, Problem> {
        let provider = self.provider.as_ref();
        let provider = provider.ok_or_else(|| ProblemCode::NotFound.because("This instance has no single sign-on."))?;
        let subject = format!("sso:{}", self.limiter.address(browser.visitor.address));
        self.spend(&[Rule { subject, limit: STEPS_A_MINUTE, length: MINUTE }], 1, "steps of single sign-on").await?;
        Ok(provider)
    }

    /// One that the provider has verified, or that the operator vouches for.
    fn believed_address<'a>(&self, identity: &'a Identity) -> Result<&'a Email> {
        let otherwise = "If you have an account, sign in with its password, and connect single sign-on under Account.";
        match &identity.email {
            Some(email) if identity.is_verified || self.settings.oidc_trust_addresses => Ok(email),
            Some(_) => {
                tracing::warn!(
                    "single sign-on refused an address that the provider has not verified; \
                    if its users cannot choose their own addresses, set HOPLINE_OIDC_TRUST_ADDRESSES=on"
                );
                Err(refusal(format!("Your provider has not verified your e-mail address. {otherwise}")))
            }
            None => Err(refusal(format!("Your provider gave no e-mail address for you. {otherwise}"))),
        }
    }

    /// Returns the new account, and the workspace that it has joined. The invitation is used up in the same change.
    async fn admit_newcomer(
        &self,
        change: &mut Change,
        browser: &Browser,
        email: &Email,
        is_verified: bool,
        invitation: Option<&str>,
    ) -> Result<(i64, Option<i64>)> {
        if invitation.is_none() && !self.settings.oidc_sign_up && !self.is_sign_up_open() {
            return Err(refusal("You have no account here. Ask for an invitation."));
        }
        let user = self.insert_user(change, email, None, false, is_verified).await?;
        self.settle_newcomer(change, &user, &browser.visitor, invitation.is_some(), !self.settings.oidc_sign_up)
            .await?;
        match invitation {
            Some(token) => Ok((user.id, Some(self.join_by_ticket(change, user.id, token).await?))),
            None => Ok((user.id, None)),
        }
    }

    /// Only for an account that keeps its password as a way in.
    pub async fn disconnect_identity(&self, actor: &Actor, password: &str) -> Result<()> {
        let user = self.confirm_password(actor.user()?, password).await?;
        if user.password_hash.is_none() {
            return Err(ProblemCode::Conflict.because("Set a password first.").into());
        }
        let db = self.db.begin().await?;
        db.run(sql!("DELETE FROM identities WHERE user_id = $1", user.id)).await?;
        // Or the next sign-in there would join it again.
        forget_vouching(&db, user.id).await?;
        Ok(db.commit().await?)
    }
}

/// Whether a new identity may have the account that has its address. Returns the account's id.
async fn claim_account(change: &Change, user: user::Model, issuer: &str, is_verified: bool) -> Result<i64> {
    let issuers: Vec<String> = change.db.all(sql!("SELECT issuer FROM identities WHERE user_id = $1", user.id)).await?;
    // The provider may have given a former user's address to someone new.
    if issuers.iter().any(|known| known == issuer) {
        return Err(refusal("The account with this address belongs to another identity. Ask an admin."));
    }
    // Anyone could have signed up under this address, and be waiting for its owner.
    if !user.is_email_vouched {
        return Err(refusal(format!("An account has this address, but nobody has verified that. {CONNECT_INSTEAD}")));
    }
    if !is_verified {
        let keys = sql!(format!("SELECT EXISTS (SELECT 1 FROM api_keys WHERE {OF_THE_USER})"), user.id);
        if user.password_hash.is_some() || !issuers.is_empty() || change.db.one::<bool>(keys).await? {
            return Err(refusal(format!(
                "An account with this address is in use, and your provider has not verified that it is yours. \
                {CONNECT_INSTEAD}"
            )));
        }
        // So that the address's real owner can take the account back by a password reset.
        forget_vouching(&change.db, user.id).await?;
    }
    Ok(user.id)
}

async fn forget_vouching(db: &impl Sql, user_id: i64) -> Result<()> {
    db.run(sql!("UPDATE users SET is_email_vouched = false WHERE id = $1", user_id)).await.map(drop)
}

fn refusal(why: impl Into<String>) -> Error {
    ProblemCode::Forbidden.because(why).into()
}
