//! What is cached: a code together with its near misses, so that one entry answers every spelling.

use hopline_domain::links::code::{self, Candidate};
use serde::{Deserialize, Serialize};

use super::Smart;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct FamilyKey {
    pub domain_id: i64,
    pub fold: String,
}

impl FamilyKey {
    pub fn of(domain_id: i64, code: &str) -> Self {
        Self { domain_id, fold: code::fold(code) }
    }
}

/// Links that one change can outdate together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Group {
    Campaign(i64),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Family {
    /// The feed's position before this was read. Only a later change can outdate it.
    pub position: i64,
    pub codes: Box<[Code]>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Code {
    pub text: Box<str>,
    pub is_custom: bool,
    /// `None` for a tombstone.
    pub target: Option<Target>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Target {
    pub link_id: i64,
    pub workspace_id: i64,
    pub destination: Box<str>,
    pub expires_at: Option<i64>,
    pub forward_query: bool,
    pub is_paused: bool,
    pub block: Option<crate::screening::BlockKind>,
    pub smart: Option<Box<Smart>>,
    pub campaign_id: Option<i64>,
}

impl Family {
    pub fn groups(&self) -> impl Iterator<Item = Group> {
        self.codes.iter().filter_map(|code| code.target.as_ref()?.campaign_id).map(Group::Campaign)
    }

    pub fn bytes(&self) -> usize {
        let of_code = |code: &Code| {
            code.text.len()
                + code
                    .target
                    .as_ref()
                    .map_or(0, |target| target.destination.len() + target.smart.as_ref().map_or(0, |smart| smart.bytes))
        };
        size_of::<Self>() + self.codes.iter().map(|code| size_of::<Code>() + of_code(code)).sum::<usize>()
    }
}

impl Candidate for Code {
    fn code(&self) -> &str {
        &self.text
    }

    fn is_custom(&self) -> bool {
        self.is_custom
    }

    fn link_id(&self) -> Option<i64> {
        self.target.as_ref().map(|target| target.link_id)
    }
}
