//! What a caller is told when a request is refused.

use serde::{Deserialize, Serialize};

/// The stable name of a refusal. Programs branch on it, so none is renamed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum ProblemCode {
    InvalidRequest,
    InvalidDestination,
    BlockedDestination,
    InvalidAlias,
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    AliasTaken,
    Conflict,
    Gone,
    TooLarge,
    IdempotencyKeyReused,
    DetailNotKept,
    RateLimited,
    Internal,
    Unavailable,
}

impl ProblemCode {
    pub fn status(self) -> u16 {
        match self {
            Self::InvalidRequest | Self::InvalidDestination | Self::BlockedDestination | Self::InvalidAlias => 400,
            Self::Unauthorized => 401,
            Self::Forbidden => 403,
            Self::NotFound => 404,
            Self::MethodNotAllowed => 405,
            Self::AliasTaken | Self::Conflict => 409,
            Self::Gone => 410,
            Self::TooLarge => 413,
            Self::IdempotencyKeyReused | Self::DetailNotKept => 422,
            Self::RateLimited => 429,
            Self::Internal => 500,
            Self::Unavailable => 503,
        }
    }

    pub fn because(self, detail: impl Into<String>) -> Problem {
        Problem { code: self, detail: detail.into(), field: None, retry_after: None, allowance: None }
    }
}

/// A refusal, in words that tell the reader what to do next.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{detail}")]
pub struct Problem {
    pub code: ProblemCode,
    pub detail: String,
    /// The input at fault, so that a form can put the message beside it.
    pub field: Option<String>,
    /// Seconds until the same request could succeed.
    pub retry_after: Option<u32>,
    /// The state of the rate limit that refused it.
    pub allowance: Option<Allowance>,
}

/// What is left of the tightest rate limit that applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Allowance {
    pub limit: u32,
    pub remaining: u32,
    pub resets_in_seconds: u32,
}

impl Problem {
    pub fn invalid(field: &str, detail: impl Into<String>) -> Self {
        ProblemCode::InvalidRequest.because(detail).on(field)
    }

    pub fn on(mut self, field: &str) -> Self {
        self.field = Some(field.to_owned());
        self
    }
}
