//! Scores formulas by how closely they give a column, row by row.
//!
//! A row earns 0 to `MAX_POINTS` points, by its own values and public numbers alone. So a row that
//! is added raises each score by at most `MAX_POINTS`, and lowers none. NaN fails every comparison,
//! so a missing cell, an overflow or a division by zero earns nothing.

use multiversion::multiversion;
use rayon::prelude::*;

use crate::codes::blocks;
use crate::error::{Result, ensure};
use crate::pool;

pub const MAX_POINTS: usize = 8;
/// A miss earns a point for each of these shares of the column's rows that it is narrower than.
const NEAR: [f64; 5] = [1.0 / 8.0, 1.0 / 16.0, 1.0 / 32.0, 1.0 / 128.0, 1.0 / 512.0];
const BLOCK: usize = 512;

/// A column that formulas try to give.
pub struct Target<'a> {
    pub values: &'a [f64],
    /// The column's density at each value, so that a distance times it is a share of the rows.
    pub densities: &'a [f64],
    /// What each row earns for a hit.
    pub rewards: &'a [f64],
    pub step: f64,
    /// Distances wrap around at this, unless it is zero.
    pub period: f64,
}

pub struct Formula {
    pub target: usize,
    /// Operands, each with its coefficient. A product has no coefficients.
    pub terms: Vec<(usize, f64)>,
    pub constant: f64,
    pub is_product: bool,
    pub is_floored: bool,
}

pub fn scores(operands: &[&[f64]], targets: &[Target], formulas: &[Formula]) -> Result<Vec<i64>> {
    let rows = targets.first().map_or(0, |target| target.values.len());
    let mut columns = targets.iter().flat_map(|own| [own.values, own.densities, own.rewards]);
    let is_known = |formula: &Formula| {
        formula.target < targets.len() && formula.terms.iter().all(|term| term.0 < operands.len())
    };
    ensure(
        columns.all(|own| own.len() == rows)
            && operands.iter().all(|own| own.len() == rows)
            && formulas.iter().all(is_known),
        "the formulas do not fit their columns",
    )?;
    // Many formulas take turns on one block of rows, while it is in the cache.
    let score_some = |some: &[Formula]| {
        let mut totals = vec![0; some.len()];
        for block in blocks(0..rows, BLOCK) {
            for (total, formula) in totals.iter_mut().zip(some) {
                *total += points(operands, &targets[formula.target], formula, block.clone());
            }
        }
        totals
    };
    Ok(pool::install(|| formulas.par_chunks(64).flat_map_iter(score_some).collect()))
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn points(
    operands: &[&[f64]],
    target: &Target,
    formula: &Formula,
    rows: std::ops::Range<usize>,
) -> i64 {
    let mut buffer = [formula.constant; BLOCK];
    let guesses = &mut buffer[..rows.len()];
    for &(operand, coefficient) in &formula.terms {
        let pairs = guesses.iter_mut().zip(&operands[operand][rows.clone()]);
        if formula.is_product {
            pairs.for_each(|(guess, value)| *guess *= value);
        } else {
            pairs.for_each(|(guess, value)| *guess += coefficient * value);
        }
    }
    if formula.is_floored {
        guesses.iter_mut().for_each(|guess| *guess = (*guess + 1e-6).floor());
    }
    let values = &target.values[rows.clone()];
    guesses.iter_mut().zip(values).for_each(|(guess, value)| *guess -= value);
    if target.period > 0.0 {
        let period = target.period;
        guesses.iter_mut().for_each(|miss| *miss -= (*miss / period + 0.5).floor() * period);
    }
    let own = values.iter().zip(&target.densities[rows.clone()]).zip(&target.rewards[rows]);
    let mut total = 0;
    for (miss, ((value, density), &reward)) in guesses.iter().zip(own) {
        let share = (2.0 * miss.abs() + target.step) * density;
        let near: i64 = NEAR.iter().map(|&limit| i64::from(share < limit)).sum();
        // Adding 2^52 rounds, and leaves the integer in the low bits.
        let bounded = if reward > 0.0 { reward.min(MAX_POINTS as f64) } else { 0.0 };
        let hit = ((bounded + (1u64 << 52) as f64).to_bits() & 0xff) as i64;
        let is_hit = miss.abs() <= 0.501 * target.step + 1e-13 * value.abs();
        total += if is_hit { hit } else { near };
    }
    total
}

#[cfg(test)]
mod tests {
    use super::*;

    fn score(value: f64, operand: f64, reward: f64, period: f64) -> i64 {
        let (values, rewards) = (&[value], &[reward]);
        let target = Target { values, densities: &[1e-3], rewards, step: 1.0, period };
        let terms = vec![(0, 2.0)];
        let twice =
            Formula { target: 0, terms, constant: 0.0, is_product: false, is_floored: false };
        scores(&[&[operand]], &[target], &[twice]).unwrap()[0]
    }

    #[test]
    fn closer_guesses_earn_more() {
        let earned = [50.0, 51.0, 60.0, 500.0].map(|operand| score(100.0, operand, 8.0, 0.0));
        assert_eq!(earned, [8, 4, 2, 0]);
        assert_eq!(score(100.0, 550.0, 8.0, 1000.0), 8);
    }

    #[test]
    fn no_row_earns_more_than_the_limit_or_less_than_nothing() {
        let odd = [0.0, -3.0, 1e308, f64::INFINITY, f64::NAN];
        for value in odd {
            for (operand, reward) in odd.iter().flat_map(|&a| odd.map(|b| (a, b))) {
                assert!((0..=MAX_POINTS as i64).contains(&score(value, operand, reward, 0.0)));
            }
        }
    }
}
