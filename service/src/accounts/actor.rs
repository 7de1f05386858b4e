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
    /// Signed in, but in no workspace.
    User(User),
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

/// Someone with an account. Only this crate makes one, so holding it is proof.
#[derive(Clone, Debug)]
pub struct User {
    pub id: i64,
    pub email: String,
    pub is_admin: bool,
    pub(crate) via: Via,
    /// Where this request came from. It is never stored.
    pub(crate) address: Option<IpAddr>,
}

/// A user acting in one workspace.
#[derive(Clone, Debug)]
pub struct Member {
    pub id: i64,
    pub user: User,
    pub workspace_id: i64,
    pub workspace_name: String,
    pub role: Role,
    pub default_expiry_days: Option<i64>,
    /// Its members can then only read.
    pub is_suspended: bool,
    pub(crate) is_self_registered: bool,
    pub(crate) links_per_minute: Option<i64>,
    pub(crate) max_links: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Via {
    Session {
        id: i64,
    },
    Key {
        id: i64,
        scope: Scope,
    },
    CommandLine,
    /// Work that they started goes on without them.
    Job,
}

impl Actor {
    /// The same actor, asking from this address.
    pub(super) fn at(mut self, address: IpAddr) -> Self {
        if let Self::Member(member) = &mut self {
            member.user.address = Some(address);
        }
        self
    }

    pub fn member(&self) -> Result<&Member, Problem> {
        match self {
            Self::Member(member) => Ok(member),
            Self::User(_) => Err(ProblemCode::Forbidden.because("You are in no workspace. Ask for an invitation.")),
            Self::Visitor(_) => Err(ProblemCode::Unauthorized.because("Sign in, or send an API key.")),
        }
    }

    /// For what concerns the account itself, which no key may touch.
    pub fn user(&self) -> Result<&User, Problem> {
        let user = match self {
            Self::User(user) => user,
            other => &other.member()?.user,
        };
        match user.via {
            Via::Key { .. } => Err(ProblemCode::Forbidden.because("A key cannot do this. Sign in instead.")),
            _ => Ok(user),
        }
    }

    pub fn admin(&self) -> Result<&User, Problem> {
        Some(self.user()?)
            .filter(|user| user.is_admin)
            .ok_or_else(|| ProblemCode::Forbidden.because("Only an admin can do this."))
    }

    pub fn require(&self, permission: Permission) -> Result<&Member, Problem> {
        let member = self.member()?;
        let refuse = |why: String| Err(ProblemCode::Forbidden.because(why));
        match member.user.via {
            _ if member.is_suspended && permission != Permission::Read => {
                refuse("This workspace is suspended. Ask an admin of this instance.".to_owned())
            }
            _ if !member.role.allows(permission) => {
                refuse(format!("The {} role cannot do this. Ask an owner of the workspace.", <&str>::from(member.role)))
            }
            Via::Key { scope, .. } if !scope.allows(permission) => {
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
    pub(crate) async fn find(db: &impl Sql, via: Via, choice: Query) -> Result<Option<Self>> {
        let text = format!(
            "SELECT members.id, users.id, users.email, users.is_admin, workspaces.id, workspaces.name, members.role,
                workspaces.default_expiry_days, workspaces.is_self_registered, workspaces.is_suspended,
            workspaces.links_per_minute, workspaces.max_links
            FROM members JOIN users ON users.id = members.user_id AND NOT users.is_suspended
            JOIN workspaces ON workspaces.id = members.workspace_id
            {} LIMIT 1",
            choice.text
        );
        let Some(row) = db.optional(Query { text, ..choice }).await? else { return Ok(None) };
        let (
            id,
            user_id,
            email,
            is_admin,
            workspace_id,
            workspace_name,
            role,
            default_expiry_days,
            is_self_registered,
            is_suspended,
            links_per_minute,
            max_links,
        ) = row;
        let (user, role) = (User { id: user_id, email, is_admin, via, address: None }, parse_stored(role)?);
        Ok(Some(Self {
            id,
            user,
            workspace_id,
            workspace_name,
            role,
            default_expiry_days,
            is_self_registered,
            is_suspended,
            links_per_minute,
            max_links,
        }))
    }
}

/// Reads a role or a scope from its column.
pub(crate) fn parse_stored<T: std::str::FromStr<Err: std::fmt::Display>>(name: String) -> Result<T> {
    name.parse().map_err(Error::internal)
}
