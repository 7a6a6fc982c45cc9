//! Integer scores for the exponential mechanism. Each states how far one added row can move it.

use multiversion::multiversion;

use crate::error::{Result, ensure};

/// `Σ max(0, |count - estimate| - slack - spread·√estimate)`, with the public numbers rounded.
/// A row moves it by 1.
#[multiversion(targets("x86_64+avx2+fma"))]
pub fn misfit(counts: &[i64], estimates: &[f32], slack: f32, spread: f32) -> i64 {
    let mut total = 0;
    for (count, &estimate) in counts.iter().zip(estimates) {
        let allowed =
            rounded(slack + spread * if estimate > 0.0 { estimate.min(1e13).sqrt() } else { 0.0 });
        total += ((count - rounded(estimate)).abs() - allowed).max(0);
    }
    total
}

#[inline(always)]
fn rounded(value: f32) -> i64 {
    // Adding 2^52 rounds, and leaves the integer in the low bits.
    const ROUNDER: f64 = (1u64 << 52) as f64;
    let bounded = if value > 0.0 { f64::from(value).min(1e13) } else { 0.0 };
    ((bounded + ROUNDER).to_bits() - ROUNDER.to_bits()) as i64
}

/// How much a child column depends on its parents.
#[derive(Clone, Copy)]
pub enum Dependence {
    /// Half the L1 distance from independence, rounded down. A row moves it by at most 2.
    R,
    /// Twice PrivBayes's F, on the lower against the upper half of the child's codes. A row moves
    /// it by at most 2.
    F,
    /// Mutual information times the row count. Below 2^40 rows, a row moves it by at most
    /// 1 + ln 2^40, which is 30 with room for rounding.
    Information,
}

/// Scores a table whose last axis, of length `child_size`, is the child.
pub fn dependence(kind: Dependence, counts: &[i64], child_size: usize) -> Result<i64> {
    ensure(
        child_size > 0 && counts.len().is_multiple_of(child_size),
        "the table has the wrong shape",
    )?;
    let mut child = vec![0i64; child_size];
    for row in counts.chunks_exact(child_size) {
        child.iter_mut().zip(row).for_each(|(total, count)| *total += count);
    }
    let rows: i64 = child.iter().sum();
    if rows == 0 {
        return Ok(0);
    }
    let cells = counts.chunks_exact(child_size).flat_map(|row| {
        let parent: i64 = row.iter().sum();
        row.iter().zip(&child).map(move |(&count, &child)| (count, child, parent))
    });
    Ok(match kind {
        Dependence::R => {
            let product = |a: i64, b: i64| i128::from(a) * i128::from(b);
            let distance: i128 =
                cells.map(|(count, a, b)| (product(count, rows) - product(a, b)).abs()).sum();
            (distance / product(2, rows)) as i64
        }
        Dependence::F => twice_f(counts, child_size, rows),
        Dependence::Information => {
            let term = |(count, a, b): (i64, i64, i64)| {
                let nats = count as f64 * (count as f64 * rows as f64 / (a as f64 * b as f64)).ln();
                // Summed in fixed point, so that rounding does not grow with the running total.
                (nats * 2f64.powi(40)) as i128
            };
            (cells.filter(|cell| cell.0 > 0).map(term).sum::<i128>() >> 40) as i64
        }
    })
}

/// Gives each parent cell to one side, keeping only the totals that no other choice dominates.
fn twice_f(counts: &[i64], child_size: usize, rows: i64) -> i64 {
    let mut frontier = vec![(0, 0)];
    for row in counts.chunks_exact(child_size) {
        let (lower, upper) = row.split_at(child_size / 2);
        let (lower, upper) = (2 * lower.iter().sum::<i64>(), 2 * upper.iter().sum::<i64>());
        let to_lower = frontier.iter().map(|&(a, b)| (rows.min(a + lower), b));
        let to_upper = frontier.iter().map(|&(a, b)| (a, rows.min(b + upper)));
        frontier = to_lower.chain(to_upper).collect();
        frontier.sort_by(|a, b| b.cmp(a));
        let mut best = -1;
        frontier.retain(|&(_, b)| {
            b > best && {
                best = b;
                true
            }
        });
    }
    frontier.iter().map(|(a, b)| a + b - 2 * rows).fold(i64::MIN, i64::max)
}
