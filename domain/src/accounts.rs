//! Who may do what.

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use crate::{Problem, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    Read,
    CreateLinks,
    EditLinks,
    ManageWorkspace,
}

/// A member's standing in a workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumString, IntoStaticStr)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    Viewer,
    Editor,
    Owner,
}

impl Role {
    pub fn allows(self, permission: Permission) -> bool {
        match self {
            Self::Viewer => permission == Permission::Read,
            Self::Editor => permission != Permission::ManageWorkspace,
            Self::Owner => true,
        }
    }
}

/// What an API key may do, within its maker's role.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumString, IntoStaticStr)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Scope {
    Full,
    Read,
    Create,
}

impl Scope {
    pub fn allows(self, permission: Permission) -> bool {
        match self {
            Self::Full => true,
            Self::Read => permission == Permission::Read,
            Self::Create => permission == Permission::CreateLinks,
        }
    }
}

/// A member, as the others see them.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Colleague {
    pub id: i64,
    pub email: String,
    pub role: Role,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PendingInvitation {
    pub id: i64,
    pub role: Role,
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub expires_at: jiff::Timestamp,
}

/// An e-mail address in lower case, so that one mailbox is one account.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Email(String);

impl Email {
    pub fn parse(input: &str) -> Result<Self, Problem> {
        let address = text::line("email", input, 254)?.to_lowercase();
        let is_part = |part: &str| {
            !part.is_empty() && !part.contains(|c: char| c.is_whitespace() || "@<>,;\"()[]\\:".contains(c))
        };
        match address.split_once('@') {
            Some((name, host)) if is_part(name) && is_part(host) => Ok(Self(address)),
            _ => Err(Problem::invalid("email", "Enter an address such as name@example.com.")),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

pub const MIN_PASSWORD_CHARS: usize = 8;
pub const MAX_PASSWORD_BYTES: usize = 1024;

pub fn check_new_password(password: &str) -> Result<(), Problem> {
    if password.len() > MAX_PASSWORD_BYTES {
        return Err(Problem::invalid("password", format!("Use at most {MAX_PASSWORD_BYTES} bytes.")));
    }
    if password.chars().count() < MIN_PASSWORD_CHARS {
        return Err(Problem::invalid(
            "password",
            format!("Use a password of at least {MIN_PASSWORD_CHARS} characters."),
        ));
    }
    Ok(())
}
