//! Where records end and cells part, by RFC 4180, with recovery from a quote that never closes.

use memchr::{memchr, memchr2, memrchr};

use super::Cell;

pub const MAX_RECORD_BYTES: usize = 32 << 20;
const MOST_EXTRA_CELLS: usize = 2_000;
/// Lines inside quotes are taken for records once they match this many of the header's delimiters.
const TELLING_DELIMITERS: usize = 3;
/// The same for a table of one column, in lines, since any line could be one of its records.
const TELLING_LINES: usize = 100;

/// All of it comes from the options and the header line.
#[derive(Clone, Copy)]
pub struct Dialect {
    pub delimiter: Option<u8>,
    /// Whether a space follows each delimiter.
    pub is_spaced: bool,
    pub line_end: u8,
    pub width: usize,
}

/// The place of the quote that closes a cell, given the text after its opening quote.
fn closing_quote(text: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += memchr(b'"', &text[at..])?;
        if text.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}

/// Fills `cells`, and returns whether every quote closed. One that does not is ordinary text.
pub fn split_cells<'a>(record: &'a str, delimiter: Option<u8>, cells: &mut Vec<Cell<'a>>) -> bool {
    let (mut rest, mut is_closed) = (record, true);
    cells.clear();
    loop {
        let mut quoted = None;
        if let Some(inside) = rest.trim_start_matches(' ').strip_prefix('"') {
            match closing_quote(inside.as_bytes()) {
                Some(end) => (quoted, rest) = (Some(&inside[..end]), &inside[end + 1..]),
                None => is_closed = false,
            }
        }
        let end = rest.bytes().position(|byte| Some(byte) == delimiter);
        let bare = &rest[..end.unwrap_or(rest.len())];
        cells.push(match quoted {
            None => bare.into(),
            Some(text) if bare.is_empty() && !text.contains('"') => text.into(),
            Some(text) => (text.replace("\"\"", "\"") + bare).into(),
        });
        match end {
            Some(end) => rest = &rest[end + 1..],
            None => return is_closed,
        }
    }
}

enum Span {
    /// A well-formed record of this many bytes.
    Record(usize),
    Malformed,
    /// More text is needed to tell.
    Open,
}

/// How far the record at the start of `text` goes, if its quoted cells may hold line ends.
fn span(text: &[u8], dialect: Dialect) -> Span {
    let delimiter = dialect.delimiter.unwrap_or(dialect.line_end);
    let mut at = 0;
    let mut has_crossed = false;
    // The bound keeps the search linear when many lines are malformed.
    for cells in 1..dialect.width + MOST_EXTRA_CELLS {
        at += text[at..].iter().take_while(|&&byte| byte == b' ').count();
        let is_quoted = text.get(at) == Some(&b'"');
        if is_quoted {
            let Some(length) = closing_quote(&text[at + 1..]) else { return Span::Open };
            has_crossed |= text[at..at + 1 + length].contains(&dialect.line_end);
            at += length + 2;
        }
        let Some(length) = memchr2(delimiter, dialect.line_end, &text[at..]) else {
            return Span::Open;
        };
        // This is how a later record's quote looks to a stray one that takes it for its close.
        let bare = text[at..at + length].trim_ascii();
        if has_crossed && is_quoted && !bare.is_empty() {
            return Span::Malformed;
        }
        at += length + 1;
        if text[at - 1] == dialect.line_end {
            return if has_crossed && holds_records(&text[..at], cells, dialect) {
                Span::Malformed
            } else {
                Span::Record(at)
            };
        }
    }
    Span::Malformed
}

/// Whether most of these lines are whole records, so that the quotes around them are two strays,
/// such as a slip and an inch mark. Otherwise one person's slip would hide everyone in between.
/// Read as one record, they would have this many `cells`.
fn holds_records(text: &[u8], cells: usize, dialect: Dialect) -> bool {
    let delimiters = |line: &[u8]| {
        let is_prose = |at: usize| !dialect.is_spaced && line.get(at + 1) == Some(&b' ');
        (0..line.len()).filter(|&at| Some(line[at]) == dialect.delimiter && !is_prose(at)).count()
    };
    let (mut lines, mut whole) = (0, 0);
    for line in text.split(|&byte| byte == dialect.line_end).map(<[u8]>::trim_ascii) {
        let trailing = line.iter().rev().take_while(|&&byte| Some(byte) == dialect.delimiter);
        let (all, trailing) = (delimiters(line), trailing.count());
        if trailing < line.len() {
            lines += 1;
            whole += usize::from((all - trailing..=all).contains(&(dialect.width - 1)));
        }
    }
    let is_height = |cell: &[u8]| {
        let size = cell.trim_ascii().strip_suffix(b"\"").unwrap_or_default();
        (1..8).contains(&size.len())
            && size.iter().all(|b| b.is_ascii_digit() || b"'. ".contains(b))
    };
    let closes_like_inches = text.split(|&byte| Some(byte) == dialect.delimiter).any(is_height);
    let telling = match dialect.width {
        1 => TELLING_LINES,
        _ if closes_like_inches => 1,
        width => TELLING_DELIMITERS.div_ceil(width - 1),
    };
    // One line of a true record looks whole if its long cell is the first or the last.
    (2 * whole > lines && whole > telling) || (cells != dialect.width && 2 * whole >= lines)
}

/// The records of `text`, with their line ends. Unless `is_last`, it stops where more text could
/// change the answer. Last text ends with a line end too.
pub fn records(text: &str, dialect: Dialect, is_last: bool) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let bytes = rest.as_bytes();
        let first = memchr2(dialect.line_end, b'"', bytes)?;
        let mut length = first + memchr(dialect.line_end, &bytes[first..])? + 1;
        if bytes[first] == b'"' {
            match span(&bytes[..bytes.len().min(MAX_RECORD_BYTES)], dialect) {
                Span::Record(whole) => length = whole,
                Span::Open if !is_last && bytes.len() < MAX_RECORD_BYTES => return None,
                Span::Open | Span::Malformed => {}
            }
        }
        let record;
        (record, rest) = rest.split_at(length);
        Some(record)
    })
}

/// How many bytes at the start of `text` are whole records, whatever follows.
pub fn whole_records(text: &str, dialect: Dialect) -> usize {
    match memchr(b'"', text.as_bytes()) {
        None => memrchr(dialect.line_end, text.as_bytes()).map_or(0, |end| end + 1),
        Some(_) => records(text, dialect, false).map(str::len).sum(),
    }
}
