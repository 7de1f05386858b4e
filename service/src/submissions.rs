//! Letting a submitted form take effect once, on any node, however often it arrives.

use std::{net::IpAddr, time::Duration};

use hopline_domain::ProblemCode;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};

use crate::{
    Error, Hopline, Result,
    clock::{DAY, MINUTE},
    db::{Sql, sql},
    limits::Rule,
    secret,
};

/// An older form is refused, since the record of its first arrival may be gone.
const TOKEN_LIFE: i64 = 7 * DAY;
const ANSWER_LIFE: i64 = MINUTE;
const FORMS_A_MINUTE: u32 = 600;
/// How long a repeat waits for the first arrival's answer.
const PATIENCE: Duration = Duration::from_secs(30);
const LOOK_EVERY: Duration = Duration::from_millis(40);

/// One filled-in form. The same token with other content is another.
pub struct Sent {
    id: Vec<u8>,
    /// Encrypts one answer only, so its nonce can be fixed.
    key: Vec<u8>,
    issued_at: i64,
    address: IpAddr,
}

pub enum Arrival {
    /// The caller now does the work, and then calls `keep_answer` or `forget_submission`.
    First,
    /// With the first one's answer, if that is recent and was for the same user agent.
    Repeat(Option<Vec<u8>>),
}

impl Sent {
    pub fn new(token: &str, content: &[u8], user_agent: &[u8], address: IpAddr) -> Self {
        let form = [secret::hash(token), secret::hash(content)].concat();
        Self {
            id: secret::hash(&form),
            key: secret::hash([&form, &b"answer"[..], user_agent].concat()),
            issued_at: token.split_once('-').and_then(|(time, _)| time.parse().ok()).unwrap_or_default(),
            address,
        }
    }

    fn cipher(&self) -> Result<(LessSafeKey, Nonce)> {
        let key = UnboundKey::new(&CHACHA20_POLY1305, &self.key).map_err(Error::internal)?;
        Ok((LessSafeKey::new(key), Nonce::assume_unique_for_key([0; 12])))
    }

    fn seal(&self, mut answer: Vec<u8>) -> Result<Vec<u8>> {
        let (key, nonce) = self.cipher()?;
        key.seal_in_place_append_tag(nonce, Aad::empty(), &mut answer).map_err(Error::internal)?;
        Ok(answer)
    }

    fn open(&self, mut sealed: Vec<u8>) -> Option<Vec<u8>> {
        let (key, nonce) = self.cipher().ok()?;
        Some(key.open_in_place(nonce, Aad::empty(), &mut sealed).ok()?.to_vec())
    }
}

impl Hopline {
    /// What a page gives each of its forms. Making one stores nothing.
    pub fn form_token(&self) -> String {
        format!("{}-{}", self.clock.now(), secret::token())
    }

    /// A repeat waits here until the first arrival is answered, and takes its place if it is refused.
    pub async fn admit_submission(&self, sent: &Sent) -> Result<Arrival> {
        if sent.issued_at < self.clock.now() - TOKEN_LIFE {
            return Err(conflict(
                "This page was open for over a week, so nothing was changed. Check it and try again.",
            ));
        }
        let subject = format!("forms:{}", self.limiter.address(sent.address));
        self.spend(&[Rule { subject, limit: FORMS_A_MINUTE, length: MINUTE }], 1, "forms").await?;
        let arrival = tokio::time::timeout(PATIENCE, self.db.unless_down(self.await_arrival(sent))).await;
        arrival
            .map_err(|_| conflict("This was sent before, and may have taken effect. Check before you try again."))??
    }

    async fn await_arrival(&self, sent: &Sent) -> Result<Arrival> {
        let insert = "INSERT INTO submissions (id, sent_at) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        while self.db.write().run(sql!(insert, sent.id.clone(), self.clock.now())).await? == 0 {
            let select = sql!("SELECT answered_at, answer FROM submissions WHERE id = $1", sent.id.clone());
            while let Some(row) = self.db.read().optional::<(Option<i64>, Option<Vec<u8>>)>(select.clone()).await? {
                if let (Some(answered_at), answer) = row {
                    let recent = answer.filter(|_| self.clock.now() - answered_at <= ANSWER_LIFE);
                    return Ok(Arrival::Repeat(recent.and_then(|sealed| sent.open(sealed))));
                }
                tokio::time::sleep(LOOK_EVERY).await;
            }
        }
        Ok(Arrival::First)
    }

    pub async fn keep_answer(&self, sent: Sent, answer: Vec<u8>) -> Result<()> {
        let update = "UPDATE submissions SET answered_at = $1, answer = $2 WHERE id = $3";
        let update = sql!(update, self.clock.now(), sent.seal(answer)?, sent.id);
        self.db.unless_down(self.db.write().run(update)).await?.map(drop)
    }

    /// For one that was refused, and so may be sent again.
    pub async fn forget_submission(&self, sent: Sent) -> Result<()> {
        self.db
            .unless_down(self.db.write().run(sql!("DELETE FROM submissions WHERE id = $1", sent.id)))
            .await?
            .map(drop)
    }

    pub(crate) async fn forget_old_submissions(&self) -> Result<u64> {
        let (db, now) = (self.db.write(), self.clock.now());
        let blank = "UPDATE submissions SET answer = NULL WHERE answer IS NOT NULL AND answered_at < $1";
        db.run(sql!(blank, now - ANSWER_LIFE)).await?;
        // A day longer than a token lives, for nodes whose clocks differ.
        db.run(sql!("DELETE FROM submissions WHERE sent_at < $1", now - TOKEN_LIFE - DAY)).await
    }
}

fn conflict(detail: &str) -> Error {
    ProblemCode::Conflict.because(detail).into()
}
