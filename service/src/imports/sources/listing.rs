//! Keeps count of a list of links that is read in pages while its owner goes on using it.

use std::collections::HashSet;

use hopline_domain::{Problem, ProblemCode, format::grouped};

use super::{Remote, objects::Object};

#[derive(Default)]
pub(super) struct Listing {
    rows: u32,
    /// The lowest length that a page gave for the whole list.
    promised: Option<u32>,
    page_before: HashSet<String>,
}

impl Listing {
    /// Numbers a page's links, without those that a new link has pushed over from the page before.
    pub fn fresh(&mut self, links: Vec<Object>, total: u32, identity: [&str; 2]) -> Vec<(u32, Object)> {
        self.promised = Some(self.promised.map_or(total, |promised| promised.min(total)));
        let before = std::mem::take(&mut self.page_before);
        let numbered = |link: Object| {
            let name = format!("{:?}", identity.map(|key| link.get(key)));
            let is_fresh = !before.contains(&name) & self.page_before.insert(name);
            self.rows = self.rows.saturating_add(is_fresh.into());
            is_fresh.then_some((self.rows, link))
        };
        links.into_iter().filter_map(numbered).collect()
    }

    /// A link that slipped between two pages must not go missing in silence.
    pub fn finish(self, kind: Remote) -> Result<(), Problem> {
        let Some(promised) = self.promised.filter(|&promised| promised > self.rows) else { return Ok(()) };
        let (promised, rows) = (grouped(promised.into()), grouped(self.rows.into()));
        Err(ProblemCode::Conflict
            .because(format!("{kind} counts {promised} links but listed {rows}. Import again to add the rest.")))
    }
}
