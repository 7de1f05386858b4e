use std::{env, process::Command};

use crate::{Postgres, Redis, postgres::psql};

const POSTGRES_VARIABLE: &str = "HOPLINE_TEST_POSTGRES";
const REDIS_VARIABLE: &str = "HOPLINE_TEST_REDIS";

/// The servers that an instance may use. With neither, it is the embedded stack.
#[derive(Clone, Default)]
pub struct Stack {
    pub postgres: Option<String>,
    pub redis: Option<String>,
}

impl Stack {
    pub fn of(postgres: &Postgres, redis: &Redis) -> Self {
        Self { postgres: Some(postgres.url()), redis: Some(redis.url()) }
    }

    /// What `with-stores` started, if the tests run under it.
    pub fn from_env() -> Self {
        Self { postgres: env::var(POSTGRES_VARIABLE).ok(), redis: env::var(REDIS_VARIABLE).ok() }
    }

    pub fn pass_to(&self, command: &mut Command) {
        command.envs(self.postgres.iter().map(|url| (POSTGRES_VARIABLE, url)));
        command.envs(self.redis.iter().map(|url| (REDIS_VARIABLE, url)));
    }

    /// Flags for a new, empty instance.
    pub(crate) fn new_instance(&self) -> Vec<String> {
        let database = self.postgres.iter().map(|server| {
            let name = format!("hopline_{}", rand::random::<u64>());
            psql(&format!("{server}/postgres"), &format!("CREATE DATABASE {name}"));
            format!("--database-url={server}/{name}")
        });
        database.chain(self.redis.iter().map(|url| format!("--redis-url={url}"))).collect()
    }
}
