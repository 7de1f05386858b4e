//! Keeping each group's sums equal to those of its links' totals.

use foldhash::{HashMap, HashSet};

use super::{Kind, LinkGroup, Membership, copies::new_scope, memberships};
use crate::{
    Result,
    accounts::parse_stored,
    db::{Batch, Sql, Transaction},
    rollups::{ClickWrite, discard_clicks},
};

/// A link's totals, or a change to them.
#[derive(Clone, Copy, Default)]
pub(crate) struct ClickCounts {
    pub all: i64,
    pub people: i64,
    pub imported: i64,
}

impl std::ops::Neg for ClickCounts {
    type Output = Self;

    fn neg(self) -> Self {
        Self { all: -self.all, people: -self.people, imported: -self.imported }
    }
}

/// What groups are about to gain or lose.
#[derive(Default)]
pub(crate) struct Sums(HashMap<LinkGroup, ClickCounts>);

impl Sums {
    pub fn add(&mut self, group: LinkGroup, ClickCounts { all, people, imported }: ClickCounts) {
        let sum = self.0.entry(group).or_default();
        *sum = ClickCounts { all: sum.all + all, people: sum.people + people, imported: sum.imported + imported };
    }

    /// Returns the scopes of those that have rollups: workspaces, and groups with a copy, even an unfinished one.
    ///
    /// A campaign has a copy from its first click, since a blast is watched at once.
    pub async fn save(self, db: &Transaction) -> Result<HashMap<LinkGroup, i64>> {
        let columns = "workspace_id, kind, key, clicks, human_clicks, imported_clicks, copy";
        let add = format!(
            "INSERT INTO link_groups ({columns}) SELECT * FROM batch WHERE true
            ON CONFLICT (workspace_id, kind, key) DO UPDATE SET clicks = link_groups.clicks + excluded.clicks,
            human_clicks = link_groups.human_clicks + excluded.human_clicks,
            imported_clicks = link_groups.imported_clicks + excluded.imported_clicks
            RETURNING workspace_id, kind, key, copy"
        );
        let rows = self.0.into_iter().map(|(LinkGroup { workspace_id, kind, key }, sum)| {
            let [workspace_id, key, all, people, imported] =
                [workspace_id, key, sum.all, sum.people, sum.imported].map(Into::into);
            [
                workspace_id,
                <&str>::from(kind).into(),
                key,
                all,
                people,
                imported,
                (kind == Kind::Campaign).then(new_scope).into(),
            ]
        });
        let mut scopes = HashMap::default();
        for (workspace_id, kind, key, copy) in Batch::new(columns, rows).all::<(_, _, _, Option<i64>)>(db, &add).await?
        {
            let group = LinkGroup { workspace_id, kind: parse_stored(kind)?, key };
            scopes.extend(
                if group.kind == Kind::Workspace { Some(workspace_id) } else { copy }.map(|scope| (group, scope)),
            );
        }
        Ok(scopes)
    }
}

/// For changes to the totals of distinct links that bring no new cells. Returns their groups' scopes.
pub(crate) async fn count_in_groups(db: &Transaction, changes: Vec<(i64, ClickCounts)>) -> Result<Vec<i64>> {
    let (links, mut sums) =
        (memberships(db, &Vec::from_iter(changes.iter().map(|(id, _)| *id))).await?, Sums::default());
    for (id, counts) in changes {
        links.get(&id).into_iter().flat_map(Membership::groups).for_each(|group| sums.add(group, counts));
    }
    Ok(sums.save(db).await?.into_values().collect())
}

/// Clicked links as they were before a change that may delete them, or move them between groups.
pub(crate) struct Regrouping {
    totals: HashMap<i64, ClickCounts>,
    before: HashMap<i64, Membership>,
}

impl Regrouping {
    /// Takes the clicks lock, unless there is no link.
    pub async fn begin(db: &Transaction, link_ids: &[i64]) -> Result<Self> {
        if !link_ids.is_empty() {
            ClickWrite::lock(db).await?;
        }
        let select = "SELECT link_id, clicks, human_clicks, imported_clicks FROM batch CROSS JOIN link_totals WHERE link_id = batch.id";
        let counts = |(id, all, people, imported)| (id, ClickCounts { all, people, imported });
        let totals = HashMap::from_iter(Batch::of_ids(link_ids).all(db, select).await?.into_iter().map(counts));
        Ok(Self { before: memberships(db, &Vec::from_iter(totals.keys().copied())).await?, totals })
    }

    /// A link's clicks are swept from the groups that it leaves. It ends the copies of those that it joins.
    pub async fn finish(self, db: &Transaction) -> Result<()> {
        let after = memberships(db, &Vec::from_iter(self.before.keys().copied())).await?;
        let (mut sums, mut joined, mut left) = (Sums::default(), HashSet::default(), Vec::new());
        for (id, before) in &self.before {
            let [old, new] = [Some(before), after.get(id)]
                .map(|link| HashSet::from_iter(link.into_iter().flat_map(Membership::groups)));
            for group in new.difference(&old) {
                sums.add(*group, self.totals[id]);
                joined.insert(*group);
            }
            for group in old.difference(&new) {
                sums.add(*group, -self.totals[id]);
                left.push((*group, *id));
            }
        }
        let scopes = sums.save(db).await?;
        discard_clicks(db, left.into_iter().filter_map(|(group, id)| Some([*scopes.get(&group)?, id])).collect())
            .await?;
        for group in joined {
            group.end_copy(db).await?;
        }
        Ok(())
    }
}

impl LinkGroup {
    /// The bare totals that imports gave its links, or those of them that are among `link_ids`.
    pub async fn imported_clicks(self, db: &Transaction, link_ids: Option<&[i64]>) -> Result<i64> {
        let all = db.optional(self.on_row("SELECT imported_clicks FROM link_groups")).await?.unwrap_or(0);
        let Some(ids) = link_ids.filter(|_| all > 0) else { return Ok(all) };
        let sum = format!(
            "SELECT CAST(coalesce(sum(imported_clicks), 0) AS BIGINT) FROM batch CROSS JOIN link_totals
            WHERE link_id = batch.id AND imported_clicks > 0 AND EXISTS (SELECT 1 FROM {} WHERE members.id = batch.id)",
            self.members()
        );
        Ok(Batch::of_ids(ids).all::<i64>(db, &sum).await?.into_iter().sum())
    }
}
