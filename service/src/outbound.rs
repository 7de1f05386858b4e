//! Requests that Hopline itself makes.

use std::{
    net::IpAddr,
    sync::{Arc, OnceLock},
    time::Duration,
};

use hopline_domain::network::is_private;
use ipnet::IpNet;
use reqwest::{
    Client, ClientBuilder, Method, RequestBuilder,
    dns::{Addrs, Name, Resolve, Resolving},
    redirect::Policy,
};
use rustls::crypto::CryptoProvider;
use url::{Host, Url};

const DEADLINE: Duration = Duration::from_secs(15);
const REFUSAL: &str = "the address is private, and not in HOPLINE_OUTBOUND_RANGES";

/// Also makes it the default of every library that has none of its own.
pub(crate) fn choose_cryptography() -> CryptoProvider {
    #[expect(deprecated, reason = "the stores use ring too, and a second provider would double the TLS code")]
    let provider = rustls::crypto::ring::default_provider();
    let _ = provider.clone().install_default();
    provider
}

/// For a service that the operator names. It follows no redirect, and obeys `HTTPS_PROXY`, `NO_PROXY` and their kin.
pub fn client_builder() -> ClientBuilder {
    choose_cryptography();
    ClientBuilder::new().redirect(Policy::none()).user_agent(concat!("Hopline/", env!("CARGO_PKG_VERSION")))
}

/// The client would go round a proxy whose address it cannot read, without a word.
pub(crate) fn warn_of_unusable_proxies() {
    for name in ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"] {
        let is_usable =
            |uri: http::Uri| uri.host().is_some() && matches!(uri.scheme_str(), None | Some("http" | "https"));
        if std::env::var(name).is_ok_and(|value| !value.is_empty() && !value.parse().is_ok_and(is_usable)) {
            // The value may hold a password.
            tracing::warn!("{name} cannot be used: expected http://host:port, or http://user:password@host:port");
        }
    }
}

/// The one client for addresses that users supply. It reaches private ones only where the operator allows.
pub(crate) struct GuardedClient {
    /// `None` for the operator's own addresses.
    guard: Option<Guard>,
    client: OnceLock<Result<Client, String>>,
}

#[derive(Clone)]
struct Guard(Arc<[IpNet]>);

impl Guard {
    fn admits(&self, address: IpAddr) -> bool {
        !is_private(address) || self.0.iter().any(|range| range.contains(&address.to_canonical()))
    }
}

/// The connection is made to the very addresses that were checked, so a name cannot change in between.
impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.clone();
        Box::pin(async move {
            let found: Vec<_> =
                tokio::net::lookup_host((name.as_str(), 0)).await?.filter(|found| guard.admits(found.ip())).collect();
            if found.is_empty() { Err(REFUSAL.into()) } else { Ok(Box::new(found.into_iter()) as Addrs) }
        })
    }
}

impl GuardedClient {
    pub fn new(admitted: &[IpNet]) -> Self {
        Self { guard: Some(Guard(admitted.into())), client: OnceLock::new() }
    }

    /// For an address from the command line, which is reached like any other service that the operator names.
    pub fn for_operator() -> Self {
        Self { guard: None, client: OnceLock::new() }
    }

    /// What can be told without looking the name up.
    pub fn check(&self, url: &Url) -> Result<(), &'static str> {
        let refuses = |address| self.guard.as_ref().is_some_and(|guard| !guard.admits(address));
        match url.host() {
            _ if !matches!(url.scheme(), "http" | "https") => Err("the address must start with https:// or http://"),
            Some(Host::Ipv4(address)) if refuses(address.into()) => Err(REFUSAL),
            Some(Host::Ipv6(address)) if refuses(address.into()) => Err(REFUSAL),
            _ => Ok(()),
        }
    }

    pub fn request(&self, method: Method, url: &str) -> Result<RequestBuilder, String> {
        let url = Url::parse(url).map_err(|cause| cause.to_string())?;
        self.check(&url)?;
        let build = || {
            let builder = match self.guard.clone() {
                // A proxy would look the name up itself, out of the guard's sight.
                Some(guard) => client_builder().no_proxy().dns_resolver(guard),
                None => client_builder(),
            };
            builder.timeout(DEADLINE).build().map_err(|cause| describe(&cause))
        };
        Ok(self.client.get_or_init(build).clone()?.request(method, url))
    }
}

/// The body of a successful reply, or why there is none.
pub(crate) async fn body(reply: reqwest::Result<reqwest::Response>, max_bytes: usize) -> Result<Vec<u8>, String> {
    match reply.map_err(|cause| describe(&cause))? {
        reply if reply.status().is_success() => read(reply, max_bytes).await,
        reply => Err(format!("the answer was {}", reply.status())),
    }
}

/// The body of any reply.
pub(crate) async fn read(mut reply: reqwest::Response, max_bytes: usize) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    while let Some(chunk) = reply.chunk().await.map_err(|cause| describe(&cause))? {
        bytes.extend(chunk);
        if bytes.len() > max_bytes {
            return Err(format!("the answer is over {} MB", max_bytes >> 20));
        }
    }
    Ok(bytes)
}

/// The innermost cause, which names no URL and so no secret in one.
pub(crate) fn describe(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(std::error::Error::source(error), |cause| cause.source());
    if error.is_timeout() {
        "no answer in time".to_owned()
    } else {
        causes.last().map_or("the request failed".to_owned(), ToString::to_string)
    }
}
