use axum::http::{HeaderValue, header};
use cookie::{Cookie, SameSite, time::Duration};
use leptos::prelude::expect_context;
use leptos_axum::ResponseOptions;

use super::Caller;

/// Over HTTPS it has the prefix `__Host-`.
pub(super) const SESSION_COOKIE: &str = "hopline_session";
/// Lets a browser find the links it made without an account.
pub const GUEST_COOKIE: &str = "hopline_guest";

impl Caller {
    pub fn cookie(&self, name: &str) -> Option<String> {
        let headers = self.headers.get_all(header::COOKIE).into_iter().filter_map(|value| value.to_str().ok());
        let mut cookies = headers.flat_map(Cookie::split_parse_encoded).flatten();
        cookies.find(|cookie| cookie.name() == name).map(|cookie| cookie.value().to_owned())
    }

    /// For server functions.
    pub fn set_cookie(&self, name: &str, value: &str, seconds: i64) {
        expect_context::<ResponseOptions>().append_header(header::SET_COOKIE, self.cookie_header(name, value, seconds));
    }

    pub fn cookie_header(&self, name: &str, value: &str, seconds: i64) -> HeaderValue {
        let cookie = Cookie::build((name, value)).path("/").http_only(true).same_site(SameSite::Lax);
        let cookie = cookie.secure(self.hopline.site.is_https()).max_age(Duration::seconds(seconds)).build();
        HeaderValue::try_from(cookie.encoded().to_string()).expect("an encoded cookie is ASCII")
    }
}
