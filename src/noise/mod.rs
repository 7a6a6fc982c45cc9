//! Exact privacy noise and selection, from a cryptographic generator.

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

    /// An index with probability proportional to `exp(rate * score)`. Proposals are drawn with
    /// replacement: without it this is permute-and-flip, which costs more under zCDP.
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

    /// Randomised response: each other code is `exp(-rate)` times as likely as the true one.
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
