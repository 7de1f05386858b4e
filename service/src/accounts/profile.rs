//! What users change about their own account. Each asks for the password again.

use hopline_domain::{ProblemCode, accounts::Email};
use sea_orm::{ActiveModelTrait, ActiveValue::Set, EntityTrait};

use super::{Actor, Browser, passwords, register::check_email_is_free, rows::user, tickets::end_tickets};
use crate::{
    Hopline, Result,
    db::{Sql, sql},
    feed::Change,
};

impl Hopline {
    /// Ends the user's other sessions.
    pub async fn change_password(&self, actor: &Actor, browser: &Browser, current: &str, new: &str) -> Result<()> {
        let user = self.confirm_password(actor.user()?, current).await?;
        let password_hash = passwords::hash_new(new).await?;
        let change = self.begin_change(0).await?;
        let user = replace_password(&change, user.id, password_hash).await?;
        self.commit(change).await?;
        self.start_session(browser, &user, actor.member().ok().map(|member| member.workspace_id)).await
    }

    pub async fn change_email(&self, actor: &Actor, password: &str, email: &str) -> Result<()> {
        let user = self.confirm_password(actor.user()?, password).await?;
        let email = Email::parse(email)?;
        if email.as_str() == user.email {
            return Ok(());
        }
        let change = self.begin_access_change().await?;
        check_email_is_free(&change.db, &email).await?;
        user::ActiveModel {
            email: Set(email.as_str().to_owned()),
            is_email_vouched: Set(false),
            ..user.clone().into()
        }
        .update(&change.db)
        .await?;
        // A reset link in the old mailbox must not open the account.
        end_tickets(&change, user.id).await?;
        self.commit(change).await
    }
}

/// Nothing that the old password, or its loss, gave access to outlives it.
pub(super) async fn replace_password(change: &Change, user_id: i64, password_hash: String) -> Result<user::Model> {
    let replace = "UPDATE users SET password_hash = $1, password_version = password_version + 1 WHERE id = $2";
    change.db.run(sql!(replace, password_hash, user_id)).await?;
    end_tickets(change, user_id).await?;
    end_access(change, user_id).await?;
    let user = user::Entity::find_by_id(user_id).one(&change.db).await?;
    Ok(user.ok_or_else(|| ProblemCode::Gone.because("This account was deleted."))?)
}

/// Ends their sessions, and the invitations that they made.
pub(crate) async fn end_access(change: &Change, user_id: i64) -> Result<()> {
    for rows in
        ["sessions WHERE user_id = $1", "tickets WHERE member_id IN (SELECT id FROM members WHERE user_id = $1)"]
    {
        change.db.run(sql!(format!("DELETE FROM {rows}"), user_id)).await?;
    }
    Ok(())
}
