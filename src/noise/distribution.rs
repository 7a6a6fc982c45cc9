//! Exact discrete Laplace and Gaussian draws.
//!
//! A magnitude is proposed in two steps: a block of `2^shift` integers, weighted by the density
//! at its start, then a uniform place in it. An exact coin corrects for the place. Blocks come
//! from inverting certified bounds on their distribution function; a random word that the bounds
//! cannot place is extended, and so is their precision, so nothing is rounded or truncated.
//!
//! The distributions are those of CKS20, and so is the coin. Its Algorithms 2 and 3 are not used:
//! inversion lets most draws cost one table look-up.
//!
//! Why it is exact: a magnitude m in the block that starts at s is proposed in proportion to the
//! mass f(s), and kept with probability f(m) / f(s). The sign is a separate fair bit. Zero would
//! come up under both signs, so negative zero is rejected, or zero's own block has half the weight.

use num_bigint::BigUint;
use rand::{Rng, RngExt};

use super::interval::Interval;
use super::rate::Rate;
use crate::error::{Result, ensure};

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// Mass proportional to `exp(-rate * |z|)`.
    Laplace,
    /// Mass proportional to `exp(-rate * z²)`.
    Gaussian,
}

const MAX_SCALE: f64 = (1u64 << 40) as f64;
/// With this many blocks to a scale, block numbers still fit beside the `UNSURE` flag.
const MAX_BLOCKS_PER_SCALE: usize = 512;
const PREFIX_BITS: u32 = 15;
const UNSURE: u16 = 1 << 15;

pub struct Distribution {
    shape: Shape,
    rate: Rate,
    shift: u32,
    /// Bounds on each block's cumulative probability, in units of 2^-64.
    cumulative: Vec<(u128, u128)>,
    /// For each leading `guide_bits` of a word: its block, or `UNSURE` and the first possible one.
    guide: Vec<u16>,
    guide_bits: u32,
}

impl Distribution {
    /// `draws` only decides how much precomputation pays, and has no effect on the distribution.
    /// It fails if the scale is above 2^40, or `rate` is out of range.
    pub fn new(shape: Shape, rate: f64, draws: usize) -> Result<Self> {
        let scale = if shape == Shape::Laplace { 1.0 / rate } else { (0.5 / rate).sqrt() };
        ensure(scale <= MAX_SCALE, "the noise scale is above 2**40")?;
        let blocks_per_scale = (draws / 2048).clamp(2, MAX_BLOCKS_PER_SCALE);
        let mut this = Self {
            shape,
            rate: Rate::at_most(rate)?,
            shift: (scale / blocks_per_scale as f64).log2().ceil().max(0.0) as u32,
            cumulative: Vec::new(),
            guide: Vec::new(),
            guide_bits: draws.max(2).ilog2().min(PREFIX_BITS),
        };
        let narrow = |bound| u128::try_from(bound).expect("a probability is at most 1");
        this.cumulative =
            this.bounds(64).into_iter().map(|(low, high)| (narrow(low), narrow(high))).collect();
        let (width, mut block) = (1u128 << (64 - this.guide_bits), 0);
        for start in (0..1 << this.guide_bits).map(|prefix| prefix * width) {
            while this.cumulative[block].1 <= start {
                block += 1;
            }
            let is_sure = start + width <= this.cumulative[block].0;
            this.guide.push(block as u16 | if is_sure { 0 } else { UNSURE });
        }
        Ok(this)
    }

    /// Sets `noisy` to `values` plus noise. Saturation is post-processing of the exact sum.
    ///
    /// # Contract
    /// Given slices of one length, the draws are independent of each other and of `values`, with
    /// exactly the mass that [`Shape`] gives at the rounded rate. The one exception is a magnitude
    /// past 2^57, where the integers of `draw` may overflow; its chance is below e^-100000.
    pub fn add(&self, values: &[i64], noisy: &mut [i64], rng: &mut impl Rng) {
        let mut leads = [0u16; 1024];
        for (values, noisy) in values.chunks(leads.len()).zip(noisy.chunks_mut(leads.len())) {
            rng.fill(&mut leads[..values.len()]);
            for ((value, noisy), &lead) in values.iter().zip(noisy).zip(&leads) {
                let noise = if self.shift == 0 {
                    signed(self.block(lead, rng), lead)
                } else {
                    self.draw(lead, rng)
                };
                *noisy = value.saturating_add(noise);
            }
        }
    }

    fn draw(&self, mut lead: u16, rng: &mut impl Rng) -> i64 {
        loop {
            // Passing 2^57 has a chance below e^-100000.
            let start = self.block(lead, rng) << self.shift;
            let place = rng.next_u64() >> (64 - self.shift);
            let excess = match self.shape {
                Shape::Laplace => u128::from(place),
                Shape::Gaussian => u128::from(place) * u128::from(2 * start + place),
            };
            let is_negative_zero = start + place == 0 && lead & 1 == 1;
            if !is_negative_zero && self.rate.survives(excess, rng) {
                return signed(start + place, lead);
            }
            lead = rng.next_u32() as u16;
        }
    }

    /// The block of a uniform number whose first bits are the top 15 of `lead`.
    #[inline(always)]
    fn block(&self, lead: u16, rng: &mut impl Rng) -> u64 {
        let entry = self.guide[usize::from(lead) >> (16 - self.guide_bits)];
        if entry & UNSURE == 0 { entry.into() } else { self.search(lead, entry ^ UNSURE, rng) }
    }

    #[inline(never)]
    fn search(&self, lead: u16, first: u16, rng: &mut impl Rng) -> u64 {
        let word =
            u128::from(u64::from(lead >> 1) << (64 - PREFIX_BITS) | rng.next_u64() >> PREFIX_BITS);
        locate(&self.cumulative, first.into(), &word)
            .unwrap_or_else(|| self.refine(word.into(), 64, rng))
    }

    #[cold]
    fn refine(&self, mut word: BigUint, mut bits: u32, rng: &mut impl Rng) -> u64 {
        loop {
            word = (word << 64u8) + rng.next_u64();
            bits += 64;
            if let Some(block) = locate(&self.bounds(bits), 0, &word) {
                return block;
            }
        }
    }

    /// Bounds on each block's cumulative probability in units of `2^-bits`, as far as they differ.
    ///
    /// # Contract
    /// Each pair holds the true probability under the whole distribution, unlisted tail included.
    /// So a block that `locate` finds at one precision is the block at every precision.
    fn bounds(&self, bits: u32) -> Vec<(BigUint, BigUint)> {
        let precision = bits + 64;
        let is_gaussian = self.shape == Shape::Gaussian;
        let mut ratio = Interval::decay(self.rate, self.shift << u32::from(is_gaussian), precision);
        let ratio_step = is_gaussian.then(|| ratio.times(&ratio));
        let mut weight = Interval::one(precision);
        let one = weight.low.clone();
        // Zero takes either sign, so as a block of its own it has half the weight.
        let first = &one >> u32::from(self.shift == 0);
        let mut sums = vec![(first.clone(), first)];
        loop {
            weight = weight.times(&ratio);
            if let Some(step) = &ratio_step {
                ratio = ratio.times(step);
            }
            if weight.high.bits() < 50 {
                break;
            }
            let (low, high) = &sums[sums.len() - 1];
            sums.push((low + &weight.low, high + &weight.high));
        }
        // Ratios never grow, so a geometric series bounds the rest.
        let tail = (weight.high << precision) / (one - ratio.high) + 1u8;
        let (least, most) = sums[sums.len() - 1].clone();
        let most = most + tail;
        sums.into_iter()
            .map(|(low, high)| ((low << bits) / &most, (high << bits) / &least + 1u8))
            .collect()
    }
}

/// The block that holds all of `word..word + 1`, if the bounds can tell.
fn locate<T: Ord>(cumulative: &[(T, T)], first: usize, word: &T) -> Option<u64> {
    let block = first + cumulative[first..].iter().position(|(_, high)| word < high)?;
    (*word < cumulative[block].0).then_some(block as u64)
}

#[inline(always)]
fn signed(magnitude: u64, lead: u16) -> i64 {
    let negative = -i64::from(lead & 1);
    (magnitude as i64 ^ negative) - negative
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::SmallRng;

    use super::*;

    #[test]
    fn bounds_hold_the_closed_form() {
        let laplace = Distribution::new(Shape::Laplace, 0.5, 1).unwrap();
        let ratio = (-0.5f64).exp();
        for (block, &(low, high)) in laplace.cumulative.iter().enumerate() {
            let expected = 1.0 - 2.0 * ratio.powi(block as i32 + 1) / (1.0 + ratio);
            assert!((low as f64 / 2f64.powi(64) - expected).abs() < 1e-15);
            assert!(low < high && high - low <= 2);
        }
    }

    #[test]
    fn the_last_word_is_refined_into_the_tail() {
        let laplace = Distribution::new(Shape::Laplace, 1.0, 1).unwrap();
        assert_eq!(locate(&laplace.cumulative, 0, &u128::from(u64::MAX)), None);
        // 200 leading ones leave a chance of 2^-200, which is about e^-138.6.
        let ones = (BigUint::from(1u8) << 200u8) - 1u8;
        let block = laplace.refine(ones, 200, &mut SmallRng::seed_from_u64(1));
        assert!((138..150).contains(&block), "{block}");
    }
}
