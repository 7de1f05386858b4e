//! The two apalis queues that carry shipments to the one handler: in this process, and on Redis.

use std::{convert::Infallible, sync::Arc, time::Duration};

use apalis::prelude::*;
use apalis_redis::{Config, RedisStorage};
use futures_util::StreamExt;
use redis::{RedisError, aio::ConnectionManager};
use tokio::sync::{mpsc, oneshot};

use crate::{
    Background, Error, Hopline, Result,
    background::{Outage, off_thread},
    redis_store::{BULK_DEADLINE, COMMAND_DEADLINE, Redis},
    secret,
};

const POLL_INTERVAL: Duration = Duration::from_millis(50);
const RESTART_PAUSE: Duration = Duration::from_secs(1);

async fn handle(hopline: Arc<Hopline>, payload: Vec<u8>) -> Result<()> {
    off_thread(async move { hopline.db.unless_down(hopline.store_shipment(&payload)).await? }).await
}

struct LocalJob {
    payload: Vec<u8>,
    outcome: oneshot::Sender<Result<()>>,
}

/// A worker in this process, which lives as long as its queue.
pub(super) struct LocalQueue {
    jobs: mpsc::Sender<LocalJob>,
    _worker: tokio_util::task::AbortOnDropHandle<()>,
}

impl LocalQueue {
    pub fn start(hopline: Arc<Hopline>) -> Self {
        let (jobs, mut waiting) = mpsc::channel(1);
        let tasks = futures_util::stream::poll_fn(move |context| waiting.poll_recv(context));
        let tasks = tasks.map(|job| TaskBuilder::new(job).task_id(TaskId::from_string(secret::token())).build());
        // Jobs arrive through the channel, so the backend's own way in stays unused.
        let no_sink = futures_util::SinkExt::sink_map_err(futures_util::sink::drain(), |never| match never {});
        let no_sink = MemorySink::new(Arc::new(futures_util::lock::Mutex::new(Box::new(no_sink))));
        let worker = WorkerBuilder::new("clicks").backend(MemoryStorage::new_with(no_sink, tasks.boxed())).build(
            move |job: LocalJob| {
                let stored = handle(hopline.clone(), job.payload);
                async move { _ = job.outcome.send(stored.await) }
            },
        );
        let worker = tokio::spawn(async { _ = worker.run().await });
        Self { jobs, _worker: tokio_util::task::AbortOnDropHandle::new(worker) }
    }

    /// Returns once the shipment is committed.
    pub async fn store(&self, payload: Vec<u8>) -> Result<()> {
        let (outcome, stored) = oneshot::channel();
        self.jobs.send(LocalJob { payload, outcome }).await.map_err(Error::internal)?;
        stored.await.map_err(Error::internal)?
    }
}

/// Shipments that any node's worker may take.
///
/// Redis delivers a job at most once and keeps nothing of it: the journal is what retries.
#[derive(Clone)]
pub(super) struct SharedQueue {
    redis: Arc<Redis>,
    config: Config,
}

/// Payloads are versioned bytes that the handler decodes, since a codec's error would end the worker.
#[derive(Clone, Default)]
struct AsIs;

impl Codec<Vec<u8>> for AsIs {
    type Error = Infallible;
    type Compact = Vec<u8>;

    fn encode(&self, payload: &Vec<u8>) -> Result<Vec<u8>, Infallible> {
        Ok(payload.clone())
    }

    fn decode(&self, payload: &Vec<u8>) -> Result<Vec<u8>, Infallible> {
        Ok(payload.clone())
    }
}

impl SharedQueue {
    pub fn of(hopline: &Hopline) -> Option<Self> {
        let redis = hopline.redis.clone()?;
        let config = Config::default().queue(redis.key("jobs", "clicks")).batch_size(1);
        Some(Self { redis, config: config.lock_tasks(false).persist_results(false).emit_events(false) })
    }

    /// Returns the job's id, unless Redis is away or full.
    pub async fn offer(&self, payload: Vec<u8>) -> Option<String> {
        let id = ulid::Ulid::generate();
        let task = TaskBuilder::new(payload).task_id(TaskId::from_ulid(id)).build();
        let push = |connection| async move {
            let pushed = self.storage(connection).with_codec(AsIs).push_task(task).await;
            pushed.map_err(|cause| RedisError::from(std::io::Error::other(cause.to_string())))
        };
        let pushed = self.redis.attempt(BULK_DEADLINE, push).await;
        pushed.map(|()| id.to_string())
    }

    /// Removes every trace of a job, taken or not.
    pub async fn withdraw(&self, id: &str) {
        let mut remove = redis::pipe();
        remove.atomic().zrem(self.config.scheduled_jobs_set(), id).lrem(self.config.active_jobs_list(), 0, id);
        remove.hdel(self.config.job_data_hash(), id).del(format!("{}:{id}", self.config.job_meta_hash()));
        self.run(remove).await;
    }

    /// Any Redis error ends an apalis worker, and its name cannot be used again at once.
    pub async fn supervise(self, hopline: Arc<Hopline>, background: Background) {
        let mut outage = Outage::new("take click jobs from Redis");
        while !background.stopping.is_cancelled() {
            let worker = WorkerContext::new(&secret::token());
            let ended = background.stopping.run_until_cancelled(self.work(&hopline, &worker)).await;
            let mut leave = redis::pipe();
            leave.del(self.config.inflight_set_for(&worker)).del(self.config.worker_metadata_key(&worker));
            leave.zrem(self.config.workers_set(), self.config.inflight_set_for(&worker));
            self.run(leave).await;
            outage.note(ended.unwrap_or(Ok(())));
            background.stopping.run_until_cancelled(tokio::time::sleep(RESTART_PAUSE)).await;
        }
    }

    async fn work(&self, hopline: &Arc<Hopline>, worker: &WorkerContext) -> Result<()> {
        let mut server = self.redis.server.subscribe();
        let connection = server.borrow_and_update().as_ref().map(|server| server.bulk.clone());
        let connection = connection.ok_or_else(|| Error::internal("no master is known"))?;
        let (queue, hopline, taken) = (self.clone(), hopline.clone(), self.config.inflight_set_for(worker));
        let take = move |payload: Vec<u8>, id: TaskId| {
            let (queue, hopline, taken) = (queue.clone(), hopline.clone(), taken.clone());
            async move {
                queue.run(redis::pipe().srem(taken, id.to_string()).clone()).await;
                queue.withdraw(&id.to_string()).await;
                if let Err(cause) = handle(hopline, payload).await {
                    tracing::warn!("cannot store a batch of clicks, which its node will offer again: {cause}");
                }
            }
        };
        let backend = self.storage(connection).with_codec(AsIs).poll_with_interval(POLL_INTERVAL);
        tokio::select! {
            ended = WorkerBuilder::new(worker.name()).backend(backend).concurrency(1).build(take).run() => ended.map_err(Error::internal),
            _ = server.changed() => Err(Error::internal("the connection was replaced")),
        }
    }

    fn storage(&self, connection: ConnectionManager) -> RedisStorage<Vec<u8>> {
        RedisStorage::new(connection).with_config(self.config.clone())
    }

    async fn run(&self, commands: redis::Pipeline) {
        let run = |mut redis| async move { commands.exec_async(&mut redis).await };
        self.redis.attempt(COMMAND_DEADLINE, run).await;
    }
}
