use hopline_domain::{Problem, ProblemCode};
use leptos::server_fn::{
    codec::JsonEncoding,
    error::{FromServerFnError, ServerFnErrorErr},
};
use serde::{Deserialize, Serialize};

/// The error of every server function.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure(pub Problem);

impl Failure {
    /// Whether the caller may no longer see what they asked for, as opposed to a fault that may pass.
    pub fn ends_access(&self) -> bool {
        use ProblemCode::{Conflict, Forbidden, Gone, NotFound, Unauthorized};
        matches!(self.0.code, Unauthorized | Forbidden | NotFound | Gone | Conflict)
    }
}

/// Why what an island shows may be out of date, if it may.
pub fn why_stale(failure: Option<Failure>, is_stalled: bool) -> Option<String> {
    failure.map(|failure| failure.0.detail).or_else(|| is_stalled.then(|| "Hopline is not answering.".to_owned()))
}

impl FromServerFnError for Failure {
    type Encoder = JsonEncoding;

    fn from_server_fn_error(error: ServerFnErrorErr) -> Self {
        let unreachable = || ProblemCode::Unavailable.because("Hopline cannot be reached.");
        Self(match error {
            ServerFnErrorErr::Request(_) => unreachable(),
            // In the browser, an answer that cannot be read is a proxy's error page, or was cut off.
            ServerFnErrorErr::Deserialization(_) if cfg!(not(feature = "ssr")) => unreachable(),
            _ => ProblemCode::InvalidRequest.because("The form was incomplete. Reload the page and try again."),
        })
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

#[cfg(feature = "ssr")]
impl From<hopline_service::Error> for Failure {
    fn from(error: hopline_service::Error) -> Self {
        Self(error.into())
    }
}
