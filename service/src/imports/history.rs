//! Turning a source's single clicks into ordinary ones. Each takes the place of one of its link's bare clicks.

use super::{links::met_key, run::Run, sources::SourceClick, totals};
use crate::{
    DAY, Result,
    clicks::{Click, PastClick, store_history},
    db::Batch,
    rollups::{Cell, ClickWrite},
};

impl Run {
    pub async fn take_history(&mut self, sources: Vec<SourceClick>) -> Result<()> {
        let hopline = self.hopline.clone();
        self.wait_for_turn(0).await?;
        let mut clicks = Vec::from_iter(sources.iter().filter_map(|source| self.past_click(source)));
        let mut ids = Vec::from_iter(clicks.iter().map(|(click, _)| click.link_id));
        ids.sort_unstable();
        ids.dedup();
        let mut write = ClickWrite::begin(&hopline.db).await?;
        let select = "SELECT links.id, links.workspace_id, coalesce(imported_clicks, 0), history_from, history_to
            FROM batch CROSS JOIN links LEFT JOIN link_totals ON link_id = links.id WHERE links.id = batch.id";
        type Row = (i64, i64, i64, Option<i64>, Option<i64>);
        let links: foldhash::HashMap<_, _> =
            Batch::of_ids(&ids).all::<Row>(&write.db, select).await?.into_iter().map(|row| (row.0, row)).collect();
        for (id, .., from, to) in links.values() {
            self.known_history.entry(*id).or_insert(from.zip(*to));
        }
        // A source gives its clicks in order, so those within the stretch of an earlier run are here. Others may be too, if
        // that run read their times in another zone, so they only take the places that the link's total has left.
        let mut places: foldhash::HashMap<_, _> = links.values().map(|&(id, _, bare, ..)| (id, bare)).collect();
        clicks.retain(|(click, _)| {
            let Some(left) = places.get_mut(&click.link_id) else { return false };
            let Some((from, to)) = self.known_history[&click.link_id] else { return true };
            let is_new = !(from..=to).contains(&click.at) && *left > 0;
            *left -= i64::from(is_new);
            is_new
        });
        store_history(&mut write, &mut clicks).await?;

        let (mut replaced, mut stretches) = (Vec::new(), Vec::new());
        for clicks in clicks.chunk_by(|a, b| a.0.link_id == b.0.link_id) {
            let ((id, workspace_id, bare, from, to), count) = (links[&clicks[0].0.link_id], clicks.len() as i64);
            let (first, last) = (clicks[0].0.at, clicks[clicks.len() - 1].0.at);
            stretches.push([id, count, first.min(from.unwrap_or(first)), last.max(to.unwrap_or(last))].map(Into::into));
            replaced.push((id, workspace_id, -count.min(bare)));
            self.report.clicks.added += count - count.min(bare);
        }
        totals::change(&write.db, replaced).await?;
        let note = "UPDATE link_totals SET history_clicks = history_clicks + more, history_from = first_at, history_to = last_at FROM batch WHERE link_id = batch.id";
        Batch::new("id, more, first_at, last_at", stretches).run(&write.db, note).await?;
        write.commit().await?;
        self.report.clicks.history_added += clicks.len() as i64;
        self.advance(sources.len()).await
    }

    /// `None` if its link was rejected or is not in the source, or if its time cannot be right.
    fn past_click<'a>(&self, source: &'a SourceClick) -> Option<PastClick<'a>> {
        let domain_id = self.hopline.domain_id(self.workspace_id, Some(self.host_here(source.host.as_deref()))).ok()?;
        let link_id = *self.met.as_ref()?.get(&met_key(domain_id, &source.code))?;
        let &SourceClick { at, country, is_qr, destination, bot_reason, .. } = source;
        let click = Click {
            link_id,
            at,
            visitor: [0; 8],
            country,
            user_agent: &*source.user_agent,
            referrer: source.referrer.as_deref(),
            is_qr,
            destination,
            bot_reason,
        };
        let flags = Cell::BOT * i64::from(source.is_bot == Some(true))
            + Cell::UNIQUE * i64::from(source.is_unique == Some(true));
        (1..self.hopline.clock.now() + DAY).contains(&at).then_some((click, flags))
    }
}
