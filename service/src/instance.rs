use std::{
    fs::DirBuilder,
    sync::{Arc, OnceLock},
};

use hopline_domain::links::Site;

use crate::{
    Clock, Result, Settings, StartError,
    accounts::{KeyCache, Mailer},
    clicks::Recorder,
    db::{Database, Sql, sql},
    feed::Feed,
    limits::Limiter,
    links::CreateQueue,
    redirects::Directory,
    redis_store::Redis,
    secret,
    stats::LiveReports,
};

/// One process's view of an instance: its stores, its caches and, as methods, every use case.
pub struct Hopline {
    pub settings: Settings,
    pub site: Site,
    pub clock: Clock,
    pub db: Database,
    pub(crate) epoch: String,
    pub(crate) redis: Option<Arc<Redis>>,
    pub(crate) mailer: Option<Mailer>,
    pub(crate) feed: Feed,
    pub(crate) directory: Directory,
    pub(crate) keys: KeyCache,
    pub(crate) limiter: Limiter,
    pub(crate) creates: CreateQueue,
    pub(crate) live: LiveReports,
    /// Held while deleted links' clicks are removed, which one task does as fast as two.
    pub(crate) sweeping: tokio::sync::Mutex<()>,
    /// Only a serving process has a journal.
    pub(crate) recorder: OnceLock<Arc<Recorder>>,
}

/// What this node can reach, and how its clicks are faring.
#[derive(Debug)]
pub struct Readiness {
    pub database: bool,
    pub redis: Option<bool>,
    pub journal_bytes: u64,
    pub dropped_clicks: u64,
}

impl Hopline {
    /// Connects and migrates. Other processes may have the same data open.
    pub async fn open(settings: Settings, clock: Clock) -> Result<Arc<Self>, StartError> {
        let site = settings.site()?;
        let redis_client = settings.redis_url()?.map(|url| Redis::client(&url)).transpose()?;
        let mailer = Mailer::from_settings(&settings)?;
        let db = match settings.database_url()? {
            Some(url) => Database::open_url(&url).await?,
            None => Database::open_file(&private_folder(&settings, "")?.join("hopline.db")).await?,
        };
        let (epoch, address_key) = identity(&db).await?;
        let redis = redis_client.map(|client| Redis::new(client, &epoch)).transpose()?.map(Arc::new);
        Ok(Arc::new(Self {
            feed: Feed::at_head(&db).await?,
            directory: Directory::new(u64::from(settings.cache_mb) << 20),
            keys: KeyCache::default(),
            limiter: Limiter::new(address_key),
            creates: CreateQueue::default(),
            live: LiveReports::default(),
            sweeping: Default::default(),
            recorder: OnceLock::new(),
            settings,
            site,
            clock,
            db,
            epoch,
            redis,
            mailer,
        }))
    }

    pub async fn readiness(&self) -> Readiness {
        let probe = self.db.read().one::<i64>(sql!("SELECT position FROM feed_head"));
        let journal = self.recorder.get().map(|recorder| &recorder.journal);
        Readiness {
            database: matches!(self.db.unless_down(probe).await, Ok(Ok(_))),
            redis: match &self.redis {
                Some(redis) => Some(redis.is_answering().await),
                None => None,
            },
            journal_bytes: journal.map_or(0, |journal| journal.waiting_bytes()),
            dropped_clicks: journal.map_or(0, |journal| journal.dropped_clicks()),
        }
    }
}

/// Makes a folder in the data folder that only this user can read.
pub(crate) fn private_folder(settings: &Settings, name: &str) -> Result<std::path::PathBuf, StartError> {
    let path = settings.data_dir.join(name);
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    match builder.recursive(true).create(&path) {
        Ok(()) => Ok(path),
        Err(cause) => Err(StartError::DataDir { path, cause }),
    }
}

async fn identity(db: &Database) -> Result<(String, Vec<u8>)> {
    let (epoch, key) = (secret::random_text(12), secret::hash(secret::token()));
    db.write().run(sql!("INSERT INTO instance VALUES (1, $1, $2) ON CONFLICT DO NOTHING", epoch, key)).await?;
    db.read().one(sql!("SELECT epoch, secret FROM instance")).await
}
