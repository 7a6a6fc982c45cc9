//! Balanced draws, which keep a sample's low-order marginals close to the model's.
//!
//! Columns are filled one at a time. For each cell of some tables over earlier columns, the
//! sampler tracks how far each value is behind its expected count, and tilts draws toward it.

use multiversion::multiversion;
use rand::RngExt;
use rand::rngs::SmallRng;

use super::{Network, Node};
use crate::codes::{Codes, blocks, cells_of};
use crate::error::Result;
use crate::table::volume;

const LANES: usize = 8;
const BLOCK: usize = 128;
/// Parts are balanced apart, so there are only enough of them to keep threads busy.
const PART_ROWS: usize = 1 << 15;
const LEAST_PART_ROWS: usize = 1 << 12;
/// The parents' table counts as this share of all the tables, which keeps draws true to the row.
const PARENT_WEIGHT: f32 = 0.2;
const MAX_TRACKED_CELLS: f64 = 5e4;

type Lanes = [f32; LANES];

impl Network {
    /// Like `draw`, balancing each column in at most `tables` tables over `columns`.
    pub fn balance(
        &self,
        codes: &mut [u16],
        columns: &[usize],
        tables: usize,
        seed: u64,
    ) -> Result<()> {
        let mut earlier: Vec<_> = columns
            .iter()
            .copied()
            .filter(|&c| self.nodes.iter().all(|node| node.child() != c))
            .collect();
        let mut plans = Vec::new();
        for node in &self.nodes {
            plans.push(self.contexts(node, &earlier, tables));
            if columns.contains(&node.child()) {
                earlier.push(node.child());
            }
        }
        let part_rows = self.rows_in(codes)?.div_ceil(2).clamp(LEAST_PART_ROWS, PART_ROWS);
        self.fill_in_parts(codes, part_rows, seed, |codes, rows, rng| {
            for (node, contexts) in self.nodes.iter().zip(&plans) {
                fill_column(node, contexts, &self.sizes, codes, rows, rng);
            }
        })
    }

    /// The parents, then single columns, then pairs, the most recently drawn first.
    fn contexts(&self, node: &Node, earlier: &[usize], tables: usize) -> Vec<Vec<usize>> {
        let recent = || earlier.iter().rev().copied().filter(|&column| self.sizes[column] > 1);
        let singles = recent().map(|column| vec![column]);
        let pairs = recent()
            .enumerate()
            .flat_map(|(place, a)| recent().take(place).map(move |b| vec![a, b]));
        let width = self.sizes[node.child()] as f64;
        let others = [vec![]].into_iter().chain(singles).chain(pairs);
        let others = others.filter(|context| {
            context != node.parents() && volume(context, &self.sizes) * width <= MAX_TRACKED_CELLS
        });
        [node.parents().to_vec()].into_iter().chain(others.take(tables)).collect()
    }
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn fill_column(
    node: &Node,
    contexts: &[Vec<usize>],
    sizes: &[usize],
    codes: &mut [u16],
    rows: usize,
    rng: &mut SmallRng,
) {
    let size = sizes[node.child()];
    let width = size.div_ceil(LANES);
    let (rate, parent_weight) =
        (0.25 / (contexts.len() as f32).sqrt(), PARENT_WEIGHT * contexts.len() as f32);
    let certain: Vec<_> = node
        .table
        .chunks_exact(size)
        .map(|row| row.iter().position(|&share| share > 1.0 - 1e-9))
        .collect();
    let mut expected = vec![[0.0; LANES]; node.table.len() / size * width];
    for (padded, row) in expected.chunks_exact_mut(width).zip(node.table.chunks_exact(size)) {
        padded
            .as_flattened_mut()
            .iter_mut()
            .zip(row)
            .for_each(|(padded, &share)| *padded = share as f32);
    }
    let mut starts = vec![0];
    for context in contexts {
        starts.push(starts[starts.len() - 1] + volume(context, sizes) as usize * width);
    }
    let mut behind: Vec<Lanes> = vec![[0.0; LANES]; starts[contexts.len()]];
    let (mut parents, mut places) = ([0u32; BLOCK], vec![[0u32; BLOCK]; contexts.len()]);
    let mut cumulative = vec![[0.0; LANES]; width];
    for block in blocks(0..rows, BLOCK) {
        let known = Codes { values: codes, rows };
        cells_of(known, node.parents(), sizes, block.clone(), &mut parents[..block.len()]);
        for ((context, places), &start) in contexts.iter().zip(&mut places).zip(&starts) {
            cells_of(known, context, sizes, block.clone(), &mut places[..block.len()]);
            places.iter_mut().for_each(|place| {
                *place = (*place).wrapping_mul(width as u32).wrapping_add(start as u32)
            });
        }
        for (row, code) in codes[node.child() * rows..][block].iter_mut().enumerate() {
            let (row, parent) = (row % BLOCK, parents[row] as usize);
            if let Some(only) = certain[parent] {
                *code = only as u16;
                continue;
            }
            // Running sums lane by lane, so that only eight totals need adding across lanes.
            let (shares, mut running) = (&expected[parent * width..][..width], [0.0; LANES]);
            for (part, (&shares, cumulative)) in shares.iter().zip(&mut cumulative).enumerate() {
                let mut lag = lanes(behind[places[0][row] as usize + part], shares, |behind, _| {
                    behind * parent_weight
                });
                for places in &places {
                    let behind = &mut behind[places[row] as usize + part];
                    let before = *behind;
                    *behind = lanes(before, shares, |behind, share| behind + share);
                    lag = lanes(lag, before, |lag, behind| lag + behind);
                }
                running = lanes(
                    running,
                    lanes(shares, lag, |share, lag| share * tilt(rate * lag)),
                    |a, b| a + b,
                );
                *cumulative = running;
            }
            let mut totals = running;
            (1..LANES).for_each(|lane| totals[lane] += totals[lane - 1]);
            // Both points are below their totals, so neither lands on a value with no share.
            let (first, second) =
                (rng.random::<f32>() * 0.999_999, rng.random::<f32>() * 0.999_999);
            let lane =
                totals.iter().filter(|&&total| total <= first * totals[LANES - 1]).count() % LANES;
            let part = cumulative[..width - 1]
                .iter()
                .filter(|sums| sums[lane] <= second * running[lane])
                .count();
            for places in &places {
                // A whole vector is stored, since a later load would stall on a single number.
                let behind = &mut behind[places[row] as usize + part];
                *behind = lanes(*behind, ONE_HOT[lane], |behind, drawn| behind - drawn);
            }
            *code = (part * LANES + lane) as u16;
        }
    }
}

const ONE_HOT: [Lanes; LANES] = {
    let (mut table, mut lane) = ([[0.0; LANES]; LANES], 0);
    while lane < LANES {
        table[lane][lane] = 1.0;
        lane += 1;
    }
    table
};

#[inline(always)]
fn lanes(mut a: Lanes, b: Lanes, combine: impl Fn(f32, f32) -> f32) -> Lanes {
    for lane in 0..LANES {
        a[lane] = combine(a[lane], b[lane]);
    }
    a
}

/// About `e^4x`, between 1/39 and 39: a value that is unlikely for this row stays unlikely,
/// however far behind it is elsewhere.
#[inline(always)]
fn tilt(x: f32) -> f32 {
    let root = (1.0 + x).clamp(0.4, 2.5);
    (root * root) * (root * root)
}
