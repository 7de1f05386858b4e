//! Users: how they come to exist, prove who they are, and leave.

mod actor;
mod delete;
mod keys;
mod mail;
pub(crate) mod passwords;
mod profile;
mod provider;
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
pub(crate) use profile::end_access;
pub(crate) use provider::Provider;
pub use provider::{Callback, Departure};
pub use register::Admission;
pub(crate) use register::{has_admin, user_by_email};
pub use reset::ResetEffects;
pub use sessions::{Browser, SESSION_DAYS, SessionSummary, Sessions};
pub use sign_in::SecondStep;
pub use single_sign_on::SignedOn;
pub use two_factor::{Enrolment, Security};
