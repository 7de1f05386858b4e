//! An address's country: from the data that Hopline ships with, or from the operator's newer file.

use std::{net::IpAddr, path::Path, sync::Arc};

use maxminddb::{Reader, path};
use tor_geoip::GeoipDb;

use crate::StartError;

pub(super) enum Countries {
    Embedded(Arc<GeoipDb>),
    File(Box<Reader<Vec<u8>>>),
}

impl Countries {
    pub fn open(file: Option<&Path>) -> Result<Self, StartError> {
        let Some(file) = file else { return Ok(Self::Embedded(GeoipDb::new_embedded())) };
        let unreadable =
            |cause| StartError::setting("HOPLINE_COUNTRY_FILE", format!("cannot read {}: {cause}", file.display()));
        Ok(Self::File(Box::new(Reader::open_readfile(file).map_err(unreadable)?)))
    }

    pub fn of(&self, address: IpAddr) -> Option<[u8; 2]> {
        let code = match self {
            Self::Embedded(data) => data.lookup_country_code(address)?.get(),
            Self::File(reader) => {
                let found = reader.lookup(address).ok()?;
                // MaxMind's and DB-IP's layout, then IPinfo's.
                let nested = found.decode_path::<&str>(&path!["country", "iso_code"]).ok().flatten();
                nested.or_else(|| found.decode_path(&path!["country_code"]).ok()?)?
            }
        };
        code.as_bytes().try_into().ok()
    }
}
