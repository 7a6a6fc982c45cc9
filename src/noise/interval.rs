//! Fixed-point intervals that are certain to hold a real number, at any precision.

use num_bigint::BigUint;

use super::rate::Rate;

/// Holds a number between `low / 2^bits` and `high / 2^bits`.
#[derive(Clone)]
pub struct Interval {
    pub low: BigUint,
    pub high: BigUint,
    bits: u32,
}

impl Interval {
    pub fn one(bits: u32) -> Self {
        let one = BigUint::from(1u8) << bits;
        Self { low: one.clone(), high: one, bits }
    }

    /// `exp(-rate * 2^doublings)`, by a Taylor series on a halved argument, then squaring.
    ///
    /// # Contract
    /// The result holds the true value: every step rounds `low` down and `high` up.
    pub fn decay(rate: Rate, doublings: u32, bits: u32) -> Self {
        let numerator = BigUint::from(rate.mantissa) << doublings;
        let halvings = (numerator.bits() as u32 + 4).saturating_sub(rate.exponent);
        let shift = rate.exponent + halvings;
        // The series of exp(y) for y below 1/16, whose remainder is less than its last term.
        let (mut term, mut sum) = (Self::one(bits), Self::one(bits));
        let mut order = 1u32;
        while term.high.bits() > 2 {
            term.low = ((&term.low * &numerator) >> shift) / order;
            term.high = ((&term.high * &numerator) >> shift) / order + 1u8;
            sum.low += &term.low;
            sum.high += &term.high;
            order += 1;
        }
        let unit = BigUint::from(1u8) << (2 * bits);
        let root = Self { low: &unit / (sum.high + term.high), high: unit / sum.low + 1u8, bits };
        (0..halvings).fold(root, |power, _| power.times(&power))
    }

    /// Holds the product of any two numbers that these hold, if both have the same `bits`.
    pub fn times(&self, other: &Self) -> Self {
        Self {
            low: (&self.low * &other.low) >> self.bits,
            high: ((&self.high * &other.high) >> self.bits) + 1u8,
            bits: self.bits,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decay_brackets_known_digits_tightly() {
        // The first 36 decimals of 1/e.
        let digits = BigUint::from(367879441171442321595523770161460867u128);
        let interval = Interval::decay(Rate::at_most(0.25).unwrap(), 2, 100);
        let scaled = (digits << 100u32) / BigUint::from(10u8).pow(36);
        assert!(interval.low <= scaled && scaled < interval.high);
        assert!((interval.high - interval.low).bits() < 12);
    }
}
