//! Reading an uploaded sheet into the database, from where any process can make its links.

use std::{fs::File, io::Seek, sync::Arc};

use digest_io::IoWrapper;
use hopline_domain::{
    Problem, ProblemCode,
    accounts::Permission,
    campaigns::{MAX_SHEET_ROWS, Sheet, SheetState},
    format::grouped,
};
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;

use super::{
    fill::Filler,
    recipe::Recipe,
    rows::{RowKeeper, SheetRow, column_named},
};
use crate::{
    Actor, Error, Hopline, Result,
    accounts::Via,
    db::{Sql, sql},
    files::check_file_size,
    links::named_id,
    off_thread,
    tables::Table,
};

const SAMPLE_ROWS: usize = 50;
/// Each part's commit rewrites pages all over the indexes, so fewer parts are faster.
const PART_ROWS: usize = 50_000;
const PART_BYTES: usize = 8 << 20;
/// Columns that are likely to name a recipient, best first.
const REFERENCES: [&str; 14] = [
    "reference",
    "ref",
    "id",
    "customer id",
    "contact id",
    "user id",
    "recipient",
    "email",
    "email address",
    "phone",
    "phone number",
    "mobile",
    "mobile number",
    "name",
];

/// A workbook's shared strings are held whole.
static READING: Semaphore = Semaphore::const_new(2);

pub struct Upload {
    pub file: File,
    pub file_name: String,
}

impl Hopline {
    /// Makes no link yet. The same file again, for the same template, is the same sheet.
    pub async fn upload_sheet(self: &Arc<Self>, actor: &Actor, campaign: &str, upload: Upload) -> Result<Sheet> {
        let workspace_id = actor.require(Permission::CreateLinks)?.workspace_id;
        let campaign_id = named_id(self.db.read(), "campaign", workspace_id, campaign).await?;
        let (turn, hopline, uploader) =
            (READING.acquire().await.map_err(Error::internal)?, self.clone(), actor.clone());
        let id = off_thread(async move { (hopline.read_sheet(&uploader, campaign_id, upload).await, turn).0 }).await?;
        self.sheet(actor, id).await
    }

    async fn read_sheet(&self, actor: &Actor, campaign_id: i64, Upload { mut file, file_name }: Upload) -> Result<i64> {
        let (member, db) = (actor.member()?, self.db.write());
        let (recipe, domain_id): (String, i64) =
            self.db.read().one(sql!("SELECT recipe, domain_id FROM campaigns WHERE id = $1", campaign_id)).await?;
        let recipe = Recipe::read(&recipe)?;
        let template = recipe.template(&self.site)?;
        let mut hash = IoWrapper(Sha256::new_with_prefix(format!("{} {domain_id} {}", member.id, recipe.json()?)));
        file.rewind()?;
        check_file_size(std::io::copy(&mut file, &mut hash)?)?;
        let hash = hash.0.finalize().to_vec();
        let same = sql!("SELECT id FROM sheets WHERE campaign_id = $1 AND hash = $2", campaign_id, hash.clone());
        if let Some(id) = self.db.read().optional(same.clone()).await? {
            return Ok(id);
        }

        let mut table =
            Table::open(file, &Vec::from_iter(template.names.iter().map(String::as_str).chain(REFERENCES)))?;
        let sample = table.by_ref().take(SAMPLE_ROWS).collect::<Result<Vec<_>, _>>()?;
        let mut columns = table.columns.clone();
        let mut keeper =
            self.with_site(domain_id, |site| RowKeeper::new(campaign_id, &columns, &sample, site.origin()));
        columns.drain(keeper.returned.clone());

        let reference = REFERENCES.into_iter().find_map(|name| column_named(&columns, name)).unwrap_or(0);
        Filler::new(&recipe, &columns, reference, &self.site)?;

        let file_name: String = file_name.chars().filter(|c| !c.is_control()).take(200).collect();
        let insert =
            "INSERT INTO sheets (campaign_id, member_id, is_rate_limited, file_name, recipe, columns, reference, state,
                row_count, rows_done, rows_rejected, errors, earlier_link_id, created_at, domain_id)
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8, 0, 0, 0, '[]', 0, $9, $10) RETURNING id";
        let (is_limited, columns) =
            (member.user.via != Via::CommandLine, serde_json::to_string(&columns).map_err(Error::internal)?);
        let (state, now) = (<&str>::from(SheetState::Reading), self.clock.now());
        let id: i64 = db
            .one(sql!(
                insert,
                campaign_id,
                member.id,
                is_limited,
                file_name,
                recipe.json()?,
                columns,
                reference as i64,
                state,
                now,
                domain_id
            ))
            .await?;

        // A part is admitted whole, so it must fit in the rate limit.
        let limit = self
            .author(actor)?
            .rules
            .iter()
            .filter(|_| self.settings.rate_limits)
            .map(|rule| rule.limit as usize)
            .min();
        let rows = sample.into_iter().map(Ok).chain(table).map(|row| row.map(|row| keeper.keep(row)));
        let stored = self.store_parts(id, rows, limit.unwrap_or(PART_ROWS).clamp(1, PART_ROWS)).await;
        let finish = "UPDATE sheets SET state = $1, row_count = $2, hash = $3
            WHERE id = $4 AND NOT EXISTS (SELECT 1 FROM sheets WHERE campaign_id = $5 AND hash = $3)";
        if let Ok(rows) = stored
            && db.run(sql!(finish, <&str>::from(SheetState::Preview), rows as i64, hash, id, campaign_id)).await? > 0
        {
            return Ok(id);
        }
        self.discard_sheet(id).await?;
        stored?;
        // A retry got there first.
        self.db.read().one(same).await
    }

    /// Returns the number of rows.
    async fn store_parts(
        &self,
        sheet_id: i64,
        rows: impl Iterator<Item = Result<SheetRow, Problem>>,
        part_rows: usize,
    ) -> Result<usize> {
        let (mut rows, mut stored) = (rows.peekable(), 0);
        while rows.peek().is_some() {
            let (mut part, mut bytes) = (Vec::new(), 0);
            while part.len() < part_rows
                && bytes < PART_BYTES
                && let Some(row) = rows.next().transpose()?
            {
                bytes += row.cells.iter().map(|cell| cell.len() + 8).sum::<usize>();
                part.push(row);
            }
            if stored + part.len() > MAX_SHEET_ROWS {
                let why = format!("A sheet may have at most {} rows. Split it.", grouped(MAX_SHEET_ROWS as i64));
                return Err(ProblemCode::TooLarge.because(why).on("file").into());
            }
            let cells = postcard::to_stdvec(&part).map_err(Error::internal)?;
            self.db
                .write()
                .run(sql!("INSERT INTO sheet_parts VALUES ($1, $2, $3)", sheet_id, stored as i64, cells))
                .await?;
            stored += part.len();
        }
        if stored == 0 {
            return Err(Problem::invalid("file", "The sheet has column names, and no rows below them.").into());
        }
        Ok(stored)
    }
}
