//! Asks another shortener's API. No message repeats the key, or anything that the server said.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use hopline_domain::{Problem, ProblemCode};
use reqwest::{
    Method, StatusCode,
    header::{ACCEPT, HeaderValue, RETRY_AFTER},
};
use serde::de::DeserializeOwned;
use url::Url;

use super::Remote;
use crate::outbound::{GuardedClient, describe};

const MAX_ANSWER_MEGABYTES: usize = 32;
/// A late page of a large database is slow.
const DEADLINE: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const RETRIES: usize = 4;

pub(super) struct Api<'a> {
    client: &'a GuardedClient,
    kind: Remote,
    base: Url,
    key: HeaderValue,
}

impl<'a> Api<'a> {
    pub fn new(client: &'a GuardedClient, kind: Remote, base_url: &str, api_key: &str) -> Result<Self, Problem> {
        let typed = base_url.trim();
        let mut base = Url::parse(&if typed.contains("://") { typed.to_owned() } else { format!("https://{typed}") })
            .map_err(|_| {
            Problem::invalid("url", format!("Enter {kind}'s address, such as https://s.example.com."))
        })?;
        client.check(&base).map_err(|why| Problem::invalid("url", format!("{kind} cannot be asked: {why}.")))?;
        // People paste the address of the API as often as that of the site.
        let path = base.path().trim_end_matches('/');
        let site =
            ["/rest", "/rest/v1", "/rest/v2", "/rest/v3", "/api/v2"].iter().find_map(|api| path.strip_suffix(api));
        base.set_path(&format!("{}/", site.unwrap_or(path)));
        let mut key = HeaderValue::from_str(api_key.trim())
            .ok()
            .filter(|key| !key.is_empty())
            .ok_or_else(|| Problem::invalid("api_key", format!("Enter an API key of {kind}, on one line.")))?;
        key.set_sensitive(true);
        Ok(Self { client, kind, base, key })
    }

    /// The inner error is a status that asking again would not change.
    pub async fn get<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &[(&str, &str)],
    ) -> Result<Result<T, StatusCode>, Problem> {
        let mut url = self.base.join(path).map_err(|_| self.stranger())?;
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        let asked_pause = |problem: &Problem| problem.retry_after.map(|seconds| Duration::from_secs(seconds.into()));
        let answer = (|| self.ask(url.as_str()))
            .retry(ExponentialBuilder::new().with_min_delay(Duration::from_millis(500)).with_max_times(RETRIES))
            .when(|problem| problem.code == ProblemCode::Unavailable)
            .adjust(|problem, pause| pause.map(|pause| asked_pause(problem).unwrap_or(pause).min(LONGEST_PAUSE)))
            .await?;
        match answer {
            Ok(body) => serde_json::from_slice(&body).map(Ok).map_err(|_| self.stranger()),
            Err(status) => Ok(Err(status)),
        }
    }

    async fn ask(&self, url: &str) -> Result<Result<Vec<u8>, StatusCode>, Problem> {
        let kind = self.kind;
        let failed = |why: String| {
            ProblemCode::Unavailable
                .because(format!("{kind} could not be read: {why}. Check it, then import again."))
                .on("url")
        };
        let request = self.client.request(Method::GET, url).map_err(failed)?.timeout(DEADLINE);
        let request = request.header("x-api-key", &self.key).header(ACCEPT, "application/json");
        let mut reply = request.send().await.map_err(|cause| failed(describe(&cause)))?;
        let status = reply.status();
        if status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error() {
            let retry_after = reply.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
            return Err(Problem { retry_after, ..failed(format!("it answered {status}")) });
        }
        if !status.is_success() {
            return Ok(Err(status));
        }
        let mut body = Vec::new();
        while let Some(chunk) = reply.chunk().await.map_err(|cause| failed(describe(&cause)))? {
            if body.len() + chunk.len() > MAX_ANSWER_MEGABYTES << 20 {
                let detail =
                    format!("An answer of {kind} is larger than {MAX_ANSWER_MEGABYTES} MB. Check the address.");
                return Err(ProblemCode::TooLarge.because(detail).on("url"));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Ok(body))
    }

    pub fn refusal(&self, status: StatusCode) -> Problem {
        let kind = self.kind;
        match status.as_u16() {
            401 | 403 => {
                Problem::invalid("api_key", format!("{kind} refused the API key. Check it, or make a new one."))
            }
            // Following it would hand the key to whatever it names.
            300..=399 => {
                Problem::invalid("url", "That address redirects. Enter the one it leads to, such as with https://.")
            }
            _ => Problem::invalid("url", format!("That address answered {status}. Enter the one where {kind} runs.")),
        }
    }

    fn stranger(&self) -> Problem {
        Problem::invalid(
            "url",
            format!("That address does not answer as {0} does. Enter the one where {0} runs.", self.kind),
        )
    }
}
