//! This process's figures, for Prometheus. No label holds a code, an address or anyone's text.

use std::time::Duration;

use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::{ConstCounter, Counter},
        family::Family,
        gauge::{ConstGauge, Gauge},
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use crate::{Error, Hopline, Result, redirects::Followed};

const OUTCOMES: [&str; 5] = ["redirected", "unknown", "gone", "unavailable", "held"];

type Labelled<M, const N: usize> = Family<[(&'static str, &'static str); N], M, fn() -> M>;

pub(crate) struct Metrics {
    /// By outcome. Plain counters, since looking a label up would slow every redirect.
    visits: [Counter; 5],
    requests: Labelled<Histogram, 2>,
    pub visits_delayed: Counter,
    pub lookup_seconds: Histogram,
    pub links_made: Counter,
    pub clicks_stored: Counter,
    pub batches_stored_here: Counter,
    pub shed: Counter,
}

fn durations() -> Histogram {
    Histogram::new(exponential_buckets(0.001, 4.0, 8))
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            visits: Default::default(),
            requests: Family::new_with_constructor(durations),
            visits_delayed: Counter::default(),
            lookup_seconds: durations(),
            links_made: Counter::default(),
            clicks_stored: Counter::default(),
            batches_stored_here: Counter::default(),
            shed: Counter::default(),
        }
    }
}

impl Metrics {
    pub fn count_visit(&self, followed: &Result<Followed>) {
        let outcome = match followed {
            Ok(Followed::Redirect { .. }) => 0,
            Ok(Followed::Unknown | Followed::NotStarted) => 1,
            Ok(Followed::Expired | Followed::Spent | Followed::Deleted) => 2,
            Ok(_) => 4,
            Err(_) => 3,
        };
        self.visits[outcome].inc();
    }

    pub fn visits(&self) -> u64 {
        self.visits.iter().map(Counter::get).sum()
    }
}

impl Hopline {
    /// For a page or an API call.
    pub fn count_request(&self, part: &'static str, status: u16, took: Duration) {
        let class = ["1xx", "2xx", "3xx", "4xx", "5xx"][usize::from(status / 100).clamp(1, 5) - 1];
        self.metrics.requests.get_or_create(&[("part", part), ("status", class)]).observe(took.as_secs_f64());
    }

    /// In the OpenMetrics text format.
    pub async fn metrics(&self) -> Result<String> {
        let (mut registry, metrics, state) = (Registry::with_prefix("hopline"), &self.metrics, self.readiness().await);
        let visits = Labelled::<Counter, 1>::default();
        for (outcome, count) in OUTCOMES.into_iter().zip(&metrics.visits) {
            visits.get_or_create(&[("outcome", outcome)]).inc_by(count.get());
        }
        registry.register("visits", "Requests for short links", visits);
        registry.register("request_seconds", "Time to answer pages and API calls", metrics.requests.clone());
        registry.register("lookup_seconds", "Time to read links that were not cached", metrics.lookup_seconds.clone());
        for (name, help, count) in [
            (
                "visits_delayed",
                "Visits that waited, since their address asked for too many unknown codes",
                metrics.visits_delayed.get(),
            ),
            ("links_made", "Links made", metrics.links_made.get()),
            ("clicks_stored", "Clicks that this process wrote to the database", metrics.clicks_stored.get()),
            ("clicks_dropped", "Clicks that found the journal or its disk full", state.dropped_clicks),
            ("local_batches", "Batches of clicks stored without passing Redis", metrics.batches_stored_here.get()),
            ("requests_shed", "Queries for figures, and creates, refused under overload", metrics.shed.get()),
        ] {
            registry.register(name, help, ConstCounter::new(count));
        }
        registry.register("journal_bytes", "Clicks that wait to be stored", ConstGauge::new(state.journal_bytes));
        registry.register(
            "cached_links",
            "Codes in this process's cache",
            ConstGauge::new(self.directory.cached() as u64),
        );

        let feed_age = ConstGauge::new(self.feed.age().as_secs_f64());
        registry.register("feed_age_seconds", "Time since this process last had every change", feed_age);
        let stores = Labelled::<Gauge, 1>::default();
        for (store, is_up) in [("database", Some(state.database)), ("redis", state.redis), ("replica", state.replica)] {
            is_up.map(|is_up| stores.get_or_create(&[("store", store)]).set(is_up.into()));
        }
        registry.register("store_up", "Whether a store is in use", stores);
        let (successes, failures) = (Labelled::<Gauge, 1>::default(), Labelled::<Gauge, 1>::default());
        for status in self.db.unless_down(self.jobs(&self.operator())).await.flatten().unwrap_or_default() {
            let label = [("name", status.job.into())];
            successes.get_or_create(&label).set(status.finished.map_or(0, |(at, _)| at / 1000));
            failures.get_or_create(&label).set(status.failed.map_or(0, |(at, _)| at / 1000));
        }
        registry.register("job_success_timestamp_seconds", "When a job last succeeded, on any worker", successes);
        registry.register("job_failure_timestamp_seconds", "When a job last failed, on any worker", failures);
        if self.settings.https_listen.is_some()
            && let Ok(certificates) = self.db.unless_down(self.certificates(&self.operator())).await.flatten()
        {
            let expiries = Labelled::<Gauge, 1>::default();
            for (hosts, is_base) in [("base", true), ("custom", false)] {
                let of_these = certificates.iter().filter(|status| (status.host == self.site.host()) == is_base);
                if let Some(soonest) = of_these.filter_map(|status| status.expires_at).min() {
                    expiries.get_or_create(&[("hosts", hosts)]).set(soonest / 1000);
                }
            }
            registry.register("certificate_expiry_timestamp_seconds", "When the next certificate expires", expiries);
            let failing = certificates.iter().filter(|status| status.problem.is_some()).count() as u64;
            registry.register(
                "certificates_failing",
                "Hosts whose order failed or is overdue",
                ConstGauge::new(failing),
            );
        }

        let mut text = String::new();
        encode(&mut text, &registry).map_err(Error::internal)?;
        Ok(text)
    }
}
