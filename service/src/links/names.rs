//! Tags and campaigns, which come to exist by being named.

use foldhash::{HashMap, HashSet};

use super::stored::StoredLink;
use crate::{
    Result,
    db::{Batch, Transaction},
};

/// Ids by workspace and name.
pub(super) type Ids = HashMap<(i64, String), i64>;

pub(super) async fn campaign_ids(db: &Transaction, links: &[StoredLink]) -> Result<Ids> {
    let names = links.iter().filter_map(|link| Some((link.workspace_id, link.settings.campaign.as_deref()?)));
    find_or_make(db, "campaigns", names.collect()).await
}

/// Gives links that have no tags in the database the ones in their settings.
pub(super) async fn attach_tags(db: &Transaction, links: &[StoredLink]) -> Result<()> {
    let tagged: Vec<_> = links.iter().flat_map(|link| link.settings.tags.iter().map(move |tag| (link, tag))).collect();
    let ids =
        find_or_make(db, "tags", tagged.iter().map(|(link, tag)| (link.workspace_id, tag.as_str())).collect()).await?;
    let rows: Vec<_> =
        tagged.iter().map(|(link, tag)| [link.id.into(), ids[&(link.workspace_id, (*tag).clone())].into()]).collect();
    Batch::new("link_id, tag_id", rows).insert_into(db, "link_tags").await.map(drop)
}

async fn find_or_make(db: &Transaction, table: &str, names: HashSet<(i64, &str)>) -> Result<Ids> {
    let rows: Vec<_> = names.into_iter().map(|(workspace_id, name)| [workspace_id.into(), name.into()]).collect();
    let make =
        format!("INSERT INTO {table} (workspace_id, name) SELECT * FROM batch WHERE true ON CONFLICT DO NOTHING");
    Batch::new("workspace_id, name", rows.clone()).run(db, &make).await?;
    let select = format!(
        "SELECT named.workspace_id, named.name, named.id FROM batch CROSS JOIN {table} named
        WHERE named.workspace_id = batch.workspace_id AND named.name = batch.name"
    );
    let found: Vec<(i64, String, i64)> = Batch::new("workspace_id, name", rows).all(db, &select).await?;
    Ok(found.into_iter().map(|(workspace_id, name, id)| ((workspace_id, name), id)).collect())
}
