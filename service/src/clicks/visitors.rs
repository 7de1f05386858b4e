//! Telling a visitor's first click of the day from their later ones, without knowing who they are.

use foldhash::HashSet;
use parking_lot::RwLock;

use crate::{
    Hopline, Result,
    clock::utc_day,
    db::{Batch, Sql, Transaction, sql},
};

/// How late a node may deliver clicks and still have their visitors recognised.
const REMEMBERED_DAYS: i64 = 14;

/// A UTC day, and a visitor's hash under that day's salt.
pub(super) type Sighting = (i64, i64);

/// The salts this node holds, by UTC day.
#[derive(Default)]
pub(super) struct Salts(RwLock<Vec<(i64, [u8; 16])>>);

impl Salts {
    /// After more than a day without the database, a node makes up a salt of its own.
    pub fn of_day(&self, day: i64) -> [u8; 16] {
        let find = |salts: &[(i64, [u8; 16])]| salts.iter().find(|(of, _)| *of == day).map(|(_, salt)| *salt);
        if let Some(salt) = find(&self.0.read()) {
            return salt;
        }
        let mut salts = self.0.write();
        find(&salts).unwrap_or_else(|| {
            *salts = vec![(day, rand::random())];
            salts[0].1
        })
    }
}

impl Hopline {
    /// Agrees today's and tomorrow's salt with the other nodes.
    pub(crate) async fn renew_salts(&self) -> Result<()> {
        let Some(recorder) = self.recorder.get() else { return Ok(()) };
        let today = utc_day(self.clock.now());
        let (own, next) = (recorder.salts.of_day(today).to_vec(), rand::random::<[u8; 16]>().to_vec());
        let offer = "INSERT INTO salts VALUES ($1, $2), ($3, $4) ON CONFLICT DO NOTHING";
        self.db.write().run(sql!(offer, today, own, today + 1, next)).await?;
        let stored: Vec<(i64, Vec<u8>)> = self.db.read().all(sql!("SELECT day, secret FROM salts")).await?;
        *recorder.salts.0.write() =
            stored.into_iter().filter_map(|(day, salt)| Some((day, salt.try_into().ok()?))).collect();
        Ok(())
    }

    pub(crate) async fn forget_salts_and_visitors(&self) -> Result<u64> {
        // Yesterday's stays, for a node whose clock is a little behind.
        let salts =
            self.db.write().run(sql!("DELETE FROM salts WHERE day < $1", utc_day(self.clock.now()) - 1)).await?;
        let forget =
            "DELETE FROM visitors WHERE (day, hash) IN (SELECT day, hash FROM visitors WHERE day < $1 LIMIT 5000)";
        Ok(salts + self.db.run_until_done(sql!(forget, utc_day(self.clock.now()) - REMEMBERED_DAYS)).await?)
    }
}

/// Remembers the sightings, and returns those that are new. The caller holds the clicks lock.
pub(super) async fn first_sightings(db: &Transaction, mut sightings: Vec<Sighting>) -> Result<HashSet<Sighting>> {
    sightings.sort_unstable();
    sightings.dedup();
    let row = |(day, hash): Sighting| [day.into(), hash.into()];
    let select = "SELECT batch.day, batch.hash FROM batch CROSS JOIN visitors
        WHERE visitors.day = batch.day AND visitors.hash = batch.hash";
    let seen: Vec<Sighting> = Batch::new("day, hash", sightings.clone().into_iter().map(row)).all(db, select).await?;
    let seen: HashSet<_> = seen.into_iter().collect();
    sightings.retain(|sighting| !seen.contains(sighting));
    let first = sightings.iter().copied().collect();
    Batch::new("day, hash", sightings.into_iter().map(row)).insert_into(db, "visitors").await?;
    Ok(first)
}
