//! Under overload, redirects come first: reports and creates are refused until it has passed.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use hopline_domain::{Problem, ProblemCode};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::Hopline;

const TICK: Duration = Duration::from_millis(50);
/// One late tick may be the machine's hiccup.
const LATE_TICKS: u32 = 4;
const MAX_WAITING_REPORTS: usize = 256;
const MAX_WAITING_CREATES: usize = 4096;

pub(crate) struct Overload {
    is_on: AtomicBool,
    reports: Semaphore,
    creates: Semaphore,
}

impl Default for Overload {
    fn default() -> Self {
        let (reports, creates) = (Semaphore::new(MAX_WAITING_REPORTS), Semaphore::new(MAX_WAITING_CREATES));
        Self { is_on: AtomicBool::new(false), reports, creates }
    }
}

impl Hopline {
    pub(crate) fn admit_report(&self) -> Result<SemaphorePermit<'_>, Problem> {
        self.admit(&self.overload.reports)
    }

    pub(crate) fn admit_create(&self) -> Result<SemaphorePermit<'_>, Problem> {
        self.admit(&self.overload.creates)
    }

    fn admit<'a>(&self, places: &'a Semaphore) -> Result<SemaphorePermit<'a>, Problem> {
        places.try_acquire().ok().filter(|_| !self.overload.is_on.load(Relaxed)).ok_or_else(|| {
            self.metrics.shed.inc();
            too_busy()
        })
    }

    /// A timer waits for its turn like any request, so its delay is what redirects are suffering.
    pub(crate) async fn watch_load(self: Arc<Self>) {
        let (too_late, mut late_ticks) = (TICK + Duration::from_millis(self.settings.overload_delay_ms.into()), 0);
        loop {
            let (start, visits) = (Instant::now(), self.metrics.visits());
            tokio::time::sleep(TICK).await;
            let is_late = start.elapsed() >= too_late && self.metrics.visits() > visits;
            late_ticks = if is_late { LATE_TICKS.min(late_ticks + 1) } else { 0 };
            self.overload.is_on.store(late_ticks == LATE_TICKS, Relaxed);
        }
    }
}

pub(crate) fn too_busy() -> Problem {
    Problem {
        retry_after: Some(2),
        ..ProblemCode::Unavailable.because("Hopline is too busy for this. Try again in a moment.")
    }
}
