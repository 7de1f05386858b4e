use hopline_domain::{Problem, ProblemCode};
use leptos::server_fn::{
    codec::JsonEncoding,
    error::{FromServerFnError, ServerFnErrorErr},
};
use serde::{Deserialize, Serialize};

/// The error of every server function.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure(pub Problem);

impl FromServerFnError for Failure {
    type Encoder = JsonEncoding;

    fn from_server_fn_error(error: ServerFnErrorErr) -> Self {
        Self(match error {
            ServerFnErrorErr::Request(_) => ProblemCode::Unavailable.because("Hopline cannot be reached."),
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
