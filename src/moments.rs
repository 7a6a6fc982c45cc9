//! Exact sums over rows of the products of every two scores.
//!
//! Each score is a public integer for each code of one column, so a row is a vector φ. A row
//! longer than the public bound C is scaled down to it, and rounded toward zero. Its products
//! φᵢφⱼ, i < j, then have squares that sum to (‖φ‖₂⁴ − Σφᵢ⁴)/2, so their L2 norm is at most C²/√2.
//! Their sizes sum to (‖φ‖₁² − Σφᵢ²)/2, so with the length taken in L1 their L1 norm is at most
//! C²/2. Those are the sensitivities of the sums, since a row's products depend on that row alone.

use multiversion::multiversion;
use rayon::prelude::*;

use crate::codes::{Codes, blocks};
use crate::error::{Result, ensure};
use crate::pool;

/// With these limits a block's sums, and a row's squared length, fit in 31 bits.
const MAX_SCORE: i16 = 1023;
const MAX_SCORES: usize = 2048;
const BLOCK: usize = 512;
const PART_ROWS: usize = 16 * BLOCK;
const SHRINK_BITS: u32 = 14;

/// The sums for (1, 0), (2, 0), (2, 1) and so on. Every code must have a score.
pub fn products(
    codes: Codes,
    scores: &[(usize, Vec<i16>)],
    bound: u32,
    is_l1: bool,
) -> Result<Vec<i64>> {
    let is_sound = |(column, values): &(usize, Vec<i16>)| {
        (column + 1) * codes.rows <= codes.values.len()
            && values.iter().all(|value| (-MAX_SCORE..=MAX_SCORE).contains(value))
    };
    ensure(scores.len() <= MAX_SCORES && scores.iter().all(is_sound), "the scores are too large")?;
    let zeros = || vec![0; scores.len() * scores.len().saturating_sub(1) / 2];
    let parts: Vec<_> = blocks(0..codes.rows, PART_ROWS).collect();
    let add_part = |mut sums: Vec<i64>, rows| {
        let mut vectors = vec![[0; BLOCK]; scores.len()];
        for block in blocks(rows, BLOCK) {
            for (own, (column, values)) in vectors.iter_mut().zip(scores) {
                let column = &codes.column(*column)[block.clone()];
                own.iter_mut()
                    .zip(column)
                    .for_each(|(own, &code)| *own = values[usize::from(code)]);
                own[block.len()..].fill(0);
            }
            clip(&mut vectors, bound, is_l1);
            add_products(&vectors, &mut sums);
        }
        sums
    };
    let add = |a: Vec<i64>, b: Vec<i64>| a.iter().zip(b).map(|(a, b)| a + b).collect();
    Ok(pool::install(|| parts.into_par_iter().fold(zeros, add_part).reduce(zeros, add)))
}

/// In integers throughout, and always rounding down, so that no row ends up past the bound.
#[multiversion(targets("x86_64+avx2+fma"))]
fn clip(vectors: &mut [[i16; BLOCK]], bound: u32, is_l1: bool) {
    let mut sums = [0u32; BLOCK];
    for scores in vectors.iter() {
        for (sum, score) in sums.iter_mut().zip(scores) {
            let size = u32::from(score.unsigned_abs());
            *sum += if is_l1 { size } else { size * size };
        }
    }
    let whole = 1 << SHRINK_BITS;
    let shrinks = sums.map(|sum| {
        let length = u64::from(if is_l1 { sum } else { sum.isqrt() + 1 });
        let bound = u64::from(bound);
        if length <= bound { whole } else { ((bound << SHRINK_BITS) / length) as i32 }
    });
    for scores in vectors {
        for (score, shrink) in scores.iter_mut().zip(&shrinks) {
            *score = (i32::from(*score) * shrink / whole) as i16;
        }
    }
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn add_products(vectors: &[[i16; BLOCK]], mut sums: &mut [i64]) {
    for (place, own) in vectors.iter().enumerate() {
        for (sum, other) in sums.split_off_mut(..place).unwrap_or_default().iter_mut().zip(vectors)
        {
            let products = own.iter().zip(other).map(|(&a, &b)| i32::from(a) * i32::from(b));
            *sum += i64::from(products.sum::<i32>());
        }
    }
}
