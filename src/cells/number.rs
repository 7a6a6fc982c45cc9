//! Numbers as people write them: with a decimal point or comma, and perhaps grouped thousands.

/// The value of `text` if its decimal mark is `mark`, and the other mark groups thousands.
pub fn parse(text: &str, mark: u8) -> Option<f64> {
    let group = if mark == b'.' { b',' } else { b'.' };
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text).as_bytes();
    let whole = &unsigned
        [..unsigned.iter().position(|&b| b == mark || b | 0x20 == b'e').unwrap_or(unsigned.len())];
    let digits = |part: &[u8]| part.iter().all(u8::is_ascii_digit);
    // A leading zero makes a code such as 007, whose spelling matters.
    if whole.len() > 1 && whole[0] == b'0' {
        return None;
    }
    let is_plain = digits(whole);
    if is_plain && mark == b'.' {
        return text.parse().ok();
    }
    let mut groups = whole.split(|&b| b == group || b == b' ' || b == b'\'');
    let is_grouped =
        groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && digits(first))
            && groups.all(|part| part.len() == 3 && digits(part));
    if !(is_plain || is_grouped) {
        return None;
    }
    let (front, back) = text.split_at(text.len() - unsigned.len() + whole.len());
    let plain =
        front.replace([group as char, ' ', '\''], "") + &back.replacen(mark as char, ".", 1);
    plain.parse().ok()
}
