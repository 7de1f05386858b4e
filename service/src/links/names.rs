//! A link's further codes, and its tags and campaign, which come to exist by being named.

use foldhash::{HashMap, HashSet};
use hopline_domain::Problem;
use sea_orm::Value;

use super::{Draft, course::CampaignTerms, stored::StoredLink};
use crate::{
    Hopline, Result, campaigns,
    db::{Batch, Transaction},
};

/// Gives each link the terms of the campaign that it names.
pub(super) async fn attach_campaigns(db: &Transaction, links: &mut [StoredLink]) -> Result<()> {
    let ids = find_or_make(db, "campaigns", links.iter().filter_map(campaign_of).collect()).await?;
    let select = "SELECT batch.id, is_paused, expires_at FROM batch CROSS JOIN campaigns WHERE campaigns.id = batch.id";
    let rows = Batch::of_ids(&Vec::from_iter(ids.values().copied())).all(db, select).await?;
    let terms: HashMap<_, _> =
        rows.into_iter().map(|(id, is_paused, expires_at)| (id, CampaignTerms { id, is_paused, expires_at })).collect();
    let of_link = |link: &StoredLink| Some(terms[&ids[&campaign_of(link)?]]);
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
    let mut drafts = Vec::from_iter(drafts.iter_mut().filter(|draft| !draft.names_domain));
    let rows = rows_of(&drafts.iter().filter_map(|draft| campaign_of(&draft.link)).collect());
    let select = "SELECT batch.workspace_id, batch.name, domain_id FROM batch CROSS JOIN campaigns
        WHERE campaigns.workspace_id = batch.workspace_id AND campaigns.name = batch.name AND domain_id > 0";
    for (workspace_id, name, domain_id) in
        Batch::new("workspace_id, name", rows).all::<(i64, String, i64)>(db, select).await?
    {
        let (campaign, is_live) =
            (Some((workspace_id, name.as_str())), hopline.host_by_id(domain_id).is_some_and(|host| host.is_live));
        drafts
            .iter_mut()
            .filter(|draft| is_live && campaign_of(&draft.link) == campaign)
            .for_each(|draft| draft.link.domain_id = domain_id);
    }
    Ok(())
}

/// A link made in an expired campaign would answer 410 from the start.
pub(super) async fn refuse_expired_campaigns(
    db: &Transaction,
    drafts: Vec<&mut Result<Draft, Problem>>,
    now: i64,
) -> Result<()> {
    let names = HashSet::from_iter(drafts.iter().filter_map(|draft| campaign_of(&draft.as_ref().ok()?.link)));
    let select = "SELECT batch.workspace_id, batch.name, expires_at FROM batch CROSS JOIN campaigns
        WHERE campaigns.workspace_id = batch.workspace_id AND campaigns.name = batch.name AND expires_at IS NOT NULL";
    let mut expired: Vec<(i64, String, i64)> =
        Batch::new("workspace_id, name", rows_of(&names)).all(db, select).await?;
    expired.retain(|(.., expires_at)| *expires_at <= now);
    let expired = HashSet::from_iter(expired.iter().map(|(workspace_id, name, _)| (*workspace_id, name.as_str())));
    for draft in drafts {
        if draft.as_ref().is_ok_and(|draft| campaign_of(&draft.link).is_some_and(|name| expired.contains(&name))) {
            *draft = Err(campaigns::has_expired().on("campaign"));
        }
    }
    Ok(())
}

fn campaign_of(link: &StoredLink) -> Option<(i64, &str)> {
    Some((link.workspace_id, link.settings.campaign.as_deref()?))
}

fn rows_of(names: &HashSet<(i64, &str)>) -> Vec<[Value; 2]> {
    names.iter().map(|(workspace_id, name)| [(*workspace_id).into(), (*name).into()]).collect()
}

/// Gives links that have no tags in the database the ones in their settings.
pub(super) async fn attach_tags(db: &Transaction, links: &[StoredLink]) -> Result<()> {
    let tagged: Vec<_> = links.iter().flat_map(|link| link.settings.tags.iter().map(move |tag| (link, tag))).collect();
    let ids =
        find_or_make(db, "tags", tagged.iter().map(|(link, tag)| (link.workspace_id, tag.as_str())).collect()).await?;
    let pairs = Vec::from_iter(tagged.iter().map(|(link, tag)| [link.id, ids[&(link.workspace_id, tag.as_str())]]));
    count_tagged(db, pairs.iter().map(|[_, tag_id]| *tag_id).collect(), 1).await?;
    Batch::new("link_id, tag_id", pairs.into_iter().map(|pair| pair.map(Into::into)))
        .insert_into(db, "link_tags")
        .await
        .map(drop)
}

pub(super) async fn detach_tags(db: &Transaction, link_ids: &[i64]) -> Result<()> {
    let detach = "DELETE FROM link_tags WHERE link_id IN (SELECT id FROM batch) RETURNING tag_id";
    count_tagged(db, Batch::of_ids(link_ids).all(db, detach).await?, -1).await
}

/// Each time that a tag is named, it gains a link, for 1, or loses one, for -1.
async fn count_tagged(db: &Transaction, mut tag_ids: Vec<i64>, by: i64) -> Result<()> {
    tag_ids.sort_unstable();
    let rows = Vec::from_iter(tag_ids.chunk_by(i64::eq).map(|same| [same[0].into(), (same.len() as i64 * by).into()]));
    let add = "UPDATE tags SET links = tags.links + batch.links FROM batch WHERE tags.id = batch.id";
    Batch::new("id, links", rows).run(db, add).await.map(drop)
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
    let rows = rows_of(&names);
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
