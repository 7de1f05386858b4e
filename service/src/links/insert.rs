//! Storing the links of several calls in one transaction.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use backon::{ExponentialBuilder, Retryable};
use foldhash::HashMap;
use hopline_domain::Problem;

use super::{
    codes::Codes,
    create::{Created, Creation, Order, Outcomes},
    draft::Draft,
    names,
    stored::{COLUMNS, StoredLink},
};
use crate::{
    Hopline, Result,
    db::{Batch, Transaction},
    redirects::{Family, FamilyKey},
};

const RETRIED_FOR: Duration = Duration::from_secs(2);

type Answer = Result<Creation<Outcomes>, Problem>;

pub(super) async fn commit_orders(hopline: &Hopline, mut orders: Vec<Order>) -> Result<Vec<Answer>> {
    // Only the start is tried again. A commit that failed may yet have landed, and must not land twice.
    let links = orders.iter().map(|order| order.drafts.len()).sum();
    let backoff = ExponentialBuilder::new().with_min_delay(Duration::from_millis(10)).with_max_times(6).with_jitter();
    let began = Instant::now();
    let begin = (|| hopline.begin_change(links)).retry(backoff).when(|_| began.elapsed() < RETRIED_FOR);
    let mut change = begin.await?;
    let now = hopline.clock.now();
    let mut plan = Plan::prepare(&change.db, &mut orders, *change.link_ids.start()).await?;

    let mut answers = Vec::with_capacity(orders.len());
    for Order { drafts, receipt } in orders {
        // A retry may have been committed, here or on another node, since it was admitted.
        if let Some(receipt) = &receipt
            && let Some(replay) = receipt.replay(&change.db, now).await?
        {
            answers.push(replay);
            continue;
        }
        let mut place = |draft| {
            let (link, is_reused) = plan.place(draft)?;
            Ok(Created { link: link.into_link(hopline), is_reused })
        };
        let outcome = drafts.into_iter().map(|draft| place(draft?)).collect();
        if let Some(receipt) = receipt {
            receipt.save(&change.db, &outcome, now).await?;
        }
        answers.push(Ok(Creation { outcome, allowance: None, is_replayed: false }));
    }

    insert_links(&change.db, plan.new_links(), &plan.fingerprints).await?;
    plan.codes.save(&mut change).await?;
    let position = change.position;
    hopline.commit(change).await?;
    hopline.metrics.links_made.inc_by(plan.new_links().len() as u64);
    hopline.warm(plan.families(position));
    Ok(answers)
}

/// The links that a transaction will insert, and the ones it may hand out again.
struct Plan {
    codes: Codes,
    /// Stored candidates for reuse, then the new links.
    links: Vec<StoredLink>,
    first_new: usize,
    /// Those of the new links.
    fingerprints: Vec<Option<i64>>,
    index_by_id: HashMap<i64, usize>,
    newest_by_fingerprint: HashMap<i64, i64>,
    next_id: i64,
}

impl Plan {
    /// Reads all that placing the drafts depends on, and gives each a code.
    async fn prepare(db: &Transaction, orders: &mut [Order], next_id: i64) -> Result<Self> {
        let drafts = orders.iter_mut().flat_map(|order| order.drafts.iter_mut().flatten());
        let (chosen, mut random): (Vec<_>, Vec<_>) = drafts.partition(|draft| draft.link.is_custom);
        let mut codes = Codes::default();
        codes.read(db, chosen.iter().map(|draft| draft.link.code.as_str()).collect()).await?;
        let in_campaign: Vec<_> = random.iter().map(|draft| draft.link.settings.campaign.is_some()).collect();
        for (draft, code) in random.iter_mut().zip(codes.draw(db, &in_campaign).await?) {
            draft.link.code = code;
        }

        let wanted: Vec<_> = random.iter().filter(|draft| draft.reuse).filter_map(|draft| draft.fingerprint).collect();
        let newest = "SELECT batch.id, (SELECT max(links.id) FROM links WHERE links.fingerprint = batch.id) FROM batch";
        let newest: Vec<(i64, Option<i64>)> = Batch::of_ids(&wanted).all(db, newest).await?;
        let newest_by_fingerprint: HashMap<_, _> =
            newest.into_iter().filter_map(|(print, id)| Some((print, id?))).collect();
        let holders = chosen.iter().filter(|draft| draft.reuse).filter_map(|draft| codes.link_of(&draft.link.code));
        let candidates: Vec<_> = holders.chain(newest_by_fingerprint.values().copied()).collect();
        let links = StoredLink::load(db, &candidates).await?;
        let index_by_id = links.iter().enumerate().map(|(at, link)| (link.id, at)).collect();
        Ok(Self {
            codes,
            first_new: links.len(),
            links,
            fingerprints: Vec::new(),
            index_by_id,
            newest_by_fingerprint,
            next_id,
        })
    }

    /// Returns the link for a draft, and whether it was there already.
    fn place(&mut self, draft: Draft) -> Result<(StoredLink, bool), Problem> {
        if let Some(existing) = self.reusable(&draft) {
            return Ok((existing.clone(), true));
        }
        let link = StoredLink { id: self.next_id, ..draft.link };
        self.codes.claim(&link.code, link.is_custom, link.workspace_id, link.id)?;
        self.next_id += 1;
        self.index_by_id.insert(link.id, self.links.len());
        self.newest_by_fingerprint.extend(draft.fingerprint.map(|fingerprint| (fingerprint, link.id)));
        self.fingerprints.push(draft.fingerprint);
        self.links.push(link.clone());
        Ok((link, false))
    }

    fn reusable(&self, draft: &Draft) -> Option<&StoredLink> {
        let id = match draft.link.is_custom {
            _ if !draft.reuse => None,
            true => self.codes.link_of(&draft.link.code),
            false => self.newest_by_fingerprint.get(&draft.fingerprint?).copied(),
        };
        Some(&self.links[*self.index_by_id.get(&id?)?]).filter(|link| link.can_stand_in_for(&draft.link))
    }

    fn new_links(&self) -> &[StoredLink] {
        &self.links[self.first_new..]
    }

    fn families(&self, position: i64) -> Vec<(FamilyKey, Arc<Family>)> {
        let keyed = self.new_links().iter().map(|link| (FamilyKey::of(&link.code), link));
        let alone = keyed.filter(|(key, _)| self.codes.is_alone(key));
        alone.map(|(key, link)| (key, Arc::new(Family { position, codes: [link.cached()].into() }))).collect()
    }
}

async fn insert_links(db: &Transaction, links: &[StoredLink], fingerprints: &[Option<i64>]) -> Result<()> {
    let campaigns = names::campaign_ids(db, links).await?;
    let rows = (0..links.len()).map(|at| links[at].row(&campaigns, fingerprints[at]));
    Batch::new(COLUMNS, rows).insert_into(db, "links").await?;
    names::attach_tags(db, links).await
}
