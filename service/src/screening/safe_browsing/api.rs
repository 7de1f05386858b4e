//! A client for `urls:search` in version 5 of Google Safe Browsing, which answers only in protobuf.

use std::time::Duration;

use prost::Message;
use reqwest::header::CONTENT_TYPE;
use url::Url;

use crate::{DAY, Error, Result, outbound, screening::List};

/// The API's own limit.
pub(super) const URLS_A_REQUEST: usize = 50;
const MAX_ANSWER_BYTES: usize = 1 << 20;

pub(super) struct Api {
    endpoint: Url,
    key: String,
    client: reqwest::Client,
}

/// What is said of one address.
#[derive(Clone, Copy)]
pub(super) struct Verdict {
    /// The end of a sentence about an unsafe address.
    pub threat: Option<&'static str>,
    /// For how many milliseconds it holds.
    pub lifetime: i64,
}

// These follow the package `google.security.safebrowsing.v5`.

#[derive(Message)]
struct SearchUrlsResponse {
    #[prost(message, repeated, tag = "1")]
    threats: Vec<ThreatUrl>,
    #[prost(message, optional, tag = "2")]
    cache_duration: Option<CacheDuration>,
}

#[derive(Message)]
struct ThreatUrl {
    #[prost(string, tag = "1")]
    url: String,
    #[prost(int32, repeated, tag = "2")]
    threat_types: Vec<i32>,
}

/// `google.protobuf.Duration`, without its nanoseconds.
#[derive(Message)]
struct CacheDuration {
    #[prost(int64, tag = "1")]
    seconds: i64,
}

/// `google.rpc.Status`, the body of a refusal.
#[derive(Message)]
struct Status {
    #[prost(string, tag = "2")]
    message: String,
}

impl ThreatUrl {
    /// The API says to disregard a type that is not known.
    fn described(&self) -> Option<&'static str> {
        const MALWARE: i32 = 1;
        const SOCIAL_ENGINEERING: i32 = 2;
        const UNWANTED_SOFTWARE: i32 = 3;
        const POTENTIALLY_HARMFUL_APPLICATION: i32 = 4;
        self.threat_types.iter().find_map(|kind| match *kind {
            SOCIAL_ENGINEERING => Some("may be deceptive"),
            MALWARE | UNWANTED_SOFTWARE | POTENTIALLY_HARMFUL_APPLICATION => Some("may spread harmful software"),
            _ => None,
        })
    }

    /// A threat may name a parent host or folder of what was asked.
    fn covers(&self, url: &str) -> bool {
        let mut list = List::default();
        list.add(&self.url) && list.holds(url)
    }
}

impl SearchUrlsResponse {
    fn verdict(&self, is_about_it: impl Fn(&ThreatUrl) -> bool) -> Verdict {
        let seconds = self.cache_duration.as_ref().map_or(0, |duration| duration.seconds);
        let threat = self.threats.iter().filter(|threat| is_about_it(threat)).find_map(ThreatUrl::described);
        Verdict { threat, lifetime: seconds.saturating_mul(1000).clamp(0, DAY) }
    }
}

impl Api {
    pub fn new(mut endpoint: Url, key: String) -> Result<Self> {
        endpoint.set_path("/v5/urls:search");
        endpoint.query_pairs_mut().append_pair("key", &key);
        let client = outbound::client_builder().timeout(Duration::from_secs(15)).build().map_err(Error::internal)?;
        Ok(Self { endpoint, key, client })
    }

    /// One verdict for each address, in their order.
    pub async fn judge(&self, urls: &[&str]) -> Result<Vec<Verdict>, String> {
        let answer = self.search(urls).await?;
        if let [_] = urls {
            return Ok(vec![answer.verdict(|_| true)]);
        }
        if answer.threats.iter().all(|threat| urls.iter().any(|url| threat.covers(url))) {
            return Ok(urls.iter().map(|url| answer.verdict(|threat| threat.covers(url))).collect());
        }
        // Google spells addresses in its own way, so only asking again can tell which one a threat is about.
        let mut verdicts = Vec::new();
        for url in urls {
            verdicts.push(self.search(&[url]).await?.verdict(|_| true));
        }
        Ok(verdicts)
    }

    async fn search(&self, urls: &[&str]) -> Result<SearchUrlsResponse, String> {
        let mut request = self.endpoint.clone();
        request.query_pairs_mut().extend_pairs(urls.iter().map(|url| ("urls", url)));
        let reply = self.client.get(request).send().await.map_err(|cause| outbound::describe(&cause))?;
        let (status, kind) = (reply.status(), reply.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()));
        let is_protobuf = kind.is_some_and(|kind| kind.contains("protobuf"));
        let body = outbound::read(reply, MAX_ANSWER_BYTES).await?;
        if !status.is_success() {
            // Some refusals quote the key.
            let why = refusal(&body).map(|why| format!(": {}", why.replace(&self.key, "…")));
            return Err(format!("the answer was {status}{}", why.unwrap_or_default()));
        }
        // Any empty body would decode, and mean that all is safe.
        if !is_protobuf {
            return Err("the answer is not protobuf".to_owned());
        }
        SearchUrlsResponse::decode(&*body).map_err(|cause| format!("the answer is not understood: {cause}"))
    }
}

/// Google's own words, which come as JSON or as protobuf.
fn refusal(body: &[u8]) -> Option<String> {
    match serde_json::from_slice::<serde_json::Value>(body) {
        Ok(json) => json["error"]["message"].as_str().map(str::to_owned),
        Err(_) => Status::decode(body).ok().map(|status| status.message).filter(|message| !message.is_empty()),
    }
}
