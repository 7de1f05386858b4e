//! Several calls' links in one commit, each call with its own answer.

use std::sync::Arc;

use hopline_domain::Problem;

use super::{
    create::{Created, Creation, Outcomes},
    draft::Draft,
    idempotency::Receipt,
    insert::{Insertion, Placed},
    names,
    stored::StoredLink,
};
use crate::{Hopline, Result};

/// One call's links, on their way to a commit that they share with other calls.
pub(super) struct Order {
    pub drafts: Vec<Result<Draft, Problem>>,
    pub receipt: Option<Receipt>,
}

pub(super) type Answer = Result<Creation<Outcomes>, Problem>;

enum Settled {
    Placed(Vec<Result<Placed, Problem>>, Option<Receipt>),
    /// Its receipt is stored, or is about to be by an earlier order of this commit.
    Repeated(Receipt),
}

pub(super) async fn commit_orders(hopline: &Arc<Hopline>, mut orders: Vec<Order>) -> Result<Vec<Answer>> {
    let change = hopline.begin_creating(orders.iter().map(|order| order.drafts.len()).sum()).await?;
    let now = hopline.clock.now();
    names::refuse_expired_campaigns(&change.db, orders.iter_mut().flat_map(|order| &mut order.drafts).collect(), now)
        .await?;
    let drafts = orders.iter_mut().flat_map(|order| order.drafts.iter_mut().flatten()).collect();
    let mut insertion = Insertion::prepare(hopline, change, drafts).await?;

    let mut settled = Vec::with_capacity(orders.len());
    for Order { drafts, receipt } in orders {
        // A retry may have been committed, here or on another node, since it was admitted.
        settled.push(match receipt {
            Some(receipt) if !receipt.reserve(&insertion.change.db, now).await? => Settled::Repeated(receipt),
            receipt => Settled::Placed(drafts.into_iter().map(|draft| insertion.place(draft?)).collect(), receipt),
        });
    }
    insertion.write(hopline).await?;

    let mut replays = Vec::new();
    for order in &settled {
        match order {
            Settled::Placed(placed, Some(receipt)) => {
                let outcomes =
                    placed.iter().map(|placed| placed.clone().map(|placed| created(hopline, &insertion.links, placed)));
                receipt.save(&insertion.change.db, &Vec::from_iter(outcomes)).await?;
            }
            Settled::Repeated(receipt) => replays.extend(receipt.replay(&insertion.change.db, now).await?),
            Settled::Placed(_, None) => {}
        }
    }

    let links = Arc::new(insertion.commit(hopline).await?);
    let mut replays = replays.into_iter();
    let answer = |order| match order {
        Settled::Repeated(_) => replays.next(),
        Settled::Placed(placed, _) => {
            let (hopline, links) = (hopline.clone(), links.clone());
            let outcome: Outcomes =
                Box::new(placed.into_iter().map(move |placed| Ok(created(&hopline, &links, placed?))));
            Some(Ok(Creation { outcome, allowance: None, is_replayed: false }))
        }
    };
    settled.into_iter().map(answer).collect::<Option<_>>().ok_or_else(|| crate::Error::internal("a receipt is missing"))
}

fn created(hopline: &Hopline, links: &[StoredLink], Placed { at, is_reused, .. }: Placed) -> Created {
    Created { link: links[at].clone().into_link(hopline), is_reused }
}
