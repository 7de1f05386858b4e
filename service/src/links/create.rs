use std::sync::Arc;

use hopline_domain::{
    Allowance, Problem, ProblemCode,
    accounts::Permission,
    format::grouped,
    links::{Link, MAX_BULK_LINKS, NewLink},
};
use serde::{Deserialize, Serialize};

use super::{
    guards,
    idempotency::Receipt,
    orders::{Answer, Order, commit_orders},
};
use crate::{Actor, Error, Hopline, Result, batcher::Batcher, off_thread};

/// Above this, checking and storing a call's links is too much work for a thread that also redirects.
const MANY_LINKS: usize = 200;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Created {
    pub link: Link,
    pub is_reused: bool,
}

/// The answer to a call that was admitted.
pub struct Creation<T> {
    pub outcome: T,
    pub allowance: Option<Allowance>,
    /// The idempotency key was seen before, and this is that call's answer.
    pub is_replayed: bool,
}

/// One for each link asked for, in order.
///
/// Each is made as it is taken, since a large call's links are much bigger in this form.
pub type Outcomes = Box<dyn Iterator<Item = Result<Created, Problem>> + Send>;

pub(crate) struct CreateQueue(Batcher<Order, Answer>);

impl Default for CreateQueue {
    fn default() -> Self {
        Self(Batcher::new(1))
    }
}

impl Hopline {
    pub async fn create_link(
        self: &Arc<Self>,
        actor: &Actor,
        new: NewLink,
        idempotency_key: Option<&str>,
    ) -> Result<Creation<Created>> {
        let Creation { mut outcome, allowance, is_replayed } =
            self.admit_and_store(actor, [Ok(new)].into_iter(), idempotency_key).await?;
        let outcome = outcome.next().ok_or_else(|| Error::internal("a create has no outcome"))??;
        Ok(Creation { outcome, allowance, is_replayed })
    }

    /// Admits the call whole or not at all; then each link succeeds or fails by itself.
    ///
    /// A request that the caller could not even read comes as its problem, and keeps its place.
    pub async fn create_links(
        self: &Arc<Self>,
        actor: &Actor,
        requests: impl ExactSizeIterator<Item = Result<NewLink, Problem>> + Send,
        idempotency_key: Option<&str>,
    ) -> Result<Creation<Outcomes>> {
        actor.require(Permission::CreateLinks)?;
        check_bulk_size(requests.len())?;
        self.admit_and_store(actor, requests, idempotency_key).await
    }

    async fn admit_and_store(
        self: &Arc<Self>,
        actor: &Actor,
        requests: impl ExactSizeIterator<Item = Result<NewLink, Problem>> + Send,
        idempotency_key: Option<&str>,
    ) -> Result<Creation<Outcomes>> {
        let author = self.author(actor)?;
        let _place = self.admit_create()?;
        let (mut receipt, now) =
            (idempotency_key.map(|key| Receipt::new(&author.subject, key)).transpose()?, self.clock.now());
        let requests = requests.inspect(|request| receipt.iter_mut().for_each(|receipt| receipt.cover(request)));
        let draft = |new: Result<NewLink, Problem>| {
            let draft = self.draft(&author, new?, now)?;
            draft.link.behaviour().rules.iter().try_for_each(|rule| rule.check_languages())?;
            Ok(draft)
        };
        let mut drafts: Vec<_> = requests.map(draft).collect();
        if let Some(receipt) = &receipt
            && let Some(replay) = receipt.replay(self.db.read(), now).await?
        {
            return Ok(replay?);
        }
        let is_bulk = drafts.len() > 1;
        drafts.iter_mut().flatten().for_each(|draft| draft.link.is_made_in_bulk = is_bulk);
        if drafts.iter().all(Result::is_err) {
            let outcome = Box::new(drafts.into_iter().filter_map(Result::err).map(Err));
            return Ok(Creation { outcome, allowance: None, is_replayed: false });
        }
        let allowance = self.spend(&author.rules, drafts.len(), "links").await?;
        let placed = drafts.iter().enumerate().filter_map(|(at, draft)| Some((at, draft.as_ref().ok()?)));
        let urls = if self.safe_browsing.is_some() {
            Vec::from_iter(placed.flat_map(|(at, draft)| draft.link.destinations().map(move |url| (at, url))))
        } else {
            Vec::new()
        };
        for (at, refusal) in self.vet(urls).await {
            drafts[at] = Err(refusal);
        }
        guards::hash_passwords(&mut drafts).await?;
        if let Some(workspace_id) = self.make_guest_workspace(actor).await? {
            drafts.iter_mut().flatten().for_each(|draft| draft.link.workspace_id = workspace_id);
        }
        let hopline = self.clone();
        let commit = move |orders: Vec<Order>| {
            let is_large = orders.iter().map(|order| order.drafts.len()).sum::<usize>() > MANY_LINKS;
            let hopline = hopline.clone();
            let work = async move { hopline.db.unless_down(commit_orders(&hopline, orders)).await? };
            async move { if is_large { off_thread(work).await } else { work.await } }
        };
        let creation = self.creates.0.submit(Order { drafts, receipt }, commit).await??;
        Ok(Creation { allowance, ..creation })
    }
}

fn check_bulk_size(links: usize) -> Result<(), Problem> {
    if links > MAX_BULK_LINKS {
        let limit = grouped(MAX_BULK_LINKS as i64);
        return Err(ProblemCode::TooLarge.because(format!("A bulk call takes at most {limit} links. Split it.")));
    }
    Ok(())
}
