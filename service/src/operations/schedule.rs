//! Running each job once across the cluster. apalis ticks in every worker, and the database says whose turn it is.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use apalis::prelude::*;
use apalis_cron::{CronScheduler, Schedule, Tick};
use futures_util::future::join_all;
use hopline_domain::ProblemCode;
use strum::VariantArray;

use super::Job;
use crate::{
    Actor, Hopline, Result,
    clock::MINUTE,
    db::{Sql, sql},
    off_thread,
};

const HELD_FOR: i64 = MINUTE;
const RENEWED_EVERY: Duration = Duration::from_secs(15);
const RETRIED_AFTER: i64 = MINUTE;

pub struct JobStatus {
    pub job: Job,
    pub is_running: bool,
    pub due_at: i64,
    /// When it last succeeded, and how many things it dealt with.
    pub finished: Option<(i64, i64)>,
    /// The time and the cause of its last failure.
    pub failed: Option<(i64, String)>,
}

struct EveryOtherSecond;

impl<Zone> Schedule<Zone> for EveryOtherSecond {
    fn next_tick(&mut self, _: &Zone) -> Option<Tick<Zone>> {
        Some(Tick::new(SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs() + 2))
    }
}

impl Hopline {
    /// A job that the database does not know yet is first due a minute later, which keeps a start light.
    pub(crate) async fn register_jobs(&self) -> Result<()> {
        let add = "INSERT INTO jobs (name, due_at, held_until, runs) VALUES ($1, $2, 0, 0) ON CONFLICT DO NOTHING";
        let db = self.db.begin().await?;
        for job in Job::VARIANTS {
            db.run(sql!(add, <&str>::from(job), self.clock.now() + MINUTE)).await?;
        }
        Ok(db.commit().await?)
    }

    pub(crate) async fn keep_schedule(self: Arc<Self>) {
        // The scheduler ends if the clock jumps past a tick.
        loop {
            let hopline = self.clone();
            let on_tick = move |_: Tick| hopline.clone().run_due_jobs();
            let _ =
                WorkerBuilder::new("schedule").backend(CronScheduler::new(EveryOtherSecond)).build(on_tick).run().await;
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    /// Says nothing of a database that is away, which the lookout has reported already.
    async fn run_due_jobs(self: Arc<Self>) {
        let due = sql!("SELECT name FROM jobs WHERE due_at <= $1 AND held_until <= $1", self.clock.now());
        let due: Vec<String> = self.db.unless_down(self.db.read().all(due)).await.flatten().unwrap_or_default();
        let run = |job| {
            let hopline = self.clone();
            off_thread(async move { hopline.stopping.run_until_cancelled(hopline.run_if_first(job)).await.transpose() })
        };
        join_all(due.iter().filter_map(|name| name.parse().ok()).map(run)).await;
    }

    async fn run_if_first(self: &Arc<Self>, job: Job) -> Result<()> {
        let (name, db, now) = (<&str>::from(job), self.db.write(), self.clock.now());
        let claim = "UPDATE jobs SET held_until = $1, runs = runs + 1, due_at = $2 + 1
            WHERE name = $3 AND due_at <= $2 AND held_until <= $2
            RETURNING runs, CASE WHEN failed_at > coalesce(finished_at, 0) THEN failure END";
        let claimed: Option<(i64, Option<String>)> = db.optional(sql!(claim, now + HELD_FOR, now, name)).await?;
        let Some((run, failure_before)) = claimed else { return Ok(()) };
        let hold = async {
            loop {
                tokio::time::sleep(RENEWED_EVERY).await;
                let renew = "UPDATE jobs SET held_until = $1 WHERE name = $2 AND runs = $3";
                let _ = db.run(sql!(renew, self.clock.now() + HELD_FOR, name, run)).await;
            }
        };
        let outcome = tokio::select! {
            outcome = self.db.unless_down(job.run(self)) => outcome.flatten(),
            never = hold => never,
        };
        let (record, detail, pause) = match outcome {
            Ok(handled) => ("finished_at = $1, handled = $2", sea_orm::Value::from(handled as i64), job.pause()),
            Err(cause) => {
                if failure_before != Some(cause.to_string()) {
                    tracing::warn!("the job {name} failed, and will be tried again: {cause}");
                }
                ("failed_at = $1, failure = $2", cause.to_string().into(), RETRIED_AFTER)
            }
        };
        // A due time of 0 asked for another run while this one was under way.
        let release = format!(
            "UPDATE jobs SET {record}, held_until = 0, due_at = CASE due_at WHEN 0 THEN 0 ELSE $1 + $3 END
            WHERE name = $4 AND runs = $5"
        );
        db.run(sql!(release, self.clock.now(), detail, pause, name, run)).await.map(drop)
    }

    pub async fn jobs(&self, actor: &Actor) -> Result<Vec<JobStatus>> {
        actor.admin()?;
        type Row = (String, i64, i64, Option<i64>, Option<i64>, Option<i64>, Option<String>);
        let select = "SELECT name, due_at, held_until, finished_at, handled, failed_at, failure FROM jobs";
        let status = |(name, due_at, held_until, finished_at, handled, failed_at, failure): Row| {
            let (finished, failed) = (finished_at.zip(handled), failed_at.zip(failure));
            Some(JobStatus {
                job: name.parse().ok()?,
                is_running: held_until > self.clock.now(),
                due_at,
                finished,
                failed,
            })
        };
        let mut jobs: Vec<_> = self.db.read().all(sql!(select)).await?.into_iter().filter_map(status).collect();
        jobs.sort_by_key(|status| status.job as u8);
        Ok(jobs)
    }

    pub async fn run_job_soon(&self, actor: &Actor, name: &str) -> Result<()> {
        actor.admin()?;
        let job = name.parse().map_err(|_| ProblemCode::NotFound.because("There is no such job."))?;
        make_due(self.db.write(), job).await
    }
}

pub(crate) async fn make_due(db: &impl Sql, job: Job) -> Result<()> {
    db.run(sql!("UPDATE jobs SET due_at = 0 WHERE name = $1", <&str>::from(job))).await.map(drop)
}
