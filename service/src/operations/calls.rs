//! When an outside service last answered and last failed, on any node, for the admin.

use parking_lot::Mutex;

use crate::{
    Actor, Hopline, Result,
    clock::MINUTE,
    db::{Sql, sql},
};

#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Service {
    SafeBrowsing,
    Mail,
}

pub struct LastCalls {
    pub succeeded_at: Option<i64>,
    /// Its time and its cause.
    pub failed: Option<(i64, String)>,
}

impl LastCalls {
    pub fn is_failing(&self) -> bool {
        self.failed.as_ref().map(|(at, _)| *at) > self.succeeded_at
    }
}

pub(crate) struct CallRecorder {
    service: Service,
    /// Whether the last call that this process wrote down had succeeded, and its time.
    written: Mutex<Option<(bool, i64)>>,
}

impl CallRecorder {
    pub fn new(service: Service) -> Self {
        Self { service, written: Mutex::default() }
    }

    /// Writes in the background, and the same outcome at most once a minute.
    pub fn record(&self, hopline: &Hopline, failure: Option<&String>) {
        let (name, now, mut written) = (<&str>::from(self.service), hopline.clock.now(), self.written.lock());
        if written.is_some_and(|(was_success, at)| was_success == failure.is_none() && now - at < MINUTE) {
            return;
        }
        *written = Some((failure.is_none(), now));
        let write = match failure {
            None => sql!(
                "INSERT INTO service_calls (name, succeeded_at) VALUES ($1, $2)
                ON CONFLICT (name) DO UPDATE SET succeeded_at = $2",
                name,
                now
            ),
            Some(cause) => sql!(
                "INSERT INTO service_calls (name, failed_at, failure) VALUES ($1, $2, $3)
                ON CONFLICT (name) DO UPDATE SET failed_at = $2, failure = $3",
                name,
                now,
                format!("{:.500}", cause.replace(char::is_control, " "))
            ),
        };
        let db = hopline.db.write().clone();
        tokio::spawn(async move { db.run(write).await });
    }
}

impl Hopline {
    /// `None` for a service that is not set up.
    pub async fn last_calls(&self, actor: &Actor, service: Service) -> Result<Option<LastCalls>> {
        actor.admin()?;
        let is_set_up = match service {
            Service::SafeBrowsing => self.safe_browsing.is_some(),
            Service::Mail => self.mailer.is_some(),
        };
        if !is_set_up {
            return Ok(None);
        }
        let select =
            sql!("SELECT succeeded_at, failed_at, failure FROM service_calls WHERE name = $1", <&str>::from(service));
        let (succeeded_at, failed_at, failure): (_, Option<_>, _) =
            self.db.read().optional(select).await?.unwrap_or_default();
        Ok(Some(LastCalls { succeeded_at, failed: failed_at.zip(failure) }))
    }
}
