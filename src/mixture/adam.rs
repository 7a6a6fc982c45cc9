//! Adam steps on one column's logits, which have one row of components for each value.

use multiversion::multiversion;

use super::SHARDS;
use crate::math::exp32;

const MOMENTUM: f32 = 0.9;
const MEMORY: f32 = 0.97;

/// The rate, corrected for the moments having started at zero.
pub fn unbiased(rate: f32, steps: i32) -> f32 {
    rate * (1.0 - MEMORY.powi(steps)).sqrt() / (1.0 - MOMENTUM.powi(steps))
}

/// `arrays` are the log shares, the shares and the two moments; `gradients` are in the shares.
#[multiversion(targets("x86_64+avx2+fma"))]
pub fn descend(
    arrays: [&mut [f32]; 4],
    gradients: [&[f32]; SHARDS],
    components: usize,
    rate: f32,
    pull: f32,
) {
    let [log_shares, shares, mean, square] = arrays;
    let (mut slopes, mut centres) = (vec![0.0; shares.len()], vec![0.0; components]);
    for start in (0..shares.len()).step_by(components) {
        let (shares, log_shares) =
            (&shares[start..][..components], &log_shares[start..][..components]);
        let (slopes, gradients) =
            (&mut slopes[start..][..components], gradients.map(|g| &g[start..][..components]));
        let overall =
            crate::math::sum_pairs(shares, shares, |share, _| share.into()) / components as f64;
        let log_overall = overall.ln() as f32;
        for k in 0..components {
            slopes[k] = gradients.iter().map(|gradient| gradient[k]).sum::<f32>()
                + pull * (log_shares[k] - log_overall);
            centres[k] += shares[k] * slopes[k];
        }
    }
    for start in (0..shares.len()).step_by(components) {
        let (shares, slopes) = (&shares[start..][..components], &slopes[start..][..components]);
        let (mean, square) = (&mut mean[start..][..components], &mut square[start..][..components]);
        let log_shares = &mut log_shares[start..][..components];
        for k in 0..components {
            let gradient = shares[k] * (slopes[k] - centres[k]);
            mean[k] = MOMENTUM * mean[k] + (1.0 - MOMENTUM) * gradient;
            // The floors keep every number away from denormals, which are slow.
            square[k] = MEMORY * square[k] + (1.0 - MEMORY) * (gradient * gradient + 1e-16);
            log_shares[k] = (log_shares[k] - rate * mean[k] / square[k].sqrt()).max(-20.0);
        }
    }
    softmax(log_shares, shares, components);
}

#[multiversion(targets("x86_64+avx2+fma"))]
pub fn softmax(log_shares: &mut [f32], shares: &mut [f32], components: usize) {
    let mut sums = vec![0.0f32; components];
    for (log_shares, shares) in
        log_shares.chunks_exact(components).zip(shares.chunks_exact_mut(components))
    {
        for k in 0..components {
            shares[k] = exp32(log_shares[k]);
            sums[k] += shares[k];
        }
    }
    let logs: Vec<_> = sums.iter().map(|sum| sum.ln()).collect();
    for (log_shares, shares) in
        log_shares.chunks_exact_mut(components).zip(shares.chunks_exact_mut(components))
    {
        for k in 0..components {
            shares[k] /= sums[k];
            log_shares[k] -= logs[k];
        }
    }
}
