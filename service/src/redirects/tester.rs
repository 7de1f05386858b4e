//! "Where would this visitor go?", by the same code that sends real ones.

use hopline_domain::{
    accounts::Permission,
    links::{Choice, Imagined, Route, Side, Traits, forwarding::forward_query},
};

use super::{Followed, smart::closure};
use crate::{Actor, Hopline, Result, links::LinkRef};

impl Hopline {
    /// Counts no click and spends no use.
    pub async fn route(&self, actor: &Actor, name: LinkRef<'_>, mut visitor: Imagined) -> Result<Route> {
        let link = self.stored_link(self.db.read(), actor.require(Permission::Read)?.workspace_id, name).await?;
        let (behaviour, now) = (link.behaviour(), visitor.at.get_or_insert(self.clock.timestamp()).as_millisecond());
        if visitor.country.is_empty()
            && let Some(code) = self.recorder.get().and_then(|recorder| recorder.country_of(visitor.address?))
        {
            visitor.country = String::from_utf8_lossy(&code).into_owned();
        }
        let is_spent = behaviour.max_clicks.is_some_and(|limit| link.uses >= limit.into());
        let closed =
            link.cached().target.and_then(|target| closure(&target, now)).or(is_spent.then_some(Followed::Spent));
        let (choice, reason) = match closed {
            Some(Followed::Expired) => (Some(Choice::Fallback), "The link has expired.".to_owned()),
            Some(Followed::Spent) => (Some(Choice::Fallback), "The link has spent its click limit.".to_owned()),
            Some(Followed::Blocked(_)) => (None, "The link is blocked.".to_owned()),
            Some(Followed::Paused) => (None, "The link's campaign is paused.".to_owned()),
            Some(_) => (None, "The link has not started.".to_owned()),
            None => match behaviour.choose(&visitor, || self.lot(link.id, visitor.address(), &visitor.user_agent)) {
                rule @ Choice::Rule(at) => (Some(rule), format!("Rule {} is the first that fits.", at + 1)),
                choice if behaviour.split.is_empty() => (Some(choice), "No rule fits.".to_owned()),
                side => (Some(side), "No rule fits, so the split decides, by address and user agent.".to_owned()),
            },
        };
        let destination = choice.and_then(|choice| {
            behaviour.destination(choice).or((choice == Choice::Own).then_some(&link.settings.destination))
        });
        let forwarded = |url: &str| {
            forward_query(url, visitor.query())
                .filter(|_| link.settings.forward_query)
                .unwrap_or_else(|| url.to_owned())
        };
        let is_split = !behaviour.split.is_empty() && matches!(choice, Some(Choice::Own | Choice::Side(_)));
        let own = Side { long_url: link.settings.destination.clone(), percent: 100 - behaviour.split_percent() as u8 };
        let sides = behaviour.split.iter().chain([&own]).filter(|side| is_split && side.percent > 0);
        Ok(Route {
            sides: sides.map(|side| Side { long_url: forwarded(&side.long_url), percent: side.percent }).collect(),
            needs_password: behaviour.password_hash.is_some() && choice.is_some_and(|way| way != Choice::Fallback),
            long_url: destination.map(forwarded),
            rule: if let Some(Choice::Rule(at)) = choice { Some(at + 1) } else { None },
            reason,
        })
    }
}
