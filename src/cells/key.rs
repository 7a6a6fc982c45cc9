//! Keys, which are compared as text so that no digit is ever rounded away.

use super::is_not_available;

/// No stored number has more digits, and the bound keeps `1e999999` short.
const MOST_DIGITS: usize = 80;

/// Appends the one spelling of a key: none if it is missing, and plain digits for a whole number.
pub fn spell(text: &str, key: &mut String) {
    if !is_not_available(text) && spell_whole(text, key).is_none() {
        key.push_str(text);
    }
}

fn spell_whole(text: &str, key: &mut String) -> Option<()> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    // A leading zero makes a code such as 007, whose spelling matters.
    if !matches!(unsigned.as_bytes(), [b'1'..=b'9', ..] | [b'0'] | [b'0', b'.', ..]) {
        return None;
    }
    if is_digits(text) {
        key.push_str(text);
        return Some(());
    }
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let length = whole.len().checked_add_signed(exponent.parse().ok()?)?;
    if !is_digits(whole) || !is_digits(fraction) || length > MOST_DIGITS {
        return None;
    }
    let digits = format!("{:0<length$}", [whole, fraction].concat());
    let (whole, fraction) = digits.split_at(length);
    if fraction.bytes().any(|digit| digit != b'0') {
        return None;
    }
    match whole.trim_start_matches('0') {
        "" => key.push('0'),
        whole => key.extend([if text.starts_with('-') { "-" } else { "" }, whole]),
    }
    Some(())
}
