//! Numbers and times as people read them.

/// `1234567` as `1,234,567`.
pub fn grouped(number: i64) -> String {
    let digits = number.unsigned_abs().to_string();
    let mut text = String::from(if number < 0 { "-" } else { "" });
    for (at, digit) in digits.chars().enumerate() {
        if at > 0 && (digits.len() - at).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 click`, `2,000 clicks`.
pub fn counted(number: i64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// A length of time in its largest whole unit: `3 minutes`, `2 days`.
pub fn span(seconds: i64) -> String {
    const UNITS: [(i64, &str); 5] =
        [(31_536_000, "year"), (2_592_000, "month"), (86_400, "day"), (3_600, "hour"), (60, "minute")];
    let (size, unit) = UNITS.into_iter().find(|(size, _)| seconds >= *size).unwrap_or((1, "second"));
    counted((seconds + size / 2) / size, unit)
}

/// How far a time lies from now: `in 2 days`, `5 minutes ago`.
pub fn relative(seconds_from_now: i64) -> String {
    match seconds_from_now {
        -59..=0 => "just now".to_owned(),
        ..-59 => format!("{} ago", span(-seconds_from_now)),
        _ => format!("in {}", span(seconds_from_now)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_spans_read_naturally() {
        assert_eq!(grouped(-1_234_567), "-1,234,567");
        assert_eq!(counted(1, "click"), "1 click");
        assert_eq!(counted(1000, "click"), "1,000 clicks");
        assert_eq!(relative(-5), "just now");
        assert_eq!(relative(-300), "5 minutes ago");
        assert_eq!(relative(7 * 86_400 - 2), "in 7 days");
    }
}
