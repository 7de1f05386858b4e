//! Finding links by any part of their text, through a trigram index.
//!
//! Indexing costs more than making a link, so new links are indexed afterwards: when creating has
//! paused, or when someone searches.

use hopline_domain::{Problem, links::Site, text};
use percent_encoding::percent_decode_str;

use super::stored::StoredLink;
use crate::{
    Hopline, Result,
    db::{Batch, Query, Sql, Transaction, sql},
};

const LINKS_A_TURN: i64 = 1000;
const MAX_SEARCH_CHARS: usize = 2000;
const MAX_WORDS: usize = 12;
const MAX_TRIGRAMS: usize = 24;
const PROGRESS: &str = "SELECT searchable_through, last_link_id FROM feed_head";

/// Words that must all occur, in the form that the index holds.
pub(super) struct Search(Vec<String>);

impl Search {
    pub fn parse(input: Option<&str>, site: &Site) -> Result<Option<Self>, Problem> {
        let Some(input) = text::optional_line("search", input, MAX_SEARCH_CHARS)? else { return Ok(None) };
        // A pasted short link means its code.
        let own_prefix = format!("{}/", site.authority());
        let input = input.split_once(&own_prefix).map_or(&*input, |(_, code)| code);
        let words: Vec<_> = searchable(input).split_whitespace().map(str::to_owned).collect();
        if words.len() > MAX_WORDS {
            return Err(Problem::invalid("search", format!("Search for at most {MAX_WORDS} words.")));
        }
        Ok((!words.is_empty()).then_some(Self(words)))
    }

    /// The exact test, on a row of `link_search`. PostgreSQL finds its index from this alone.
    pub fn condition(&self, query: &mut Query, is_sqlite: bool) -> String {
        let mut contains = |word: &String| match is_sqlite {
            true => format!("instr(link_search.text, {}) > 0", query.bind(word)),
            false => {
                let literal = word.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_");
                format!("link_search.text LIKE {}", query.bind(format!("%{literal}%")))
            }
        };
        self.0.iter().map(&mut contains).collect::<Vec<_>>().join(" AND ")
    }

    /// What SQLite's index can narrow the rows by. The ends of words differ most, so they go first.
    pub fn trigrams(&self, workspace_id: i64) -> String {
        let words: Vec<Vec<char>> = self.0.iter().map(|word| word.chars().collect()).collect();
        let of_words =
            words.iter().flat_map(|word| word.windows(3).rev().take(MAX_TRIGRAMS / words.len()).map(String::from_iter));
        let quoted = of_words
            .chain([workspace_mark(workspace_id)])
            .map(|trigram| format!("\"{}\"", trigram.replace('"', "\"\"")));
        quoted.collect::<Vec<_>>().join(" ")
    }
}

fn searchable(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().to_lowercase().replace(char::is_control, " ")
}

/// One private-use trigram for each workspace, so that the index skips other workspaces' links.
fn workspace_mark(workspace_id: i64) -> String {
    [0, 12, 24].iter().filter_map(|shift| char::from_u32(0xE000 + (workspace_id >> shift & 0xFFF) as u32)).collect()
}

impl Hopline {
    pub(super) async fn index_all_links(&self) -> Result<()> {
        let (mut indexed, last): (i64, i64) = self.db.read().one(sql!(PROGRESS)).await?;
        while indexed < last {
            indexed = self.index_some_links().await?;
        }
        Ok(())
    }

    /// Takes at least one turn, and goes on for as long as nothing else changes.
    pub(crate) async fn index_while_quiet(&self) -> Result<()> {
        let position = self.feed.position();
        let (indexed, last): (i64, i64) = self.db.read().one(sql!(PROGRESS)).await?;
        while indexed < last && self.index_some_links().await? < last && self.feed.position() == position {}
        Ok(())
    }

    /// Returns how far links are indexed now.
    async fn index_some_links(&self) -> Result<i64> {
        let db = self.db.begin().await?;
        // This takes the feed's lock, so that no link changes between being read and being indexed.
        let lock = "UPDATE feed_head SET position = position RETURNING searchable_through, last_link_id";
        let (indexed, last): (i64, i64) = db.one(sql!(lock)).await?;
        let through = last.min(indexed + LINKS_A_TURN);
        insert(&db, StoredLink::load(&db, &Vec::from_iter(indexed + 1..=through)).await?.iter().collect()).await?;
        db.run(sql!("UPDATE feed_head SET searchable_through = $1", through)).await?;
        db.commit().await?;
        Ok(through)
    }
}

/// For links that were edited. Those not indexed yet will be read as they are then.
pub(super) async fn reindex(db: &Transaction, links: &[StoredLink]) -> Result<()> {
    let (indexed, _): (i64, i64) = db.one(sql!(PROGRESS)).await?;
    let links: Vec<_> = links.iter().filter(|link| link.id <= indexed).collect();
    let ids: Vec<_> = links.iter().map(|link| link.id).collect();
    Batch::of_ids(&ids).run(db, "DELETE FROM link_search WHERE rowid IN (SELECT id FROM batch)").await?;
    insert(db, links).await
}

async fn insert(db: &Transaction, links: Vec<&StoredLink>) -> Result<()> {
    let row = |link: &StoredLink| {
        let settings = &link.settings;
        let parts = link
            .codes()
            .chain([&*settings.destination])
            .chain(settings.title.as_deref())
            .chain(settings.reference.as_deref());
        let text = parts.fold(workspace_mark(link.workspace_id), |text, part| text + " " + &searchable(part));
        [link.id.into(), text.into()]
    };
    Batch::new("rowid, text", links.into_iter().map(row).collect::<Vec<_>>())
        .insert_into(db, "link_search")
        .await
        .map(drop)
}
