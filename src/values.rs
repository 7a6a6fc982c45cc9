//! Bulk conversions between values and codes.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::error::{Result, ensure};

fn check_below<I: Copy + Ord + Into<u32>>(indices: &[I], bound: usize) -> Result<()> {
    let largest = indices.iter().copied().reduce(Ord::max);
    ensure(largest.is_none_or(|index| (index.into() as usize) < bound), "an index is out of range")
}

/// `table[index]` for each index.
pub fn look_up<I: Copy + Ord + Into<u32>, T: Copy>(
    indices: &[I],
    table: &[T],
    found: &mut [T],
) -> Result<()> {
    check_below(indices, table.len())?;
    found.iter_mut().zip(indices).for_each(|(found, &index)| *found = table[index.into() as usize]);
    Ok(())
}

/// Adds one to `counts[index]` for each index.
pub fn tally<I: Copy + Ord + Into<u32>>(indices: &[I], counts: &mut [i64]) -> Result<()> {
    check_below(indices, counts.len())?;
    indices.iter().for_each(|&index| counts[index.into() as usize] += 1);
    Ok(())
}

/// A uniform value from each row's piece of the line, rounded down if `whole`.
pub fn scatter(
    pieces: &[u16],
    starts: &[f64],
    widths: &[f64],
    whole: bool,
    seed: u64,
    values: &mut [f64],
) -> Result<()> {
    check_below(pieces, starts.len().min(widths.len()))?;
    let mut rng = SmallRng::seed_from_u64(seed);
    for (value, &piece) in values.iter_mut().zip(pieces) {
        let offset = rng.random::<f64>() * widths[usize::from(piece)];
        *value = starts[usize::from(piece)]
            + if whole && offset < 1e18 { offset as i64 as f64 } else { offset };
    }
    Ok(())
}
