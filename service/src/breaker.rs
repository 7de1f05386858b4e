//! Leaves a store alone for a moment once it has failed a few times in a row.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

const FAILURES_BEFORE_REST: u32 = 3;
const REST: Duration = Duration::from_secs(1);

pub(crate) struct Breaker {
    store: &'static str,
    /// Failures in a row, and the time of the last.
    failures: Mutex<(u32, Instant)>,
}

impl Breaker {
    pub fn new(store: &'static str) -> Self {
        Self { store, failures: Mutex::new((0, Instant::now())) }
    }

    pub fn is_open(&self) -> bool {
        let (failures, last) = *self.failures.lock();
        failures >= FAILURES_BEFORE_REST && last.elapsed() < REST
    }

    pub fn note_success(&self) {
        if std::mem::take(&mut self.failures.lock().0) >= FAILURES_BEFORE_REST {
            tracing::info!("{} is answering again", self.store);
        }
    }

    pub fn note_failure(&self, cause: impl std::fmt::Display) {
        let mut failures = self.failures.lock();
        *failures = (failures.0.saturating_add(1), Instant::now());
        if failures.0 == FAILURES_BEFORE_REST {
            tracing::warn!("working without {} until it answers: {cause}", self.store);
        }
    }
}
