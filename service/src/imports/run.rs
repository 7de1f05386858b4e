//! One run of an import, on a thread of its own.

use std::{collections::BTreeSet, fs::File, sync::Arc};

use foldhash::HashMap;
use hopline_domain::{
    Problem, ProblemCode,
    campaigns::{MAX_FILE_MEGABYTES, RowError},
    imports::{Import, ImportState},
};
use tokio::runtime::Handle;

use super::{
    ImportSource,
    convert::Converter,
    domains::NO_HOST,
    manage::cut_off,
    sources::{self, Item, Options},
};
use crate::{
    Actor, Error, Hopline, Result,
    accounts::Via,
    db::{Batch, Sql, sql},
    links::{Author, RowFingerprints},
    outbound::GuardedClient,
};

const LINKS_A_TURN: usize = 25_000;
const BYTES_A_TURN: usize = 8 << 20;
const CLICKS_A_TURN: usize = 50_000;
const LISTED_REMARKS: usize = 100;
const MAX_HOSTS: usize = 200;
/// Of a server's or a dump's links and clicks, once they are a file.
const MAX_CONVERTED_MEGABYTES: u64 = 2048;

pub(super) struct Run {
    pub hopline: Arc<Hopline>,
    actor: Actor,
    pub author: Author,
    pub workspace_id: i64,
    pub report: Import,
    reading: Options,
    pub is_own_export: bool,
    /// Links up to this id were here before.
    pub last_link_id: i64,
    /// By a hash of their code, the links that this run has met. Kept only for a dry run, or if clicks follow.
    pub met: Option<HashMap<u64, i64>>,
    /// For each link that has had a click of this run: the times of the history that it had before.
    pub known_history: HashMap<i64, Option<(i64, i64)>>,
    pub password_hashes: HashMap<String, String>,
    pub fingerprints: RowFingerprints,
    /// By a hash of their old domain and code. Kept only where several old domains become one.
    pub merged_totals: HashMap<u64, i64>,
    /// Those not saved yet, and whether each rejected its row.
    remarks: Vec<(bool, RowError)>,
    remark_counts: [i64; 2],
    items_done: i64,
}

impl Run {
    pub fn new(hopline: &Arc<Hopline>, actor: &Actor, report: Import) -> Result<Self> {
        let (member, mut author, options) = (actor.member()?, hopline.author(actor)?, &report.options);
        // The usual limit would stretch a move over hours.
        author.rules.retain(|_| {
            hopline.settings.rate_limits && (member.is_self_registered || member.links_per_minute.is_some())
        });
        let column = |(field, name): (&String, &String)| {
            Ok((
                field.parse().map_err(|_| Problem::invalid("columns", format!("There is no field “{field:.100}”.")))?,
                name.clone(),
            ))
        };
        let date_order = options
            .date_order
            .as_deref()
            .map(|order| order.replace('-', "_").parse())
            .transpose()
            .map_err(|_| Problem::invalid("date_order", "Choose day_first or month_first."))?;
        let reading = Options {
            columns: options.columns.iter().map(column).collect::<Result<_>>()?,
            date_order,
            timezone: options.timezone.clone(),
        };
        Ok(Self {
            hopline: hopline.clone(),
            actor: actor.clone(),
            workspace_id: member.workspace_id,
            author,
            report,
            reading,
            is_own_export: false,
            last_link_id: 0,
            met: None,
            known_history: HashMap::default(),
            password_hashes: HashMap::default(),
            fingerprints: RowFingerprints::default(),
            merged_totals: HashMap::default(),
            remarks: Vec::new(),
            remark_counts: [0; 2],
            items_done: 0,
        })
    }

    pub fn perform(mut self, source: ImportSource) {
        let (runtime, hopline) = (Handle::current(), self.hopline.clone());
        let outcome = self.file_of(&runtime, source).and_then(|file| self.take(&runtime, &file));
        match outcome {
            Ok(()) if self.report.options.dry_run => self.report.state = ImportState::Checked,
            Ok(()) => self.report.state = ImportState::Done,
            Err(error) => self.report.stop(&error.into()),
        }
        let finish = async {
            if self.report.state == ImportState::Done {
                hopline.forget_import_rows("import_parts", self.report.id).await?;
            }
            self.save(hopline.db.write()).await
        };
        let _ = runtime.block_on(hopline.db.unless_down(finish));
    }

    fn file_of(&mut self, runtime: &Handle, source: ImportSource) -> Result<File> {
        let (hopline, member) = (self.hopline.clone(), self.actor.member()?.clone());
        let is_operator = member.user.via == Via::CommandLine;
        let max_bytes = if is_operator {
            u64::MAX
        } else if member.is_self_registered {
            MAX_FILE_MEGABYTES << 20
        } else {
            MAX_CONVERTED_MEGABYTES << 20
        };
        let file = match source {
            ImportSource::Kept(id) => {
                runtime.block_on(hopline.forget_import_rows("import_remarks", id))?;
                return runtime.block_on(hopline.kept_file(id));
            }
            ImportSource::File { file, .. } if !sources::layout(file.try_clone()?, &Options::default())?.is_dump => {
                file
            }
            // Converted before it is kept, since its log holds visitors' addresses.
            ImportSource::File { file, .. } => {
                self.report.is_dump = true;
                let mut converter = Converter::new(hopline.scratch_file()?, max_bytes)?;
                sources::read_file(file, &self.reading, &mut |item| converter.write(item))?;
                converter.finish()?
            }
            ImportSource::Server { kind, url, api_key } => {
                let mut converter = Converter::new(runtime.block_on(hopline.admit_file(&self.actor))?, max_bytes)?;
                let anywhere = is_operator.then(GuardedClient::for_operator);
                let sink = async |items: Vec<Item>| {
                    self.report.rows += items.iter().filter(|item| !matches!(item, Item::Click(_))).count() as i64;
                    items.into_iter().try_for_each(|item| converter.write(item))?;
                    Ok(self.save(hopline.db.write()).await?)
                };
                runtime.block_on(sources::read_remote(
                    anywhere.as_ref().unwrap_or(&hopline.outbound),
                    kind,
                    &url,
                    &api_key,
                    sink,
                ))?;
                converter.finish()?
            }
        };
        if self.report.options.dry_run && !is_operator {
            runtime.block_on(hopline.keep_file(self.report.id, &file))?;
        }
        Ok(file)
    }

    fn take(&mut self, runtime: &Handle, file: &File) -> Result<()> {
        self.survey(file)?;
        let (hopline, reading) = (self.hopline.clone(), self.reading.clone());
        self.settle_domains(&runtime.block_on(hopline.imports(&self.actor))?)?;
        self.last_link_id = runtime.block_on(hopline.db.read().one(sql!("SELECT last_link_id FROM feed_head")))?;
        self.met = (self.report.options.dry_run || self.report.clicks.history_in_source > 0).then(HashMap::default);
        // A turn is admitted whole, so it must fit in the rate limit.
        let size = self.author.rules.iter().map(|rule| rule.limit as usize).fold(LINKS_A_TURN, usize::min);
        let (mut links, mut bytes) = (Vec::new(), 0);
        sources::read_file(file.try_clone()?, &reading, &mut |item| {
            match item {
                Item::Link(link) => {
                    bytes += link.new.long_url.len() + link.new.rules.as_ref().map_or(0, |rules| 1000 * rules.len());
                    links.push(Ok(*link));
                }
                Item::Rejected { row, reason } => links.push(Err(RowError { row, reason })),
                Item::Click(_) => {}
            }
            if links.len() >= size || bytes >= BYTES_A_TURN {
                (runtime.block_on(self.take_links(std::mem::take(&mut links)))?, bytes = 0).0
            }
            Ok(())
        })?;
        runtime.block_on(self.take_links(links))?;
        if self.report.options.dry_run || self.report.clicks.history_in_source == 0 {
            return Ok(());
        }
        let mut clicks = Vec::new();
        sources::read_file(file.try_clone()?, &reading, &mut |item| {
            if let Item::Click(click) = item {
                clicks.push(click);
            }
            if clicks.len() >= CLICKS_A_TURN {
                runtime.block_on(self.take_history(std::mem::take(&mut clicks)))?;
            }
            Ok(())
        })?;
        runtime.block_on(self.take_history(clicks))
    }

    /// Reads the whole file, so that whatever must be asked is asked before anything is written.
    fn survey(&mut self, file: &File) -> Result<()> {
        let (layout, report) = (sources::layout(file.try_clone()?, &self.reading)?, &mut self.report);
        (self.is_own_export, report.columns, report.rows) = (layout.is_own_export, layout.columns, 0);
        report.options.columns.extend(layout.mapping.into_iter().map(|(field, column)| (field.to_string(), column)));
        let mut hosts = BTreeSet::new();
        sources::read_file(file.try_clone()?, &self.reading, &mut |item| {
            match item {
                Item::Click(_) => report.clicks.history_in_source += 1,
                Item::Rejected { .. } => report.rows += 1,
                Item::Link(link) => {
                    report.rows += 1;
                    hosts.insert(link.host.unwrap_or_else(|| NO_HOST.to_owned()));
                }
            }
            if hosts.len() > MAX_HOSTS {
                return Err(Problem::invalid(
                    "columns",
                    format!("The links are on more than {MAX_HOSTS} short domains. Check the columns."),
                ));
            }
            Ok(())
        })?;
        report.hosts = hosts.into_iter().collect();
        Ok(())
    }

    pub fn remark(&mut self, is_rejected: bool, remark: RowError) {
        let remark = RowError { reason: format!("{:.1000}", remark.reason.replace(char::is_control, " ")), ..remark };
        let listed = if is_rejected { &mut self.report.rejected } else { &mut self.report.notes };
        listed.extend((listed.len() < LISTED_REMARKS).then(|| remark.clone()));
        self.report.rows_rejected += i64::from(is_rejected);
        self.remarks.push((is_rejected, remark));
    }

    /// Saves the progress after `items` more. Fails if the import was removed, or this process is stopping.
    pub async fn advance(&mut self, items: usize) -> Result<()> {
        let (hopline, report) = (self.hopline.clone(), &mut self.report);
        let all = report.rows + if report.options.dry_run { 0 } else { report.clicks.history_in_source };
        self.items_done += items as i64;
        report.percent_done = if all == 0 { 100 } else { (100 * self.items_done / all).min(100) as u8 };
        let row = |(is_rejected, RowError { row, reason }): (bool, RowError)| {
            let count = &mut self.remark_counts[usize::from(is_rejected)];
            *count += 1;
            [report.id.into(), is_rejected.into(), (*count - 1).into(), i64::from(row).into(), reason.into()]
        };
        let (rows, db) = (Vec::from_iter(self.remarks.drain(..).map(row)), hopline.db.begin().await?);
        Batch::new("import_id, is_rejected, number, source_row, reason", rows)
            .insert_into(&db, "import_remarks")
            .await?;
        self.save(&db).await?;
        db.commit().await?;
        if hopline.is_draining() { Err(cut_off().into()) } else { Ok(()) }
    }

    pub async fn save(&self, db: &impl Sql) -> Result<()> {
        let running_at = (self.report.state == ImportState::Running).then(|| self.hopline.clock.now());
        let save = sql!(
            "UPDATE imports SET report = $1, running_at = $2 WHERE id = $3",
            serde_json::to_string(&self.report).map_err(Error::internal)?,
            running_at,
            self.report.id
        );
        if db.run(save).await? == 0 { Err(ProblemCode::Gone.because("The import was removed.").into()) } else { Ok(()) }
    }

    /// Waits for the rate limit and for the end of an overload. Fails if the importer has lost the right meanwhile.
    pub async fn wait_for_turn(&self, links: usize) -> Result<()> {
        let (hopline, member) = (&self.hopline, self.actor.member()?);
        loop {
            let current =
                crate::Member::find(hopline.db.read(), member.user.via, sql!("WHERE members.id = $1", member.id))
                    .await?;
            Actor::Member(current.ok_or_else(|| {
                ProblemCode::Forbidden.because("Its importer has left the workspace, or is suspended.")
            })?)
            .require(hopline_domain::accounts::Permission::EditLinks)?;
            let admitted = match hopline.admit_create().map(drop) {
                Ok(()) => hopline.spend(&self.author.rules, links, "links").await.map(drop),
                refused => refused,
            };
            let Some(seconds) =
                admitted.as_ref().err().and_then(|refusal| refusal.retry_after).filter(|_| !hopline.is_draining())
            else {
                return Ok(admitted?);
            };
            self.save(hopline.db.write()).await?;
            tokio::time::sleep(std::time::Duration::from_secs(seconds.min(5).into())).await;
        }
    }
}
