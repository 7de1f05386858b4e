//! Which links a group has, and which groups a link is in.

use foldhash::HashMap;
use strum::{EnumString, IntoStaticStr};

use crate::{
    Result,
    db::{Batch, Query, Sql, Transaction, sql},
    domains::BASE_DOMAIN,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Kind {
    Workspace,
    Domain,
    Campaign,
    Tag,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct LinkGroup {
    pub workspace_id: i64,
    pub kind: Kind,
    /// The id of that workspace, domain, campaign or tag.
    pub key: i64,
}

impl LinkGroup {
    pub fn workspace(workspace_id: i64) -> Self {
        Self { workspace_id, kind: Kind::Workspace, key: workspace_id }
    }

    /// Sorted. With `only`, that link or none.
    pub async fn link_ids(self, db: &Transaction, only: Option<i64>) -> Result<Vec<i64>> {
        let narrowing = only.map(|id| format!("WHERE id = {id}")).unwrap_or_default();
        let source = sql!(format!("FROM {} {narrowing}", self.members()));
        let mut ids = db.packed::<[i64; 1]>("id", source).await?.into_flattened();
        ids.sort_unstable();
        Ok(ids)
    }

    /// A table `members`, with its links' `id`.
    pub(super) fn members(self) -> String {
        let Self { workspace_id, kind, key } = self;
        let select = match kind {
            Kind::Workspace => format!("id FROM links WHERE workspace_id = {key}"),
            Kind::Domain if key == BASE_DOMAIN => {
                format!("id FROM links WHERE workspace_id = {workspace_id} AND domain_id = {key}")
            }
            Kind::Domain => format!("id FROM links WHERE domain_id = {key} AND domain_id > 0"),
            Kind::Campaign => format!("id FROM links WHERE campaign_id = {key}"),
            Kind::Tag => format!("link_id AS id FROM link_tags WHERE tag_id = {key}"),
        };
        format!("(SELECT {select}) AS members")
    }

    /// `statement` for its row of `link_groups`.
    pub(super) fn on_row(self, statement: &str) -> Query {
        let text = format!("{statement} WHERE workspace_id = $1 AND kind = $2 AND key = $3");
        sql!(text, self.workspace_id, <&str>::from(self.kind), self.key)
    }
}

pub(crate) struct Membership {
    pub workspace_id: i64,
    domain_id: i64,
    pub campaign_id: Option<i64>,
    tag_ids: Vec<i64>,
}

impl Membership {
    pub fn groups(&self) -> impl Iterator<Item = LinkGroup> {
        [(Kind::Workspace, self.workspace_id), (Kind::Domain, self.domain_id)]
            .into_iter()
            .chain(self.campaign_id.map(|id| (Kind::Campaign, id)))
            .chain(self.tag_ids.iter().map(|id| (Kind::Tag, *id)))
            .map(|(kind, key)| LinkGroup { workspace_id: self.workspace_id, kind, key })
    }
}

/// By link, for distinct ids. Deleted links are missing.
pub(crate) async fn memberships(db: &Transaction, link_ids: &[i64]) -> Result<HashMap<i64, Membership>> {
    let columns = "links.id, workspace_id, domain_id, campaign_id, tag_id";
    let source = "FROM batch CROSS JOIN links LEFT JOIN link_tags ON link_id = links.id WHERE links.id = batch.id";
    type Row = (i64, i64, i64, Option<i64>, Option<i64>);
    let mut links = HashMap::with_capacity_and_hasher(link_ids.len(), Default::default());
    for (id, workspace_id, domain_id, campaign_id, tag_id) in
        Batch::of_ids(link_ids).packed::<Row>(db, columns, source).await?
    {
        let link = links.entry(id).or_insert(Membership { workspace_id, domain_id, campaign_id, tag_ids: Vec::new() });
        link.tag_ids.extend(tag_id);
    }
    Ok(links)
}
