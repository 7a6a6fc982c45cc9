//! Exact privacy noise and selection, from a cryptographic generator.
//!
//! The privacy proof takes the contracts in this module as given, and they take uniform,
//! independent bits from the generator as given. No draw is made in floating point. Each contract
//! is about `r`, the requested rate rounded down by [`Rate::at_most`]. They cover the values
//! returned, not the running time, which depends on the draws and, in `choose`, on the scores.
//!
//! CKS20 is Canonne, Kamath and Steinke, "The Discrete Gaussian for Differential Privacy",
//! NeurIPS 2020.

mod distribution;
mod interval;
mod rate;

use rand::rngs::{ChaCha20Rng, SysRng};
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use crate::error::{Result, ensure};
use crate::pool;
use distribution::Distribution;
pub use distribution::Shape;
pub use rate::MAX_RATE;
use rate::{Rate, uniform_below};

/// Each chunk has a stream of its own, so a seed gives the same noise on any number of threads.
const CHUNK: usize = 1 << 16;

pub struct Sampler {
    insecure: Option<ChaCha20Rng>,
}

impl Sampler {
    /// With a seed, anyone who knows it can subtract the noise, so nothing is private.
    pub fn new(insecure_seed: Option<u64>) -> Self {
        Self { insecure: insecure_seed.map(ChaCha20Rng::seed_from_u64) }
    }

    /// A new key for every call leaves no state for a forked child to repeat.
    fn generator(&mut self) -> ChaCha20Rng {
        match &mut self.insecure {
            Some(parent) => ChaCha20Rng::from_rng(parent),
            None => ChaCha20Rng::try_from_rng(&mut SysRng).expect("the system provides randomness"),
        }
    }

    fn for_chunks(
        &mut self,
        input: &[i64],
        output: &mut [i64],
        job: impl Fn(&[i64], &mut [i64], &mut ChaCha20Rng) + Sync,
    ) {
        let mut parent = self.generator();
        if input.len() <= CHUNK {
            return job(input, output, &mut parent);
        }
        let keys: Vec<[u8; 32]> = input.chunks(CHUNK).map(|_| parent.random()).collect();
        pool::install(|| {
            (input.par_chunks(CHUNK), output.par_chunks_mut(CHUNK), keys).into_par_iter().for_each(
                |(input, output, key)| job(input, output, &mut ChaCha20Rng::from_seed(key)),
            );
        });
    }

    /// The discrete Laplace or discrete Gaussian mechanism (CKS20).
    ///
    /// # Contract
    /// Given slices of one length, sets each `noisy[i]` to `values[i]` plus an independent draw
    /// from `shape` at rate `r`, saturated to `i64`. Whether it fails depends only on `shape` and
    /// `rate`. For values that one person moves by at most Δ₁ in L1 and Δ₂ in L2, Laplace noise
    /// is (r Δ₁)-DP, and Gaussian noise, whose σ² is 1 / (2r), is (r Δ₂²)-zCDP.
    pub fn add_noise(
        &mut self,
        shape: Shape,
        rate: f64,
        values: &[i64],
        noisy: &mut [i64],
    ) -> Result<()> {
        let distribution = Distribution::new(shape, rate, values.len())?;
        self.for_chunks(values, noisy, |values, noisy, rng| distribution.add(values, noisy, rng));
        Ok(())
    }

    /// The exponential mechanism of McSherry and Talwar, by rejection from uniform proposals. They
    /// are drawn with replacement: without it this is permute-and-flip, which costs more under zCDP.
    ///
    /// # Contract
    /// Returns `i` with probability exactly proportional to `exp(r * scores[i])`. It fails only if
    /// there are no scores or `rate` is out of range. For scores that one person moves by at most
    /// Δ each, it is (2 r Δ)-DP.
    pub fn choose(&mut self, scores: &[i64], rate: f64) -> Result<usize> {
        ensure(!scores.is_empty(), "there is nothing to choose from")?;
        let (rate, mut rng) = (Rate::at_most(rate)?, self.generator());
        let best = scores.iter().fold(i64::MIN, |best, &score| best.max(score));
        loop {
            let index = uniform_below(scores.len() as u64, &mut rng) as usize;
            if rate.survives(best.abs_diff(scores[index]).into(), &mut rng) {
                return Ok(index);
            }
        }
    }

    /// Randomised response over `size` codes, by rejection from uniform proposals.
    ///
    /// # Contract
    /// Given slices of one length and codes in `0..size`, the reports are independent, and each
    /// other code is exactly `exp(-r)` times as likely as the true one. So each is r-DP. A code
    /// outside the range gets a uniform report.
    pub fn respond(
        &mut self,
        codes: &[i64],
        size: u64,
        rate: f64,
        reports: &mut [i64],
    ) -> Result<()> {
        ensure(size > 0, "there is nothing to choose from")?;
        let rate = Rate::at_most(rate)?;
        self.for_chunks(codes, reports, |codes, reports, rng| {
            for (&code, report) in codes.iter().zip(reports) {
                *report = loop {
                    let proposal = uniform_below(size, rng) as i64;
                    if proposal == code || rate.survives(1, rng) {
                        break proposal;
                    }
                };
            }
        });
        Ok(())
    }
}
