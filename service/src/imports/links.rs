//! Taking in one turn's links, with their totals, in one commit.

use hopline_domain::{ProblemCode, campaigns::RowError, imports::ImportedRow, links::code};
use siphasher::sip::SipHasher13;

use super::{
    arrival::Guards,
    run::Run,
    sources::SourceLink,
    totals::{self, Total},
};
use crate::{
    Result,
    accounts::passwords,
    clock::timestamp,
    db::Batch,
    links::{Insertion, Placed, StoredLink, note_backdated},
    screening::save_blocks,
};

const PREVIEWED: usize = 5;
/// Each takes a core for some tens of milliseconds.
const MAX_PASSWORDS: usize = 1000;
const LESS_GUARDED: &str =
    "In the source it has a password, a ban, an expiry or a spent limit that it lacks here. It was left as it is.";

/// What a run knows a link by.
pub(super) fn met_key(domain_id: i64, code: &str) -> u64 {
    SipHasher13::new_with_keys(domain_id as u64, 0).hash(code::normalized(code.into()).unwrap_or_default().as_bytes())
}

impl Run {
    pub async fn take_links(&mut self, rows: Vec<Result<SourceLink, RowError>>) -> Result<()> {
        let (hopline, is_dry, count) = (self.hopline.clone(), self.report.options.dry_run, rows.len());
        self.wait_for_turn(if is_dry { 0 } else { count }).await?;
        for password in rows.iter().flatten().filter_map(|link| link.new.password.as_ref()) {
            if self.password_hashes.len() < MAX_PASSWORDS && !self.password_hashes.contains_key(password) {
                self.password_hashes
                    .insert(password.clone(), if is_dry { String::new() } else { passwords::hash(password).await? });
            }
        }
        let mut rows = Vec::from_iter(rows.into_iter().map(|row| row.map(|link| self.arrive(link))));
        let drafts = rows.iter_mut().flatten().filter_map(|(_, draft)| draft.as_mut().ok()).collect();
        let mut insertion = Insertion::prepare(&hopline, hopline.begin_creating(count).await?, drafts).await?;
        let mut totals = Vec::new();
        for row in rows {
            let (arrival, draft) = match row {
                Ok(row) => row,
                Err(unread) => {
                    self.remark(true, unread);
                    continue;
                }
            };
            let named = |reason: &str| RowError {
                row: arrival.row,
                reason: if arrival.code.is_empty() {
                    reason.to_owned()
                } else {
                    format!("/{}: {reason}", arrival.code)
                },
            };
            self.report.clicks.in_source += arrival.total;
            let placed = draft
                .and_then(|draft| insertion.place(draft))
                .and_then(|placed| Ok((placed, self.meet(&insertion.links[placed.at])? || placed.is_reused)));
            match placed {
                Err(problem) => {
                    let is_taken = problem.code == ProblemCode::AliasTaken && problem.detail.contains("is taken");
                    self.remark(
                        true,
                        named(if is_taken { "This code belongs to a different link." } else { &problem.detail }),
                    );
                    self.report.clicks.on_rejected_rows += arrival.total;
                }
                Ok((Placed { at, is_revived, .. }, is_known)) => {
                    let link = &insertion.links[at];
                    *if is_known { &mut self.report.unchanged } else { &mut self.report.created } += 1;
                    let mut notes = Vec::from_iter(arrival.notes.iter().map(String::as_str).filter(|_| !is_known));
                    let further = [
                        (
                            !is_known && link.aliases.len() < arrival.aliases,
                            "A further code belongs to a different link.",
                        ),
                        (is_revived, "It had been deleted here, and is back."),
                        (is_known && arrival.guards.has_any_beyond(Guards::of(link)), LESS_GUARDED),
                    ];
                    notes.extend(further.into_iter().filter_map(|(holds, note)| holds.then_some(note)));
                    if !notes.is_empty() {
                        self.remark(false, named(&notes.join(" ")));
                    }
                    self.preview(link, arrival.row, arrival.total);
                    self.report.clicks.here_already += arrival.total;
                    let total = self.merged_total(&arrival);
                    totals.extend((total > 0 || is_known).then_some((at, total, is_known)));
                }
            }
        }
        if !is_dry {
            insertion.write(&hopline).await?;
            note_backdated(&insertion.change.db, self.workspace_id).await?;
        }
        let totals =
            totals.into_iter().map(|(at, total, is_known)| Total { link: &insertion.links[at], total, is_known });
        let raised = totals::raise(&insertion.change.db, totals.collect(), self.is_own_export, is_dry).await?;
        self.report.clicks.added += raised.added;
        self.report.clicks.here_already -= raised.added;
        // A stretch that covers all time lets none of their history in.
        self.known_history.extend(raised.counted_here.into_iter().map(|id| (id, Some((i64::MIN, i64::MAX)))));
        if is_dry {
            drop(insertion)
        } else {
            self.commit(insertion).await?
        }
        self.advance(count).await
    }

    /// Says whether a dry run has met this link in an earlier turn, whose links it did not keep.
    fn meet(&mut self, link: &StoredLink) -> Result<bool, hopline_domain::Problem> {
        let (Some(met), key) = (&mut self.met, || met_key(link.domain_id, &link.code)) else { return Ok(false) };
        if !self.report.options.dry_run {
            met.insert(key(), link.id);
            return Ok(false);
        }
        let destination = SipHasher13::new().hash(link.settings.destination.as_bytes()) as i64;
        match met.get(&key()) {
            None => Ok(met.insert(key(), destination).is_some()),
            Some(earlier) if *earlier == destination => Ok(true),
            Some(_) => Err(ProblemCode::AliasTaken.because("It is taken.")),
        }
    }

    fn preview(&mut self, link: &StoredLink, row: u32, clicks: i64) {
        if self.report.preview.len() < PREVIEWED {
            let short_link =
                self.hopline.with_site(link.domain_id, |site| format!("{}/{}", site.authority(), link.code));
            self.report.preview.push(ImportedRow {
                row,
                short_link,
                long_url: link.settings.destination.clone(),
                title: link.settings.title.clone(),
                created_at: timestamp(link.created_at),
                clicks,
            });
        }
    }

    /// It warms no cache, since most old links are never visited again.
    async fn commit(&self, mut insertion: Insertion) -> Result<()> {
        let change = &mut insertion.change;
        let new = Vec::from_iter(insertion.links.iter().filter(|link| change.link_ids.contains(&link.id)));
        let uses = new.iter().filter(|link| link.uses > 0).map(|link| [link.id.into(), link.uses.into()]);
        Batch::new("link_id, used", Vec::from_iter(uses)).insert_into(&change.db, "link_uses").await?;
        save_blocks(change, &Vec::from_iter(new.iter().filter_map(|link| Some((*link, Some(*link.block.clone()?))))))
            .await?;
        self.hopline.metrics.links_made.inc_by(new.len() as u64);
        self.hopline.commit(insertion.change).await
    }
}
