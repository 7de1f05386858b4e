//! Where a link leads and for how long, once its campaign has had its say.

use hopline_domain::links::{Behaviour, Site};
use sea_orm::QueryResult;

use crate::{
    Error, Result,
    campaigns::Recipe,
    redirects::{Smart, Target},
    screening::Block,
};

/// Columns of `links LEFT JOIN campaigns`.
pub(crate) const COURSE: &str = "links.id, links.destination, links.expires_at, links.forward_query, links.campaign_id,
    campaigns.is_paused, campaigns.expires_at,
    CASE WHEN campaigns.repointed_at > links.written_at THEN campaigns.repoint END, links.fields, links.reference,
    links.behaviour";

pub(crate) struct Course {
    pub link_id: i64,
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
    /// From [`COURSE`] and then [`crate::screening::BLOCK`], starting at column `at`. `None` if there is no link.
    pub fn read(row: &QueryResult, at: usize, site: &Site) -> Result<Option<Self>> {
        let Some(link_id) = row.try_get_by_index(at)? else { return Ok(None) };
        let (destination, expires_at, forward_query) =
            (row.try_get_by_index(at + 1)?, row.try_get_by_index(at + 2)?, row.try_get_by_index(at + 3)?);
        let behaviour = row
            .try_get_by_index::<Option<String>>(at + 10)?
            .map(|json| serde_json::from_str(&json))
            .transpose()
            .map_err(Error::internal)?;
        let block = row.try_get_by_index::<Option<String>>(at + 11)?.and_then(Block::read);
        let mut course = Self { link_id, block, destination, expires_at, forward_query, behaviour, campaign: None };
        let Some(id) = row.try_get_by_index(at + 4)? else { return Ok(Some(course)) };
        course.campaign = Some(match row.try_get_by_index(at + 5)? {
            Some(is_paused) => CampaignTerms { id, is_paused, expires_at: row.try_get_by_index(at + 6)? },
            // The campaign was deleted, and the sweep has yet to reach this link.
            None => {
                course.behaviour = None;
                CampaignTerms { id, is_paused: false, expires_at: Some(0) }
            }
        });
        let text = |offset| row.try_get_by_index::<Option<String>>(at + offset);
        if let Some(recipe) = text(7)? {
            let repointed =
                Recipe::read(&recipe)?.refill(&text(8)?.unwrap_or_default(), &text(9)?.unwrap_or_default(), site);
            course.destination = repointed.unwrap_or(course.destination);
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
