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

/// For each value, how many of the rising `edges` are at or below it. NaN is above them all.
pub fn search_sorted(edges: &[f64], values: &[f64], places: &mut [i64]) {
    // Several searches step together without branches, so their cache misses overlap.
    const LANES: usize = 16;
    for (values, places) in values.chunks(LANES).zip(places.chunks_mut(LANES)) {
        let (mut starts, mut width) = ([0; LANES], edges.len() + 1);
        while width > 1 {
            let half = width / 2;
            for (start, &value) in starts.iter_mut().zip(values) {
                *start +=
                    std::hint::select_unpredictable(value < edges[*start + half - 1], 0, half);
            }
            width -= half;
        }
        places.iter_mut().zip(starts).for_each(|(place, start)| *place = start as i64);
    }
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
    fn a_search_counts_the_edges_at_or_below_each_value() {
        let values: Vec<f64> =
            (-3..40).map(|half| f64::from(half) / 2.0).chain([f64::NAN]).collect();
        for length in 0..35 {
            let edges: Vec<f64> = (0..length).map(|place| f64::from(place * 2 / 3)).collect();
            let mut places = vec![-1; values.len()];
            search_sorted(&edges, &values, &mut places);
            for (value, place) in values.iter().zip(places) {
                let above = edges.iter().filter(|&edge| value < edge).count();
                assert_eq!(place as usize, edges.len() - above);
            }
        }
    }

    #[test]
    fn rows_are_ranked_by_hash_within_their_group() {
        let mut ranks = [9; 6];
        rank_in_groups(&[3, 0, 3, 3, 0, 3], &[7, 5, 2, 8, 1, 9], &mut ranks).unwrap();
        assert_eq!(ranks, [1, 1, 0, 2, 0, 3]);
    }
}
