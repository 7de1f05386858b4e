//! A link's further codes, and its tags and campaign, which come to exist by being named.

use foldhash::{HashMap, HashSet};

use super::{course::CampaignTerms, stored::StoredLink};
use crate::{
    Result,
    db::{Batch, Transaction},
};

/// Gives each link the terms of the campaign that it names.
pub(super) async fn attach_campaigns(db: &Transaction, links: &mut [StoredLink]) -> Result<()> {
    let names = links.iter().filter_map(|link| Some((link.workspace_id, link.settings.campaign.as_deref()?)));
    let ids = find_or_make(db, "campaigns", names.collect()).await?;
    let select = "SELECT batch.id, is_paused, expires_at FROM batch CROSS JOIN campaigns WHERE campaigns.id = batch.id";
    let rows = Batch::of_ids(&Vec::from_iter(ids.values().copied())).all(db, select).await?;
    let terms: HashMap<_, _> =
        rows.into_iter().map(|(id, is_paused, expires_at)| (id, CampaignTerms { id, is_paused, expires_at })).collect();
    let of_link = |link: &StoredLink| Some(terms[&ids[&(link.workspace_id, link.settings.campaign.as_deref()?)]]);
    let attached: Vec<_> = links.iter().map(of_link).collect();
    links.iter_mut().zip(attached).for_each(|(link, terms)| link.terms = terms);
    Ok(())
}

/// Gives links that have no tags in the database the ones in their settings.
pub(super) async fn attach_tags(db: &Transaction, links: &[StoredLink]) -> Result<()> {
    let tagged: Vec<_> = links.iter().flat_map(|link| link.settings.tags.iter().map(move |tag| (link, tag))).collect();
    let ids =
        find_or_make(db, "tags", tagged.iter().map(|(link, tag)| (link.workspace_id, tag.as_str())).collect()).await?;
    let rows: Vec<_> =
        tagged.iter().map(|(link, tag)| [link.id.into(), ids[&(link.workspace_id, tag.as_str())].into()]).collect();
    Batch::new("link_id, tag_id", rows).insert_into(db, "link_tags").await.map(drop)
}

pub(super) async fn attach_aliases(db: &Transaction, links: &[StoredLink]) -> Result<()> {
    let aliases = links.iter().flat_map(|link| link.aliases.iter().map(|code| [link.id.into(), code.into()]));
    Batch::new("link_id, code", aliases.collect::<Vec<_>>()).insert_into(db, "aliases").await.map(drop)
}

/// Ids by workspace and name.
async fn find_or_make<'a>(
    db: &Transaction,
    table: &str,
    names: HashSet<(i64, &'a str)>,
) -> Result<HashMap<(i64, &'a str), i64>> {
    let rows: Vec<_> = names.iter().map(|(workspace_id, name)| [(*workspace_id).into(), (*name).into()]).collect();
    let make =
        format!("INSERT INTO {table} (workspace_id, name) SELECT * FROM batch WHERE true ON CONFLICT DO NOTHING");
    Batch::new("workspace_id, name", rows.clone()).run(db, &make).await?;
    let select = format!(
        "SELECT named.workspace_id, named.name, named.id FROM batch CROSS JOIN {table} named
        WHERE named.workspace_id = batch.workspace_id AND named.name = batch.name"
    );
    let found: Vec<(i64, String, i64)> = Batch::new("workspace_id, name", rows).all(db, &select).await?;
    let found: HashMap<_, _> =
        found.iter().map(|(workspace_id, name, id)| ((*workspace_id, name.as_str()), *id)).collect();
    Ok(names.into_iter().map(|name| (name, found[&name])).collect())
}
