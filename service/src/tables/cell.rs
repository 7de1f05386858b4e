//! An xlsx value as text.

use calamine::{DataRef, ExcelDateTime};

/// `format` is the cell's number format, such as `00000`.
pub(super) fn text(value: &DataRef, format: &str) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::Int(value) => number(*value as f64, format),
        DataRef::Float(value) => number(*value, format),
        DataRef::Bool(value) => value.to_string().to_uppercase(),
        DataRef::DateTime(value) => moment(value),
        DataRef::Error(error) => error.to_string(),
    }
}

fn number(value: f64, format: &str) -> String {
    if value.fract() != 0.0 {
        // Excel shows 15 digits, so that 0.1 + 0.2 is 0.3.
        return format!("{value:.14e}").parse().unwrap_or(value).to_string();
    }
    let digits = value.to_string();
    masked(&digits, format).filter(|_| value >= 0.0).unwrap_or(digits)
}

/// Postcodes and phone numbers keep their leading zeros and plus sign only in a format such as `00000` or `\+0`.
fn masked(digits: &str, format: &str) -> Option<String> {
    // Excel's own phone format starts with a section for short numbers.
    let mask = match format.strip_prefix("[<=9999999]").and_then(|rest| rest.split_once(';')) {
        Some((short, _)) if digits.len() <= 7 => short,
        Some((_, long)) => long,
        None => format,
    };
    if !mask.chars().all(|c| c.is_ascii_digit() || "#+-() \\\"".contains(c)) {
        return None;
    }
    let (mut symbols, mut quoted, mut escaped) = (Vec::new(), false, false);
    for symbol in mask.chars() {
        match symbol {
            '"' if !escaped => quoted = !quoted,
            '\\' if !escaped => {}
            _ => symbols.push((symbol, matches!(symbol, '0' | '#') && !quoted && !escaped)),
        }
        escaped = symbol == '\\' && !escaped;
    }
    let first = symbols.iter().position(|&(_, is_place)| is_place)?;
    let (mut digits, mut reversed) = (digits.chars().rev(), Vec::new());
    for (at, &(symbol, is_place)) in symbols.iter().enumerate().rev() {
        reversed.extend(if is_place { digits.next().or((symbol == '0').then_some('0')) } else { Some(symbol) });
        if at == first {
            reversed.extend(&mut digits);
        }
    }
    Some(reversed.into_iter().rev().collect())
}

fn moment(value: &ExcelDateTime) -> String {
    if value.is_duration() || value.as_f64() < 1.0 {
        let sign = if value.as_f64() < 0.0 { "-" } else { "" };
        let seconds = (value.as_f64().abs() * 86_400.0).round() as u64;
        return format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    match value.to_ymd_hms_milli() {
        (year, month, day, 0, 0, 0, _) => format!("{year:04}-{month:02}-{day:02}"),
        (year, month, day, hour, minute, second, _) => {
            format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}")
        }
    }
}
