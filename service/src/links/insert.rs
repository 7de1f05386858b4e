//! Storing new links in a transaction: drawing their codes, settling aliases and reuse, and warming the caches.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use backon::{ExponentialBuilder, Retryable};
use foldhash::HashMap;
use hopline_domain::{Problem, ProblemCode, format::counted, webhooks::Event};

use super::{
    codes::{Codes, save_drawn},
    counts,
    draft::{Draft, Reuse},
    names,
    stored::{COLUMNS, StoredLink},
};
use crate::{
    Hopline, Result, campaigns,
    console::note_sources,
    db::{Batch, Sql},
    feed::Change,
    redirects::Family,
};

const RETRIED_FOR: Duration = Duration::from_secs(2);

/// A change that inserts links, and the ones it may hand out again.
pub(crate) struct Insertion {
    pub change: Change,
    codes: Codes,
    /// Stored candidates for reuse, then the new links.
    pub links: Vec<StoredLink>,
    first_new: usize,
    /// Those of the new links.
    fingerprints: Vec<Option<i64>>,
    /// Places among the new links.
    drawn: Vec<usize>,
    stored_by_id: HashMap<i64, usize>,
    /// How many more links each workspace with a quota may have.
    room: HashMap<i64, i64>,
    /// Places among the links, with where they came from.
    sources: Vec<(usize, Arc<str>)>,
    /// Only fingerprints that some draft asks for.
    newest_by_fingerprint: HashMap<i64, Option<i64>>,
}

/// A draft's link, by its place among an insertion's.
#[derive(Clone, Copy)]
pub(crate) struct Placed {
    pub at: usize,
    pub is_reused: bool,
    /// Its code was a deleted link's.
    pub is_revived: bool,
}

impl Hopline {
    /// Only the start is tried again. A commit that failed may yet have landed, and must not land twice.
    pub(crate) async fn begin_creating(&self, links: usize) -> Result<Change> {
        let backoff =
            ExponentialBuilder::new().with_min_delay(Duration::from_millis(10)).with_max_times(6).with_jitter();
        let began = Instant::now();
        (|| self.begin_change(links)).retry(backoff).when(|_| began.elapsed() < RETRIED_FOR).await
    }
}

impl Insertion {
    /// Reads all that placing the drafts depends on, and gives each a code.
    pub async fn prepare(hopline: &Hopline, change: Change, mut drafts: Vec<&mut Draft>) -> Result<Self> {
        names::take_campaigns_domains(hopline, &change.db, &mut drafts).await?;
        let (db, count) = (&change.db, drafts.len());
        let mut room: HashMap<_, _> =
            drafts.iter().filter_map(|draft| Some((draft.link.workspace_id, draft.max_links?))).collect();
        for (workspace_id, room) in &mut room {
            *room = (*room - db.optional(counts::query(*workspace_id)).await?.unwrap_or(0)).max(0);
        }
        let (chosen, mut random): (Vec<_>, Vec<_>) = drafts.into_iter().partition(|draft| draft.has_code);
        let mut codes = Codes::default();
        codes.read(db, &Vec::from_iter(chosen.iter().map(|draft| &draft.link))).await?;
        let style = |draft: &Draft| (draft.link.domain_id, draft.link.settings.campaign.is_some());
        random.sort_by_key(|draft| style(draft));
        for drafts in random.chunk_by_mut(|a, b| style(a) == style(b)) {
            let drawn = hopline.draw_codes(db, &mut codes, style(drafts[0]), drafts.len()).await?;
            drafts.iter_mut().zip(drawn).for_each(|(draft, code)| draft.link.code = code);
        }

        let limit = |draft: &Draft| match draft.reuse {
            Reuse::None => None,
            Reuse::Newest => Some(i64::MAX),
            Reuse::UpTo(id) | Reuse::Imported(id) => Some(id),
        };
        let wanted: Vec<_> =
            random.iter().filter_map(|draft| Some([draft.fingerprint?.into(), limit(draft)?.into()])).collect();
        let newest = "SELECT batch.print, (SELECT max(id) FROM links WHERE fingerprint = batch.print AND id <= batch.last) FROM batch";
        let newest: Vec<(i64, Option<i64>)> = Batch::new("print, last", wanted).all(db, newest).await?;
        let holders =
            chosen.iter().filter(|draft| draft.reuse != Reuse::None).filter_map(|draft| codes.link_of(&draft.link));
        let candidates: Vec<_> = holders.chain(newest.iter().filter_map(|(_, id)| *id)).collect();
        let mut links = StoredLink::load(db, &hopline.site, &candidates).await?;
        links.reserve(count);
        Ok(Self {
            change,
            codes,
            room,
            drawn: Vec::new(),
            sources: Vec::new(),
            first_new: links.len(),
            fingerprints: Vec::with_capacity(count),
            stored_by_id: links.iter().enumerate().map(|(at, link)| (link.id, at)).collect(),
            links,
            newest_by_fingerprint: newest.into_iter().collect(),
        })
    }

    /// A further code that cannot be had is left out.
    pub fn place(&mut self, draft: Draft) -> Result<Placed, Problem> {
        if let Some(at) = self.reusable(&draft) {
            return Ok(Placed { at, is_reused: true, is_revived: false });
        }
        let mut link = StoredLink { id: self.change.link_ids.start() + self.fingerprints.len() as i64, ..draft.link };
        let room = self.room.get_mut(&link.workspace_id);
        if let Some((0, quota)) = room.as_deref().zip(draft.max_links) {
            return Err(ProblemCode::Forbidden.because(format!(
                "This workspace may have at most {}. Delete some, or ask an admin.",
                counted(quota, "link")
            )));
        }
        let is_revived = draft.has_code && self.codes.is_tombstone(&link);
        if draft.has_code {
            self.codes.claim(&link, &link.code)?;
        } else {
            self.drawn.push(self.fingerprints.len());
        }
        link.aliases = std::mem::take(&mut link.aliases)
            .into_iter()
            .filter(|alias| self.codes.claim(&link, alias).is_ok())
            .collect();
        room.into_iter().for_each(|room| *room -= 1);
        self.sources.extend(draft.source.map(|source| (self.links.len(), source)));
        let wanted = draft.fingerprint.and_then(|fingerprint| self.newest_by_fingerprint.get_mut(&fingerprint));
        if let Some(newest) = wanted.filter(|_| !matches!(draft.reuse, Reuse::UpTo(_) | Reuse::Imported(_))) {
            *newest = Some(link.id);
        }
        self.fingerprints.push(draft.fingerprint);
        self.links.push(link);
        Ok(Placed { at: self.links.len() - 1, is_reused: false, is_revived })
    }

    fn reusable(&self, draft: &Draft) -> Option<usize> {
        let id = match draft.has_code {
            _ if draft.reuse == Reuse::None => None,
            true => self.codes.link_of(&draft.link),
            false => *self.newest_by_fingerprint.get(&draft.fingerprint?)?,
        }?;
        let new = || self.first_new + (id - self.change.link_ids.start()) as usize;
        let at = if self.change.link_ids.contains(&id) { new() } else { *self.stored_by_id.get(&id)? };
        let (found, wanted) = (&self.links[at], &draft.link);
        match draft.reuse {
            Reuse::Imported(_) => {
                found.workspace_id == wanted.workspace_id
                    && (!draft.has_code || found.settings.destination == wanted.settings.destination)
            }
            Reuse::UpTo(_) => {
                (found.domain_id, &found.settings.campaign, &found.settings.destination)
                    == (wanted.domain_id, &wanted.settings.campaign, &wanted.settings.destination)
            }
            _ => found.can_stand_in_for(wanted),
        }
        .then_some(at)
    }

    /// Call it once every draft is placed. Only then are the new links whole.
    pub async fn write(&mut self, hopline: &Hopline) -> Result<()> {
        note_sources(
            &self.change.db,
            Vec::from_iter(self.sources.iter().map(|(at, source)| (&self.links[*at], &**source))),
            hopline.clock.now(),
        )
        .await?;
        let (change, links, fingerprints) = (&mut self.change, &mut self.links[self.first_new..], &self.fingerprints);
        names::attach_campaigns(&change.db, links).await?;
        let (links, position) = (&*links, change.position);
        let rows = (0..links.len()).map(|at| links[at].row(position, fingerprints[at]));
        Batch::new(COLUMNS, rows).insert_into(&change.db, "links").await?;
        names::attach_tags(&change.db, links).await?;
        names::attach_aliases(&change.db, links).await?;
        counts::change(&change.db, links, 1).await?;
        campaigns::count_new_links(&change.db, links).await?;
        save_drawn(change, links, &self.drawn).await?;
        self.codes.save(change).await?;
        hopline.check_later(&change.db, links).await?;
        hopline.announce_links(change, Event::LinkCreated, links).await
    }

    /// Returns [`Self::links`], cached here and, for a campaign, in Redis too.
    pub async fn commit(self, hopline: &Hopline) -> Result<Vec<StoredLink>> {
        let (new, position) = (&self.links[self.first_new..], self.change.position);
        hopline.commit(self.change).await?;
        hopline.metrics.links_made.inc_by(new.len() as u64);
        let keyed = new.iter().map(|link| (link.key(&link.code), link));
        let alone = keyed.filter(|(key, link)| !link.is_custom || self.codes.is_alone(key));
        let shared =
            hopline.warm(alone.map(|(key, link)| (key, Arc::new(Family { position, codes: [link.cached()].into() }))));
        if let Some(shared) = shared.filter(|_| new.len() > 1 && new.iter().any(|link| link.terms.is_some())) {
            let _ = shared.await;
        }
        Ok(self.links)
    }
}
