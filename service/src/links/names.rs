//! A link's further codes, and its tags and campaign, which come to exist by being named.

use foldhash::{HashMap, HashSet};

use super::{Draft, course::CampaignTerms, stored::StoredLink};
use crate::{
    Hopline, Result,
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

/// A link that names a campaign and no domain is on the campaign's.
pub(super) async fn take_campaigns_domains(
    hopline: &Hopline,
    db: &Transaction,
    drafts: &mut [&mut Draft],
) -> Result<()> {
    let key = |draft: &Draft| {
        Some((draft.link.workspace_id, draft.link.settings.campaign.clone().filter(|_| !draft.names_domain)?))
    };
    let rows = HashSet::from_iter(drafts.iter().filter_map(|draft| key(draft)))
        .into_iter()
        .map(|(workspace_id, name)| [workspace_id.into(), name.into()]);
    let select = "SELECT batch.workspace_id, batch.name, domain_id FROM batch CROSS JOIN campaigns
        WHERE campaigns.workspace_id = batch.workspace_id AND campaigns.name = batch.name AND domain_id > 0";
    for (workspace_id, name, domain_id) in
        Batch::new("workspace_id, name", Vec::from_iter(rows)).all::<(i64, String, i64)>(db, select).await?
    {
        let (campaign, is_live) =
            (Some((workspace_id, name)), hopline.host_by_id(domain_id).is_some_and(|host| host.is_live));
        drafts
            .iter_mut()
            .filter(|draft| is_live && key(draft) == campaign)
            .for_each(|draft| draft.link.domain_id = domain_id);
    }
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
