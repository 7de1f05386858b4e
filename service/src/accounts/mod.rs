//! Users: how they come to exist, prove who they are, and leave.

mod actor;
mod keys;
mod mail;
pub(crate) mod passwords;
mod profile;
mod register;
mod reset;
pub(crate) mod rows;
mod sessions;
mod sign_in;
mod single_sign_on;
pub(crate) mod tickets;
mod two_factor;

pub use actor::{Actor, Member, User, Visitor};
pub(crate) use actor::{Via, parse_stored};
pub(crate) use keys::KeyCache;
pub use keys::{KeySummary, NewKey};
pub(crate) use mail::Mailer;
pub use register::Admission;
pub use sessions::{Browser, SESSION_DAYS, SessionSummary, Sessions};
pub(crate) use {profile::end_access, single_sign_on::Provider};
pub use {
    sign_in::SecondStep,
    single_sign_on::Departure,
    two_factor::{Enrolment, Security},
};
