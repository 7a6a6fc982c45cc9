//! Dates and times in their common spellings, as seconds since 1970.

use std::ops::RangeInclusive;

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
    /// Whether it names a month and no day.
    pub is_month: bool,
}

pub struct Clock {
    /// After midnight.
    pub seconds: f64,
    pub has_seconds: bool,
}

/// What follows a year, a month and a day in Chinese, Japanese and Korean.
const UNITS: [[&str; 2]; 3] = [["年", "년"], ["月", "월"], ["日", "일"]];
/// Outside these years, `1234-05` is more likely a code than a month.
const MONTH_YEARS: RangeInclusive<i16> = 1800..=2199;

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

    /// What follows the part at `place`. A name needs nothing beside it, as in `31JAN2024`.
    fn separator(&mut self, place: usize, part: Part) -> Option<u8> {
        let has_unit = self.unit(place);
        let is_bare = part.1 == 0 || self.0.first().is_some_and(u8::is_ascii_alphabetic);
        let mark = self.take(|b| b"-/., ".contains(b)).first().copied();
        mark.or((has_unit || is_bare).then_some(b' '))
    }

    fn unit(&mut self, place: usize) -> bool {
        self.0.first().is_some_and(|b| !b.is_ascii())
            && UNITS[place].iter().any(|unit| self.skip(unit))
    }

    fn two_digits(&mut self) -> Option<i8> {
        self.number().filter(|number| number.1 <= 2).map(|number| number.0 as i8)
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
    let first = cursor.part()?;
    let (separator, second) = (cursor.separator(0, first)?, cursor.part()?);
    // Other spellings of a month stay labels, which come back as they were written.
    let is_iso_month = cursor.0.is_empty() && separator == b'-' && second.1 == 2;
    if is_iso_month || UNITS[1].iter().any(|unit| unit.as_bytes() == cursor.0) {
        return month(first, second);
    }
    let third = cursor.separator(1, second).and_then(|_| cursor.part())?;
    cursor.unit(2);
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
        is_month: false,
    })
}

fn month(year: Part, month: Part) -> Option<Moment> {
    let start = MONTH_YEARS.contains(&year.0).then(|| seconds(year, month, (1, 1), 0))??;
    Some(Moment { readings: [Some(start); 3], is_short: false, is_zoned: false, is_month: true })
}

/// A time of day with no date.
pub fn parse_clock(text: &str) -> Option<Clock> {
    // A ratio or a score such as `3:1` has no two digits of minutes.
    let (hour, rest) = text.split_once(':')?;
    rest.as_bytes().get(1).filter(|b| b.is_ascii_digit() && hour.len() <= 2)?;
    if matches!(text, "24:00" | "24:00:00") {
        return Some(Clock { seconds: 0.0, has_seconds: rest.len() > 2 });
    }
    let mut cursor = Cursor(text.as_bytes());
    clock(&mut cursor).filter(|_| cursor.0.is_empty())
}

fn clock(cursor: &mut Cursor) -> Option<Clock> {
    let mut hour = cursor.two_digits()?;
    let minute = cursor.skip(":").then(|| cursor.two_digits())??;
    let has_seconds = cursor.skip(":");
    let second = if has_seconds { cursor.two_digits()? } else { 0 };
    let digits =
        if cursor.skip(".") || cursor.skip(",") { cursor.take(u8::is_ascii_digit) } else { &[] };
    let fraction = digits.iter().rev().fold(0.0, |sum, b| (sum + f64::from(b - b'0')) / 10.0);
    cursor.skip(" ");
    if cursor.skip("am") || cursor.skip("a.m.") {
        hour %= 12;
    } else if cursor.skip("pm") || cursor.skip("p.m.") {
        hour = hour % 12 + 12;
    }
    let whole = Time::new(hour, minute, second, 0).ok()?.duration_since(Time::midnight());
    Some(Clock { seconds: whole.as_secs() as f64 + fraction, has_seconds })
}

/// Seconds after midnight, in UTC if a zone is written, and whether one is.
fn time_of_day(cursor: &mut Cursor) -> Option<(f64, bool)> {
    // SAS puts a colon there, as in `31JAN2024:14:05:09`.
    cursor.take(|b| b"Tt,: ".contains(b));
    let time = clock(cursor)?.seconds;
    let sign = if cursor.skip("+") {
        1.0
    } else if cursor.skip("-") {
        -1.0
    } else {
        return Some((time, cursor.skip("Z") || cursor.skip("UTC") || cursor.skip("GMT")));
    };
    let (hours, minutes) = match cursor.number()? {
        (packed, 4) => (packed / 100, packed % 100),
        (hours, _) => (hours, if cursor.skip(":") { cursor.two_digits()?.into() } else { 0 }),
    };
    Some((time - sign * (f64::from(hours) * 3600.0 + f64::from(minutes) * 60.0), true))
}
