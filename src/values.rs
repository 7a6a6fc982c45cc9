//! Bulk conversions between values and codes.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::error::{Result, ensure};

/// `table[index]` for each index.
pub fn look_up<I: Copy + TryInto<usize>, T: Copy>(
    indices: &[I],
    table: &[T],
    found: &mut [T],
) -> Result<()> {
    for (found, &index) in found.iter_mut().zip(indices) {
        match index.try_into().ok().and_then(|index| table.get(index)) {
            Some(&value) => *found = value,
            None => return ensure(false, "an index is out of range"),
        }
    }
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
    ensure(
        starts.len() == widths.len()
            && pieces.iter().all(|&piece| usize::from(piece) < starts.len()),
        "a piece is out of range",
    )?;
    let mut rng = SmallRng::seed_from_u64(seed);
    for (value, &piece) in values.iter_mut().zip(pieces) {
        let offset = rng.random::<f64>() * widths[usize::from(piece)];
        *value = starts[usize::from(piece)]
            + if whole && offset < 1e18 { offset as i64 as f64 } else { offset };
    }
    Ok(())
}
