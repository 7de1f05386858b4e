//! Random text, and the hashes that stand in for it in storage.

use rand::distr::{Alphanumeric, SampleString};
use sha2::{Digest, Sha256};

/// Base62 from a cryptographically secure generator.
pub(crate) fn random_text(length: usize) -> String {
    Alphanumeric.sample_string(&mut rand::rng(), length)
}

/// 190 random bits: too many to guess, so a fast hash stores it safely.
pub(crate) fn token() -> String {
    random_text(32)
}

pub(crate) fn hash(secret: impl AsRef<[u8]>) -> Vec<u8> {
    Sha256::digest(secret).to_vec()
}
