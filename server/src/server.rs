use std::{net::SocketAddr, sync::Arc};

use anyhow::{Result, anyhow};
use hopline_service::{Background, Clock, Hopline, Settings};
use tokio::net::TcpListener;

use crate::http;

/// A node that has its port, its stores and its journal, and is ready to answer.
pub struct Server {
    pub hopline: Arc<Hopline>,
    listener: TcpListener,
    background: Background,
}

impl Server {
    pub async fn start(mut settings: Settings, clock: Clock) -> Result<Self> {
        let listener = listen(settings.listen)
            .map_err(|cause| anyhow!("cannot listen on {} (HOPLINE_LISTEN): {cause}", settings.listen))?;
        settings.listen = listener.local_addr()?;
        let hopline = Hopline::open(settings, clock).await?;
        let background = hopline.start_serving().await?;
        Ok(Self { hopline, listener, background })
    }

    /// Serves until `stop`, then finishes open requests and stores waiting clicks.
    pub async fn run(self, stop: impl Future<Output = ()>) {
        http::serve(self.listener, self.hopline.clone(), stop).await;
        self.background.stop().await;
        self.hopline.db.close().await;
    }
}

fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    use tokio::net::TcpSocket;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    // A blast of messages brings more new connections at once than the default queue holds.
    socket.listen(4096)
}
