//! What text costs in a text message, in the 7-bit alphabet of 3GPP TS 23.038.

/// Those outside the basic table take an escape as well.
pub fn characters(url: &str) -> i64 {
    (url.len() + url.bytes().filter(|byte| b"^{}\\[~]|`".contains(byte)).count()) as i64
}

/// A message that needs several gives seven characters of each to their header.
pub fn segments(characters: i64) -> i64 {
    if characters <= 160 { 1 } else { (characters + 152) / 153 }
}

/// Characters and segments saved, if each message has `text` characters beside its link.
///
/// `lengths` are long links' characters, each with how many links have it.
pub fn savings(lengths: &[(i64, i64)], short: i64, text: i64) -> (i64, i64) {
    lengths.iter().fold((0, 0), |(characters, saved), (long, links)| {
        (characters + (long - short) * links, saved + (segments(text + long) - segments(text + short)) * links)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn segments_break_where_carriers_break_them() {
        assert_eq!([160, 161, 306, 307].map(segments), [1, 2, 2, 3]);
        assert_eq!(characters("a~[b]_@"), 10);
        assert_eq!(savings(&[(60, 5), (61, 2), (250, 1)], 30, 100), (150 + 62 + 220, 4));
    }
}
