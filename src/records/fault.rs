//! What is odd about a record, judged from that record and the header alone.

use super::{Cell, Header};

/// A record has the last of these that applies.
/// The order is shared with `hushtable.io.reading.faults`.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Fault {
    Sound,
    /// A cell equals its column's name, as many do if the header is really a record.
    Namesake,
    Short,
    /// One cell under a header of three or more: a footer, or another delimiter.
    Unsplit,
    StrayQuote,
    Undecoded,
    Total,
    /// The header again, as in files that were joined end to end.
    Header,
    Long,
}

/// Words that label a sum and nothing else.
const SUM_WORDS: [&str; 11] = [
    "subtotal",
    "sub-total",
    "sub total",
    "grand total",
    "sous-total",
    "zwischensumme",
    "gesamtergebnis",
    "total général",
    "小计",
    "小計",
    "总计",
];
/// Words that label a sum, but can also be an answer, as in a total loss.
const TOTAL_WORDS: [&str; 9] =
    ["total", "totals", "sum", "summe", "gesamt", "totaal", "totale", "合计", "合計"];

/// `filled` is the number of cells through the last filled one.
pub fn of(cells: &[Cell], filled: usize, header: &Header) -> Fault {
    let width = header.names.len();
    let pairs = || cells.iter().zip(&header.names).map(|(cell, name)| (cell.trim(), name));
    if filled > width {
        Fault::Long
    } else if width > 1 && cells.len() >= width && pairs().all(|(cell, name)| cell == name) {
        Fault::Header
    } else if width > 1 && is_total(&cells[..filled], header) {
        Fault::Total
    } else if cells.len() < width {
        if cells.len() == 1 && width > 2 { Fault::Unsplit } else { Fault::Short }
    } else if pairs().any(|(cell, name)| !name.is_empty() && cell == name) {
        Fault::Namesake
    } else {
        Fault::Sound
    }
}

fn is_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// As `North Total` and `Total for May`, but not `Total knee replacement`.
fn names_a_group_total(text: &str) -> bool {
    let words: Vec<&str> = text.split([' ', ':']).collect();
    let is_total = |word: &str| is_any(word, &["total", "totals", "subtotal"]);
    match words[..] {
        [.., last] if is_total(last) => true,
        [first, next, ..] if is_total(first) => {
            first.len() == "subtotal".len()
                || !next.starts_with(char::is_alphabetic)
                || is_any(next, &["for", "of", "all"])
        }
        _ => false,
    }
}

/// A word for a sum with only numbers after it, or a footer that counts the rows. The less the word
/// alone says, the more the row must look the part: the word comes first, or a cell is blank.
fn is_total(cells: &[Cell], header: &Header) -> bool {
    let is_text = |cell: &Cell| {
        cell.chars().any(char::is_alphabetic) && !is_any(cell.trim(), &["all", "na", "n/a", "null"])
    };
    let Some(place) = cells.iter().rposition(is_text) else { return false };
    let has_digit = |cell: &Cell| cell.bytes().any(|byte| byte.is_ascii_digit());
    let is_blank = |cell: &Cell| cell.trim().is_empty();
    let (before, text) = (&cells[..place], cells[place].trim());
    let mentions = |words| text.split(|c: char| !c.is_alphabetic()).any(|word| is_any(word, words));
    let is_first = before.iter().all(is_blank);
    let is_sum = if cells[place + 1..].iter().any(has_digit) {
        let word = text.trim_matches([':', '*', ' ']);
        let has_gap = || cells.len() < header.names.len() || cells.iter().any(is_blank);
        if is_any(word, &SUM_WORDS) {
            !before.iter().any(has_digit) || has_gap()
        } else if is_any(word, &TOTAL_WORDS) {
            is_first || (has_gap() && !before.iter().any(has_digit))
        } else {
            is_first && has_gap() && names_a_group_total(word)
        }
    } else {
        is_first && has_digit(&cells[place]) && mentions(&["total", "row", "rows", "records"])
    };
    is_sum && !header.labels.iter().any(|label| label.eq_ignore_ascii_case(text))
}
