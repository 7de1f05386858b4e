use serde::{Deserialize, Serialize};

/// Why a click counts among bots, whatever its user agent claims.
// Journals and rollups store a reason by its position, so add new ones at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum BotReason {
    MailFilter,
    MissingHeaders,
    Burst,
    OwnAddress,
}

impl BotReason {
    pub const ALL: [Self; 4] = [Self::MailFilter, Self::MissingHeaders, Self::Burst, Self::OwnAddress];
    /// Those that make a click a scanner's.
    pub const OF_SCANNERS: [Self; 3] = [Self::MailFilter, Self::MissingHeaders, Self::Burst];

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::MailFilter => "A mail filter's network",
            Self::MissingHeaders => "A server posing as a browser",
            Self::Burst => "Many recipients' links at once",
            Self::OwnAddress => "The workspace's own address",
        }
    }
}
