//! Starting imports, and reading their reports.

use std::{
    fs::File,
    io::{Read, Seek, Write},
    sync::Arc,
    time::Duration,
};

use hopline_domain::{
    Problem, ProblemCode,
    accounts::Permission,
    campaigns::RowError,
    imports::{Import, ImportOptions, ImportState},
};
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use super::{Remote, run::Run};
use crate::{
    Actor, DAY, Download, Error, Hopline, Result,
    clock::MINUTE,
    db::{Query, Sql, sql},
    overload::too_busy,
    tables::CsvWriter,
};

const RENEWED_EVERY: Duration = Duration::from_secs(20);
const SILENT_AFTER: i64 = 2 * MINUTE;
const FILE_KEPT_FOR: i64 = DAY;
const REPORT_KEPT_FOR: i64 = 30 * DAY;
const PART_BYTES: u64 = 2 << 20;
static RUNS: Semaphore = Semaphore::const_new(4);

pub enum ImportSource {
    File {
        file: File,
        name: String,
    },
    Server {
        kind: Remote,
        url: String,
        api_key: String,
    },
    /// The file that an import has kept from its dry run.
    Kept(i64),
}

impl Hopline {
    /// Returns its id. It goes on in this process, and running it again finishes one that was cut off.
    pub async fn start_import(
        self: &Arc<Self>,
        actor: &Actor,
        source: ImportSource,
        mut options: ImportOptions,
    ) -> Result<i64> {
        let (workspace_id, now) = (actor.require(Permission::EditLinks)?.workspace_id, self.clock.now());
        let (earlier, name) = match &source {
            ImportSource::File { name, .. } => (None, name.chars().filter(|c| !c.is_control()).take(200).collect()),
            ImportSource::Server { url, .. } => (None, format!("{:.200}", crate::screening::host_of(url))),
            ImportSource::Kept(id) => (Some(self.import(actor, *id).await?), String::new()),
        };
        if earlier.as_ref().is_some_and(|import| !import.can_start) {
            return Err(ProblemCode::Conflict
                .because("This import is running or over, or its file is no longer kept.")
                .into());
        }
        let dump = earlier.as_ref().filter(|import| import.is_dump);
        if let Some(zone) = dump.map(|import| &import.options.timezone) {
            if options.timezone.is_some() && options.timezone != *zone {
                let why = "This dump's times are read already. Upload it again with that zone.";
                return Err(Problem::invalid("timezone", why).into());
            }
            options.timezone = zone.clone();
        }
        let is_dump = dump.is_some();
        let (id, source_name, created_at) =
            earlier.map_or((0, name, self.clock.timestamp()), |import| (import.id, import.source, import.created_at));
        let mut run = Run::new(
            self,
            actor,
            Import { id, source: source_name, created_at, options, is_dump, ..Import::default() },
        )?;
        let (place, change) = (RUNS.try_acquire().map_err(|_| too_busy())?, self.begin_change(0).await?);
        let running = sql!(
            "SELECT id FROM imports WHERE workspace_id = $1 AND running_at > $2",
            workspace_id,
            now - SILENT_AFTER
        );
        if let Some(other) = change.db.optional::<i64>(running).await? {
            return Err(ProblemCode::Conflict
                .because(format!("Import {other} of this workspace is still running. Wait for it, or remove it."))
                .into());
        }
        if id == 0 {
            run.report.id = change
                .db
                .one(sql!(
                    "INSERT INTO imports (workspace_id, created_at, report) VALUES ($1, $2, '') RETURNING id",
                    workspace_id,
                    now
                ))
                .await?;
        }
        run.save(&change.db).await?;
        self.commit(change).await?;
        let id = run.report.id;
        let renewal = AbortOnDropHandle::new(tokio::spawn(self.clone().keep_renewing(id)));
        tokio::task::spawn_blocking(move || (run.perform(source), place, renewal).0);
        Ok(id)
    }

    /// One step of a run may be long, as with a large dump or a slow server.
    async fn keep_renewing(self: Arc<Self>, id: i64) {
        loop {
            tokio::time::sleep(RENEWED_EVERY).await;
            let renew = "UPDATE imports SET running_at = $1 WHERE id = $2 AND running_at IS NOT NULL";
            let _ = self.db.unless_down(self.db.write().run(sql!(renew, self.clock.now(), id))).await;
        }
    }

    pub async fn import(&self, actor: &Actor, id: i64) -> Result<Import> {
        let found = self
            .find_imports(sql!("workspace_id = $1 AND id = $2", actor.require(Permission::EditLinks)?.workspace_id, id))
            .await?
            .pop();
        Ok(found.ok_or_else(|| ProblemCode::NotFound.because("This workspace has no such import."))?)
    }

    /// As it is once it has stopped running, or `patience` has run out.
    pub async fn awaited_import(&self, actor: &Actor, id: i64, patience: Duration) -> Result<Import> {
        let start = std::time::Instant::now();
        loop {
            let import = self.import(actor, id).await?;
            if import.state != ImportState::Running || start.elapsed() >= patience {
                return Ok(import);
            }
            tokio::time::sleep((start.elapsed() / 8).clamp(Duration::from_millis(5), Duration::from_millis(250))).await;
        }
    }

    /// The newest twenty.
    pub async fn imports(&self, actor: &Actor) -> Result<Vec<Import>> {
        self.find_imports(sql!("workspace_id = $1", actor.require(Permission::EditLinks)?.workspace_id)).await
    }

    /// Stops it, and forgets its file and its report. Its links stay.
    pub async fn remove_import(&self, actor: &Actor, id: i64) -> Result<()> {
        self.db.write().run(sql!("DELETE FROM imports WHERE id = $1", self.import(actor, id).await?.id)).await?;
        self.forget_import_rows("import_parts", id).await.map(drop)
    }

    /// Every row that was rejected, or else every row with a note, from the place `after` on, some thousands at a time.
    pub async fn import_remarks(
        &self,
        actor: &Actor,
        id: i64,
        is_rejected: bool,
        after: usize,
    ) -> Result<Vec<RowError>> {
        let select = "SELECT source_row, reason FROM import_remarks WHERE import_id = $1 AND is_rejected = $2 AND number >= $3 ORDER BY number LIMIT 5000";
        let rows: Vec<(i64, String)> =
            self.db.read().all(sql!(select, self.import(actor, id).await?.id, is_rejected, after as i64)).await?;
        Ok(rows.into_iter().map(|(row, reason)| RowError { row: row as u32, reason }).collect())
    }

    pub async fn download_import_remarks(self: &Arc<Self>, actor: &Actor, id: i64) -> Result<Download> {
        let (hopline, actor, id) = (self.clone(), actor.clone(), self.import(actor, id).await?.id);
        Download::start(format!("hopline-import-{id}.csv"), move |runtime, output| {
            let mut csv = CsvWriter::new(output)?;
            csv.row(["row", "outcome", "reason"])?;
            for (is_rejected, outcome) in [(true, "rejected"), (false, "imported")] {
                let mut written = 0;
                while let remarks @ [_, ..] =
                    &runtime.block_on(hopline.import_remarks(&actor, id, is_rejected, written))?[..]
                {
                    remarks
                        .iter()
                        .try_for_each(|remark| csv.row([&*remark.row.to_string(), outcome, &remark.reason]))?;
                    written += remarks.len();
                }
            }
            Ok(csv.finish().map(drop)?)
        })
    }

    async fn find_imports(&self, test: Query) -> Result<Vec<Import>> {
        let text = format!(
            "SELECT report, running_at, EXISTS (SELECT 1 FROM import_parts WHERE import_id = id AND number = 0)
            FROM imports WHERE {} ORDER BY id DESC LIMIT 20",
            test.text
        );
        let import = |(json, running_at, has_file): (String, Option<i64>, bool)| {
            let mut import: Import = serde_json::from_str(&json).map_err(Error::internal)?;
            if running_at.is_some_and(|at| at <= self.clock.now() - SILENT_AFTER) {
                import.stop(&cut_off());
            }
            import.can_start = has_file && import.state != ImportState::Running;
            Ok(import)
        };
        self.db.read().all(Query { text, ..test }).await?.into_iter().map(import).collect()
    }

    /// The first part is written last, so that it stands for the whole.
    pub(super) async fn keep_file(&self, id: i64, mut file: &File) -> Result<()> {
        for number in (0..file.metadata()?.len().div_ceil(PART_BYTES)).rev() {
            let mut bytes = Vec::new();
            file.seek(std::io::SeekFrom::Start(number * PART_BYTES))?;
            file.take(PART_BYTES).read_to_end(&mut bytes)?;
            self.db.write().run(sql!("INSERT INTO import_parts VALUES ($1, $2, $3)", id, number as i64, bytes)).await?;
        }
        Ok(())
    }

    pub(super) async fn kept_file(&self, id: i64) -> Result<File> {
        let (mut file, db) = (self.scratch_file()?, self.db.snapshot().await?);
        for number in 0_i64.. {
            match db
                .optional::<Vec<u8>>(sql!(
                    "SELECT bytes FROM import_parts WHERE import_id = $1 AND number = $2",
                    id,
                    number
                ))
                .await?
            {
                Some(bytes) => file.write_all(&bytes)?,
                None => break,
            }
        }
        Ok(file)
    }

    pub(super) async fn forget_import_rows(&self, table: &str, id: i64) -> Result<u64> {
        let rows = if table == "import_parts" { 4 } else { 5000 };
        let forget = format!(
            "DELETE FROM {table} WHERE import_id = $1 AND number IN (SELECT number FROM {table} WHERE import_id = $1 ORDER BY number LIMIT {rows})"
        );
        self.db.run_until_done(sql!(forget, id)).await
    }

    pub(crate) async fn forget_imports(&self) -> Result<u64> {
        let now = self.clock.now();
        let mut forgotten =
            self.db.write().run(sql!("DELETE FROM imports WHERE created_at < $1", now - REPORT_KEPT_FOR)).await?;
        for (table, since) in [("import_parts", now - FILE_KEPT_FOR), ("import_remarks", 0)] {
            let lapsed = format!(
                "SELECT DISTINCT import_id FROM {table} WHERE import_id NOT IN (SELECT id FROM imports WHERE created_at > $1)"
            );
            for id in self.db.read().all(sql!(lapsed, since)).await? {
                forgotten += self.forget_import_rows(table, id).await?;
            }
        }
        Ok(forgotten)
    }
}

pub(super) fn cut_off() -> Problem {
    ProblemCode::Unavailable.because("It was cut off. Run it again: that adds only what is still missing.")
}
