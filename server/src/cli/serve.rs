use std::time::Duration;

use anyhow::Result;
use hopline_service::{Clock, Settings, operations::Role};
use mimalloc::sys::mi_option_purge_delay;

use crate::{Server, http::ASSETS};

const RELEASE_INTERVAL: Duration = Duration::from_secs(5);

pub async fn run(settings: Settings, role: Role) -> Result<()> {
    let stop = stop_signal()?;
    // Freed memory that is reused before it is given back stays resident, however little of it is then in use.
    mimalloc::option_set(mi_option_purge_delay, 0);
    let server = Server::start(settings, Clock::default(), role).await?;
    let hopline = &server.hopline;
    if let Some(address) = hopline.settings.metrics_listen {
        tracing::info!("metrics are at http://{address}/metrics");
    }
    if role == Role::Worker {
        tracing::info!("the worker is taking jobs");
    } else {
        if let Some(link) = hopline.setup_link().await? {
            tracing::info!("to make the first admin, open {link}");
        }
        tracing::info!("Hopline is serving {}, listening on {}", hopline.site.origin(), hopline.settings.listen);
    }
    if hopline.readiness().await.redis == Some(false) {
        tracing::warn!("Redis (HOPLINE_REDIS_URL) is not answering; working without it until it does");
    }
    if !ASSETS.has_wasm && role != Role::Worker {
        tracing::warn!(
            "this build has no copy buttons, live figures or shortcuts; \
            run `rustup target add wasm32-unknown-unknown` and build again to add them"
        );
    }
    tokio::spawn(release_memory());
    server.run(async { (stop.await, tracing::info!("finishing requests and storing waiting clicks")).1 }).await;
    Ok(())
}

/// Listens from the moment it is called, so that a signal during the start is not fatal.
pub(super) fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// The allocator gives freed memory back only as it allocates more, which a quiet server does not.
async fn release_memory() {
    // No delay would slow large calls. With the default of seconds, a backlog of clicks leaves several batches' worth behind.
    mimalloc::option_set(mi_option_purge_delay, 10);
    loop {
        tokio::time::sleep(RELEASE_INTERVAL).await;
        let _ = tokio::task::spawn_blocking(|| mimalloc::collect(true)).await;
    }
}
