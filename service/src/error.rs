use std::{io, path::PathBuf, sync::Arc};

use hopline_domain::{Problem, ProblemCode};
use sea_orm::DbErr;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a use case did not finish. Clonable, since callers who share a query share its failure.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Problem),
    #[error("the database failed: {0}")]
    Database(Arc<DbErr>),
    #[error("{0}")]
    Internal(String),
}

impl Error {
    /// Not logged: whoever noticed the outage has said so once.
    pub(crate) fn database_is_away() -> Self {
        Self::Refused(unavailable())
    }

    pub fn internal(cause: impl std::fmt::Display) -> Self {
        Self::Internal(cause.to_string())
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::internal(error)
    }
}

impl From<DbErr> for Error {
    fn from(error: DbErr) -> Self {
        Self::Database(Arc::new(error))
    }
}

/// The cause goes to the log; the caller learns only what to do.
impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(problem) => problem,
            Error::Database(_) => {
                tracing::warn!("{error}");
                unavailable()
            }
            Error::Internal(cause) => {
                tracing::error!("{cause}");
                ProblemCode::Internal.because("Something went wrong on our side. The server's log has the cause.")
            }
        }
    }
}

fn unavailable() -> Problem {
    let problem = ProblemCode::Unavailable.because("The database is not answering. Try again in a moment.");
    Problem { retry_after: Some(2), ..problem }
}

/// Why Hopline cannot start, in one sentence for the operator.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("{name} is not valid: {reason}")]
    Setting { name: &'static str, reason: String },
    #[error("cannot use {} (HOPLINE_DATA_DIR): {cause}", path.display())]
    DataDir { path: PathBuf, cause: io::Error },
    #[error("another Hopline is already serving from {}; give each its own HOPLINE_DATA_DIR", .0.display())]
    DataDirInUse(PathBuf),
    #[error("cannot open the database {place} (HOPLINE_DATABASE_URL): {cause}")]
    Database { place: String, cause: String },
    #[error(transparent)]
    Service(#[from] Error),
}

impl StartError {
    pub(crate) fn setting(name: &'static str, reason: impl std::fmt::Display) -> Self {
        Self::Setting { name, reason: reason.to_string() }
    }
}
