//! Custom domains: proving and managing them, knowing them on every node, and their certificates.

mod acme;
mod certificates;
mod hosts;
mod manage;
mod proof;
mod renewal;

pub(crate) use certificates::Certificates;
pub use hosts::Host;
pub(crate) use hosts::{BASE_DOMAIN, Hosts};
pub use renewal::CertificateStatus;
