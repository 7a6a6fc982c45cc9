//! Dates and times in their common spellings, as seconds since 1970.

use jiff::civil::{Date, Time};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

pub struct Moment {
    /// The value if the month comes first, if the day does, and if a short year does.
    pub readings: [Option<f64>; 3],
    /// Whether the year has two digits.
    pub is_short: bool,
    pub is_zoned: bool,
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take(&mut self, wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.iter().take_while(|b| wanted(b)).count());
        taken
    }

    fn skip(&mut self, prefix: &str) -> bool {
        let found = self
            .0
            .get(..prefix.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()));
        self.0 = &self.0[if found { prefix.len() } else { 0 }..];
        found
    }

    /// A number of one to four digits, and how many it has.
    fn number(&mut self) -> Option<(i16, usize)> {
        let digits = self.take(u8::is_ascii_digit);
        (1..=4)
            .contains(&digits.len())
            .then(|| (digits.iter().fold(0, |sum, b| sum * 10 + i16::from(b - b'0')), digits.len()))
    }

    /// As `number`, or a month's name with a width of zero.
    fn part(&mut self) -> Option<(i16, usize)> {
        let name = self.take(u8::is_ascii_alphabetic);
        if name.is_empty() {
            return self.number();
        }
        let starts = |month: &&str| {
            name.len() >= 3
                && month
                    .as_bytes()
                    .get(..name.len())
                    .is_some_and(|start| start.eq_ignore_ascii_case(name))
        };
        Some((MONTHS.iter().position(starts)? as i16 + 1, 0))
    }

    fn separator(&mut self) -> Option<u8> {
        self.take(|b| b"-/., ".contains(b)).first().copied()
    }
}

/// A number, and how many digits it has.
type Part = (i16, usize);

fn seconds(year: Part, month: Part, day: Part, last_year: i16) -> Option<f64> {
    let year = match year {
        (year, 4) if year > 0 => year,
        (year, 2) => last_year - (last_year - year).rem_euclid(100),
        _ => return None,
    };
    if month.1 > 2 || !(1..=2).contains(&day.1) {
        return None;
    }
    let date = Date::new(year, month.0 as i8, day.0 as i8).ok()?;
    Some(date.duration_since(Date::constant(1970, 1, 1)).as_secs() as f64)
}

pub fn parse(text: &str, last_year: i16) -> Option<Moment> {
    let mut cursor = Cursor(text.as_bytes());
    let (first, separator, second, _, third) =
        (cursor.part()?, cursor.separator()?, cursor.part()?, cursor.separator()?, cursor.part()?);
    let seconds = |year, month, day| seconds(year, month, day, last_year);
    let is_short = first.1 != 4 && third.1 != 4;
    let dates = if first.1 == 4 {
        [seconds(first, second, third); 3]
    } else if first.1 == 0 {
        [seconds(third, first, second); 3]
    } else if second.1 == 0 || (separator == b'.' && !is_short) {
        [seconds(third, second, first); 3]
    } else {
        // Dotted dates never have the month first.
        let month_first = seconds(third, first, second).filter(|_| separator != b'.');
        [month_first, seconds(third, second, first), seconds(first, second, third)]
    };
    let (time, is_zoned) =
        if cursor.0.is_empty() { (0.0, false) } else { time_of_day(&mut cursor)? };
    let readings = dates.map(|date| Some(date? + time));
    (cursor.0.is_empty() && readings != [None; 3]).then_some(Moment {
        readings,
        is_short,
        is_zoned,
    })
}

/// Seconds after midnight, in UTC if a zone is written, and whether one is.
fn time_of_day(cursor: &mut Cursor) -> Option<(f64, bool)> {
    cursor.take(|b| b"Tt, ".contains(b));
    let two_digits = |cursor: &mut Cursor| {
        cursor.number().filter(|number| number.1 <= 2).map(|number| number.0 as i8)
    };
    let mut hour = two_digits(cursor)?;
    let minute = cursor.skip(":").then(|| two_digits(cursor))??;
    let second = if cursor.skip(":") { two_digits(cursor)? } else { 0 };
    let digits =
        if cursor.skip(".") || cursor.skip(",") { cursor.take(u8::is_ascii_digit) } else { &[] };
    let fraction = digits.iter().rev().fold(0.0, |sum, b| (sum + f64::from(b - b'0')) / 10.0);
    cursor.skip(" ");
    if cursor.skip("am") {
        hour %= 12;
    } else if cursor.skip("pm") {
        hour = hour % 12 + 12;
    }
    let time = Time::new(hour, minute, second, 0).ok()?.duration_since(Time::midnight()).as_secs()
        as f64
        + fraction;
    let sign = if cursor.skip("+") {
        1.0
    } else if cursor.skip("-") {
        -1.0
    } else {
        return Some((time, cursor.skip("Z") || cursor.skip("UTC") || cursor.skip("GMT")));
    };
    let (hours, minutes) = match cursor.number()? {
        (packed, 4) => (packed / 100, packed % 100),
        (hours, _) => (hours, if cursor.skip(":") { two_digits(cursor)?.into() } else { 0 }),
    };
    Some((time - sign * (f64::from(hours) * 3600.0 + f64::from(minutes) * 60.0), true))
}
