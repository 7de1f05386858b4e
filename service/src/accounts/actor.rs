//! Who is asking, and the one policy that says what they may do.

use std::net::IpAddr;

use hopline_domain::{
    Problem, ProblemCode,
    accounts::{Permission, Role, Scope},
};

use crate::{
    Error, Result,
    db::{Query, Sql},
};

#[derive(Clone, Debug)]
pub enum Actor {
    Visitor(Visitor),
    Member(Member),
}

/// Someone without an account.
#[derive(Clone, Debug)]
pub struct Visitor {
    pub address: IpAddr,
    /// The request came straight from Hopline's own machine, and nothing else could have sent it.
    pub is_local: bool,
    /// The secret by which a browser finds the links it made.
    pub guest_token: Option<String>,
}

/// A user acting in one workspace. Only this crate makes one, so holding it is proof.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Member {
    pub id: i64,
    pub user_id: i64,
    pub email: String,
    pub is_admin: bool,
    pub workspace_id: i64,
    pub workspace_name: String,
    pub role: Role,
    pub default_expiry_days: Option<i64>,
    pub(crate) is_self_registered: bool,
    pub(crate) via: Via,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Via {
    Key(Scope),
    CommandLine,
}

impl Actor {
    pub fn member(&self) -> Result<&Member, Problem> {
        match self {
            Self::Member(member) => Ok(member),
            Self::Visitor(_) => Err(ProblemCode::Unauthorized.because("Sign in, or send an API key.")),
        }
    }

    pub fn require(&self, permission: Permission) -> Result<&Member, Problem> {
        let member = self.member()?;
        let refuse = |why: String| Err(ProblemCode::Forbidden.because(why));
        match member.via {
            _ if !member.role.allows(permission) => {
                refuse(format!("The {} role cannot do this. Ask an owner of the workspace.", <&str>::from(member.role)))
            }
            Via::Key(scope) if !scope.allows(permission) => {
                refuse(format!("A key with the {} scope cannot do this.", <&str>::from(scope)))
            }
            _ => Ok(member),
        }
    }

    pub fn may(&self, permission: Permission) -> bool {
        self.require(permission).is_ok()
    }
}

impl Member {
    /// The first membership that `choice` yields: SQL to follow a join of members, users and workspaces.
    pub(super) async fn find(db: &impl Sql, via: Via, choice: Query) -> Result<Option<Self>> {
        let text = format!(
            "SELECT members.id, users.id, users.email, users.is_admin, workspaces.id, workspaces.name, members.role,
                workspaces.default_expiry_days, workspaces.is_self_registered
            FROM members JOIN users ON users.id = members.user_id JOIN workspaces ON workspaces.id = members.workspace_id
            {} LIMIT 1",
            choice.text
        );
        let Some(row) = db.optional(Query { text, ..choice }).await? else { return Ok(None) };
        let (id, user_id, email, is_admin, workspace_id, workspace_name, role, default_expiry_days, is_self_registered) =
            row;
        let role = Role::try_from(String::as_str(&role)).map_err(Error::internal)?;
        Ok(Some(Self {
            id,
            user_id,
            email,
            is_admin,
            workspace_id,
            workspace_name,
            role,
            default_expiry_days,
            is_self_registered,
            via,
        }))
    }
}
