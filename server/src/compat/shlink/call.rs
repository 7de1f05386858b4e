//! A request that came with a valid key.

use std::sync::Arc;

use axum::{
    extract::{FromRequest, Request},
    http::{Method, header},
};
use hopline_domain::{Problem, ProblemCode};
use hopline_service::{Actor, Hopline};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{Answer, Kind, Refusal};
use crate::compat::input::Input;

const SINGLE_STEP: &str = "/short-urls/shorten";

pub struct Call {
    pub hopline: Arc<Hopline>,
    pub actor: Actor,
    pub method: Method,
    /// After the version, and still percent-encoded.
    pub path: String,
    pub query: Input,
    pub body: Input,
    pub accepts_text: bool,
}

impl FromRequest<Arc<Hopline>> for Call {
    type Rejection = Refusal;

    async fn from_request(request: Request, hopline: &Arc<Hopline>) -> Answer<Self> {
        let (method, path) = (request.method().clone(), request.uri().path().to_owned());
        let query = Input::of_query(request.uri());
        let [key, accept] = ["x-api-key", header::ACCEPT.as_str()]
            .map(|name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default().to_owned()));
        let key =
            if key.is_none() && path == SINGLE_STEP && method == Method::GET { query.text("apiKey")? } else { key };
        let Some(key) = key else {
            let problem = ProblemCode::Unauthorized.because("Send an API key in the X-Api-Key header.");
            return Err(Refusal::new(Kind::MissingAuthentication, problem, json!({"expectedHeaders": ["X-Api-Key"]})));
        };
        let visitor =
            request.extensions().get().cloned().ok_or_else(|| hopline_service::Error::internal("no visitor"))?;
        let actor = hopline.key_actor(key.trim(), &visitor).await?;
        let (body, accepts_text) =
            (Input::of_body(request).await?, accept.is_some_and(|types| types.starts_with("text/plain")));
        Ok(Self { hopline: hopline.clone(), actor, method, path, query, body, accepts_text })
    }
}

impl Call {
    pub fn is_single_step(&self) -> bool {
        self.path == SINGLE_STEP
    }

    /// The first instant that the query asks for, and the first that it does not. Shlink includes its last second.
    pub fn period(&self) -> Result<(Option<Timestamp>, Option<Timestamp>), Problem> {
        let end = self.query.time("endDate")?.and_then(|end| end.checked_add(SignedDuration::from_secs(1)).ok());
        Ok((self.query.time("startDate")?, end))
    }
}
