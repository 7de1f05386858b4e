//! From a redirect to a row: record in the journal, seal a segment, ship it as a job, store it once.

mod bots;
mod countries;
mod delete;
mod dictionary;
mod jobs;
mod journal;
mod recorder;
mod sample;
mod segment;
mod shipper;
mod store;
mod totals;
mod visitors;

use std::sync::Arc;

pub(crate) use bots::{is_browser, is_previewer};
pub(crate) use dictionary::stored_host;
pub(crate) use recorder::{MAX_USER_AGENT_BYTES, Recorder, referrer_host};
pub use sample::Traffic;
pub use segment::Click;
pub(crate) use store::{PastClick, store_history};

use crate::{Background, Hopline, StartError, instance::private_folder};

/// Takes the journal and starts storing what it holds and what it will be given.
pub(crate) async fn start(hopline: &Arc<Hopline>, background: &Background) -> Result<(), StartError> {
    let folder = private_folder(&hopline.settings, "journal")?;
    let max_bytes = u64::from(hopline.settings.journal_mb) << 20;
    let (journal, left_over) = journal::Journal::open(&folder, &hopline.epoch, max_bytes).map_err(|cause| {
        if cause.kind() == std::io::ErrorKind::WouldBlock {
            StartError::DataDirInUse(hopline.settings.data_dir.clone())
        } else {
            StartError::DataDir { path: folder.clone(), cause }
        }
    })?;
    let countries = countries::Countries::open(hopline.settings.country_file.as_deref())?;
    let recorder = hopline.recorder.get_or_init(|| Arc::new(Recorder::new(journal, countries)));
    hopline.renew_salts().await?;
    shipper::start(hopline, recorder, left_over, background);
    Ok(())
}

/// Starts taking any node's click jobs from Redis, if there is one.
pub(crate) fn start_worker(hopline: &Arc<Hopline>, background: &Background) {
    if let Some(queue) = jobs::SharedQueue::of(hopline) {
        background.spawn(queue.supervise(hopline.clone(), background.clone()));
    }
}
