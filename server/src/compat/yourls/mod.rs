//! YOURLS's `yourls-api.php`.

mod actions;
mod reply;

use std::sync::Arc;

use axum::{Extension, Router, extract::Request, response::Response, routing::get};
use hopline_domain::{Problem, ProblemCode};
use hopline_service::{Actor, Hopline, Visitor};
use reply::{Format, Reply};

use super::{Shared, input::Input};

pub fn router() -> Router<Arc<Hopline>> {
    Router::new().route("/yourls-api.php", get(answer).post(answer))
}

async fn answer(hopline: Shared, Extension(visitor): Extension<Visitor>, request: Request) -> Response {
    let query = Input::of_query(request.uri());
    let input = match Input::of_body(request).await {
        Ok(body) => query.and(body),
        Err(problem) => return Reply::from(problem).written_as(Format::of(&query).unwrap_or_default()),
    };
    let format = match Format::of(&input) {
        Ok(format) => format,
        Err(problem) => return Reply::from(problem).written_as(Format::Json),
    };
    let work = async { actions::run(&hopline, &actor(&hopline, &visitor, &input).await?, &input).await };
    let reply = hopline.db.unless_down(work).await.map_err(Problem::from).flatten();
    reply.unwrap_or_else(Reply::from).written_as(format)
}

/// Some clients know only a user name and a password, so the key may also come as that.
async fn actor(hopline: &Arc<Hopline>, visitor: &Visitor, input: &Input) -> Result<Actor, Problem> {
    let refuse = |why| ProblemCode::Unauthorized.because(why);
    let key = input.text("signature")?.or(input.text("password")?);
    let key = key.ok_or_else(|| refuse("Send an API key as “signature”."))?;
    hopline.key_actor(key.trim(), visitor).await.map_err(|error| match Problem::from(error) {
        Problem { code: ProblemCode::Unauthorized, .. } if input.value("timestamp").is_some() => {
            refuse("A timed signature cannot be checked, since keys are stored hashed. Send the key itself.")
        }
        problem => problem,
    })
}
