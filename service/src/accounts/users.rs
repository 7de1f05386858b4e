use hopline_domain::{
    Problem, ProblemCode,
    accounts::{Email, Role},
};
use sea_orm::{ActiveModelTrait, ActiveValue::Set, SqlErr};

use super::{
    Actor, Member,
    actor::Via,
    passwords,
    rows::{member, user, workspace},
};
use crate::{Hopline, Result, db::sql};

impl Hopline {
    /// Makes an account with a workspace of its own. For the command line, which needs no rights.
    pub async fn create_user(&self, email: &str, password: Option<&str>, is_admin: bool) -> Result<()> {
        let email = Email::parse(email)?;
        let password_hash = match password {
            Some(password) => Some(passwords::hash_new(password).await?),
            None => None,
        };
        let (db, now) = (self.db.begin().await?, self.clock.now());
        let user = user::ActiveModel {
            email: Set(email.as_str().to_owned()),
            password_hash: Set(password_hash),
            is_admin: Set(is_admin),
            created_at: Set(now),
            ..Default::default()
        };
        let user = match user.insert(&db).await {
            Err(error) if matches!(error.sql_err(), Some(SqlErr::UniqueConstraintViolation(_))) => {
                return Err(Problem::invalid("email", format!("{} already has an account.", email.as_str())).into());
            }
            inserted => inserted?,
        };
        let workspace = workspace::ActiveModel {
            name: Set(user.email.clone()),
            is_self_registered: Set(false),
            created_at: Set(now),
            ..Default::default()
        };
        let membership = member::ActiveModel {
            workspace_id: Set(workspace.insert(&db).await?.id),
            user_id: Set(user.id),
            role: Set(<&str>::from(Role::Owner).to_owned()),
            created_at: Set(now),
            ..Default::default()
        };
        membership.insert(&db).await?;
        Ok(db.commit().await?)
    }

    /// Whoever can run the binary on the data may act as any user, in that user's first workspace.
    pub async fn command_line_actor(&self, email: &str) -> Result<Actor> {
        let email = Email::parse(email)?;
        let choice = sql!("WHERE users.email = $1 ORDER BY members.id", email.as_str());
        let member = Member::find(self.db.read(), Via::CommandLine, choice).await?;
        let missing = || ProblemCode::NotFound.because(format!("{} has no account.", email.as_str()));
        Ok(Actor::Member(member.ok_or_else(missing)?))
    }
}
