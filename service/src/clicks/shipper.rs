//! Sealing the journal several times a second, and seeing each segment into the database.
//!
//! A node has one job outstanding. The backlog waits on disk, and batches grow with it.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::{runtime::Handle, sync::mpsc, task::spawn_blocking, time::sleep};

use super::{
    Recorder,
    jobs::{LocalQueue, SharedQueue},
    journal::Segment,
    segment,
    store::{Shipment, stored_through},
};
use crate::{Background, Error, Hopline, Result, background::Outage};

const SEAL_INTERVAL: Duration = Duration::from_millis(200);
/// About 100,000 clicks. Larger batches gain little, and keep other writers waiting.
const MAX_SHIPMENT_BYTES: u64 = 3 << 20;
const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// How long a job on Redis may take before this node stores the shipment itself.
const SHARED_PATIENCE: Duration = Duration::from_secs(3);
/// The longest that storing gives way to one burst of redirects.
const MAX_GIVING_WAY: Duration = Duration::from_secs(30);
const BURST_CLICKS_A_SECOND: f64 = 10_000.0;
const BURST_BUSY_SHARE: f64 = 0.6;

struct Sealed {
    segment: Segment,
    in_burst: bool,
}

pub(super) fn start(
    hopline: &Arc<Hopline>,
    recorder: &Arc<Recorder>,
    left_over: Vec<Segment>,
    background: &Background,
) {
    let (sender, sealed) = mpsc::unbounded_channel();
    background.spawn(seal_regularly(recorder.clone(), sender, background.clone()));
    let shipper = Shipper {
        local: LocalQueue::start(hopline.clone()),
        shared: SharedQueue::of(hopline),
        hopline: hopline.clone(),
        recorder: recorder.clone(),
        background: background.clone(),
        backlog: left_over.into(),
        sealed,
        burst_began: None,
    };
    background.spawn(shipper.run());
}

async fn seal_regularly(recorder: Arc<Recorder>, sealed: mpsc::UnboundedSender<Sealed>, background: Background) {
    let mut outage = Outage::new("write to the click journal");
    let mut load = Load::now();
    let (mut reported_drops, mut last_report) = (0, None::<Instant>);
    loop {
        let is_last = background.stopping.run_until_cancelled(sleep(SEAL_INTERVAL)).await.is_none();
        let sealing = recorder.clone();
        let result = spawn_blocking(move || sealing.journal.seal()).await.map_err(std::io::Error::other).flatten();
        let before = std::mem::replace(&mut load, Load::now());
        if let Some((segment, clicks)) = outage.note(result).flatten() {
            let _ = sealed.send(Sealed { segment, in_burst: load.is_burst_since(&before, clicks) });
        }
        let dropped = recorder.journal.dropped_clicks();
        if dropped > reported_drops && (is_last || last_report.is_none_or(|at| at.elapsed().as_secs() >= 10)) {
            tracing::error!("the journal or its disk is full: {dropped} clicks were dropped since the start");
            (reported_drops, last_report) = (dropped, Some(Instant::now()));
        }
        if is_last {
            return;
        }
    }
}

/// How long the threads that answer requests have been busy, on average.
struct Load {
    at: Instant,
    busy: Duration,
}

impl Load {
    fn now() -> Self {
        let metrics = Handle::current().metrics();
        let busy: Duration = (0..metrics.num_workers()).map(|worker| metrics.worker_total_busy_duration(worker)).sum();
        Self { at: Instant::now(), busy: busy / metrics.num_workers() as u32 }
    }

    fn is_burst_since(&self, before: &Self, clicks: u64) -> bool {
        let elapsed = (self.at - before.at).as_secs_f64();
        let busy = self.busy.saturating_sub(before.busy).as_secs_f64();
        clicks as f64 > BURST_CLICKS_A_SECOND * elapsed && busy > BURST_BUSY_SHARE * elapsed
    }
}

struct Shipper {
    hopline: Arc<Hopline>,
    recorder: Arc<Recorder>,
    background: Background,
    local: LocalQueue,
    shared: Option<SharedQueue>,
    sealed: mpsc::UnboundedReceiver<Sealed>,
    backlog: VecDeque<Segment>,
    burst_began: Option<Instant>,
}

impl Shipper {
    async fn run(mut self) {
        let mut outage = Outage::new("store clicks");
        while self.wait_for_work().await {
            if outage.note(self.ship_oldest().await).is_none() {
                if self.background.stopping.is_cancelled() {
                    return tracing::warn!("waiting clicks stay in the journal, and will be stored at the next start");
                }
                sleep(RETRY_PAUSE).await;
            }
        }
    }

    /// False once the journal is closed and nothing is left.
    async fn wait_for_work(&mut self) -> bool {
        loop {
            while let Ok(sealed) = self.sealed.try_recv() {
                self.queue(sealed);
            }
            if !self.backlog.is_empty() && !self.is_giving_way() {
                return true;
            }
            match tokio::time::timeout(2 * SEAL_INTERVAL, self.sealed.recv()).await {
                Ok(Some(sealed)) => self.queue(sealed),
                Ok(None) => return !self.backlog.is_empty(),
                Err(_quiet) => self.burst_began = None,
            }
        }
    }

    fn queue(&mut self, sealed: Sealed) {
        self.burst_began = sealed.in_burst.then(|| self.burst_began.unwrap_or_else(Instant::now));
        self.backlog.push_back(sealed.segment);
    }

    fn is_giving_way(&self) -> bool {
        self.burst_began.is_some_and(|began| began.elapsed() < MAX_GIVING_WAY) && !self.recorder.journal.is_filling_up()
    }

    async fn ship_oldest(&mut self) -> Result<()> {
        let mut bytes = 0;
        let fits = |segment: &&Segment| {
            let has_room = bytes < MAX_SHIPMENT_BYTES;
            bytes += segment.bytes;
            has_room && segment.run == self.backlog[0].run
        };
        let segments: Vec<_> = self.backlog.iter().take_while(fits).cloned().collect();
        let (epoch, packing) = (self.hopline.epoch.clone(), segments.clone());
        let (payload, damaged) = spawn_blocking(move || pack(&epoch, &packing)).await.map_err(Error::internal)??;

        if !self.stored_by_any_node(&payload, &segments[segments.len() - 1]).await? {
            self.local.store(payload).await?;
            self.hopline.metrics.batches_stored_here.inc();
        }
        self.backlog.drain(..segments.len());
        let recorder = self.recorder.clone();
        let release =
            move || segments.iter().zip(damaged).for_each(|(s, is_damaged)| recorder.journal.release(s, is_damaged));
        spawn_blocking(release).await.map_err(Error::internal)
    }

    /// Offers the shipment on Redis, and watches the database for it.
    async fn stored_by_any_node(&self, payload: &[u8], last: &Segment) -> Result<bool> {
        let stopping = &self.background.stopping;
        let Some(shared) = self.shared.as_ref().filter(|_| !stopping.is_cancelled()) else { return Ok(false) };
        let Some(job) = shared.offer(payload.to_vec()).await else { return Ok(false) };
        let watch = async {
            let db = &self.hopline.db;
            while db.unless_down(stored_through(db.read(), &last.run)).await?? < last.number {
                sleep(Duration::from_millis(20)).await;
            }
            Ok(true)
        };
        let outcome = stopping.run_until_cancelled(tokio::time::timeout(SHARED_PATIENCE, watch)).await;
        let outcome = outcome.and_then(Result::ok).unwrap_or(Ok(false));
        if !matches!(outcome, Ok(true)) {
            shared.withdraw(&job).await;
        }
        outcome
    }
}

/// Reads segments into a job's payload, and says which of them are damaged.
fn pack(epoch: &str, segments: &[Segment]) -> Result<(Vec<u8>, Vec<bool>)> {
    let (contents, damaged): (Vec<_>, _) = segments.iter().map(read).collect::<Result<_>>()?;
    let numbered = segments.iter().zip(&contents).map(|(segment, bytes)| (segment.number, &bytes[..])).collect();
    let shipment = Shipment::V2 { epoch, run: &segments[0].run, segments: numbered };
    Ok((postcard::to_stdvec(&shipment).map_err(Error::internal)?, damaged))
}

/// A file that will not open is tried again. One that the disk cannot read is damaged.
fn read(segment: &Segment) -> Result<(Vec<u8>, bool)> {
    let mut bytes = Vec::new();
    let is_whole = match std::fs::File::open(&segment.path) {
        Ok(mut file) => std::io::Read::read_to_end(&mut file, &mut bytes).is_ok(),
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => false,
        Err(cause) => return Err(Error::internal(format!("cannot open {}: {cause}", segment.path.display()))),
    };
    let is_damaged = !is_whole || segment::decode(&bytes).is_damaged;
    Ok((bytes, is_damaged))
}
