//! Giving a form that arrives again the answer of its first arrival.

use std::{net::IpAddr, sync::Arc};

use axum::{
    body::to_bytes,
    extract::Request,
    http::{HeaderMap, HeaderName, HeaderValue, header},
    response::Response,
};
use cookie::Cookie;
use hopline_domain::{Problem, ProblemCode};
use hopline_service::{
    Hopline,
    submissions::{Arrival, Sent},
};
use serde::{Deserialize, Serialize};

use super::field;
use crate::web::cookies::SESSION_COOKIE;

#[derive(Serialize, Deserialize)]
struct Answer {
    /// The session that sent the form, and the one that the answer left the browser with.
    sessions: [String; 2],
    status: u16,
    headers: Vec<(String, String)>,
    body: String,
}

/// `run` answers the request. It is given a problem if the form must not take effect. For a repeat whose answer is
/// no longer to be had, the problem is on the token's field.
///
/// A form without a token, as a script may send, is simply run.
pub async fn once<F: Future<Output = Response> + Send>(
    hopline: Arc<Hopline>,
    token: Option<&str>,
    content: &[u8],
    address: IpAddr,
    request: Request,
    run: impl FnOnce(Request, Option<Problem>) -> F + Send + 'static,
) -> Response {
    let Some(token) = token else { return run(request, None).await };
    let user_agent = request.headers().get(header::USER_AGENT).map(HeaderValue::as_bytes).unwrap_or_default();
    let sent = Sent::new(token, content, user_agent, address);
    let session = session_in(request.headers(), header::COOKIE).unwrap_or_default();
    // A second click closes the first one's connection, which must not stop its work halfway.
    let work = tokio::spawn(async move {
        match hopline.admit_submission(&sent).await {
            Ok(Arrival::First) => record(&hopline, sent, session, run(request, None).await).await,
            Ok(Arrival::Repeat(Some(answer))) if let Some(response) = replay(&answer, &session) => response,
            Ok(Arrival::Repeat(_)) => {
                let repeated = ProblemCode::Conflict.because("This was done already, so it was not done again.");
                run(request, Some(repeated.on(field::TOKEN))).await
            }
            Err(error) => run(request, Some(error.into())).await,
        }
    });
    work.await.unwrap_or_else(|failure| std::panic::resume_unwind(Box::new(failure)))
}

async fn record(hopline: &Hopline, sent: Sent, session: String, response: Response) -> Response {
    let (parts, body) = response.into_parts();
    let body = to_bytes(body, usize::MAX).await.unwrap_or_default();
    let recorded = if parts.status.is_success() || parts.status.is_redirection() {
        let text = |(name, value): (&HeaderName, &HeaderValue)| Some((name.to_string(), value.to_str().ok()?.into()));
        let answer = Answer {
            sessions: [session.clone(), session_in(&parts.headers, header::SET_COOKIE).unwrap_or(session)],
            status: parts.status.as_u16(),
            headers: parts.headers.iter().filter_map(text).collect(),
            body: String::from_utf8_lossy(&body).into_owned(),
        };
        hopline.keep_answer(sent, serde_json::to_vec(&answer).unwrap_or_default()).await
    } else {
        hopline.forget_submission(sent).await
    };
    if let Err(cause) = recorded {
        tracing::warn!("the outcome of a form was not recorded: {cause}");
    }
    Response::from_parts(parts, body.into())
}

/// `None` if it was another browser's.
fn replay(answer: &[u8], session: &String) -> Option<Response> {
    let Answer { sessions, status, headers, body } = serde_json::from_slice(answer).ok()?;
    let start = Response::builder().status(status);
    let response = headers.into_iter().fold(start, |response, (name, value)| response.header(name, value));
    response.body(body.into()).ok().filter(|_| sessions.contains(session))
}

fn session_in(headers: &HeaderMap, name: HeaderName) -> Option<String> {
    let texts = headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    let mut cookies = texts.flat_map(Cookie::split_parse).flatten();
    cookies.find(|cookie| cookie.name().ends_with(SESSION_COOKIE)).map(|cookie| cookie.value().to_owned())
}
