//! Row-by-row work on one column at a time.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use xxhash_rust::xxh3::xxh3_64_with_seed;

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

/// Each row's place among the rows of its group, in the order of their hashes. Other groups have
/// no say in it. Equal rows are hashed again with their number among themselves: ranked side by
/// side, a row that a person has once would come first as often as one that they have ten times.
pub fn rank_in_groups(groups: &[u32], hashes: &[u64], ranks: &mut [i64]) -> Result<()> {
    ensure(groups.len() == hashes.len(), "each row needs a hash")?;
    let mut ends = vec![0; groups.iter().max().map_or(0, |&last| last as usize + 1)];
    groups.iter().for_each(|&group| ends[group as usize] += 1);
    let mut start = 0;
    for end in &mut ends {
        (*end, start) = (start, start + *end);
    }
    let mut rows = vec![(0, 0); groups.len()];
    for (row, (&group, &hash)) in groups.iter().zip(hashes).enumerate() {
        rows[ends[group as usize]] = (hash, row);
        ends[group as usize] += 1;
    }
    start = 0;
    for end in ends {
        rows[start..end].sort_unstable();
        for equal in rows[start..end].chunk_by_mut(|a, b| a.0 == b.0) {
            for ((hash, _), occurrence) in equal.iter_mut().zip(0..).skip(1) {
                *hash = xxh3_64_with_seed(&hash.to_le_bytes(), occurrence);
            }
        }
        rows[start..end].sort_unstable();
        rows[start..end].iter().zip(0..).for_each(|(&(_, row), rank)| ranks[row] = rank);
        start = end;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_ranked_by_hash_within_their_group() {
        let mut ranks = [9; 6];
        rank_in_groups(&[3, 0, 3, 3, 0, 3], &[7, 5, 2, 8, 1, 9], &mut ranks).unwrap();
        assert_eq!(ranks, [1, 1, 0, 2, 0, 3]);
    }
}
