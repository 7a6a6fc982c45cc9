//! Dyadic rates, and exact coins whose probability is the exponential of one.

use rand::{Rng, RngExt};

use crate::error::{Result, ensure};

/// At this rate noise is zero but for a chance of about e^-1024, so no caller needs more.
pub const MAX_RATE: f64 = 1024.0;
const MANTISSA_BITS: u32 = 30;

/// The number `mantissa / 2^exponent`.
#[derive(Clone, Copy)]
pub struct Rate {
    pub mantissa: u128,
    pub exponent: u32,
}

impl Rate {
    /// Rounds down, which adds noise, so a charge worked out for `rate` still holds.
    ///
    /// # Contract
    /// For `rate` from 2^-90 to `MAX_RATE`, the result is at most `rate`, and short of it by less
    /// than one part in 2^29. Any other `rate`, or NaN, is an error.
    pub fn at_most(rate: f64) -> Result<Self> {
        ensure((2f64.powi(-90)..=MAX_RATE).contains(&rate), "the noise rate is out of range")?;
        let bits = rate.to_bits();
        let significand = (bits & ((1 << 52) - 1)) | (1 << 52);
        Ok(Self {
            mantissa: u128::from(significand >> (53 - MANTISSA_BITS)),
            exponent: 1022 + MANTISSA_BITS - (bits >> 52) as u32,
        })
    }

    /// Bernoulli(exp(-γ)) for γ = `self * times`, by Algorithm 1 of CKS20: one coin of `exp(-1)`
    /// for each whole unit of γ, and one for its fraction.
    ///
    /// # Contract
    /// For `times` below 2^98, true with probability exactly `exp(-γ)`. A larger one gives the
    /// same or panics; it never wraps.
    #[inline]
    pub fn survives(self, times: u128, rng: &mut impl Rng) -> bool {
        let scaled = times.checked_mul(self.mantissa).expect("times is below 2^98");
        let fraction = scaled << (128 - self.exponent);
        (0..scaled >> self.exponent).all(|_| exp_coin(rng, |_| true))
            && exp_coin(rng, |rng| is_below(fraction, rng))
    }
}

/// The case of Algorithm 1 of CKS20 where x is at most 1. The run of successes of coins x/1, x/2,
/// ... has even length with probability 1 - x + x²/2 - ...
///
/// # Contract
/// If calls of `coin` are independent and true with probability x, this is true with probability
/// exactly `exp(-x)`.
#[inline]
fn exp_coin<R: Rng>(rng: &mut R, mut coin: impl FnMut(&mut R) -> bool) -> bool {
    let mut trial = 1;
    while coin(rng) && uniform_below(trial, rng) == 0 {
        trial += 1;
    }
    trial % 2 == 1
}

/// True with probability exactly `fraction / 2^128`. It draws only the words that it takes to tell.
#[inline]
fn is_below(fraction: u128, rng: &mut impl Rng) -> bool {
    for shift in [96, 64, 32, 0] {
        let (drawn, wanted) = (rng.next_u32(), (fraction >> shift) as u32);
        if drawn != wanted {
            return drawn < wanted;
        }
    }
    false
}

/// Uniform on `0..bound` by rejection; `random_range` may be biased by one part in 2^64.
///
/// # Contract
/// For a `bound` of at least 1, each result has probability exactly `1 / bound`.
#[inline]
pub fn uniform_below(bound: u64, rng: &mut impl Rng) -> u64 {
    if bound == 1 {
        return 0;
    }
    let mask = u64::MAX >> (bound - 1).leading_zeros();
    loop {
        let drawn = rng.random::<u64>() & mask;
        if drawn < bound {
            return drawn;
        }
    }
}
