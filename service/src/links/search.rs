//! Finding links by any part of their text, through an index of each word's start, and its runs of three and of six letters.
//!
//! Indexing costs more than making a link, so new links are indexed afterwards: when creating has
//! paused, or when someone searches.

use hopline_domain::{Problem, links::Site, text};
use percent_encoding::percent_decode_str;
use sea_orm::{ConnectionTrait, DbBackend};

use super::stored::StoredLink;
use crate::{
    Hopline, Result,
    db::{Batch, Query, Sql, Transaction, sql},
};

/// A turn holds up every create, so both are small.
const LINKS_A_TURN: i64 = 500;
const BYTES_A_TURN: usize = 40_000;
const MAX_SEARCH_CHARS: usize = 2000;
const MAX_WORDS: usize = 12;
const MAX_GRAMS: usize = 16;
const GRAMS_A_WORD: usize = 2;
/// Testing this many links costs less than joining them to a common gram, on SQLite.
const RARE_MATCHES: i64 = 300;
/// The short ones find short searches. The long ones are rare, so they keep long searches quick among millions.
const GRAM_LENGTHS: [usize; 2] = [6, 3];
/// A word's start is indexed too, for a search such as `/4711`, whose runs of three are common.
const START_LENGTH: usize = 4;
const PROGRESS: &str = "SELECT searchable_through, last_link_id FROM feed_head";

pub(crate) struct Search {
    /// They must all occur. In the form that the index holds.
    words: Vec<String>,
    /// The last word's grams are enough to narrow by.
    ends_rarely: bool,
}

impl Search {
    pub fn parse(input: Option<&str>, hosts: &[String]) -> Result<Option<Self>, Problem> {
        let Some(input) = text::optional_line("search", input, MAX_SEARCH_CHARS)? else { return Ok(None) };
        // A pasted short link means its code.
        let input =
            hosts.iter().find_map(|host| input.split_once(&format!("{host}/"))).map_or(&*input, |(_, code)| code);
        let words: Vec<_> = searchable(input).split_whitespace().map(str::to_owned).collect();
        if words.len() > MAX_WORDS {
            return Err(Problem::invalid("search", format!("Search for at most {MAX_WORDS} words.")));
        }
        Ok((!words.is_empty()).then_some(Self { words, ends_rarely: false }))
    }

    /// The exact test, on a row of `link_search`.
    pub fn condition(&self, query: &mut Query, is_sqlite: bool) -> String {
        let position = if is_sqlite { "instr" } else { "strpos" };
        Vec::from_iter(self.words.iter().map(|word| format!("{position}(link_search.text, {}) > 0", query.bind(word))))
            .join(" AND ")
    }

    /// A looser test that the index answers.
    pub fn narrowing(&self, query: &mut Query, is_sqlite: bool, workspace_id: Option<i64>) -> String {
        let mark = workspace_id.filter(|_| !self.ends_rarely).map(workspace_mark);
        let grams = self.grams().take(if self.ends_rarely { GRAMS_A_WORD } else { MAX_GRAMS });
        having_grams(query, is_sqlite, grams.chain(mark.as_deref()).collect())
    }

    /// An address differs most at its end, so that goes first.
    fn grams(&self) -> impl Iterator<Item = &str> {
        let ends = |(word, follows_punctuation)| {
            let [long, short] = GRAM_LENGTHS.map(|length| Vec::from_iter(grams(word, length)));
            match (long.is_empty(), start(word).filter(|_| follows_punctuation)) {
                (false, _) => vec![long[long.len() - 1], long[0]],
                (true, Some(start)) => vec![short[short.len() - 1], start],
                (true, None) => short.last().into_iter().chain(short.first()).copied().collect(),
            }
        };
        let words = self.words.iter().flat_map(|text| words(text).enumerate().map(|(at, word)| (word, at > 0)));
        Vec::from_iter(words).into_iter().rev().flat_map(ends)
    }
}

fn having_grams(query: &mut Query, is_sqlite: bool, mut terms: Vec<&str>) -> String {
    terms.dedup();
    match is_sqlite {
        _ if terms.is_empty() => "true".to_owned(),
        true => format!("link_search MATCH {}", query.bind(format!("\"{}\"", terms.join("\" \"")))),
        false => format!("link_search.grams @@ CAST({} AS tsquery)", query.bind(terms.join(" & "))),
    }
}

/// Neither database's index gives any meaning to what is left in a word.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || c.is_ascii_punctuation())
}

fn grams(word: &str, length: usize) -> impl Iterator<Item = &str> {
    let bounds = || word.char_indices().map(|(at, _)| at).chain([word.len()]);
    bounds().zip(bounds().skip(length)).map(|(start, end)| &word[start..end])
}

fn start(word: &str) -> Option<&str> {
    grams(word, START_LENGTH).next()
}

fn searchable(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().to_lowercase().replace(char::is_control, " ")
}

/// Longer than any gram. It lets the index skip other workspaces' links.
fn workspace_mark(workspace_id: i64) -> String {
    format!("workspace{workspace_id}")
}

impl Hopline {
    /// Call it before using the search.
    pub(crate) async fn prepare_search(&self, search: &mut Search) -> Result<()> {
        let (mut indexed, last): (i64, i64) = self.db.read().one(sql!(PROGRESS)).await?;
        while indexed < last {
            indexed = self.index_some_links().await?;
        }
        if self.db.is_sqlite() {
            let mut probe = Query::default();
            let test = having_grams(&mut probe, true, search.grams().take(GRAMS_A_WORD).collect());
            probe.text = format!("SELECT count(*) FROM (SELECT 1 FROM link_search WHERE {test} LIMIT {RARE_MATCHES})");
            search.ends_rarely = self.db.read().one::<i64>(probe).await? < RARE_MATCHES;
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
        let (indexed, last) = lock_progress(&db).await?;
        let ids: Vec<i64> =
            db.all(sql!("SELECT id FROM links WHERE id > $1 ORDER BY id LIMIT $2", indexed, LINKS_A_TURN)).await?;
        let (links, through) = load_a_turn(&db, &self.site, &ids).await?;
        let through = through.unwrap_or(last);
        insert(&db, links.iter().collect()).await?;
        db.run(sql!("UPDATE feed_head SET searchable_through = $1", through)).await?;
        db.commit().await?;
        Ok(through)
    }
}

/// The first of these links that are not purged, as many as a turn can index, and the id up to which they go.
pub(super) async fn load_a_turn(db: &Transaction, site: &Site, ids: &[i64]) -> Result<(Vec<StoredLink>, Option<i64>)> {
    let (mut taken, mut bytes) = (Vec::new(), 0);
    for link in StoredLink::load(db, site, ids).await?.into_iter().filter(|link| !link.is_purged) {
        if bytes > BYTES_A_TURN {
            return Ok((taken, Some(link.id - 1)));
        }
        bytes += link.settings.destination.len() + link.settings.title.as_ref().map_or(0, String::len);
        taken.push(link);
    }
    Ok((taken, ids.last().copied()))
}

/// Takes the feed's lock, so that no link changes between being read and being indexed.
pub(super) async fn lock_progress(db: &Transaction) -> Result<(i64, i64)> {
    db.one(sql!("UPDATE feed_head SET position = position RETURNING searchable_through, last_link_id")).await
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
        let text = Vec::from_iter(parts.map(searchable)).join(" ");
        let all_grams = words(&text)
            .flat_map(|word| GRAM_LENGTHS.into_iter().flat_map(|length| grams(word, length)).chain(start(word)));
        let indexed = all_grams.fold(workspace_mark(link.workspace_id), |indexed, gram| indexed + " " + gram);
        [link.id.into(), text.into(), indexed.into()]
    };
    let grams = if db.get_database_backend() == DbBackend::Sqlite { "grams" } else { "CAST(grams AS tsvector)" };
    let insert = format!("INSERT INTO link_search (rowid, text, grams) SELECT id, text, {grams} FROM batch");
    Batch::new("id, text, grams", Vec::from_iter(links.into_iter().map(row))).run(db, &insert).await.map(drop)
}
