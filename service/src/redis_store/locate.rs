//! Which server is Redis: the one in the settings, or the master that the Sentinels name.

use futures_util::future::join_all;
use redis::{Client, ConnectionAddr, ConnectionInfo, IntoConnectionInfo, RedisResult, TlsCertificates};

use super::COMMAND_DEADLINE;
use crate::{Error, Result, Settings, StartError};

pub(crate) struct Locator {
    /// With Sentinels, its host is the master's name.
    named: Client,
    sentinels: Vec<Client>,
}

impl Locator {
    pub fn from_settings(settings: &Settings) -> Result<Option<Self>, StartError> {
        let sentinels = settings.redis_sentinels()?;
        let Some(url) = settings.redis_url()? else {
            let why = "also set HOPLINE_REDIS_URL, with the master's name as its host";
            return sentinels.map_or(Ok(None), |_| Err(StartError::setting("HOPLINE_REDIS_SENTINELS", why)));
        };
        let bad_authority = |cause: &dyn std::fmt::Display| StartError::setting("HOPLINE_REDIS_CA_FILE", cause);
        let root_cert = settings.redis_ca_file.as_ref().map(std::fs::read).transpose();
        let root_cert = root_cert.map_err(|cause| bad_authority(&cause))?;
        let client = |name, url: &str| {
            // The URL may hold a password, so no message repeats it.
            let malformed = |_| {
                StartError::setting(
                    name,
                    "expected redis://host:port, or rediss:// for TLS, with any password percent-encoded",
                )
            };
            let info = url.trim().into_connection_info().map_err(malformed)?;
            if root_cert.is_none() || !matches!(info.addr(), ConnectionAddr::TcpTls { .. }) {
                return Client::open(info).map_err(malformed);
            }
            let certificates = TlsCertificates { client_tls: None, root_cert: root_cert.clone() };
            Client::build_with_tls(info, certificates).map_err(|cause| bad_authority(&cause))
        };
        let sentinels = sentinels.iter().flat_map(|urls| urls.split(','));
        let sentinels = sentinels.map(|url| client("HOPLINE_REDIS_SENTINELS", url)).collect::<Result<_, _>>()?;
        Ok(Some(Self { named: client("HOPLINE_REDIS_URL", &url)?, sentinels }))
    }

    /// Most Sentinels decide, since one that is cut off still names the old master.
    pub(super) async fn locate(&self) -> Result<Client> {
        let mut info: ConnectionInfo = self.named.get_connection_info().clone();
        let mut address = info.addr().clone();
        if let ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } = &mut address
            && !self.sentinels.is_empty()
        {
            let ask = |sentinel| tokio::time::timeout(COMMAND_DEADLINE, master_of(sentinel, host));
            let answers = join_all(self.sentinels.iter().map(ask)).await;
            let named: Vec<_> = answers.iter().flatten().flatten().flatten().collect();
            let master = named.iter().max_by_key(|master| named.iter().filter(|other| other == master).count());
            let cause = answers.iter().flatten().find_map(|answer| Some(format!(": {}", answer.as_ref().err()?)));
            let unknown = format!("no Sentinel names a master “{host}”{}", cause.unwrap_or_default());
            (*host, *port) = (*master.ok_or_else(|| Error::internal(unknown))?).clone();
            info = info.set_addr(address);
        }
        Client::open(info).map_err(Error::internal)
    }
}

async fn master_of(sentinel: &Client, name: &str) -> RedisResult<Option<(String, u16)>> {
    let mut connection = sentinel.get_multiplexed_async_connection().await?;
    redis::cmd("SENTINEL").arg("GET-MASTER-ADDR-BY-NAME").arg(name).query_async(&mut connection).await
}
