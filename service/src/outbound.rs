//! Requests that Hopline itself makes.

use reqwest::{ClientBuilder, redirect::Policy};

/// Follows no redirect, and takes no proxy from the environment.
pub fn client_builder() -> ClientBuilder {
    #[expect(deprecated, reason = "the stores use ring too, and a second provider would double the TLS code")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    ClientBuilder::new().no_proxy().redirect(Policy::none()).user_agent(concat!("Hopline/", env!("CARGO_PKG_VERSION")))
}
