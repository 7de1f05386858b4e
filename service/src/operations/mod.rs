//! Running an instance: scheduled jobs, what its processes say of themselves, metrics and backups.

mod backup;
mod calls;
mod jobs;
mod metrics;
mod processes;
mod restore;
mod schedule;
mod schema;
mod sweep;

pub(crate) use calls::CallRecorder;
pub use calls::{LastCalls, Service};
pub use jobs::Job;
pub(crate) use metrics::Metrics;
pub use processes::{Backlog, ProcessStatus, Readiness, Role};
pub use schedule::JobStatus;
pub(crate) use schedule::make_due;
pub use {backup::is_backup, schema::Contents};
