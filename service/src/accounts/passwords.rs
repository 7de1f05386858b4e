//! Argon2, kept off the threads that answer requests.

use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use hopline_domain::accounts::check_new_password;
use tokio::sync::Semaphore;

use crate::{Error, Result};

/// Each hash takes 19 MiB and a core.
static HASHING: Semaphore = Semaphore::const_new(2);
/// A few seconds of work. A flood past it is refused, not queued.
static WAITING: Semaphore = Semaphore::const_new(128);

pub(super) async fn hash_new(password: &str) -> Result<String> {
    check_new_password(password)?;
    hash(password).await
}

pub(crate) async fn hash(password: &str) -> Result<String> {
    let password = password.to_owned();
    let hash = in_turn(move || Argon2::default().hash_password(password.as_bytes())).await?;
    Ok(hash.map_err(Error::internal)?.to_string())
}

/// Whether checking against this hash costs what one of our own does. A file could name any cost.
pub(crate) fn is_usual(hash: &str) -> bool {
    let cost = |params: &argon2::Params| (params.m_cost(), params.t_cost(), params.p_cost());
    PasswordHash::new(hash)
        .ok()
        .and_then(|hash| argon2::Params::try_from(&hash).ok())
        .is_some_and(|params| cost(&params) == cost(&argon2::Params::DEFAULT))
}

/// Takes as long without a stored hash as with one, so that its time reveals no account.
pub(crate) async fn matches(password: &str, stored: Option<String>) -> Result<bool> {
    let password = password.as_bytes().to_vec();
    in_turn(move || match stored.as_deref().map(PasswordHash::new) {
        Some(Ok(hash)) => Argon2::default().verify_password(&password, &hash).is_ok(),
        _ => {
            let _ = std::hint::black_box(Argon2::default().hash_password(&password));
            false
        }
    })
    .await
}

async fn in_turn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let _place = WAITING.try_acquire().map_err(|_| crate::overload::too_busy())?;
    let turn = HASHING.acquire().await.map_err(Error::internal)?;
    // The thread holds the turn, since it works on even if the caller has gone.
    let hashing = tokio::task::spawn_blocking(move || {
        let (done, _turn) = (work(), turn);
        // Or the next page's small allocations would keep parts of its memory resident.
        mimalloc::collect(true);
        done
    });
    hashing.await.map_err(Error::internal)
}
