use std::{
    fs::DirBuilder,
    os::unix::fs::DirBuilderExt,
    sync::{Arc, OnceLock, atomic::AtomicBool},
};

use futures_util::future::OptionFuture;
use hopline_domain::links::Site;
use tokio_util::sync::CancellationToken;

use crate::{
    Clock, Result, Settings, StartError,
    accounts::Provider,
    accounts::{KeyCache, Mailer},
    clicks::Recorder,
    console::StrayProxy,
    db::{Database, Opening, Sql, sql},
    domains::{Certificates, Hosts},
    feed::Feed,
    limits::Limiter,
    links::CreateQueue,
    operations::Metrics,
    outbound::GuardedClient,
    overload::Overload,
    redirects::Misses,
    redirects::{Directory, Scanners, Sieve, UseQueue},
    redis_store::{Locator, Redis},
    screening::{Policy, SafeBrowsing},
    secret,
    stats::LiveReports,
    workspaces::OwnAddresses,
};

const FILE: &str = "hopline.db";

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
    pub(crate) hosts: Hosts,
    pub(crate) certificates: Certificates,
    pub(crate) uses: UseQueue,
    pub(crate) misses: Misses,
    pub(crate) scanners: Scanners,
    pub(crate) own_addresses: OwnAddresses,
    /// `None` for PostgreSQL.
    pub(crate) sieve: Option<Sieve>,
    pub(crate) policy: parking_lot::RwLock<Arc<Policy>>,
    pub(crate) safe_browsing: Option<SafeBrowsing>,
    pub(crate) provider: Option<Provider>,
    pub(crate) stray_proxy: StrayProxy,
    /// Keys what must be alike on every node and unknown outside: sides of a split, and compact codes.
    pub(crate) scramble_key: [u8; 16],
    pub(crate) keys: KeyCache,
    pub(crate) limiter: Limiter,
    pub(crate) creates: CreateQueue,
    pub(crate) live: LiveReports,
    /// Held while deleted data is removed, which one task does as fast as two.
    pub(crate) sweeping: Arc<tokio::sync::Mutex<()>>,
    /// Only a serving process has a journal.
    pub(crate) recorder: OnceLock<Arc<Recorder>>,
    pub(crate) outbound: GuardedClient,
    pub(crate) metrics: Metrics,
    pub(crate) overload: Overload,
    pub(crate) process_id: String,
    pub(crate) is_draining: AtomicBool,
    /// Cancelled after the last request.
    pub(crate) stopping: CancellationToken,
}

impl Hopline {
    /// Connects and migrates. Other processes may have the same data open.
    pub async fn open(settings: Settings, clock: Clock) -> Result<Arc<Self>, StartError> {
        Self::open_with(settings, clock, Opening::Migrating).await
    }

    pub async fn open_with(settings: Settings, clock: Clock, opening: Opening) -> Result<Arc<Self>, StartError> {
        let site = settings.site()?;
        let redis = Locator::from_settings(&settings)?;
        let mailer = Mailer::from_settings(&settings)?;
        let (safe_browsing, provider) = (SafeBrowsing::from_settings(&settings)?, Provider::from_settings(&settings)?);
        let mut db = match settings.database_url()? {
            Some(url) => Database::open_url(&url, opening).await?,
            None if opening != Opening::Migrating => {
                Database::open_file(&settings.data_dir.join(FILE), opening).await?
            }
            None => Database::open_file(&private_folder(&settings, "")?.join(FILE), opening).await?,
        };
        if let Some(url) = settings.replica_url()? {
            db.add_replica(&url)?;
        }
        let (epoch, address_key) = identity(&db).await?;
        let redis = OptionFuture::from(redis.map(|locator| Redis::connect(locator, &epoch))).await.map(Arc::new);
        let hopline = Arc::new(Self {
            hosts: Hosts::default(),
            certificates: Certificates::default(),
            uses: UseQueue::default(),
            misses: Misses::default(),
            scanners: Scanners::default(),
            own_addresses: OwnAddresses::default(),
            sieve: db.file.as_deref().map(Sieve::open).transpose().map_err(crate::Error::from)?,
            policy: Default::default(),
            stray_proxy: StrayProxy::default(),
            safe_browsing,
            provider,
            scramble_key: *secret::hash([&address_key[..], b"scramble"].concat()).first_chunk().unwrap_or(&[0; 16]),
            feed: Feed::at_head(&db).await?,
            directory: Directory::new(u64::from(settings.cache_mb) << 20),
            keys: KeyCache::default(),
            limiter: Limiter::new(address_key),
            creates: CreateQueue::default(),
            live: LiveReports::default(),
            sweeping: Default::default(),
            recorder: OnceLock::new(),
            outbound: GuardedClient::new(&settings.outbound_ranges),
            metrics: Metrics::default(),
            overload: Overload::default(),
            process_id: secret::token(),
            is_draining: AtomicBool::new(false),
            stopping: CancellationToken::new(),
            settings,
            site,
            clock,
            db,
            epoch,
            redis,
            mailer,
        });
        if opening != Opening::AsItIs {
            hopline.read_held().await?;
        }
        Ok(hopline)
    }
}

/// Makes a folder in the data folder that only this user can read.
pub(crate) fn private_folder(settings: &Settings, name: &str) -> Result<std::path::PathBuf, StartError> {
    let path = settings.data_dir.join(name);
    match DirBuilder::new().mode(0o700).recursive(true).create(&path) {
        Ok(()) => Ok(path),
        Err(cause) => Err(StartError::DataDir { path, cause }),
    }
}

async fn identity(db: &Database) -> Result<(String, Vec<u8>)> {
    let (epoch, key) = (new_epoch(), secret::hash(secret::token()));
    db.write().run(sql!("INSERT INTO instance VALUES (1, $1, $2) ON CONFLICT DO NOTHING", epoch, key)).await?;
    db.read().one(sql!("SELECT epoch, secret FROM instance")).await
}

pub(crate) fn new_epoch() -> String {
    secret::random_text(12)
}
