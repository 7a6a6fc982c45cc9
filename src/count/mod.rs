//! Exact counts of many marginals at once.

mod cover;

use std::ops::Range;

use rayon::prelude::*;

use crate::codes::{Codes, blocks, cells_of};
use crate::error::{Result, ensure};
use crate::pool;
use crate::table::{checked_cells, project, volume};

/// A wider table stops paying once it falls out of the second-level cache.
const MAX_GROUP_CELLS: usize = 1 << 17;
const BLOCK: usize = 2048;

/// One table of counts for each marginal. Every code must be below its column's size.
pub fn count(codes: Codes, sizes: &[usize], marginals: &[Vec<usize>]) -> Result<Vec<Vec<u32>>> {
    ensure(codes.values.len() == codes.rows * sizes.len(), "the codes do not match the sizes")?;
    ensure(u32::try_from(codes.rows).is_ok(), "count at most 2**32 - 1 rows at a time")?;
    marginals.iter().try_for_each(|marginal| checked_cells(marginal, sizes).map(drop))?;
    let groups = cover::cover(marginals, sizes, MAX_GROUP_CELLS.min(codes.rows / 4) as f64);
    let counted: Vec<_> = pool::install(|| {
        let parts = (2 * rayon::current_num_threads()).div_ceil(groups.len().max(1));
        let part_rows = codes.rows.div_ceil(parts).max(1 << 18);
        let count_group = |group: &cover::Group| {
            let parts: Vec<_> = blocks(0..codes.rows, part_rows).collect();
            let table = parts
                .into_par_iter()
                .map(|rows| tally(codes, &group.columns, sizes, rows))
                .reduce_with(|mut total, part| {
                    total.iter_mut().zip(part).for_each(|(total, part)| *total += part);
                    total
                })
                .unwrap_or_else(|| tally(codes, &group.columns, sizes, 0..0));
            let members: Vec<_> =
                group.members.iter().map(|&index| &marginals[index][..]).collect();
            project(&table, &group.columns, &members, sizes)
        };
        groups.par_iter().map(count_group).collect()
    });
    let mut tables = vec![Vec::new(); marginals.len()];
    for (group, counted) in groups.iter().zip(counted) {
        group.members.iter().zip(counted).for_each(|(&index, table)| tables[index] = table);
    }
    Ok(tables)
}

fn tally(codes: Codes, columns: &[usize], sizes: &[usize], rows: Range<usize>) -> Vec<u32> {
    let length = volume(columns, sizes) as usize;
    // Most rows of a skewed table share a cell. Copies let those increments overlap in time.
    let copies = if length <= 2048 && length * 32 <= rows.len() { 4 } else { 1 };
    let stride = if copies == 1 { 0 } else { length };
    let mut table = vec![0u32; length * copies];
    let mut cells = [0u32; BLOCK];
    for block in blocks(rows, BLOCK) {
        let cells = &mut cells[..block.len()];
        cells_of(codes, columns, sizes, block, cells);
        let (fours, rest) = cells.as_chunks::<4>();
        for four in fours {
            (0..4).for_each(|copy| table[four[copy] as usize + copy * stride] += 1);
        }
        rest.iter().for_each(|&cell| table[cell as usize] += 1);
    }
    let (first, others) = table.split_at_mut(length);
    for copy in others.chunks_exact(length) {
        first.iter_mut().zip(copy).for_each(|(total, count)| *total += count);
    }
    table.truncate(length);
    table
}
