//! Keeping the cards' rows in place while someone is pointing at one, or has the focus on it.

use super::board::{Card, Row};

/// The `fresh` cards, laid out so that no row moves in the card at `in_use`.
///
/// That card keeps its order, and new rows join its end. Those before it also keep their length, or they would push it
/// down. A row that `fresh` lacks leaves a blank one, since its name may have become a secret.
pub fn keep_in_place(shown: &[Card], mut fresh: Vec<Card>, in_use: usize) -> Vec<Card> {
    for (at, shown) in shown.iter().enumerate().take(in_use + 1) {
        let Some(card) = fresh.iter_mut().find(|card| card.title == shown.title) else { continue };
        let mut unplaced = std::mem::take(&mut card.rows);
        let room = if at == in_use { unplaced.len().saturating_sub(shown.rows.len()) } else { 0 };
        for Row { label, href, .. } in &shown.rows {
            let same = unplaced.iter().position(|row| row.label == *label && row.href == *href);
            card.rows.push(same.map(|at| unplaced.remove(at)).unwrap_or_default());
        }
        card.rows.extend(unplaced.into_iter().take(room));
    }
    fresh
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is a card, and each of its letters a row. `_` is a blank row.
    fn cards(words: &str, clicks: i64) -> Vec<Card> {
        let row = |name| {
            if name == '_' { Row::default() } else { Row { label: String::from(name), clicks, ..Row::default() } }
        };
        let card = |(at, word): (usize, &str)| Card { title: at.to_string(), rows: word.chars().map(row).collect() };
        words.split(' ').enumerate().map(card).collect()
    }

    #[test]
    fn rows_take_fresh_counts_and_none_moves_up_to_the_card_in_use() {
        for (shown, fresh, in_use, expected) in [
            ("ab ab ab", "cba cba cba", 1, "ab abc cba"),
            ("abc", "ca", 0, "a_c"),
            ("a_c", "dca", 0, "a_c"),
            ("xax", "axx", 0, "xax"),
        ] {
            assert_eq!(keep_in_place(&cards(shown, 1), cards(fresh, 2), in_use), cards(expected, 2), "{shown}");
        }
    }
}
