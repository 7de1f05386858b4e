use std::{
    net::{Ipv4Addr, Ipv6Addr},
    time::Duration,
};

use anyhow::{Result, anyhow, ensure};
use hopline_service::Settings;

/// For a container that has no other HTTP client.
pub async fn check(settings: &Settings) -> Result<()> {
    let mut address = settings.metrics_listen.unwrap_or(settings.listen);
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    let client = hopline_service::outbound::client_builder().no_proxy().timeout(Duration::from_secs(3)).build()?;
    let reply = client.get(format!("http://{address}/api/ready")).send().await;
    let reply = reply.map_err(|_| anyhow!("nothing answers on {address}"))?;
    let is_ready = reply.status().is_success();
    println!("{}", reply.text().await?);
    ensure!(is_ready, "it is not ready");
    Ok(())
}
