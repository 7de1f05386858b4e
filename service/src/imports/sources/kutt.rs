//! A live Kutt: its links with their totals. It keeps no single clicks.

use hopline_domain::Problem;
use serde::Deserialize;

use super::{
    Item, Remote,
    api::Api,
    listing::Listing,
    objects::{Object, Objects},
};

#[derive(Deserialize)]
struct Page {
    total: u32,
    data: Vec<Object>,
}

pub(super) async fn read(
    api: &Api<'_>,
    mut sink: impl AsyncFnMut(Vec<Item>) -> Result<(), Problem>,
) -> Result<(), Problem> {
    const EVERYONES: &str = "api/v2/links/admin";
    let (mut path, mut skip) = (EVERYONES, 0);
    let (mut listing, mut objects) = (Listing::default(), Objects::default());
    loop {
        // Before version 3 there was no admin's list, and `all` gave an admin everyone's links.
        let page: Page = match api.get(path, &[("limit", "50"), ("skip", &skip.to_string()), ("all", "true")]).await? {
            Err(_) if path == EVERYONES && skip == 0 => {
                path = "api/v2/links";
                continue;
            }
            page => page.map_err(|status| api.refusal(status))?,
        };
        skip += page.data.len();
        let links = listing.fresh(page.data, page.total, ["domain", "address"]);
        if links.is_empty() {
            break;
        }
        sink(links.into_iter().map(|(row, link)| objects.item(row, link)).collect::<Result<_, _>>()?).await?;
        if skip >= page.total as usize {
            break;
        }
    }
    listing.finish(Remote::Kutt)
}
