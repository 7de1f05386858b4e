use std::{sync::Arc, time::Duration};

use anyhow::Result;
use hopline_service::{Background, Clock, Hopline, Settings, operations::Role};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::http;

/// A node or a worker that has its ports and its stores, and is ready to answer.
pub struct Server {
    pub hopline: Arc<Hopline>,
    /// A worker has none.
    listener: Option<TcpListener>,
    secure: Option<TcpListener>,
    background: Background,
    _metrics: Option<AbortOnDropHandle<()>>,
}

impl Server {
    pub async fn start(mut settings: Settings, clock: Clock, role: Role) -> Result<Self> {
        let listen = |address: &mut std::net::SocketAddr, setting| {
            let listener = http::listen(*address, setting)?;
            *address = listener.local_addr()?;
            anyhow::Ok(listener)
        };
        let listener = (role != Role::Worker).then(|| listen(&mut settings.listen, "HOPLINE_LISTEN")).transpose()?;
        let secure = settings
            .https_listen
            .as_mut()
            .filter(|_| role != Role::Worker)
            .map(|address| listen(address, "HOPLINE_HTTPS_LISTEN"))
            .transpose()?;
        let private =
            settings.metrics_listen.as_mut().map(|address| listen(address, "HOPLINE_METRICS_LISTEN")).transpose()?;
        let hopline = Hopline::open(settings, clock).await?;
        let background = hopline.start(role).await?;
        let metrics = private.map(|listener| tokio::spawn(http::serve_private(listener, hopline.clone())));
        Ok(Self { hopline, listener, secure, background, _metrics: metrics.map(AbortOnDropHandle::new) })
    }

    /// Serves until `stop`, then drains, finishes open requests and stores waiting clicks.
    pub async fn run(self, stop: impl Future<Output = ()>) {
        let hopline = self.hopline;
        let drained = async {
            stop.await;
            hopline.begin_draining();
            tokio::time::sleep(Duration::from_secs(hopline.settings.drain_seconds.into())).await;
        };
        match self.listener {
            Some(listener) => http::serve(listener, self.secure, hopline.clone(), drained).await,
            None => drained.await,
        }
        self.background.stop().await;
        hopline.db.close().await;
    }
}
