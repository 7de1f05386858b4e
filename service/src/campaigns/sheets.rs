//! A sheet from its preview to its removal.

use std::{sync::Arc, time::Duration};

use hopline_domain::{
    Problem, ProblemCode,
    accounts::Permission,
    campaigns::{RowError, RowPreview, Sheet, SheetState},
    links::Site,
};
use sea_orm::{FromQueryResult, Statement};

use super::{
    fill::Filler,
    recipe::Recipe,
    rows::{SheetRow, column_named},
};
use crate::{
    Actor, Error, Hopline, Result,
    accounts::parse_stored,
    clock::{DAY, timestamp},
    db::{Sql, sql},
    links::named_id,
};

const PREVIEWED_ROWS: usize = 5;
const LISTED_SHEETS: i64 = 100;

/// A row's code, or why it has none.
pub(super) type Outcome = Result<String, String>;

#[derive(FromQueryResult)]
pub(super) struct StoredSheet {
    pub id: i64,
    pub workspace_id: i64,
    pub campaign_id: i64,
    pub domain_id: i64,
    pub campaign: String,
    pub member_id: i64,
    pub is_rate_limited: bool,
    pub file_name: String,
    pub recipe: String,
    columns: String,
    pub reference: i64,
    pub state: String,
    note: Option<String>,
    pub row_count: i64,
    pub rows_done: i64,
    pub rows_rejected: i64,
    errors: String,
    pub earlier_link_id: i64,
    created_at: i64,
}

impl StoredSheet {
    pub async fn load(db: &impl Sql, id: i64) -> Result<Option<Self>> {
        let select = "SELECT sheets.*, workspace_id, campaigns.name AS campaign
            FROM sheets JOIN campaigns ON campaigns.id = campaign_id WHERE sheets.id = $1";
        Ok(Self::find_by_statement(Statement::from_sql_and_values(db.get_database_backend(), select, [id.into()]))
            .one(db)
            .await?)
    }

    pub fn columns(&self) -> Result<Vec<String>> {
        serde_json::from_str(&self.columns).map_err(Error::internal)
    }

    pub fn errors(&self) -> Result<Vec<RowError>> {
        serde_json::from_str(&self.errors).map_err(Error::internal)
    }

    pub fn filler(&self, site: &Site) -> Result<Filler> {
        Ok(Filler::new(&Recipe::read(&self.recipe)?, &self.columns()?, self.reference as usize, site)?)
    }

    /// The rows that begin after `start` others.
    pub async fn part(&self, db: &impl Sql, start: i64) -> Result<Vec<SheetRow>> {
        let cells: Vec<u8> =
            db.one(sql!("SELECT cells FROM sheet_parts WHERE sheet_id = $1 AND start = $2", self.id, start)).await?;
        postcard::from_bytes(&cells).map_err(Error::internal)
    }

    /// The column that names each recipient can change only until the sheet starts.
    async fn choose_reference(&self, db: &impl Sql, name: Option<&str>) -> Result<()> {
        let (Some(name), columns) = (name, self.columns()?) else { return Ok(()) };
        let missing = || {
            Problem::invalid(
                "reference",
                format!("There is no such column. The columns are: {:.300}.", columns.join(", ")),
            )
        };
        let chosen = column_named(&columns, name).ok_or_else(missing)? as i64;
        let choose = "UPDATE sheets SET reference = $1 WHERE id = $2 AND (state = 'preview' OR reference = $1)";
        if db.run(sql!(choose, chosen, self.id)).await? == 0 {
            let why = format!(
                "This sheet's links are already named by the column “{:.100}”.",
                columns[self.reference as usize]
            );
            return Err(ProblemCode::Conflict.because(why).on("reference").into());
        }
        Ok(())
    }

    fn into_sheet(self, preview: Vec<RowPreview>) -> Result<Sheet> {
        let (columns, errors) = (self.columns()?, self.errors()?);
        let Self { id, campaign, file_name, note, row_count: rows, rows_done, rows_rejected, .. } = self;
        let (state, reference, created_at) =
            (parse_stored(self.state)?, columns[self.reference as usize].clone(), timestamp(self.created_at));
        Ok(Sheet {
            id,
            campaign,
            file_name,
            state,
            columns,
            reference,
            rows,
            rows_done,
            rows_rejected,
            note,
            errors,
            preview,
            created_at,
        })
    }
}

impl Hopline {
    /// The newest first.
    pub async fn sheets(&self, actor: &Actor, campaign: &str) -> Result<Vec<Sheet>> {
        let id =
            named_id(self.db.read(), "campaign", actor.require(Permission::EditLinks)?.workspace_id, campaign).await?;
        let select = "SELECT id FROM sheets WHERE campaign_id = $1 AND hash IS NOT NULL ORDER BY id DESC LIMIT $2";
        let mut sheets = Vec::new();
        for id in self.db.read().all(sql!(select, id, LISTED_SHEETS)).await? {
            sheets.extend(
                StoredSheet::load(self.db.read(), id).await?.map(|sheet| sheet.into_sheet(Vec::new())).transpose()?,
            );
        }
        Ok(sheets)
    }

    pub async fn sheet(&self, actor: &Actor, id: i64) -> Result<Sheet> {
        let sheet = self.stored_sheet(self.db.read(), actor, id).await?;
        if sheet.state != <&str>::from(SheetState::Preview) {
            return sheet.into_sheet(Vec::new());
        }
        let (author, filler) = (self.author(actor)?, sheet.filler(&self.site)?);
        let preview = |row: SheetRow| {
            let (long_url, error) = match filler.draft(self, &author, &sheet, &row) {
                Ok(draft) => (Some(draft.link.settings.destination), None),
                Err(problem) => (None, Some(problem.detail)),
            };
            RowPreview { row: row.number, cells: row.cells, long_url, error }
        };
        let preview = sheet.part(self.db.read(), 0).await?.into_iter().take(PREVIEWED_ROWS).map(preview).collect();
        sheet.into_sheet(preview)
    }

    /// The sheet as it would start with this column naming each recipient.
    pub async fn preview_sheet(&self, actor: &Actor, id: i64, reference: Option<&str>) -> Result<Sheet> {
        self.stored_sheet(self.db.read(), actor, id).await?.choose_reference(self.db.write(), reference).await?;
        self.sheet(actor, id).await
    }

    /// Starts making its links, or takes a stopped sheet up again, and waits for them up to `patience`.
    pub async fn start_sheet(
        self: &Arc<Self>,
        actor: &Actor,
        id: i64,
        reference: Option<&str>,
        patience: Duration,
    ) -> Result<Sheet> {
        let change = self.begin_change(0).await?;
        let sheet = self.stored_sheet(&change.db, actor, id).await?;
        sheet.choose_reference(&change.db, reference).await?;
        let expires_at: Option<i64> =
            change.db.one(sql!("SELECT expires_at FROM campaigns WHERE id = $1", sheet.campaign_id)).await?;
        if sheet.rows_done < sheet.row_count && expires_at.is_some_and(|expiry| expiry <= self.clock.now()) {
            return Err(super::has_expired().into());
        }
        let start =
            "UPDATE sheets SET earlier_link_id = (SELECT coalesce(max(id), 0) FROM links WHERE campaign_id = $1)
            WHERE id = $2 AND state = 'preview'";
        change.db.run(sql!(start, sheet.campaign_id, id)).await?;
        let run = "UPDATE sheets SET state = 'running', note = NULL, member_id = $1 WHERE id = $2 AND state IN ('preview', 'stopped')";
        change.db.run(sql!(run, actor.member()?.id, id)).await?;
        self.commit(change).await?;
        if let Ok(Ok(filled)) = tokio::time::timeout(patience, tokio::spawn(self.clone().fill_sheet(id))).await {
            filled?;
        }
        self.sheet(actor, id).await
    }

    /// Its links stay.
    pub async fn delete_sheet(&self, actor: &Actor, id: i64) -> Result<()> {
        self.stored_sheet(self.db.read(), actor, id).await?;
        self.discard_sheet(id).await
    }

    pub(super) async fn discard_sheet(&self, id: i64) -> Result<()> {
        self.db.write().run(sql!("DELETE FROM sheets WHERE id = $1", id)).await?;
        self.forget_rows_of(id).await
    }

    async fn forget_rows_of(&self, id: i64) -> Result<()> {
        for table in ["sheet_parts", "sheet_results"] {
            let forget = format!(
                "DELETE FROM {table} WHERE sheet_id = $1 AND start = (SELECT min(start) FROM {table} WHERE sheet_id = $1)"
            );
            self.db.run_until_done(sql!(forget, id)).await?;
        }
        Ok(())
    }

    /// Removes sheets that were never started, and what deleted campaigns have left.
    pub(crate) async fn forget_campaign_leftovers(&self) -> Result<u64> {
        let unstarted = "DELETE FROM sheets WHERE state IN ('reading', 'preview') AND created_at < $1";
        self.db.write().run(sql!(unstarted, self.clock.now() - DAY)).await?;
        let orphans = "SELECT sheet_id FROM sheet_parts WHERE sheet_id NOT IN (SELECT id FROM sheets)
            UNION SELECT sheet_id FROM sheet_results WHERE sheet_id NOT IN (SELECT id FROM sheets)";
        let orphans: Vec<i64> = self.db.read().all(sql!(orphans)).await?;
        for id in &orphans {
            self.forget_rows_of(*id).await?;
        }
        for table in ["campaign_lengths", "campaign_waits"] {
            self.db
                .write()
                .run(sql!(format!("DELETE FROM {table} WHERE campaign_id NOT IN (SELECT id FROM campaigns)")))
                .await?;
        }
        Ok(orphans.len() as u64)
    }

    /// A sheet may hold anything about its recipients, so it is for editors, and for the maker of the key that sent it.
    pub(super) async fn stored_sheet(&self, db: &impl Sql, actor: &Actor, id: i64) -> Result<StoredSheet> {
        let member = actor.require(Permission::CreateLinks)?;
        let may_see = |sheet: &StoredSheet| {
            sheet.workspace_id == member.workspace_id
                && sheet.row_count > 0
                && (sheet.member_id == member.id || actor.may(Permission::EditLinks))
        };
        Ok(StoredSheet::load(db, id)
            .await?
            .filter(may_see)
            .ok_or_else(|| ProblemCode::NotFound.because("This workspace has no such sheet."))?)
    }
}
