//! Keeping what others have saved since a form was shown.
//!
//! Its page is drawn once more, unseen, to learn what each field would hold now. A field that the
//! user left alone takes that value. One that both sides changed is a conflict.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use hopline_domain::Problem;
use sha2::{Digest, Sha256};

use super::{Page, Posted};
use crate::web::Caller;

type Values = BTreeMap<String, Vec<String>>;

/// Gathers the stored values of one form's fields.
#[derive(Clone)]
pub struct Stored {
    action: &'static str,
    values: Arc<Mutex<Values>>,
}

/// Alike for values that differ only in what a browser does to them: line ends, and space around them.
pub fn fingerprint(values: &[String]) -> String {
    let mut hash = Sha256::new();
    for value in values {
        hash.update(value.trim().replace("\r\n", "\n"));
        hash.update([0]);
    }
    hash.finalize()[..8].iter().fold(0_u64, |number, byte| number << 8 | u64::from(*byte)).to_string()
}

impl Caller {
    /// Each field that shows a stored value says so as it is drawn.
    pub fn note_stored(&self, action: &str, name: &str, values: &[String]) {
        if let Some(stored) = self.stored.as_ref().filter(|stored| stored.action == action)
            && let Ok(mut all) = stored.values.lock()
        {
            all.insert(name.to_owned(), values.to_vec());
        }
    }
}

pub(super) async fn with_stored(caller: &mut Caller, action: &'static str, page: &Page) -> Result<(), Problem> {
    if caller.posted.shown.is_empty() {
        return Ok(());
    }
    let stored = Stored { action, values: Arc::default() };
    if let Err(Some(problem)) = page.draw(&Caller { stored: Some(stored.clone()), ..caller.clone() }).await {
        return Err(problem);
    }
    let values = stored.values.lock().map(|mut values| std::mem::take(&mut *values)).unwrap_or_default();
    merge(Arc::make_mut(&mut caller.posted), values);
    Ok(())
}

fn merge(posted: &mut Posted, stored: Values) {
    for (name, values) in stored {
        let Some(shown) = posted.shown.get(&name) else { continue };
        let now = fingerprint(&values);
        if !shown.is_changed {
            posted.fields.insert(name, values);
        } else if now != shown.fingerprint && now != fingerprint(posted.values(&name)) {
            posted.conflicts.push(name);
        }
    }
}
