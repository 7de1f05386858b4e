//! Answering a retried create with its first answer. The answer is committed with the links themselves.

use digest_io::IoWrapper;
use hopline_domain::{Problem, ProblemCode, links::NewLink, text};
use sha2::{Digest, Sha256};

use super::create::{Created, Creation, Outcomes};
use crate::{
    Error, Hopline, Result,
    clock::DAY,
    db::{Sql, Transaction, sql},
};

const KEPT_FOR: i64 = DAY;

pub(super) struct Receipt {
    subject: String,
    key: String,
    requests: IoWrapper<Sha256>,
}

impl Receipt {
    pub fn new(subject: &str, key: &str) -> Result<Self> {
        Ok(Self {
            subject: subject.to_owned(),
            key: text::line("Idempotency-Key", key, 255)?,
            requests: IoWrapper(Sha256::new()),
        })
    }

    /// Call it for each of the call's requests, in order. A password is left out, since this hash is quick to guess from.
    pub fn cover(&mut self, request: &Result<NewLink, Problem>) {
        let guarded = request.as_ref().ok().filter(|new| new.password.as_ref().is_some_and(|text| !text.is_empty()));
        let masked = guarded.map(|new| Ok(NewLink { password: Some("*".to_owned()), ..new.clone() }));
        let _ = serde_json::to_writer(&mut self.requests, masked.as_ref().unwrap_or(request));
    }

    fn request_hash(&self) -> Vec<u8> {
        self.requests.0.clone().finalize().to_vec()
    }

    /// What to answer if this key was used before.
    pub async fn replay(&self, db: &impl Sql, now: i64) -> Result<Option<Result<Creation<Outcomes>, Problem>>> {
        let select = "SELECT request_hash, answer FROM receipts WHERE subject = $1 AND key = $2 AND at > $3";
        let earlier: Option<(Vec<u8>, String)> =
            db.optional(sql!(select, &self.subject, &self.key, now - KEPT_FOR)).await?;
        let Some((request_hash, answer)) = earlier else { return Ok(None) };
        if request_hash != self.request_hash() {
            let why = "This Idempotency-Key was used with a different body. Use a new key for a new request.";
            return Ok(Some(Err(ProblemCode::IdempotencyKeyReused.because(why))));
        }
        let outcome = Box::new(serde_json::from_str::<Vec<_>>(&answer).map_err(Error::internal)?.into_iter());
        Ok(Some(Ok(Creation { outcome, allowance: None, is_replayed: true })))
    }

    /// Takes the key, unless it is in use.
    pub async fn reserve(&self, db: &Transaction, now: i64) -> Result<bool> {
        let reserve = "INSERT INTO receipts VALUES ($1, $2, $3, $4, '')
            ON CONFLICT (subject, key) DO UPDATE SET at = $3, request_hash = $4 WHERE receipts.at <= $5";
        Ok(db.run(sql!(reserve, &self.subject, &self.key, now, self.request_hash(), now - KEPT_FOR)).await? > 0)
    }

    pub async fn save(&self, db: &Transaction, outcomes: &[Result<Created, Problem>]) -> Result<()> {
        let answer = serde_json::to_string(outcomes).map_err(Error::internal)?;
        let save = "UPDATE receipts SET answer = $3 WHERE subject = $1 AND key = $2";
        db.run(sql!(save, &self.subject, &self.key, answer)).await.map(drop)
    }
}

impl Hopline {
    pub(crate) async fn forget_receipts(&self) -> Result<u64> {
        let forget =
            "DELETE FROM receipts WHERE (subject, key) IN (SELECT subject, key FROM receipts WHERE at < $1 LIMIT 1000)";
        self.db.run_until_done(sql!(forget, self.clock.now() - KEPT_FOR)).await
    }
}
