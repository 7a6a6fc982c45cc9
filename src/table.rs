//! Dense tables over columns, in row-major order, and the maps between their cells.

use std::ops::AddAssign;

use multiversion::multiversion;

use crate::error::{Error, Result, ensure};
use crate::math::sum_pairs;

/// No single table is larger: 512 MB of floats.
pub const MAX_CELLS: f64 = (1 << 26) as f64;

/// The number of cells, as a float so that it cannot overflow.
pub fn volume(columns: &[usize], sizes: &[usize]) -> f64 {
    columns.iter().map(|&column| sizes[column] as f64).product()
}

/// The number of cells, once the columns are known to be distinct and the table affordable.
pub fn checked_cells(columns: &[usize], sizes: &[usize]) -> Result<usize> {
    for (position, column) in columns.iter().enumerate() {
        let is_sized = sizes.get(*column).is_some_and(|size| (1..=1 << 16).contains(size));
        ensure(is_sized && !columns[..position].contains(column), "unknown or repeated column")?;
    }
    let cells = volume(columns, sizes);
    if cells > MAX_CELLS { Err(Error::TooLarge(cells)) } else { Ok(cells as usize) }
}

pub fn is_subset(few: &[usize], many: &[usize]) -> bool {
    few.iter().all(|column| many.contains(column))
}

/// Maps each cell of a big table to a cell of a small one, as runs that vector code can follow.
pub struct Alignment {
    /// Where each run of big cells starts in the small table.
    starts: Vec<u32>,
    run: usize,
    /// Whether a run moves along the small table too, or stays on one cell.
    advances: bool,
}

impl Alignment {
    /// `small` is a subset of `big`, in any order.
    pub fn new(big: &[usize], small: &[usize], sizes: &[usize]) -> Self {
        let stride = |column| {
            let position = small.iter().position(|other| other == column);
            position.map_or(0, |position| volume(&small[position + 1..], sizes) as usize)
        };
        let axes: Vec<_> =
            big.iter().filter(|&&c| sizes[c] > 1).map(|c| (sizes[*c], stride(c))).collect();
        let step = axes.last().map_or(0, |axis| axis.1);
        let (mut outer, mut run) = (axes.len(), 1);
        while outer > 0 && step <= 1 && axes[outer - 1].1 == step * run {
            outer -= 1;
            run *= axes[outer].0;
        }
        if run < 8 {
            (outer, run) = (axes.len(), 1);
        }
        let mut starts = vec![0u32];
        for &(size, stride) in axes[..outer].iter().rev() {
            let inner = starts.len();
            for value in 1..size {
                starts.extend_from_within(..inner);
                starts[value * inner..]
                    .iter_mut()
                    .for_each(|start| *start += (value * stride) as u32);
            }
        }
        Self { starts, run, advances: step == 1 }
    }

    pub fn from_map(starts: Vec<u32>) -> Self {
        Self { starts, run: 1, advances: false }
    }

    pub fn identity(cells: usize) -> Self {
        Self { starts: vec![0], run: cells, advances: true }
    }

    /// The small table repeated over the big one. With the same columns, this transposes.
    pub fn expand<T: Copy + Default>(&self, small: &[T]) -> Vec<T> {
        let mut big = vec![T::default(); self.starts.len() * self.run];
        spread(self, &mut big, small, |big, small| *big = small);
        big
    }
}

/// Calls `combine` on each big cell and its small cell.
#[multiversion(targets("x86_64+avx2+fma"))]
pub fn spread<T: Copy, F: Fn(&mut T, T)>(
    alignment: &Alignment,
    big: &mut [T],
    small: &[T],
    combine: F,
) {
    let Alignment { starts, run, advances } = alignment;
    if *run == 1 {
        return big
            .iter_mut()
            .zip(starts)
            .for_each(|(big, &start)| combine(big, small[start as usize]));
    }
    for (big, &start) in big.chunks_exact_mut(*run).zip(starts) {
        let small = &small[start as usize..];
        if *advances {
            big.iter_mut().zip(small).for_each(|(big, &small)| combine(big, small));
        } else {
            let small = small[0];
            big.iter_mut().for_each(|big| combine(big, small));
        }
    }
}

/// Sets each small cell to the sum of `term` over its cells in two big tables.
#[multiversion(targets("x86_64+avx2+fma"))]
pub fn gather<F: Fn(f64, f64) -> f64>(
    alignment: &Alignment,
    a: &[f64],
    b: &[f64],
    small: &mut [f64],
    term: F,
) {
    let Alignment { starts, run, advances } = alignment;
    small.fill(0.0);
    if *run == 1 {
        return a
            .iter()
            .zip(b)
            .zip(starts)
            .for_each(|((&a, &b), &start)| small[start as usize] += term(a, b));
    }
    for ((a, b), &start) in a.chunks_exact(*run).zip(b.chunks_exact(*run)).zip(starts) {
        let small = &mut small[start as usize..];
        if *advances {
            small
                .iter_mut()
                .zip(a.iter().zip(b))
                .for_each(|(small, (&a, &b))| *small += term(a, b));
        } else {
            small[0] += sum_pairs(a, b, &term);
        }
    }
}

pub fn sum_into(alignment: &Alignment, big: &[f64], small: &mut [f64]) {
    gather(alignment, big, big, small, |value, _| value);
}

pub trait Summable: Copy + Default + AddAssign {}
impl<T: Copy + Default + AddAssign> Summable for T {}

/// The marginals of one table on several subsets of its columns, sharing partial sums.
pub fn project<T: Summable>(
    table: &[T],
    columns: &[usize],
    subsets: &[&[usize]],
    sizes: &[usize],
) -> Vec<Vec<T>> {
    let mut results = vec![Vec::new(); subsets.len()];
    let everything = (0..subsets.len()).collect();
    descend(
        table,
        1,
        columns,
        everything,
        &mut Projection { subsets, sizes, results: &mut results },
    );
    for (result, &subset) in results.iter_mut().zip(subsets) {
        let found: Vec<_> =
            columns.iter().copied().filter(|column| subset.contains(column)).collect();
        if found != subset {
            *result = Alignment::new(subset, &found, sizes).expand(result);
        }
    }
    results
}

struct Projection<'a, T> {
    subsets: &'a [&'a [usize]],
    sizes: &'a [usize],
    results: &'a mut [Vec<T>],
}

/// All of `wanted` keep the leading axes, which span `kept` cells; `rest` are still undecided.
fn descend<T: Summable>(
    table: &[T],
    mut kept: usize,
    rest: &[usize],
    mut wanted: Vec<usize>,
    job: &mut Projection<T>,
) {
    for (axis, column) in rest.iter().enumerate() {
        let (keepers, droppers): (Vec<usize>, Vec<usize>) =
            wanted.iter().partition(|&&i| job.subsets[i].contains(column));
        if !droppers.is_empty() {
            let is_unused =
                |column: &&usize| droppers.iter().all(|&i| !job.subsets[i].contains(column));
            let later = &rest[axis + rest[axis..].iter().take_while(is_unused).count()..];
            let summed = sum_middle(table, kept, volume(later, job.sizes) as usize);
            descend(&summed, kept, later, droppers, job);
        }
        if keepers.is_empty() {
            return;
        }
        (wanted, kept) = (keepers, kept * job.sizes[*column]);
    }
    wanted.into_iter().for_each(|i| job.results[i] = table.to_vec());
}

/// Sums an `outer × middle × inner` table over its middle.
#[multiversion(targets("x86_64+avx2+fma"))]
fn sum_middle<T: Summable>(table: &[T], outer: usize, inner: usize) -> Vec<T> {
    let mut sums = vec![T::default(); outer * inner];
    for (sums, slab) in sums.chunks_exact_mut(inner).zip(table.chunks_exact(table.len() / outer)) {
        if let [sum] = sums {
            slab.iter().for_each(|&value| *sum += value);
        } else {
            for row in slab.chunks_exact(inner) {
                sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += value);
            }
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn projections_and_alignments_match_cell_by_cell_sums() {
        let (sizes, columns) = ([3, 1, 9, 2, 10], [3, 0, 1, 4, 2]);
        let table: Vec<f64> = (0..540).map(|cell| f64::from(cell * cell % 17)).collect();
        let subsets: [&[usize]; 7] =
            [&[], &[2], &[3], &[2, 0], &[4, 2], &[3, 1, 4], &[0, 1, 2, 3, 4]];
        for (subset, projected) in subsets.iter().zip(project(&table, &columns, &subsets, &sizes)) {
            let mut expected = vec![0.0; volume(subset, &sizes) as usize];
            for (mut cell, value) in table.iter().enumerate() {
                let mut codes = [0; 5];
                for &column in columns.iter().rev() {
                    (codes[column], cell) = (cell % sizes[column], cell / sizes[column]);
                }
                expected[subset.iter().fold(0, |index, &c| index * sizes[c] + codes[c])] += value;
            }
            assert_eq!(projected, expected);
            let mut summed = vec![1.0; expected.len()];
            sum_into(&Alignment::new(&columns, subset, &sizes), &table, &mut summed);
            assert_eq!(summed, expected);
        }
    }

    #[test]
    fn a_huge_table_is_refused_without_overflow() {
        let columns: Vec<_> = (0..1200).collect();
        assert!(matches!(checked_cells(&columns, &[2; 1200]), Err(Error::TooLarge(_))));
    }
}
