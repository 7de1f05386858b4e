//! Visitors' reports of links. They wait for an admin, and block nothing by themselves.

use std::sync::Arc;

use hopline_domain::{Problem, text};

use super::{AnyLink, PAGE_SIZE};
use crate::{
    Actor, Hopline, Result, Visitor,
    clock::HOUR,
    db::{Batch, Sql, Transaction, sql},
    limits::Rule,
};

pub const REPORT_REASONS: [&str; 5] = ["Phishing or fraud", "Malware", "Spam", "Illegal content", "Something else"];
const REPORTS_AN_HOUR: u32 = 10;
/// More would tell an admin nothing new.
const KEPT_FOR_A_LINK: i64 = 20;

/// Those whose code has a link.
const OPEN: &str = "FROM reports CROSS JOIN codes
    WHERE codes.domain_id = reports.domain_id AND codes.fold = reports.fold AND codes.code = reports.code AND link_id IS NOT NULL";

pub(super) async fn close_reports(db: &Transaction, link_ids: &[i64]) -> Result<u64> {
    Batch::of_ids(link_ids)
        .run(db, &format!("DELETE FROM reports WHERE id IN (SELECT id {OPEN} AND link_id IN (SELECT id FROM batch))"))
        .await
}

pub struct Report {
    pub at: i64,
    pub reason: String,
    pub details: Option<String>,
}

impl Hopline {
    pub async fn report_link(
        self: &Arc<Self>,
        visitor: &Visitor,
        short_url: &str,
        reason: &str,
        details: &str,
    ) -> Result<()> {
        let details = text::optional_line("details", Some(&details.replace(['\r', '\n', '\t'], " ")), 1000)?;
        if !REPORT_REASONS.contains(&reason) {
            return Err(Problem::invalid("reason", "Choose one of the reasons.").into());
        }
        // Spent first, so that the form is no way to guess codes.
        self.spend(
            &[Rule {
                subject: format!("reports:{}", self.limiter.address(visitor.address)),
                limit: REPORTS_AN_HOUR,
                length: HOUR,
            }],
            1,
            "reports",
        )
        .await?;
        let unknown = || {
            Problem::invalid("short_url", "No link here has this address. Paste the short link, not where it leads.")
        };
        let (_, key, code) = self.link_at(short_url).await?.ok_or_else(unknown)?;
        let insert = "INSERT INTO reports (domain_id, fold, code, at, reason, details) SELECT $1, $2, $3, $4, $5, $6
            WHERE (SELECT count(*) FROM reports WHERE domain_id = $1 AND fold = $2 AND code = $3) < $7";
        self.db
            .write()
            .run(sql!(insert, key.domain_id, key.fold, code, self.clock.now(), reason, details, KEPT_FOR_A_LINK))
            .await
            .map(drop)
    }

    pub async fn reported_link_count(&self, actor: &Actor) -> Result<i64> {
        actor.admin()?;
        self.db.read().one(sql!(format!("SELECT count(DISTINCT link_id) {OPEN}"))).await
    }

    /// The most reported first.
    pub async fn reported_links(&self, actor: &Actor) -> Result<Vec<(AnyLink, Vec<Report>)>> {
        actor.admin()?;
        let (db, mut queue) = (self.db.read(), Vec::new());
        let ids = db
            .all(sql!(
                format!("SELECT link_id {OPEN} GROUP BY link_id ORDER BY count(*) DESC, min(id) LIMIT $1"),
                PAGE_SIZE as i64
            ))
            .await?;
        for any in self.any_links(&ids).await? {
            let rows = db
                .all(sql!(format!("SELECT at, reason, details {OPEN} AND link_id = $1 ORDER BY id DESC"), any.link.id))
                .await?;
            queue.push((any, rows.into_iter().map(|(at, reason, details)| Report { at, reason, details }).collect()));
        }
        Ok(queue)
    }

    /// Those whose link was deleted and has not come back.
    pub(super) async fn forget_reports(&self, before: i64) -> Result<u64> {
        self.db
            .write()
            .run(sql!(format!("DELETE FROM reports WHERE at < $1 AND id NOT IN (SELECT id {OPEN})"), before))
            .await
    }

    pub async fn dismiss_reports(&self, actor: &Actor, link_id: i64) -> Result<()> {
        let admin = actor.admin()?;
        let (label, db) = (self.any_links(&[link_id]).await?.pop().map(|any| any.link.label()), self.db.begin().await?);
        if close_reports(&db, &[link_id]).await? > 0 {
            self.audit(&db, admin, format!("Dismissed the reports of {}", label.unwrap_or_default())).await?;
        }
        Ok(db.commit().await?)
    }
}
