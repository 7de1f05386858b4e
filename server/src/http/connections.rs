//! Accepting connections, closing the slow and the idle, and stopping without failing a request.

use std::{
    convert::Infallible,
    net::{IpAddr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use anyhow::{Result, anyhow};
use axum::response::Response;
use hopline_service::Hopline;
use hyper::{Request, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::GracefulShutdown,
};
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    sync::{OwnedSemaphorePermit, Semaphore},
};
use tokio_rustls::{LazyConfigAcceptor, server::TlsStream};

const MAX_HEADER_BYTES: usize = 128 << 10;
/// For the journal and the stores, which must not run out because visitors hold connections.
const SPARE_FILES: u64 = 256;
/// Time for a connection that was just accepted to send its request.
const LAST_CALL: Duration = Duration::from_millis(100);
const SHUTDOWN_DEADLINE: Duration = Duration::from_secs(10);

/// `setting` is named if the address cannot be had.
pub fn listen(address: SocketAddr, setting: &str) -> Result<TcpListener> {
    let bind = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        // A blast of messages brings more new connections at once than the default queue holds.
        socket.listen(4096)
    };
    bind().map_err(|cause| anyhow!("cannot listen on {address} ({setting}): {cause}"))
}

#[derive(Clone, Copy)]
pub struct Peer {
    pub address: IpAddr,
    pub has_tls: bool,
}

pub struct Connections {
    protocol: http1::Builder,
    idle: Duration,
    open: GracefulShutdown,
    room: Arc<Semaphore>,
}

impl Connections {
    pub fn new(idle: Duration) -> Self {
        let mut protocol = http1::Builder::new();
        protocol.timer(TokioTimer::new()).header_read_timeout(idle).max_buf_size(MAX_HEADER_BYTES);
        // Replies are small, and one plain write is cheaper than a vectored one.
        protocol.writev(false);
        let files = raise_file_limit().min(1 << 20);
        let room = files - SPARE_FILES.min(files / 2);
        Self { protocol, idle, open: GracefulShutdown::new(), room: Arc::new(Semaphore::new(room as usize)) }
    }

    /// `answerer` makes what answers one peer's requests. With `certifier`, the port speaks TLS.
    /// Returns once `stop` has come and the port is closed.
    pub async fn accept<A, F>(
        &self,
        listener: TcpListener,
        certifier: Option<&Arc<Hopline>>,
        stop: impl Future<Output = ()>,
        answerer: impl Fn(Peer) -> A,
    ) where
        A: Fn(Request<Incoming>) -> F + Send + 'static,
        F: Future<Output = Result<Response, Infallible>> + Send + 'static,
    {
        let mut stop = std::pin::pin!(stop);
        let take = |stream, peer: SocketAddr, place| {
            self.serve(
                stream,
                certifier.cloned(),
                place,
                answerer(Peer { address: peer.ip().to_canonical(), has_tls: certifier.is_some() }),
            )
        };
        loop {
            let next = async { (self.room.clone().acquire_owned().await.ok(), listener.accept().await) };
            match tokio::select! { next = next => next, () = &mut stop => break } {
                (place, Ok((stream, peer))) => take(stream, peer, place),
                (_, Err(cause)) => {
                    tracing::warn!("cannot accept a connection: {cause}");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }
        // Closing the port would reset those that the system has accepted for us.
        let Ok(listener) = listener.into_std() else { return };
        for (stream, peer) in std::iter::from_fn(|| listener.accept().ok()).take(4096) {
            if let Ok(stream) = stream.set_nonblocking(true).and_then(|()| TcpStream::from_std(stream)) {
                take(stream, peer, None);
            }
        }
    }

    fn serve<A, F>(
        &self,
        stream: TcpStream,
        certifier: Option<Arc<Hopline>>,
        place: Option<OwnedSemaphorePermit>,
        answer: A,
    ) where
        A: Fn(Request<Incoming>) -> F + Send + 'static,
        F: Future<Output = Result<Response, Infallible>> + Send + 'static,
    {
        let _ = stream.set_nodelay(true);
        // The system then closes a connection whose peer has stopped reading.
        #[cfg(target_os = "linux")]
        let _ = socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(self.idle));
        let (watcher, protocol, idle) = (self.open.watcher(), self.protocol.clone(), self.idle);
        match certifier {
            None => {
                _ = tokio::spawn(async move {
                    (watcher.watch(protocol.serve_connection(TokioIo::new(stream), service_fn(answer))).await, place).0
                })
            }
            Some(hopline) => {
                _ = tokio::spawn(async move {
                    let stream = tokio::time::timeout(idle, shake_hands(&hopline, stream)).await.ok()??;
                    (
                        watcher.watch(protocol.serve_connection(TokioIo::new(stream), service_fn(answer))).await.ok(),
                        place,
                    )
                        .0
                })
            }
        }
    }

    /// Finishes the requests that are open.
    pub async fn close(self) {
        if self.open.count() > 0 {
            tokio::time::sleep(LAST_CALL).await;
        }
        let _ = tokio::time::timeout(SHUTDOWN_DEADLINE, self.open.shutdown()).await;
    }
}

/// A host's first visitor waits here while its certificate is ordered.
async fn shake_hands(hopline: &Arc<Hopline>, stream: TcpStream) -> Option<TlsStream<TcpStream>> {
    let greeted = LazyConfigAcceptor::new(Default::default(), stream).await.ok()?;
    let name = greeted.client_hello().server_name()?.to_owned();
    greeted.into_stream(hopline.tls_config(&name).await?).await.ok()
}

/// Returns how many files this process may have open.
fn raise_file_limit() -> u64 {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let limit = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}
