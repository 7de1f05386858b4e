//! Making a sheet's links. Each part's links and its results are one commit, so no row is lost or doubled.

use std::sync::Arc;

use hopline_domain::{
    Problem, ProblemCode,
    campaigns::{RowError, SheetState, Template, field_key},
    links::{NewLink, Site},
};

use url::form_urlencoded;

use super::{
    recipe::{REFERENCE, Recipe},
    rows::{SheetRow, column_named},
    sheets::{Outcome, StoredSheet},
};
use crate::{
    Actor, Error, Hopline, Member, Result,
    accounts::Via,
    db::{Sql, sql},
    links::{Author, Draft, Insertion, Reuse},
    off_thread,
};

const LISTED_ERRORS: usize = 100;

/// A template, with the column that fills each of its placeholders.
pub(super) struct Filler {
    template: Template,
    keys: Vec<String>,
    sources: Vec<usize>,
    reference: usize,
    width: usize,
}

impl Filler {
    pub fn new(recipe: &Recipe, columns: &[String], reference: usize, site: &Site) -> Result<Self, Problem> {
        let template = recipe.template(site)?;
        let source = |name: &String| {
            let column = column_named(columns, name);
            column.or((field_key(name) == REFERENCE).then_some(reference)).ok_or_else(|| {
                Problem::invalid(
                    "file",
                    format!("No column fills {{{name}}}. The columns are: {:.300}.", columns.join(", ")),
                )
            })
        };
        let (sources, keys) = (
            template.names.iter().map(source).collect::<Result<_, _>>()?,
            template.names.iter().map(|name| field_key(name)).collect(),
        );
        Ok(Self { template, keys, sources, reference, width: columns.len() })
    }

    pub fn draft(
        &self,
        hopline: &Hopline,
        author: &Author,
        sheet: &StoredSheet,
        row: &SheetRow,
    ) -> Result<Draft, Problem> {
        if row.cells.len() > self.width {
            return Err(ProblemCode::InvalidRequest
                .because("This row has more cells than there are columns. Quote a value that holds a separator, and clear the cells past the last column."));
        }
        let value = |at: usize| row.cells[self.sources[at]].trim();
        let new = NewLink {
            long_url: self.template.fill(value)?,
            reference: Some(row.cells[self.reference].clone()),
            campaign: Some(sheet.campaign.clone()),
            domain: Some(hopline.with_site(sheet.domain_id, |site| site.host().to_owned())),
            ..NewLink::default()
        };
        let mut draft = hopline.draft(author, new, hopline.clock.now())?;
        let fields = self.keys.iter().enumerate().map(|(at, key)| (key, value(at)));
        draft.link.fields = (!self.keys.is_empty())
            .then(|| form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish());
        draft.link.is_made_in_bulk = true;

        draft.fingerprint = Some(row.fingerprint);
        draft.reuse = if sheet.earlier_link_id > 0 { Reuse::UpTo(sheet.earlier_link_id) } else { Reuse::None };
        Ok(draft)
    }
}

impl Hopline {
    /// Takes up the sheets whose process died, or that waited for their rate limit.
    pub(crate) async fn resume_sheets(self: &Arc<Self>) -> Result<u64> {
        let running: Vec<i64> = self
            .db
            .read()
            .all(sql!("SELECT id FROM sheets WHERE state = $1", <&str>::from(SheetState::Running)))
            .await?;
        for id in &running {
            self.clone().fill_sheet(*id).await?;
        }
        Ok(running.len() as u64)
    }

    /// Goes on until the sheet is done, has to wait, or another process turns out to be on it.
    pub(super) async fn fill_sheet(self: Arc<Self>, id: i64) -> Result<()> {
        off_thread(async move {
            loop {
                let problem = match self.db.unless_down(self.fill_next_part(id)).await? {
                    Ok(true) if !self.stopping.is_cancelled() => continue,
                    Err(Error::Refused(problem)) => problem,
                    other => return other.map(drop),
                };
                let (state, note) = match problem.code {
                    ProblemCode::RateLimited => {
                        (SheetState::Running, "It is waiting for the workspace's rate limit.".to_owned())
                    }
                    ProblemCode::Unavailable => {
                        (SheetState::Running, "It is waiting while Hopline is busy.".to_owned())
                    }
                    _ => (SheetState::Stopped, problem.detail),
                };
                let note = sql!(
                    "UPDATE sheets SET state = $1, note = $2 WHERE id = $3 AND state = 'running'",
                    <&str>::from(state),
                    note,
                    id
                );
                return self.db.write().run(note).await.map(drop);
            }
        })
        .await
    }

    /// Says whether there is more for this process to do.
    async fn fill_next_part(&self, id: i64) -> Result<bool> {
        let Some(sheet) = StoredSheet::load(self.db.read(), id)
            .await?
            .filter(|sheet| sheet.state == <&str>::from(SheetState::Running))
        else {
            return Ok(false);
        };
        let _place = self.admit_create()?;
        let (author, filler) = (self.author(&self.uploader(&sheet).await?)?, sheet.filler(&self.site)?);
        let rows = sheet.part(self.db.read(), sheet.rows_done).await?;
        self.spend(&author.rules, rows.len(), "links").await?;
        let mut drafts: Vec<_> = rows.iter().map(|row| filler.draft(self, &author, &sheet, row)).collect();

        let change = self.begin_creating(drafts.len()).await?;
        let current = StoredSheet::load(&change.db, id).await?;
        if current.is_none_or(|current| {
            (current.rows_done, &current.campaign, &current.recipe) != (sheet.rows_done, &sheet.campaign, &sheet.recipe)
        }) {
            return Ok(false);
        }
        let mut insertion = Insertion::prepare(self, change, drafts.iter_mut().flatten().collect()).await?;
        let mut place = |draft: Result<Draft, Problem>| {
            let placed = insertion.place(draft?)?;
            Ok(insertion.links[placed.at].code.clone())
        };
        let outcomes: Vec<Outcome> =
            drafts.into_iter().map(|draft| place(draft).map_err(|problem: Problem| problem.detail)).collect();
        insertion.write(self).await?;

        let mut errors = sheet.errors()?;
        let rejected = rows
            .iter()
            .zip(&outcomes)
            .filter_map(|(row, outcome)| Some(RowError { row: row.number, reason: outcome.as_ref().err()?.clone() }));
        errors.extend(rejected.take(LISTED_ERRORS - errors.len()));
        let (db, done, rejected) = (
            &insertion.change.db,
            sheet.rows_done + rows.len() as i64,
            outcomes.iter().filter(|outcome| outcome.is_err()).count(),
        );
        let state = if done < sheet.row_count { SheetState::Running } else { SheetState::Done };
        let (errors, outcomes) = (
            serde_json::to_string(&errors).map_err(Error::internal)?,
            postcard::to_stdvec(&outcomes).map_err(Error::internal)?,
        );
        db.run(sql!("INSERT INTO sheet_results VALUES ($1, $2, $3)", id, sheet.rows_done, outcomes)).await?;
        let advance = "UPDATE sheets SET rows_done = $1, rows_rejected = rows_rejected + $2, errors = $3, state = $4, note = NULL WHERE id = $5";
        db.run(sql!(advance, done, rejected as i64, errors, <&str>::from(state), id)).await?;
        insertion.commit(self).await?;
        Ok(state == SheetState::Running)
    }

    /// With the rights that they have now.
    async fn uploader(&self, sheet: &StoredSheet) -> Result<Actor> {
        let via = if sheet.is_rate_limited { Via::Job } else { Via::CommandLine };
        let member = Member::find(self.db.read(), via, sql!("WHERE members.id = $1", sheet.member_id)).await?;
        Ok(Actor::Member(
            member.ok_or_else(|| {
                ProblemCode::Forbidden.because("Its uploader has left the workspace, or is suspended.")
            })?,
        ))
    }
}
