//! The append-only files that hold a click from before its reply until the database has it.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use parking_lot::Mutex;

use super::segment::{Click, Encoder};
use crate::secret;

const EXTENSION: &str = "clicks";

pub(crate) struct Journal {
    folder: PathBuf,
    epoch: String,
    /// Names this process's segments, which are numbered from 1.
    run: String,
    max_bytes: u64,
    open: Mutex<OpenSegment>,
    waiting_bytes: AtomicU64,
    dropped_clicks: AtomicU64,
    _lock: File,
}

struct OpenSegment {
    /// `None` after a failed write, since nothing behind a torn frame could be read.
    file: Option<File>,
    number: i64,
    bytes: u64,
    clicks: u64,
    encoder: Encoder,
    unwritten_clicks: u64,
    /// How many frames the journal has written, or given up on.
    frames: u64,
}

/// A sealed segment, whose file is named `epoch-run-number.clicks`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Segment {
    pub run: String,
    pub number: i64,
    pub path: PathBuf,
    pub bytes: u64,
}

impl Journal {
    /// Locks the folder. Also returns what earlier runs left in it, each run's in order.
    pub(super) fn open(folder: &Path, epoch: &str, max_bytes: u64) -> io::Result<(Self, Vec<Segment>)> {
        let lock = File::create(folder.join("lock"))?;
        lock.try_lock()?;
        let left_over = left_over(folder, epoch)?;
        let journal = Self {
            folder: folder.to_owned(),
            epoch: epoch.to_owned(),
            run: secret::random_text(16),
            max_bytes,
            open: Mutex::new(OpenSegment::new(None, 1, 0)),
            waiting_bytes: left_over.iter().map(|segment| segment.bytes).sum::<u64>().into(),
            dropped_clicks: AtomicU64::new(0),
            _lock: lock,
        };
        journal.open.lock().file = Some(File::create_new(journal.path(1))?);
        Ok((journal, left_over))
    }

    /// Returns once the operating system has the click, so that killing the process cannot lose it.
    pub(super) async fn append(&self, click: Click<&str>) {
        let frame = {
            let mut open = self.open.lock();
            open.encoder.push(click);
            open.unwritten_clicks += 1;
            open.frames
        };
        // Every other request that is ready adds its click first, and one write serves them all.
        tokio::task::yield_now().await;
        let mut open = self.open.lock();
        if open.frames == frame {
            self.write_frame(&mut open);
        }
    }

    fn write_frame(&self, open: &mut OpenSegment) {
        let clicks = std::mem::take(&mut open.unwritten_clicks);
        open.frames += 1;
        let frame = open.encoder.take_frame();
        let length = frame.len() as u64;
        let has_room = self.waiting_bytes() + length <= self.max_bytes;
        if open.file.as_mut().is_some_and(|file| has_room && file.write_all(frame).is_ok()) {
            open.bytes += length;
            open.clicks += clicks;
            self.waiting_bytes.fetch_add(length, Relaxed);
        } else {
            open.file = None;
            open.encoder = Encoder::default();
            self.dropped_clicks.fetch_add(clicks, Relaxed);
        }
    }

    /// Starts a new segment, and returns the old one with its number of clicks once it is on disk. Blocks.
    pub(super) fn seal(&self) -> io::Result<Option<(Segment, u64)>> {
        let number = {
            let open = self.open.lock();
            if open.file.is_some() && open.bytes == 0 && open.unwritten_clicks == 0 {
                return Ok(None);
            }
            open.number
        };
        // Even without a next file the old one is sealed: storing it is what frees a full disk.
        let next = File::create_new(self.path(number + 1));
        let (next, failure) = next.map_or_else(|cause| (None, Some(cause)), |file| (Some(file), None));
        let old = {
            let mut open = self.open.lock();
            if open.unwritten_clicks > 0 {
                self.write_frame(&mut open);
            }
            let frames = open.frames;
            std::mem::replace(&mut *open, OpenSegment::new(next, number + 1, frames))
        };
        let path = self.path(number);
        if old.bytes == 0 {
            let _ = fs::remove_file(path);
            return failure.map_or(Ok(None), Err);
        }
        if let Err(cause) = File::open(&path).and_then(|file| file.sync_data()).and_then(|()| self.sync_folder()) {
            tracing::warn!("cannot flush {} to disk: {cause}", path.display());
        }
        Ok(Some((Segment { run: self.run.clone(), number, path, bytes: old.bytes }, old.clicks)))
    }

    /// Deletes a segment that the database has, or moves a damaged one out of the way.
    pub(super) fn release(&self, segment: &Segment, is_damaged: bool) {
        let released = if is_damaged { set_aside(&segment.path) } else { fs::remove_file(&segment.path) };
        if let Err(cause) = released {
            tracing::warn!("cannot remove {}: {cause}", segment.path.display());
        }
        self.waiting_bytes.fetch_sub(segment.bytes, Relaxed);
    }

    pub fn waiting_bytes(&self) -> u64 {
        self.waiting_bytes.load(Relaxed)
    }

    pub(super) fn is_filling_up(&self) -> bool {
        self.waiting_bytes() > self.max_bytes / 4
    }

    /// Clicks that were answered but found no room, since this process started.
    pub fn dropped_clicks(&self) -> u64 {
        self.dropped_clicks.load(Relaxed)
    }

    fn sync_folder(&self) -> io::Result<()> {
        File::open(&self.folder)?.sync_all()
    }

    fn path(&self, number: i64) -> PathBuf {
        self.folder.join(format!("{}-{}-{number}.{EXTENSION}", self.epoch, self.run))
    }
}

impl OpenSegment {
    fn new(file: Option<File>, number: i64, frames: u64) -> Self {
        Self { file, number, bytes: 0, clicks: 0, encoder: Encoder::default(), unwritten_clicks: 0, frames }
    }
}

fn left_over(folder: &Path, epoch: &str) -> io::Result<Vec<Segment>> {
    let (mut segments, mut foreign) = (Vec::new(), 0);
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_none_or(|extension| extension != EXTENSION) {
            continue;
        }
        let bytes = path.metadata()?.len();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let own = stem.strip_prefix(epoch).and_then(|rest| rest.strip_prefix('-')?.split_once('-'));
        match own.and_then(|(run, number)| Some((run.to_owned(), number.parse().ok()?))) {
            _ if bytes == 0 => fs::remove_file(&path)?,
            Some((run, number)) => {
                // Wrong ownership should stop the start, not the storing.
                File::open(&path)?;
                segments.push(Segment { run, number, path, bytes });
            }
            None => foreign += 1,
        }
    }
    if foreign > 0 {
        tracing::warn!("{foreign} files in {} hold clicks for another database, and wait for it", folder.display());
    }
    segments.sort();
    Ok(segments)
}

fn set_aside(path: &Path) -> io::Result<()> {
    let folder = path.with_file_name("set-aside");
    tracing::error!(
        "{} is damaged, and only its readable part was stored; it is kept in {}",
        path.display(),
        folder.display()
    );
    fs::create_dir_all(&folder)?;
    fs::rename(path, folder.join(path.file_name().unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::{super::segment::decode, *};

    const CLICK: Click<&str> = Click {
        link_id: 1,
        at: 2,
        visitor: [3; 8],
        country: None,
        user_agent: "phone",
        referrer: None,
        is_qr: false,
        destination: 0,
        bot_reason: None,
    };

    #[tokio::test]
    async fn a_full_journal_counts_what_it_drops_and_recovers() {
        let folder = tempfile::tempdir().unwrap();
        let (journal, _) = Journal::open(folder.path(), "epoch", 200).unwrap();
        for _ in 0..20 {
            journal.append(CLICK).await;
        }
        let (segment, clicks) = journal.seal().unwrap().unwrap();
        assert!(clicks > 0 && segment.bytes <= 200);
        assert_eq!(decode(&fs::read(&segment.path).unwrap()).clicks.len() as u64, clicks);
        assert_eq!(clicks + journal.dropped_clicks(), 20);

        journal.release(&segment, false);
        journal.append(CLICK).await;
        let (segment, _) = journal.seal().unwrap().unwrap();
        assert_eq!(decode(&fs::read(segment.path).unwrap()).clicks, [CLICK]);
    }

    #[tokio::test]
    async fn the_next_run_finds_its_own_databases_segments_and_no_others() {
        let folder = tempfile::tempdir().unwrap();
        let (first, _) = Journal::open(folder.path(), "old", 1000).unwrap();
        first.append(CLICK).await;
        assert_eq!(Journal::open(folder.path(), "old", 1000).err().unwrap().kind(), io::ErrorKind::WouldBlock);
        drop(first);
        assert_eq!(Journal::open(folder.path(), "old", 1000).unwrap().1.len(), 1);
        assert_eq!(Journal::open(folder.path(), "new", 1000).unwrap().1.len(), 0);
        assert_eq!(Journal::open(folder.path(), "old", 1000).unwrap().1.len(), 1);
    }
}
