//! Where a link leads and for how long, once its campaign has had its say.

use hopline_domain::links::{Behaviour, Site};

use crate::{
    Error, Result,
    campaigns::Recipe,
    db::Flag,
    redirects::{Smart, Target},
    screening::Block,
};

/// One packed column of `links LEFT JOIN campaigns`, to be read as a [`CourseRow`].
pub(crate) const COURSE: &str = "json_array(links.id, links.workspace_id, links.destination, links.expires_at, links.forward_query, links.behaviour,
    links.campaign_id, campaigns.is_paused, campaigns.expires_at,
    CASE WHEN campaigns.repointed_at > links.written_at THEN campaigns.repoint END, links.fields, links.reference,
    coalesce(
        (SELECT kind || ' ' || reason FROM blocks WHERE link_id = links.id AND kind <> 'overruled'),
        (SELECT 'suspension Its workspace is suspended.' FROM workspaces WHERE id = links.workspace_id AND is_suspended)))";

#[derive(serde::Deserialize)]
pub(crate) struct CourseRow {
    link_id: Option<i64>,
    workspace_id: Option<i64>,
    destination: Option<String>,
    expires_at: Option<i64>,
    forward_query: Flag,
    behaviour: Option<String>,
    campaign_id: Option<i64>,
    is_paused: Option<Flag>,
    campaign_expires_at: Option<i64>,
    repoint: Option<String>,
    pub fields: Option<String>,
    pub reference: Option<String>,
    block: Option<String>,
}

pub(crate) struct Course {
    pub link_id: i64,
    pub workspace_id: i64,
    pub destination: String,
    /// The link's own.
    pub expires_at: Option<i64>,
    pub forward_query: bool,
    pub behaviour: Option<Box<Behaviour>>,
    pub block: Option<Box<Block>>,
    pub campaign: Option<CampaignTerms>,
}

/// What a campaign lays on each of its links.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CampaignTerms {
    pub id: i64,
    pub is_paused: bool,
    pub expires_at: Option<i64>,
}

impl Course {
    /// `None` if there is no link. It leaves the row's public fields.
    pub fn read(row: &mut CourseRow, site: &Site) -> Result<Option<Self>> {
        let Some((link_id, destination)) = row.link_id.zip(row.destination.take()) else { return Ok(None) };
        let behaviour = row.behaviour.as_deref().map(serde_json::from_str).transpose().map_err(Error::internal)?;
        let block = row.block.take().and_then(Block::read);
        let mut course = Self {
            link_id,
            workspace_id: row.workspace_id.unwrap_or_default(),
            block,
            destination,
            expires_at: row.expires_at,
            forward_query: row.forward_query.0,
            behaviour,
            campaign: None,
        };
        let Some(id) = row.campaign_id else { return Ok(Some(course)) };
        course.campaign = Some(match row.is_paused {
            Some(Flag(is_paused)) => CampaignTerms { id, is_paused, expires_at: row.campaign_expires_at },
            // The campaign was deleted, and the sweep has yet to reach this link.
            None => {
                course.behaviour = None;
                CampaignTerms { id, is_paused: false, expires_at: Some(0) }
            }
        });
        if let Some(recipe) = &row.repoint {
            let [fields, reference] = [&row.fields, &row.reference].map(|text| text.as_deref().unwrap_or_default());
            course.destination = Recipe::read(recipe)?.refill(fields, reference, site).unwrap_or(course.destination);
        }
        Ok(Some(course))
    }

    pub fn destinations(&self) -> impl Iterator<Item = &str> {
        [&*self.destination]
            .into_iter()
            .chain(self.behaviour.iter().flat_map(|behaviour| behaviour.other_destinations()))
    }

    pub fn into_target(self) -> Target {
        Target {
            link_id: self.link_id,
            workspace_id: self.workspace_id,
            block: self.block.map(|block| block.kind),
            smart: self.behaviour.map(|behaviour| Box::new(Smart::from(*behaviour))),
            destination: self.destination.into(),
            expires_at: earlier_expiry(self.expires_at, self.campaign),
            forward_query: self.forward_query,
            is_paused: self.campaign.is_some_and(|campaign| campaign.is_paused),
            campaign_id: self.campaign.map(|campaign| campaign.id),
        }
    }
}

pub(super) fn earlier_expiry(own: Option<i64>, campaign: Option<CampaignTerms>) -> Option<i64> {
    own.into_iter().chain(campaign.and_then(|campaign| campaign.expires_at)).min()
}
