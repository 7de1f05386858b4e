//! Files of any size on their way in and out, in bounded memory.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream::BoxStream};
use hopline_domain::{ProblemCode, accounts::Permission, campaigns::MAX_FILE_MEGABYTES};
use tokio::{
    io::AsyncWriteExt,
    runtime::Handle,
    sync::{Semaphore, mpsc},
};

use crate::{Actor, DAY, Error, Hopline, Result, instance::private_folder, limits::Rule, overload::too_busy};

/// For a workspace whose owner signed up by themselves. Files are kept, so this bounds the disk that it can take.
const STRANGERS_UPLOADS_A_DAY: u32 = 20;
/// Each holds a thread for as long as its reader takes.
static DOWNLOADS: Semaphore = Semaphore::const_new(64);

pub struct Download {
    pub name: String,
    /// Ends in an error if the file is not whole.
    pub body: BoxStream<'static, Result<Bytes>>,
}

pub(crate) struct Output(mpsc::Sender<Result<Bytes>>);

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.blocking_send(Ok(Bytes::copy_from_slice(bytes))).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Download {
    /// `write` runs on a thread of its own, and waits whenever the reader falls behind.
    pub(crate) fn start(
        name: impl Into<String>,
        write: impl FnOnce(&Handle, &mut BufWriter<Output>) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        let (place, (sender, mut chunks)) = (DOWNLOADS.try_acquire().map_err(|_| too_busy())?, mpsc::channel(4));
        tokio::task::spawn_blocking(move || {
            let (_place, mut output) = (place, BufWriter::with_capacity(1 << 16, Output(sender.clone())));
            if let Err(cause) = write(&Handle::current(), &mut output).and_then(|()| Ok(output.flush()?))
                && sender.blocking_send(Err(cause.clone())).is_ok()
            {
                tracing::warn!("a download was cut short: {cause}");
            }
        });
        Ok(Self {
            name: name.into(),
            body: futures_util::stream::poll_fn(move |context| chunks.poll_recv(context)).boxed(),
        })
    }

    pub fn media_type(&self) -> &'static str {
        match self.name.rsplit('.').next() {
            Some("csv") => "text/csv; charset=utf-8",
            Some("xlsx") => "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
            Some("jsonl") => "application/jsonl",
            Some("zip") => "application/zip",
            _ => "application/octet-stream",
        }
    }
}

impl Hopline {
    /// Keeps an upload in a file without a name, which is gone once it is closed.
    pub async fn receive_file<E>(&self, actor: &Actor, body: impl Stream<Item = Result<Bytes, E>>) -> Result<File> {
        let (mut file, mut length) = (tokio::fs::File::from_std(self.admit_file(actor).await?), 0);
        let mut body = std::pin::pin!(body.map(Result::ok));
        while let Some(bytes) = body.next().await {
            let bytes = bytes
                .ok_or_else(|| ProblemCode::InvalidRequest.because("The file did not arrive whole.").on("file"))?;
            length += bytes.len() as u64;
            check_file_size(length)?;
            file.write_all(&bytes).await?;
        }
        file.flush().await?;
        Ok(file.into_std().await)
    }

    /// An empty one, for something that the actor brings.
    pub(crate) async fn admit_file(&self, actor: &Actor) -> Result<File> {
        let member = actor.require(Permission::CreateLinks)?;
        let (subject, is_stranger) = (format!("uploads:{}", member.workspace_id), member.is_self_registered);
        self.spend(
            &Vec::from_iter(is_stranger.then_some(Rule { subject, limit: STRANGERS_UPLOADS_A_DAY, length: DAY })),
            1,
            "uploads",
        )
        .await?;
        self.scratch_file()
    }

    pub(crate) fn scratch_file(&self) -> Result<File> {
        Ok(tempfile::tempfile_in(private_folder(&self.settings, "").map_err(Error::internal)?)?)
    }
}

pub(crate) fn check_file_size(bytes: u64) -> Result<()> {
    if bytes > MAX_FILE_MEGABYTES << 20 {
        return Err(ProblemCode::TooLarge
            .because(format!("A file may be at most {MAX_FILE_MEGABYTES} MB. Split it."))
            .on("file")
            .into());
    }
    Ok(())
}
