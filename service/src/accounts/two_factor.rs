//! A second step at sign-in: a code from an authenticator app, or a recovery code.

use base64::prelude::*;
use hopline_domain::{Problem, ProblemCode, accounts::Email};
use sea_orm::EntityTrait;
use totp_rs::{Builder, Secret, Totp};

use super::{Actor, Browser, Via, register::user_by_email, rows::user, tickets::Purpose};
use crate::{
    DAY, Error, Hopline, Result,
    clock::MINUTE,
    db::{Sql, sql},
    limits::Rule,
    links::qr_svg,
    secret,
};

const RECOVERY_CODES: usize = 10;

pub struct Security {
    pub has_password: bool,
    /// `None` while there is no second factor.
    pub recovery_codes: Option<i64>,
    pub has_identity: bool,
}

/// What to give an authenticator app.
pub struct Enrolment {
    pub secret: String,
    pub qr_data_url: String,
}

impl Hopline {
    pub async fn security(&self, actor: &Actor) -> Result<Security> {
        let select = "SELECT password_hash IS NOT NULL,
            (SELECT (SELECT count(*) FROM recovery_codes WHERE user_id = $1) FROM second_factors WHERE user_id = $1),
            EXISTS (SELECT 1 FROM identities WHERE user_id = $1) FROM users WHERE id = $1";
        let (has_password, recovery_codes, has_identity) = self.db.read().one(sql!(select, actor.user()?.id)).await?;
        Ok(Security { has_password, recovery_codes, has_identity })
    }

    /// With a new secret, unless one is being tried already. Nothing is stored yet.
    pub fn enrolment(&self, actor: &Actor, tried: Option<&str>) -> Result<Enrolment> {
        let secret = tried.and_then(parse_secret).unwrap_or_else(|| rand::random::<[u8; 20]>().into());
        // A colon would end the name in the app's address format.
        let named = Builder::new()
            .with_account_name(&*actor.user()?.email)
            .with_issuer(Some(self.site.host().replace(':', "-")));
        let totp = named.with_secret(secret).build().map_err(Error::internal)?;
        let svg = qr_svg(&totp.to_url().map_err(Error::internal)?)?;
        Ok(Enrolment {
            secret: totp.secret().to_base32(),
            qr_data_url: format!("data:image/svg+xml;base64,{}", BASE64_STANDARD.encode(svg)),
        })
    }

    /// Replaces any earlier factor, ends the user's other sessions, and returns new recovery codes.
    pub async fn add_second_factor(
        &self,
        actor: &Actor,
        password: &str,
        secret: &str,
        code: &str,
    ) -> Result<Vec<String>> {
        let (user, secret) =
            (self.confirm_password(actor.user()?, password).await?, parse_secret(secret).ok_or_else(wrong_code)?);
        let step = self.step_of(&secret, code).ok_or_else(wrong_code)?;
        let codes = Vec::from_iter(
            (0..RECOVERY_CODES).map(|_| [(); 4].map(|()| secret::random_text(4).to_ascii_lowercase()).join("-")),
        );
        let (db, session) = (self.db.begin().await?, if let Via::Session { id } = actor.user()?.via { id } else { 0 });
        db.run(sql!("DELETE FROM second_factors WHERE user_id = $1", user.id)).await?;
        db.run(sql!("INSERT INTO second_factors VALUES ($1, $2, $3)", user.id, secret, step)).await?;
        for code in &codes {
            db.run(sql!("INSERT INTO recovery_codes VALUES ($1, $2)", user.id, secret::hash(plain(code)))).await?;
        }
        db.run(sql!("DELETE FROM sessions WHERE user_id = $1 AND id <> $2", user.id, session)).await?;
        db.commit().await?;
        Ok(codes)
    }

    pub async fn remove_second_factor(&self, actor: &Actor, password: &str) -> Result<()> {
        let user = self.confirm_password(actor.user()?, password).await?;
        self.db.write().run(sql!("DELETE FROM second_factors WHERE user_id = $1", user.id)).await.map(drop)
    }

    /// For someone who has lost both their app and their recovery codes.
    pub async fn reset_second_factor(&self, actor: &Actor, email: &str) -> Result<()> {
        let (admin, email) = (actor.admin()?, Email::parse(email)?);
        let (id, db) = (user_by_email(self.db.read(), &email).await?.map(|user| user.id), self.db.begin().await?);
        if db.run(sql!("DELETE FROM second_factors WHERE user_id = $1", id)).await? == 0 {
            return Err(ProblemCode::NotFound
                .because(format!("{} has no account with two-factor sign-in.", email.as_str()))
                .into());
        }
        self.audit(&db, admin, format!("Turned off two-factor sign-in for {}", email.as_str())).await?;
        Ok(db.commit().await?)
    }

    pub async fn check_second_step(&self, token: &str) -> Result<()> {
        self.find_ticket(self.db.read(), Purpose::Code, token).await.map(drop)
    }

    /// `token` is that of the sign-in's first step.
    pub async fn take_second_step(&self, browser: &Browser, token: &str, code: &str) -> Result<()> {
        let user_id = self.find_ticket(self.db.read(), Purpose::Code, token).await?.user_id.unwrap_or_default();
        let rules = [(5, 10 * MINUTE), (30, DAY)].map(|(limit, length)| Rule {
            subject: format!("code:{user_id}"),
            limit,
            length,
        });
        self.spend(&rules, 1, "wrong codes").await?;
        let secret: Option<Vec<u8>> =
            self.db.read().optional(sql!("SELECT secret FROM second_factors WHERE user_id = $1", user_id)).await?;
        let spend = match secret.and_then(|secret| self.step_of(&secret, code)) {
            Some(step) => {
                sql!("UPDATE second_factors SET last_step = $1 WHERE user_id = $2 AND last_step < $1", step, user_id)
            }
            None => {
                sql!("DELETE FROM recovery_codes WHERE user_id = $1 AND hash = $2", user_id, secret::hash(plain(code)))
            }
        };
        let change = self.begin_change(0).await?;
        if change.db.run(spend).await? == 0 {
            return Err(wrong_code().into());
        }
        self.redeem_ticket(&change, Purpose::Code, token).await?;
        let user = user::Entity::find_by_id(user_id).one(&change.db).await?.ok_or_else(wrong_code)?;
        self.commit(change).await?;
        self.refund(&rules).await;
        self.start_session(browser, &user, None).await
    }

    /// The half minute that a code is right for: this one, or one on either side.
    fn step_of(&self, secret: &[u8], code: &str) -> Option<i64> {
        let totp: Totp = Builder::new().with_secret(secret.to_vec()).with_skew(1).build().ok()?;
        totp.check(&plain(code), self.clock.now() as u64 / 1000).map(|step| step as i64)
    }
}

fn parse_secret(base32: &str) -> Option<Vec<u8>> {
    Some(Secret::try_from_base32(base32).ok()?.as_bytes().to_vec()).filter(|secret| secret.len() == 20)
}

fn plain(code: &str) -> String {
    code.replace([' ', '-'], "").to_ascii_lowercase()
}

fn wrong_code() -> Problem {
    Problem::invalid("code", "This code is wrong, or was used already.")
}
