//! Who holds which code, and so who may take one.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use hopline_domain::{
    Problem, ProblemCode,
    links::{
        code::{MAX_FORWARDING_DEPTH, parents},
        pasted::repairs_of_code,
    },
};
use sea_orm::Value;

use super::{NO_WORKSPACE, stored::StoredLink};
use crate::{
    Result,
    db::{Batch, Transaction},
    feed::Change,
    redirects::FamilyKey,
};

const COLUMNS: &str = "domain_id, fold, code, workspace_id, link_id, is_custom, forwards_path";
/// A visit to any of them reads them all.
const MAX_SPELLINGS: usize = 32;
/// Every character but the digits and letters of ASCII, as ranges. A folded code has no capitals.
const SIGNS: [(char, char); 3] = [(' ', '0'), (':', 'a'), ('{', char::MAX)];

#[derive(Clone)]
struct Holder {
    code: String,
    workspace_id: i64,
    link_id: Option<i64>,
    is_custom: bool,
    forwards_path: bool,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Stored,
    New,
    /// Made a tombstone, put back to use by its workspace, or given or denied the paths below it.
    Changed,
}

/// The families that a change has read, with the codes it has claimed since.
///
/// It is only true while the change holds the feed's lock.
#[derive(Default)]
pub(super) struct Codes {
    families: HashMap<FamilyKey, Vec<Holder>>,
    drawn: HashSet<FamilyKey>,
    /// Codes with a slash that were claimed, or that lie below a link which is to forward paths, with their workspace.
    nested: BTreeMap<FamilyKey, i64>,
    /// The workspaces of the longer codes that are a family's code with something stuck to its end, as `sale🎉` is `sale`.
    longer: HashMap<FamilyKey, HashSet<i64>>,
}

impl Codes {
    /// Reads all that claiming or releasing these links' codes depends on.
    pub async fn read(&mut self, db: &Transaction, links: &[&StoredLink]) -> Result<()> {
        let (mut keys, mut forwarding, mut continued) = (Vec::new(), Vec::new(), Vec::new());
        for (link, code) in links.iter().flat_map(|link| link.codes().map(move |code| (link, code))) {
            let fold = link.key(code).fold;
            continued.extend(SIGNS.map(|(low, high)| {
                let [low, high] = [low, high].map(|sign| format!("{fold}{sign}").into());
                [link.domain_id.into(), low, high, link.workspace_id.into()]
            }));
            let repaired = repairs_of_code(&fold);
            let related =
                parents(code).map(|(parent, _)| parent).chain(repaired.iter().map(String::as_str)).chain([code]);
            for key in related.map(|code| link.key(code)) {
                keys.extend((!self.families.contains_key(&key)).then(|| key.clone()));
                self.families.entry(key).or_default();
            }
            if link.behaviour().forward_path {
                let below = below(&link.key(code));
                forwarding.push([
                    link.domain_id.into(),
                    below.start.fold.into(),
                    below.end.fold.into(),
                    link.workspace_id.into(),
                ]);
            }
        }
        keys.sort_unstable();
        // What an admin has blocked is a stranger's to its owner, who could otherwise take over its near misses and its paths.
        let select = format!("SELECT codes.domain_id, codes.fold, code,
            coalesce((SELECT {NO_WORKSPACE} FROM blocks WHERE blocks.link_id = codes.link_id AND kind = 'admin'), workspace_id),
            link_id, is_custom, forwards_path
            FROM batch CROSS JOIN codes WHERE codes.domain_id = batch.domain_id AND codes.fold = batch.fold");
        let keys: Vec<_> = keys.into_iter().map(|key| [key.domain_id.into(), key.fold.into()]).collect();
        for (domain_id, fold, code, workspace_id, link_id, is_custom, forwards_path) in
            Batch::new("domain_id, fold", keys).all(db, &select).await?
        {
            let holder = Holder { code, workspace_id, link_id, is_custom, forwards_path, state: State::Stored };
            self.families.entry(FamilyKey { domain_id, fold }).or_default().push(holder);
        }
        let longer = format!("SELECT codes.domain_id, fold, workspace_id FROM batch CROSS JOIN codes
            WHERE codes.domain_id = batch.domain_id AND fold >= low AND fold < high AND (workspace_id <> own OR own = {NO_WORKSPACE})");
        for (domain_id, fold, workspace_id) in
            Batch::new("domain_id, low, high, own", continued).all::<(i64, String, i64)>(db, &longer).await?
        {
            self.note_longer(&FamilyKey { domain_id, fold }, workspace_id);
        }
        let strangers = format!("SELECT codes.domain_id, min(fold), min(workspace_id) FROM batch CROSS JOIN codes
            WHERE codes.domain_id = batch.domain_id AND fold >= low AND fold < high AND (workspace_id <> own OR own = {NO_WORKSPACE})
            GROUP BY codes.domain_id, low, workspace_id");
        let strangers = Batch::new("domain_id, low, high, own", forwarding).all(db, &strangers).await?;
        self.nested.extend(
            strangers.into_iter().map(|(domain_id, fold, workspace_id)| (FamilyKey { domain_id, fold }, workspace_id)),
        );
        Ok(())
    }

    fn note_longer(&mut self, key: &FamilyKey, workspace_id: i64) {
        for stem in repairs_of_code(&key.fold) {
            self.longer.entry(FamilyKey::of(key.domain_id, &stem)).or_default().insert(workspace_id);
        }
    }

    pub fn expect_drawn(&mut self, count: usize) {
        self.drawn.reserve(count);
    }

    /// False if this change has read or drawn that family already.
    pub fn reserve_drawn(&mut self, key: FamilyKey) -> bool {
        !self.families.contains_key(&key) && self.drawn.insert(key)
    }

    /// The link that holds exactly this code, on that link's domain.
    pub fn link_of(&self, link: &StoredLink) -> Option<i64> {
        self.holder(link)?.link_id
    }

    pub fn is_tombstone(&self, link: &StoredLink) -> bool {
        self.holder(link).is_some_and(|holder| holder.link_id.is_none())
    }

    pub fn is_custom(&self, link: &StoredLink) -> bool {
        self.holder(link).is_some_and(|holder| holder.is_custom)
    }

    fn holder(&self, link: &StoredLink) -> Option<&Holder> {
        self.families.get(&link.key(&link.code))?.iter().find(|holder| holder.code == link.code)
    }

    /// Gives a code to a link, unless that would take it, its near misses or the paths below it from someone else.
    pub fn claim(&mut self, link: &StoredLink, code: &str) -> Result<(), Problem> {
        let taken = |why: String| {
            Err(ProblemCode::AliasTaken.because(format!("/{code} {why}. Choose another alias.")).on("custom_alias"))
        };
        let (key, forwards_path) = (link.key(code), link.behaviour().forward_path);
        let is_own = |workspace_id| workspace_id == link.workspace_id && workspace_id != NO_WORKSPACE;
        let above = parents(code).filter_map(|(parent, _)| self.families.get(&link.key(parent))).flatten();
        let is_overshadowed = above.filter(|holder| holder.forwards_path).any(|holder| !is_own(holder.workspace_id));
        // By the folded form, since that is how a visit finds a code.
        let repaired = repairs_of_code(&key.fold);
        let shorter = repaired.iter().filter_map(|stem| self.families.get(&link.key(stem))).flatten();
        let longer = self.longer.get(&key).into_iter().flatten().copied();
        let is_near_a_stranger = shorter.map(|holder| holder.workspace_id).chain(longer).any(|id| !is_own(id));
        let family = self.families.entry(key.clone()).or_default();
        let exact = family.iter().position(|holder| holder.code == code);
        let is_held = exact.is_some_and(|at| family[at].link_id == Some(link.id));
        if forwards_path && code.trim_end_matches('/').split('/').count() > MAX_FORWARDING_DEPTH {
            return Err(Problem::invalid(
                "forward_path",
                format!("A code that forwards paths can have at most {MAX_FORWARDING_DEPTH} segments."),
            ));
        }
        if forwards_path && self.nested.range(below(&key)).any(|(_, workspace_id)| !is_own(*workspace_id)) {
            return taken("cannot forward paths, since someone else has a link below it".into());
        }
        match exact {
            _ if is_held => {}
            Some(at) if family[at].link_id.is_some() || !is_own(family[at].workspace_id) => {
                return taken("is taken".into());
            }
            _ if is_overshadowed => return taken("lies under someone else's link, which forwards its paths".into()),
            _ if (is_near_a_stranger && exact.is_none())
                || !family.iter().all(|holder| is_own(holder.workspace_id)) =>
            {
                return taken("is too like someone else's link, and would catch their visitors' typos".into());
            }
            None if family.len() >= MAX_SPELLINGS => return taken(format!("has {MAX_SPELLINGS} spellings already")),
            _ => {}
        }
        let is_custom = link.is_custom || code != link.code;
        let holder = |is_custom, state| Holder {
            code: code.to_owned(),
            workspace_id: link.workspace_id,
            link_id: Some(link.id),
            is_custom,
            forwards_path,
            state,
        };
        match exact {
            Some(at) if is_held && family[at].forwards_path == forwards_path => {}
            Some(at) => family[at] = holder(if is_held { family[at].is_custom } else { is_custom }, State::Changed),
            None => family.push(holder(is_custom, State::New)),
        }
        self.note_longer(&key, link.workspace_id);
        self.nested.extend(code.contains('/').then_some((key, link.workspace_id)));
        Ok(())
    }

    /// Leaves a tombstone in place of a code whose family was read.
    pub fn release(&mut self, link: &StoredLink, code: &str) {
        for holder in self.families.get_mut(&link.key(code)).into_iter().flatten().filter(|holder| holder.code == code)
        {
            (holder.link_id, holder.state) = (None, State::Changed);
        }
    }

    /// Whether this code is all that its family holds, so that the family can be cached without a read.
    pub fn is_alone(&self, key: &FamilyKey) -> bool {
        self.families.get(key).is_some_and(|family| family.len() == 1)
    }

    /// Writes what was claimed, and notes the families that someone may have cached.
    pub async fn save(&self, change: &mut Change) -> Result<()> {
        let mut families: Vec<_> = self.families.iter().collect();
        families.sort_unstable_by_key(|(key, _)| *key);
        let rows = |state: State| -> Vec<_> {
            let holders = families.iter().flat_map(|(key, family)| family.iter().map(move |holder| (*key, holder)));
            holders
                .filter(|(_, holder)| holder.state == state)
                .map(|(key, holder)| row(key.clone(), holder.clone()))
                .collect()
        };
        let update =
            "UPDATE codes SET link_id = batch.link_id, is_custom = batch.is_custom, forwards_path = batch.forwards_path
            FROM batch WHERE codes.domain_id = batch.domain_id AND codes.fold = batch.fold AND codes.code = batch.code";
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
}

/// Writes the codes that were drawn for the links at these places, in the order of the index.
pub(super) async fn save_drawn(change: &mut Change, links: &[StoredLink], places: &[usize]) -> Result<()> {
    let mut drawn: Vec<_> = places.iter().copied().map(|at| (links[at].key(&links[at].code), at)).collect();
    drawn.sort_unstable();
    let rows = drawn.into_iter().map(|(key, at)| {
        let StoredLink { id, workspace_id, ref code, .. } = links[at];
        let forwards_path = links[at].behaviour().forward_path;
        row(
            key,
            Holder {
                code: code.clone(),
                workspace_id,
                link_id: Some(id),
                is_custom: false,
                forwards_path,
                state: State::New,
            },
        )
    });
    change.has_new_codes |= Batch::new(COLUMNS, rows).insert_into(&change.db, "codes").await? > 0;
    Ok(())
}

fn row(key: FamilyKey, Holder { code, workspace_id, link_id, is_custom, forwards_path, .. }: Holder) -> [Value; 7] {
    [
        key.domain_id.into(),
        key.fold.into(),
        code.into(),
        workspace_id.into(),
        link_id.into(),
        is_custom.into(),
        forwards_path.into(),
    ]
}

/// Every key that starts with this one and a slash. `0` is the character after the slash.
fn below(key: &FamilyKey) -> std::ops::Range<FamilyKey> {
    let ending = |last| FamilyKey { domain_id: key.domain_id, fold: format!("{}{last}", key.fold) };
    ending('/')..ending('0')
}
