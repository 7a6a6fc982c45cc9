//! What a cell of text looks like and what it is worth, judged from that cell alone.

mod date;
mod number;

/// The order is shared with `Form` in `hushtable.encoding.cells`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Blank,
    /// `NA`, `null` and the like: missing among numbers, but a label among labels.
    NotAvailable,
    Boolean,
    Integer,
    Decimal,
    Date,
    /// Digits that are not a number, such as `007` and `V57`.
    Code,
    Word,
    Prose,
}

/// Which of two conventions a cell allows: a decimal point or comma; the month or the day first.
/// The order is shared with `Spelling` in `hushtable.encoding.cells`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spelling {
    Neutral,
    OnlyFirst,
    OnlySecond,
    /// Both, with different values, such as `1,234` and `01/02/2024`.
    Ambiguous,
    /// As `1.234`, which nearly always has a decimal point.
    LikelyFirst,
    Zoned,
}

pub struct Cell {
    pub form: Form,
    pub spelling: Spelling,
    /// The value under each convention, or NaN.
    pub values: [f64; 2],
}

/// `text` has no spaces around it.
pub fn parse(text: &str) -> Cell {
    let plain = |form| Cell { form, spelling: Spelling::Neutral, values: [f64::NAN; 2] };
    let is_any = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    if !text.bytes().any(|b| b.is_ascii_digit()) {
        if text.is_empty() {
            return plain(Form::Blank);
        } else if is_any(&[
            "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>", "\\n", "inf", "-inf", "+inf",
        ]) {
            return plain(Form::NotAvailable);
        } else if is_any(&["true", "false"]) {
            return Cell { values: [f64::from(is_any(&["true"])); 2], ..plain(Form::Boolean) };
        }
    } else if let Some(cell) = as_number(text).or_else(|| as_date(text)) {
        return cell;
    } else if as_number(text.trim_matches(['<', '>', '=', '+', '≤', '≥'])).is_some() {
        // A top code such as `90+` marks a numeric column; it does not make it one of codes.
        return plain(Form::Word);
    } else if !text.contains(' ') {
        return plain(Form::Code);
    }
    plain(if text.split_whitespace().count() > 4 || text.chars().count() > 60 {
        Form::Prose
    } else {
        Form::Word
    })
}

fn from_readings(form: Form, readings: [Option<f64>; 2]) -> Cell {
    let spelling = match readings {
        [Some(_), None] => Spelling::OnlyFirst,
        [None, Some(_)] => Spelling::OnlySecond,
        [first, second] if first == second => Spelling::Neutral,
        _ => Spelling::Ambiguous,
    };
    Cell { form, spelling, values: readings.map(|reading| reading.unwrap_or(f64::NAN)) }
}

fn as_number(text: &str) -> Option<Cell> {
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
    let is_whole = with_point.or(with_comma)?.fract() == 0.0
        && !has_comma
        && (with_comma.is_none() || !has_point);
    let mut cell = from_readings(
        if is_whole { Form::Integer } else { Form::Decimal },
        [with_point, with_comma],
    );
    if cell.spelling == Spelling::Ambiguous && has_point {
        cell.spelling = Spelling::LikelyFirst;
    }
    Some(cell)
}

fn as_date(text: &str) -> Option<Cell> {
    let moment = date::parse(text)?;
    let mut cell = from_readings(Form::Date, moment.readings);
    if moment.is_zoned && cell.spelling == Spelling::Neutral {
        cell.spelling = Spelling::Zoned;
    }
    Some(cell)
}
