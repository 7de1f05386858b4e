//! Who holds which code, and so who may take one.

use foldhash::{HashMap, HashSet};
use hopline_domain::{Problem, ProblemCode};

use super::{BASE_DOMAIN, NO_WORKSPACE, stored::StoredLink};
use crate::{
    Result,
    db::{Batch, Transaction},
    feed::Change,
    redirects::FamilyKey,
    secret,
};

const COLUMNS: &str = "domain_id, fold, code, workspace_id, link_id, is_custom";
/// A visit to any of them reads them all.
const MAX_SPELLINGS: usize = 32;
const RANDOM_LENGTH: usize = 7;
/// Longer, since a recipient's link must not be guessed from another's.
pub(crate) const CAMPAIGN_CODE_LENGTH: usize = 8;

#[derive(Clone)]
struct Holder {
    code: String,
    workspace_id: i64,
    link_id: Option<i64>,
    is_custom: bool,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Stored,
    New,
    /// Made a tombstone, or put back to use by its workspace.
    Changed,
}

/// The families that a change has read, with the codes it has claimed since.
///
/// It is only true while the change holds the feed's lock.
#[derive(Default)]
pub(super) struct Codes {
    families: HashMap<FamilyKey, Vec<Holder>>,
}

impl Codes {
    /// Reads the families of codes that may be claimed later.
    pub async fn read(&mut self, db: &Transaction, codes: Vec<&str>) -> Result<()> {
        let keys = codes.into_iter().map(FamilyKey::of).filter(|key| self.reserve(key)).collect();
        self.read_reserved(db, keys).await
    }

    /// Random codes whose families are empty, one for each entry of `in_campaign`. Read the chosen ones first.
    pub async fn draw(&self, db: &Transaction, in_campaign: &[bool]) -> Result<Vec<String>> {
        let mut drawn = vec![String::new(); in_campaign.len()];
        let (mut open, mut accepted) = (Vec::from_iter(0..drawn.len()), Vec::<(String, usize)>::new());
        while !open.is_empty() {
            let mut folds = Vec::with_capacity(open.len());
            for at in std::mem::take(&mut open) {
                drawn[at] = secret::random_text(if in_campaign[at] { CAMPAIGN_CODE_LENGTH } else { RANDOM_LENGTH });
                folds.push((drawn[at].to_ascii_lowercase(), at));
            }
            folds.sort_unstable();
            let select = format!(
                "SELECT codes.fold FROM batch CROSS JOIN codes WHERE domain_id = {BASE_DOMAIN} AND codes.fold = batch.fold"
            );
            let rows: Vec<_> = folds.iter().map(|(fold, _)| [fold.into()]).collect();
            let stored: HashSet<String> = Batch::new("fold", rows).all(db, &select).await?.into_iter().collect();
            let is_chosen =
                |fold: &String| !self.families.is_empty() && self.families.contains_key(&FamilyKey::of(fold));
            open.extend(folds.extract_if(.., |(fold, _)| stored.contains(fold) || is_chosen(fold)).map(|(_, at)| at));
            accepted.append(&mut folds);
            accepted.sort();
            accepted.dedup_by(|again, first| again.0 == first.0 && (open.push(again.1), true).1);
        }
        Ok(drawn)
    }

    /// The link that holds exactly this code.
    pub fn link_of(&self, code: &str) -> Option<i64> {
        self.holder(code)?.link_id
    }

    /// Gives a code to a link, unless that would take it, or its near misses, from someone else.
    pub fn claim(&mut self, code: &str, workspace_id: i64, link_id: i64) -> Result<(), Problem> {
        let taken = |why: String| Err(ProblemCode::AliasTaken.because(why).on("custom_alias"));
        let family = self.families.entry(FamilyKey::of(code)).or_default();
        let is_own = |holder: &Holder| holder.workspace_id == workspace_id && workspace_id != NO_WORKSPACE;
        let exact = family.iter().position(|holder| holder.code == code);
        if exact.is_some_and(|at| family[at].link_id.is_some() || !is_own(&family[at])) {
            return taken(format!("/{code} is taken. Choose another alias."));
        }
        if !family.iter().all(is_own) {
            return taken(format!(
                "/{code} is too like someone else's link, and would catch their visitors' typos. Choose another alias."
            ));
        }
        if exact.is_none() && family.len() >= MAX_SPELLINGS {
            return taken(format!("/{code} has {MAX_SPELLINGS} spellings already. Choose another alias."));
        }
        let holder =
            |state| Holder { code: code.to_owned(), workspace_id, link_id: Some(link_id), is_custom: true, state };
        match exact {
            Some(at) => family[at] = holder(State::Changed),
            None => family.push(holder(State::New)),
        }
        Ok(())
    }

    /// Leaves a tombstone in place of a code whose family was read.
    pub fn release(&mut self, code: &str) {
        let family = self.families.get_mut(&FamilyKey::of(code)).into_iter().flatten();
        for holder in family.filter(|holder| holder.code == code) {
            (holder.link_id, holder.state) = (None, State::Changed);
        }
    }

    pub fn is_custom(&self, code: &str) -> bool {
        self.holder(code).is_some_and(|holder| holder.is_custom)
    }

    fn holder(&self, code: &str) -> Option<&Holder> {
        self.families.get(&FamilyKey::of(code))?.iter().find(|holder| holder.code == code)
    }

    /// Whether this code is all that its family holds, so that the family can be cached without a read.
    pub fn is_alone(&self, key: &FamilyKey) -> bool {
        self.families.get(key).is_some_and(|family| family.len() == 1)
    }

    /// Writes what was claimed, and notes the families that someone may have cached.
    pub async fn save(&self, change: &mut Change) -> Result<()> {
        let mut families: Vec<_> = self.families.iter().collect();
        families.sort_unstable_by_key(|(key, _)| *key);
        let rows = |state: State| -> Vec<[sea_orm::Value; 6]> {
            let holders = families.iter().flat_map(|(key, family)| family.iter().map(move |holder| (key, holder)));
            let row = |(key, holder): (&&FamilyKey, &Holder)| {
                let Holder { code, workspace_id, link_id, is_custom, .. } = holder.clone();
                [
                    key.domain_id.into(),
                    key.fold.as_str().into(),
                    code.into(),
                    workspace_id.into(),
                    link_id.into(),
                    is_custom.into(),
                ]
            };
            holders.filter(|(_, holder)| holder.state == state).map(row).collect()
        };

        let update = "UPDATE codes SET link_id = batch.link_id, is_custom = batch.is_custom FROM batch
            WHERE codes.domain_id = batch.domain_id AND codes.fold = batch.fold AND codes.code = batch.code";
        let (new, changed) = (rows(State::New), rows(State::Changed));
        change.has_new_codes |= Batch::new(COLUMNS, new).insert_into(&change.db, "codes").await? > 0;
        Batch::new(COLUMNS, changed).run(&change.db, update).await?;
        for (key, family) in families {
            let has_other_than = |state| family.iter().any(|holder| holder.state != state);
            if has_other_than(State::Stored) && has_other_than(State::New) {
                change.outdated.families.push(key.clone());
            }
        }
        Ok(())
    }

    /// False if the family was already asked for.
    fn reserve(&mut self, key: &FamilyKey) -> bool {
        !self.families.contains_key(key) && self.families.insert(key.clone(), Vec::new()).is_none()
    }

    async fn read_reserved(&mut self, db: &Transaction, mut keys: Vec<FamilyKey>) -> Result<()> {
        keys.sort_unstable();
        let select =
            "SELECT codes.domain_id, codes.fold, codes.code, codes.workspace_id, codes.link_id, codes.is_custom
            FROM batch CROSS JOIN codes WHERE codes.domain_id = batch.domain_id AND codes.fold = batch.fold";
        let keys: Vec<_> = keys.into_iter().map(|key| [key.domain_id.into(), key.fold.into()]).collect();
        for (domain_id, fold, code, workspace_id, link_id, is_custom) in
            Batch::new("domain_id, fold", keys).all(db, select).await?
        {
            let holder = Holder { code, workspace_id, link_id, is_custom, state: State::Stored };
            self.families.entry(FamilyKey { domain_id, fold }).or_default().push(holder);
        }
        Ok(())
    }
}

/// Writes the codes that were drawn for these links, in the order of the index.
pub(super) async fn save_drawn(change: &mut Change, links: &[StoredLink]) -> Result<()> {
    let mut drawn: Vec<_> =
        (0..links.len()).filter(|at| !links[*at].is_custom).map(|at| (FamilyKey::of(&links[at].code), at)).collect();
    drawn.sort_unstable();
    let rows = Batch::new(COLUMNS, drawn.into_iter().map(|(key, at)| drawn_row(key, &links[at])));
    change.has_new_codes |= rows.insert_into(&change.db, "codes").await? > 0;
    Ok(())
}

fn drawn_row(key: FamilyKey, link: &StoredLink) -> [sea_orm::Value; 6] {
    [
        key.domain_id.into(),
        key.fold.into(),
        link.code.as_str().into(),
        link.workspace_id.into(),
        link.id.into(),
        false.into(),
    ]
}
