//! Drawing codes that nobody holds, in a domain's style.

use std::hash::Hasher;

use foldhash::HashSet;
use hopline_domain::{
    domains::{BASE62, CodeKind, CodeStyle},
    links::code::is_reserved,
};
use rand::seq::IndexedRandom;
use siphasher::sip::SipHasher13;

use super::codes::Codes;
use crate::{
    Hopline, Result,
    db::{Batch, Sql, Transaction, sql},
    redirects::FamilyKey,
};

const RANDOM_LENGTH: u8 = 7;
/// Longer, since a recipient's link must not be guessed from another's.
const CAMPAIGN_CODE_LENGTH: u8 = 8;
/// Collisions in a row after which a random code grows a character.
const TRIES_A_LENGTH: usize = 8;

enum Source {
    Random {
        characters: Vec<u8>,
        length: usize,
    },
    /// `used` counts the numbers that the domain has given out.
    Compact {
        characters: Vec<u8>,
        length: u32,
        key: SipHasher13,
        used: i64,
    },
}

impl Hopline {
    /// Codes whose families are empty. `codes` holds those that this change has read or drawn. It needs the feed's lock.
    pub(super) async fn draw_codes(
        &self,
        db: &Transaction,
        codes: &mut Codes,
        (domain_id, in_campaign): (i64, bool),
        count: usize,
    ) -> Result<Vec<String>> {
        let mut source = self.code_source(db, domain_id, in_campaign).await?;
        let (mut drawn, mut round) = (Vec::with_capacity(count), 0);
        codes.expect_drawn(count);
        while drawn.len() < count {
            let candidates: Vec<_> = (drawn.len()..count).map(|_| source.next(round)).collect();
            let mut folds: Vec<_> = candidates.iter().map(|code| code.to_ascii_lowercase()).collect();
            folds.sort_unstable();
            let select = format!(
                "SELECT codes.fold FROM batch CROSS JOIN codes WHERE domain_id = {domain_id} AND codes.fold = batch.fold"
            );
            let stored: HashSet<String> =
                Batch::new("fold", folds.into_iter().map(as_row)).all(db, &select).await?.into_iter().collect();
            drawn.extend(candidates.into_iter().filter(|code| {
                let key = FamilyKey::of(domain_id, code);
                !stored.contains(&key.fold) && !is_reserved(&key.fold) && codes.reserve_drawn(key)
            }));
            round += 1;
        }
        if let Source::Compact { used, .. } = source {
            db.run(sql!(
                "INSERT INTO code_counters VALUES ($1, $2) ON CONFLICT (domain_id) DO UPDATE SET used = $2",
                domain_id,
                used
            ))
            .await?;
        }
        Ok(drawn)
    }

    fn code_style(&self, domain_id: i64) -> CodeStyle {
        let own = self.host_by_id(domain_id).and_then(|host| host.options.codes.clone());
        own.unwrap_or_else(|| self.settings.code_style())
    }

    pub(crate) fn campaign_code_length(&self, domain_id: i64) -> u8 {
        self.code_style(domain_id).length.unwrap_or(0).max(CAMPAIGN_CODE_LENGTH)
    }

    async fn code_source(&self, db: &Transaction, domain_id: i64, in_campaign: bool) -> Result<Source> {
        let CodeStyle { kind, length, alphabet } = self.code_style(domain_id);
        Ok(match kind {
            _ if in_campaign => {
                Source::Random { characters: BASE62.into(), length: self.campaign_code_length(domain_id).into() }
            }
            CodeKind::Random => {
                Source::Random { characters: alphabet.characters(), length: length.unwrap_or(RANDOM_LENGTH).into() }
            }
            CodeKind::Compact => {
                let used = db
                    .optional(sql!("SELECT used FROM code_counters WHERE domain_id = $1", domain_id))
                    .await?
                    .unwrap_or(0);
                let mut key = SipHasher13::new_with_key(&self.scramble_key);
                key.write(&domain_id.to_le_bytes());
                Source::Compact {
                    characters: alphabet.caseless_characters(),
                    length: length.unwrap_or(1).into(),
                    key,
                    used,
                }
            }
        })
    }
}

fn as_row(fold: String) -> [sea_orm::Value; 1] {
    [fold.into()]
}

impl Source {
    fn next(&mut self, round: usize) -> String {
        match self {
            Self::Random { characters, length } => {
                let mut random = rand::rng();
                let picks = characters.choose_iter(&mut random).into_iter().flatten();
                picks.take(*length + round / TRIES_A_LENGTH).map(|c| char::from(*c)).collect()
            }
            Self::Compact { characters, length, key, used } => {
                *used += 1;
                compact(*used as u128 - 1, characters, *length, key)
            }
        }
    }
}

/// All codes of one length are used, in a scrambled order, before any longer one.
fn compact(mut number: u128, characters: &[u8], mut length: u32, key: &SipHasher13) -> String {
    let base = characters.len() as u128;
    let codes_of = |length: u32| base.saturating_pow(length).min(1 << 126);
    while number >= codes_of(length) {
        (number, length) = (number - codes_of(length), length + 1);
    }
    let digits = std::iter::successors(Some(scrambled(number, codes_of(length), key)), |rest| Some(rest / base));
    digits.take(length as usize).map(|rest| char::from(characters[(rest % base) as usize])).collect()
}

/// A keyed shuffle of `0..count`: a Feistel network, repeated until its result is in range.
fn scrambled(mut number: u128, count: u128, key: &SipHasher13) -> u128 {
    let half = (count - 1).ilog2() / 2 + 1;
    let mask = (1 << half) - 1;
    loop {
        for round in 0..6_u8 {
            let mut hasher = *key;
            hasher.write(&((number & mask) << 8 | u128::from(round)).to_le_bytes());
            number = (number & mask) << half | (number >> half ^ u128::from(hasher.finish())) & mask;
        }
        if number < count {
            return number;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    use super::*;

    proptest! {
            #![proptest_config(Config { cases: 16, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

            #[test]
            fn compact_codes_use_up_each_length_without_a_repeat(key: [u8; 16], base in 10..37_usize) {
                let (key, count) = (SipHasher13::new_with_key(&key), base + base * base);
                let code = |number| compact(number as u128, &BASE62.as_bytes()[..base], 1, &key);
                let codes: HashSet<_> = (0..count).map(code).filter(|code| code.len() <= 2).collect();
                prop_assert_eq!((codes.len(), code(count).len()), (count, 3));
                prop_assert_eq!(compact(0, &BASE62.as_bytes()[..base], 32, &key).len(), 32);
            }
    }
}
