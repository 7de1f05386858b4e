//! The ways an account comes to exist.

use hopline_domain::{
    Problem, ProblemCode,
    accounts::{Email, Role},
};
use sea_orm::{ActiveModelTrait, ActiveValue::Set, ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter};

use super::{Actor, Browser, Member, SecondStep, User, Via, Visitor, passwords, rows::user, tickets::Purpose};
use crate::{
    Hopline, Result,
    clock::{DAY, HOUR},
    db::{Sql, sql},
    feed::Change,
    limits::Rule,
    links::adopt_guest_links,
    workspaces,
};

const SIGN_UPS_AN_HOUR: u32 = 10;
/// Each try says whether an address is taken.
const TRIES_AN_HOUR_WITH_AN_INVITATION: u32 = 10;

/// What lets a visitor make an account.
#[derive(Clone, Copy)]
pub enum Admission<'a> {
    SignUp,
    /// The token of the link that makes the first admin.
    Setup(&'a str),
    Invitation(&'a str),
}

impl Hopline {
    pub fn may_sign_up(&self, visitor: &Visitor) -> bool {
        self.is_sign_up_open() || visitor.is_local
    }

    /// A link that makes the first admin, for as long as there is none.
    pub async fn setup_link(&self) -> Result<Option<String>> {
        if has_admin(self.db.read()).await? {
            return Ok(None);
        }
        self.issue_ticket(Purpose::Setup, DAY, Default::default()).await.map(Some)
    }

    pub async fn check_admission(&self, visitor: &Visitor, admission: Admission<'_>) -> Result<()> {
        match admission {
            Admission::SignUp if self.may_sign_up(visitor) => Ok(()),
            Admission::SignUp => {
                Err(ProblemCode::Forbidden.because("Sign-up is closed here. Ask for an invitation.").into())
            }
            Admission::Setup(token) => self.find_ticket(self.db.read(), Purpose::Setup, token).await.map(drop),
            Admission::Invitation(token) => self.find_ticket(self.db.read(), Purpose::Join, token).await.map(drop),
        }
    }

    /// Makes an account and signs the browser in. The links it made before become the account's.
    pub async fn register(
        &self,
        browser: &Browser,
        admission: Admission<'_>,
        email: &str,
        password: &str,
    ) -> Result<SecondStep> {
        self.check_admission(&browser.visitor, admission).await?;
        let email = Email::parse(email)?;
        hopline_domain::accounts::check_new_password(password)?;
        self.spend_on_admission(&browser.visitor, admission).await?;
        if let Admission::Setup(token) = admission
            && let Some(user) = user_by_email(self.db.read(), &email).await?
        {
            return self.promote_by_setup(browser, token, user, password).await;
        }
        let password_hash = passwords::hash_new(password).await?;

        let mut change = self.begin_change(0).await?;
        let is_admin = matches!(admission, Admission::Setup(_));
        if let Admission::Setup(token) = admission {
            self.redeem_ticket(&change, Purpose::Setup, token).await?;
        }
        let user = self.insert_user(&mut change, &email, Some(password_hash), is_admin, is_admin).await?;
        let is_invited = matches!(admission, Admission::Invitation(_));
        self.settle_newcomer(&mut change, &user, &browser.visitor, is_invited, !is_admin).await?;
        let joined = match admission {
            Admission::Invitation(token) => Some(self.join_by_ticket(&change, user.id, token).await?),
            _ => None,
        };
        self.commit(change).await?;
        self.start_session(browser, &user, joined).await.map(|()| None)
    }

    /// An invitation has a limit of its own, since a whole office may join from one address.
    async fn spend_on_admission(&self, visitor: &Visitor, admission: Admission<'_>) -> Result<()> {
        let (subject, limit, what) = match admission {
            Admission::Setup(_) => return Ok(()),
            Admission::SignUp => (self.limiter.address(visitor.address), SIGN_UPS_AN_HOUR, "sign-ups"),
            Admission::Invitation(token) => {
                (self.limiter.pseudonym(token.as_bytes()), TRIES_AN_HOUR_WITH_AN_INVITATION, "tries of this invitation")
            }
        };
        self.spend(&[Rule { subject: format!("sign-up:{subject}"), limit, length: HOUR }], 1, what).await?;
        Ok(())
    }

    /// Gives a new account a workspace with the links that its browser made, unless it has come only to join another.
    pub(super) async fn settle_newcomer(
        &self,
        change: &mut Change,
        user: &user::Model,
        visitor: &Visitor,
        is_invited: bool,
        is_self_registered: bool,
    ) -> Result<()> {
        // An invitation opens one workspace, not the whole instance.
        let may_own = !is_invited || self.may_sign_up(visitor);
        let adopted = if may_own { adopt_guest_links(change, visitor, user.id).await? } else { None };
        if adopted.is_some() || !is_invited {
            self.give_workspace(change, user, adopted, is_self_registered).await?;
        }
        Ok(())
    }

    /// For an operator who made an account before they opened the link. Its password shows that it is not a stranger's.
    async fn promote_by_setup(
        &self,
        browser: &Browser,
        token: &str,
        user: user::Model,
        password: &str,
    ) -> Result<SecondStep> {
        let password_hash = match user.password_hash.clone() {
            None => passwords::hash_new(password).await?,
            Some(hash) if passwords::matches(password, Some(hash.clone())).await? => hash,
            Some(_) => {
                return Err(Problem::invalid(
                    "password",
                    "This address has an account. Enter its password to make it the admin.",
                )
                .into());
            }
        };
        let mut change = self.begin_access_change().await?;
        self.redeem_ticket(&change, Purpose::Setup, token).await?;
        end_setup(&mut change).await?;
        let promote = "UPDATE users SET is_admin = true, is_email_vouched = true, password_hash = $1 WHERE id = $2";
        change.db.run(sql!(promote, password_hash, user.id)).await?;
        let vouch = "UPDATE workspaces SET is_self_registered = false WHERE id IN (SELECT workspace_id FROM members WHERE user_id = $1 AND role = 'owner')";
        change.db.run(sql!(vouch, user.id)).await?;
        self.commit(change).await?;
        self.let_in(browser, &user).await
    }

    /// Makes an account with a workspace of its own. Without a password, returns a link that sets one.
    pub async fn create_user(
        &self,
        actor: &Actor,
        email: &str,
        password: Option<&str>,
        is_admin: bool,
    ) -> Result<Option<String>> {
        actor.admin()?;
        let email = Email::parse(email)?;
        let password_hash = match password {
            Some(password) => Some(passwords::hash_new(password).await?),
            None => None,
        };
        let mut change = self.begin_change(0).await?;
        let user = self.insert_user(&mut change, &email, password_hash, is_admin, true).await?;
        self.audit(
            &change.db,
            actor.admin()?,
            format!("Made the {} {}", if is_admin { "admin" } else { "account" }, user.email),
        )
        .await?;
        self.give_workspace(&change, &user, None, false).await?;
        self.commit(change).await?;
        if password.is_some() { Ok(None) } else { self.reset_link(actor, email.as_str()).await.map(Some) }
    }

    /// Whoever can run the binary on the data administers the instance.
    pub fn operator(&self) -> Actor {
        Actor::User(User { id: 0, email: String::new(), is_admin: true, via: Via::CommandLine, address: None })
    }

    /// The operator may also act as any user, in that user's first workspace. Where there is only one, they need no name.
    pub async fn operator_as(&self, email: Option<&str>) -> Result<Actor> {
        let email = match email {
            Some(email) => Email::parse(email)?,
            None => match &self.db.read().all::<String>(sql!("SELECT email FROM users LIMIT 2")).await?[..] {
                [only] => Email::parse(only)?,
                [] => {
                    return Err(ProblemCode::NotFound
                        .because("There is no account yet. Make one with `hopline user create EMAIL`.")
                        .into());
                }
                _ => return Err(Problem::invalid("user", "There are several accounts. Name one with --user.").into()),
            },
        };
        let first = sql!("WHERE users.email = $1 ORDER BY members.id", email.as_str());
        if let Some(member) = Member::find(self.db.read(), Via::CommandLine, first).await? {
            return Ok(Actor::Member(member));
        }
        let why = match user_by_email(self.db.read(), &email).await? {
            None => "has no account",
            Some(user) if user.is_suspended => "is suspended",
            Some(_) => "is in no workspace",
        };
        Err(ProblemCode::NotFound.because(format!("{} {why}.", email.as_str())).into())
    }

    pub(super) async fn insert_user(
        &self,
        change: &mut Change,
        email: &Email,
        password_hash: Option<String>,
        is_admin: bool,
        is_email_vouched: bool,
    ) -> Result<user::Model> {
        check_email_is_free(&change.db, email).await?;
        if is_admin {
            end_setup(change).await?;
        }
        let user = user::ActiveModel {
            email: Set(email.as_str().to_owned()),
            password_hash: Set(password_hash),
            password_version: Set(0),
            is_admin: Set(is_admin),
            is_email_vouched: Set(is_email_vouched),
            created_at: Set(self.clock.now()),
            ..Default::default()
        };
        Ok(user.insert(&change.db).await?)
    }

    async fn give_workspace(
        &self,
        change: &Change,
        user: &user::Model,
        adopted: Option<i64>,
        is_self_registered: bool,
    ) -> Result<()> {
        let name = format!("{:.40}'s workspace", user.email.split('@').next().unwrap_or_default());
        let workspace_id = workspaces::save_new(change, adopted, name, is_self_registered, self.clock.now()).await?;
        workspaces::add_member(change, workspace_id, user.id, Role::Owner, self.clock.now()).await
    }
}

pub(crate) async fn user_by_email(db: &impl ConnectionTrait, email: &Email) -> Result<Option<user::Model>> {
    Ok(user::Entity::find().filter(user::Column::Email.eq(email.as_str())).one(db).await?)
}

pub(super) async fn check_email_is_free(db: &impl ConnectionTrait, email: &Email) -> Result<()> {
    match user_by_email(db, email).await? {
        Some(_) => {
            Err(ProblemCode::Conflict.because(format!("{} already has an account.", email.as_str())).on("email").into())
        }
        None => Ok(()),
    }
}

/// Every node then stops trusting local visitors.
async fn end_setup(change: &mut Change) -> Result<()> {
    change.outdated.held = true;
    change.db.run(sql!("DELETE FROM tickets WHERE purpose = $1", <&str>::from(Purpose::Setup))).await.map(drop)
}

pub(crate) async fn has_admin(db: &impl Sql) -> Result<bool> {
    Ok(db.optional::<i64>(sql!("SELECT id FROM users WHERE is_admin LIMIT 1")).await?.is_some())
}
