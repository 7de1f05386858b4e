//! What a visit to a link needs from its request's headers, read in one pass.

use std::{borrow::Cow, net::IpAddr};

use axum::http::HeaderMap;

#[derive(Default)]
pub struct VisitHeaders<'a> {
    pub user_agent: &'a [u8],
    pub referrer: &'a [u8],
    pub accept_language: &'a [u8],
    pub is_prefetch: bool,
    accept: &'a [u8],
    has_fetch_mode: bool,
    forwarded_for: &'a [u8],
}

impl<'a> VisitHeaders<'a> {
    pub fn read(headers: &'a HeaderMap) -> Self {
        let mut found = Self::default();
        for (name, value) in headers {
            let value = value.as_bytes();
            let slot = match name.as_str() {
                "user-agent" => &mut found.user_agent,
                "referer" => &mut found.referrer,
                "accept-language" => &mut found.accept_language,
                "accept" => &mut found.accept,
                "x-forwarded-for" => &mut found.forwarded_for,
                other => {
                    found.has_fetch_mode |= other == "sec-fetch-mode";
                    found.is_prefetch |=
                        matches!(other, "sec-purpose" | "purpose" | "x-purpose" | "x-moz") && value.starts_with(b"pre");
                    continue;
                }
            };
            // Of several lines with one name, the first counts.
            if slot.is_empty() {
                *slot = value;
            }
        }
        found
    }

    /// A browser names a language, and asks for a page or says how it fetches. Over plain HTTP it does not say how.
    pub fn are_a_browsers(&self) -> bool {
        let asks_for_page = || self.accept.windows(9).any(|kind| kind == b"text/html");
        !matches!(self.accept_language, b"" | b"*") && (self.has_fetch_mode || asks_for_page())
    }

    /// Whether `address`, which is taken for the visitor's, says that it forwards for someone else.
    pub fn show_proxy_at(&self, address: IpAddr, peer: IpAddr) -> bool {
        if address == peer {
            return !self.forwarded_for.is_empty();
        }
        let is_address = |hop: &[u8]| str::from_utf8(hop.trim_ascii()).is_ok_and(|hop| hop.parse() == Ok(address));
        let mut hops = self.forwarded_for.split(|byte| *byte == b',');
        hops.next().is_some_and(|first| hops.any(is_address) && !is_address(first))
    }
}

pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    // The strict check is several times faster than the lossy one.
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}
