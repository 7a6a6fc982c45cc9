//! What a cell of text looks like and what it is worth, judged from that cell alone.

mod date;
pub mod key;
mod number;

/// The order is shared with `Form` in `hushtable.features.cells`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Blank,
    /// `NA`, `null` and the like: missing among numbers, but a label among labels.
    NotAvailable,
    Boolean,
    Integer,
    Decimal,
    Date,
    /// A time of day.
    Time,
    /// Digits that are not a number, such as `007` and `V57`.
    Code,
    Word,
    Prose,
}

/// Flags that say how a cell is written. They are shared with `Spelling` in
/// `hushtable.features.cells`. The first three are the conventions that can read it, and none is
/// set if they all agree.
pub mod spelling {
    /// A decimal point, or the month first.
    pub const FIRST: u8 = 1;
    /// A decimal comma, or the day first.
    pub const SECOND: u8 = 2;
    /// A year of two digits first.
    pub const THIRD: u8 = 4;
    pub const SHORT_YEAR: u8 = 8;
    /// As `1.234`, which usually has a decimal point.
    pub const LIKELY_FIRST: u8 = 16;
    pub const ZONED: u8 = 32;
    /// A whole number that is written like a code: with 16 digits or more, or a leading zero.
    pub const CODE_LIKE: u8 = 64;
    /// A date without its day, or a time without its seconds.
    pub const BRIEF: u8 = 128;
}

/// Years of two digits are read as POSIX does, until discovery has chosen their century.
const POSIX_LAST_YEAR: i16 = 2068;
/// Past this a number is not held as an integer.
const LARGEST_INTEGER: f64 = (1u64 << 62) as f64;

pub struct Cell {
    pub form: Form,
    pub spelling: u8,
    /// The value under each of the first two conventions, or NaN.
    pub values: [f64; 2],
}

/// `text` has no spaces around it.
pub fn parse(text: &str) -> Cell {
    let plain = |form| Cell { form, spelling: 0, values: [f64::NAN; 2] };
    let is_true = text.eq_ignore_ascii_case("true");
    if !text.bytes().any(|b| b.is_ascii_digit()) {
        if text.is_empty() {
            return plain(Form::Blank);
        } else if is_not_available(text) {
            return plain(Form::NotAvailable);
        } else if is_true || text.eq_ignore_ascii_case("false") {
            return Cell { values: [f64::from(is_true); 2], ..plain(Form::Boolean) };
        }
    } else if let Some(cell) = as_number(text).or_else(|| as_date(text)).or_else(|| as_time(text)) {
        return cell;
    } else if as_number(text.trim_matches(['<', '>', '=', '+', '≤', '≥'])).is_some() {
        // A top code such as `90+` marks a numeric column; it does not make it one of codes.
        return plain(Form::Word);
    } else if !text.contains(' ') {
        let is_padded = matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]);
        return Cell {
            spelling: if is_padded { spelling::CODE_LIKE } else { 0 },
            ..plain(Form::Code)
        };
    }
    plain(if text.split_whitespace().count() > 4 || text.chars().count() > 60 {
        Form::Prose
    } else {
        Form::Word
    })
}

/// Seconds since 1970 under one convention, or NaN. A year of two digits is at most `last_year`.
pub fn read_date(text: &str, order: usize, last_year: i16) -> f64 {
    date::parse(text, last_year).and_then(|moment| *moment.readings.get(order)?).unwrap_or(f64::NAN)
}

fn is_not_available(text: &str) -> bool {
    ["na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>", "\\n", "inf", "-inf", "+inf"]
        .iter()
        .any(|word| word.eq_ignore_ascii_case(text))
}

fn from_readings(form: Form, readings: &[Option<f64>]) -> Cell {
    let allowed = readings.iter().zip(0..).map(|(reading, bit)| u8::from(reading.is_some()) << bit);
    let all_agree = readings.iter().all(|reading| *reading == readings[0]);
    Cell {
        form,
        spelling: if all_agree { 0 } else { allowed.sum() },
        values: [0, 1].map(|convention| readings[convention].unwrap_or(f64::NAN)),
    }
}

fn as_number(text: &str) -> Option<Cell> {
    // Accounts write a negative number as (12.50) or 12.50-.
    let bracketed = text.strip_prefix('(').and_then(|inside| inside.strip_suffix(')'));
    if let Some(size) = bracketed.or_else(|| text.strip_suffix('-')) {
        let is_bare = size.starts_with(|c: char| c.is_ascii_digit() || c == '.');
        let cell = (is_bare && !size.ends_with('-')).then(|| as_number(size))??;
        return Some(Cell { values: cell.values.map(|value| -value), ..cell });
    }
    let with_point = number::parse(text, b'.');
    // Most cells have no comma and no three digits after a point, and need no second reading.
    let (has_comma, has_point) = (text.contains(','), text.contains('.'));
    let may_group =
        has_point && (with_point.is_none() || text.as_bytes().iter().rev().nth(3) == Some(&b'.'));
    let with_comma = if has_comma || may_group {
        number::parse(text, b',')
    } else {
        with_point.filter(|_| !has_point)
    };
    let value = with_point.or(with_comma)?;
    let is_whole = value.fract() == 0.0
        && value.abs() <= LARGEST_INTEGER
        && !has_comma
        && (with_comma.is_none() || !has_point);
    let form = if is_whole { Form::Integer } else { Form::Decimal };
    let mut cell = from_readings(form, &[with_point, with_comma]);
    if cell.spelling == spelling::FIRST | spelling::SECOND && has_point {
        cell.spelling |= spelling::LIKELY_FIRST;
    } else if text.len() > 15 && text.bytes().all(|byte| byte.is_ascii_digit()) {
        cell.spelling = spelling::CODE_LIKE;
    }
    Some(cell)
}

fn as_date(text: &str) -> Option<Cell> {
    let moment = date::parse(text, POSIX_LAST_YEAR)?;
    let mut cell = from_readings(Form::Date, &moment.readings[..2 + usize::from(moment.is_short)]);
    if moment.is_short {
        cell.spelling |= spelling::SHORT_YEAR;
    } else if moment.is_zoned && cell.spelling == 0 {
        cell.spelling = spelling::ZONED;
    } else if moment.is_month {
        cell.spelling = spelling::BRIEF;
    }
    Some(cell)
}

fn as_time(text: &str) -> Option<Cell> {
    let clock = date::parse_clock(text)?;
    let spelling = if clock.has_seconds { 0 } else { spelling::BRIEF };
    Some(Cell { form: Form::Time, spelling, values: [clock.seconds; 2] })
}
